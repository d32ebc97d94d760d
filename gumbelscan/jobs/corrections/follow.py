"""Letting the evaluation and the review page follow a correction. Each is imported only if there is one."""

from pathlib import Path

from gumbelscan.config.settings import Settings
from gumbelscan.jobs.tables import EVALUATION, REPORT


class Following:
    """Made before an output folder changes, it knows which of the two were there."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self._evaluation, self._page = output / EVALUATION / "summary.json", output / REPORT / "index.html"
        self._had_evaluation, self._had_page = self._evaluation.exists(), self._page.exists()

    def renew(self, workers: Settings, show_progress: bool = False) -> list[str]:
        """Make those again that have gone, and say so."""
        notices = self.renew_evaluation(workers, show_progress)
        if self._had_page and not self._page.exists():
            from gumbelscan.jobs.report.job import write_report

            write_report(self._output, None, workers.jobs, show_progress, timeout=workers.timeout)
            notices.append(f"The review page has been made again: {self._page}")
        return notices

    def renew_evaluation(self, workers: Settings, show_progress: bool) -> list[str]:
        if not self._had_evaluation or self._evaluation.exists():
            return []
        from gumbelscan.jobs.evaluate.job import evaluate_again

        return [evaluate_again(self._output, workers, show_progress)]
