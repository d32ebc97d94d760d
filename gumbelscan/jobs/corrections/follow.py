"""Letting the evaluation and the review page follow a correction. Each is imported only if there is one."""

from pathlib import Path

from gumbelscan.batch.atomic import write_file
from gumbelscan.batch.folder import STATE
from gumbelscan.config.settings import Settings
from gumbelscan.jobs.tables import EVALUATION, REPORT

_SIGNS = {EVALUATION: "summary.json", REPORT: "index.html"}


class Following:
    """Made before an output folder changes, it knows which of the two were there."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self._had = {part for part in _SIGNS if self._exists(part) or self._reminder(part).exists()}

    def put_off(self) -> None:
        """Leave a reminder in the folder, so that the next command renews them if this one does not live to."""
        for part in self._had:
            write_file(self._reminder(part), b"")

    def renew(self, workers: Settings, show_progress: bool = False) -> list[str]:
        """Make those again that have gone, and say so."""
        return self.renew_evaluation(workers, show_progress) + self.renew_page(workers, show_progress)

    def renew_evaluation(self, workers: Settings, show_progress: bool) -> list[str]:
        notices = []
        if EVALUATION in self._had and not self._exists(EVALUATION):
            from gumbelscan.jobs.evaluate.job import evaluate_again

            notices.append(evaluate_again(self._output, workers, show_progress))
        self._reminder(EVALUATION).unlink(missing_ok=True)
        return notices

    def renew_page(self, workers: Settings, show_progress: bool) -> list[str]:
        notices = []
        if REPORT in self._had and not self._exists(REPORT):
            from gumbelscan.jobs.report.job import write_report_again

            notices.append(write_report_again(self._output, workers, show_progress))
        self._reminder(REPORT).unlink(missing_ok=True)
        return notices

    def _exists(self, part: str) -> bool:
        return (self._output / part / _SIGNS[part]).exists()

    def _reminder(self, part: str) -> Path:
        return self._output / STATE / f"renew-{part}"
