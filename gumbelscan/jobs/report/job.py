"""`report`: the review page of a finished run, whole in OUT/report."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.journal import Journal
from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.progress import progress_bar
from gumbelscan.batch.tasks import Failure
from gumbelscan.config.files import make_settings
from gumbelscan.core.errors import Refusal
from gumbelscan.io.files import parse_json, reading
from gumbelscan.io.run_folder.read import Run
from gumbelscan.io.tables.own import read_own_csv
from gumbelscan.jobs.corrections.follow import Following
from gumbelscan.jobs.finished_run import finished_run
from gumbelscan.jobs.report.worker import CHANGED, MOVED, Pictured, PictureTask, Wanted, draw_pictures
from gumbelscan.jobs.tables import EVALUATION, REPORT
from gumbelscan.report.page.index import Pictures, Scores, page_files

_READ = ("summary.json", "points.csv", "contours.csv", "tracings.jsonl")
_FRAMES_PER_TASK = 32


@dataclass(frozen=True)
class ReportSummary:
    page: Path
    frames: int
    scans: Path
    """Where the scans were looked for."""
    moved: int
    """Frames whose scan was not there."""
    failures: list[tuple[str, str]]
    """The name and the cause, for each frame that could not be drawn from its scan."""
    notices: list[str]


def write_report(
    output: str | Path,
    images: str | Path | None = None,
    jobs: int | None = None,
    show_progress: bool = False,
    timeout: float | None = None,
) -> ReportSummary:
    """`images` is where the run's input is now, if it has moved."""
    output, workers, images = Path(output), make_settings(jobs=jobs, timeout=timeout), images and Path(images)
    following = Following(output)
    with finished_run(output, images or None) as finished:
        finished.apply_reviews(workers)
    notices = following.renew_evaluation(workers, show_progress)
    with LocalPool(workers.jobs, workers.timeout) as pool, OutputFolder(output) as folder:
        run, scans = finished.run, finished.scans
        pool.start(len(run.frames), draw_pictures.__module__)
        scores, tracings = _evaluation(folder)
        folder.require_own([f"{REPORT}/index.html", *folder.written(f"{REPORT}/")])
        folder.remove(f"{REPORT}/index.html")  # first, so that no page outlives its pictures
        folder.remove(f"{REPORT}/")

        pictures = Pictures()
        tasks = _tasks(run, scans, Journal(folder), tracings)
        with progress_bar(sum(frame.failure is None for frame in run.frames), show_progress) as bar:
            for task, outcome in pool.map(partial(draw_pictures, output, run.settings), tasks):
                if isinstance(outcome, Failure):
                    outcome = [Pictured(each.number, {}, outcome.message) for each in task.wanted]
                for number, files, remark in outcome:
                    for name, data in files.items():
                        folder.write(f"{REPORT}/{name}", data)
                        pictures.drawn.add(number)
                    if remark:
                        pictures.remarks[number] = remark
                bar.update(len(task.wanted))

        private = [scans, scans.absolute(), run.settings.input or scans, output, output.absolute()]
        for name, data in page_files(run, scores, pictures, _notice(pictures), private):
            folder.write(f"{REPORT}/{name}", data)
    failures = [(run.frames[number].name, remark) for number, remark in sorted(pictures.remarks.items())]
    moved = sum(remark == MOVED for remark in pictures.remarks.values())
    return ReportSummary(
        output / REPORT / "index.html", len(run.frames), scans, moved, failures + finished.reviews.failures, notices
    )


def _tasks(run: Run, scans: Path, journal: Journal, tracings: dict[str, str]) -> Iterator[PictureTask]:
    wanted = (Wanted(i, frame, tracings.get(frame.name)) for i, frame in enumerate(run.frames) if frame.failure is None)
    for (image, _), group in groupby(wanted, lambda each: (each.frame.image, each.frame.frame // _FRAMES_PER_TASK)):
        yield PictureTask(scans / image, (journal.input(image) or {}).get("sha256"), list(group))


def _evaluation(output: OutputFolder) -> tuple[Scores, dict[str, str]]:
    """The scores, and each frame's line of tracings.jsonl. Both are empty before `evaluate`."""
    folder = output.path / EVALUATION
    if not (folder / "summary.json").is_file():
        return Scores(), {}
    with reading(folder):
        if edited := output.edited(f"{EVALUATION}/{name}" for name in _READ):
            raise Refusal(f"{Path(edited[0]).name} is not as `evaluate` wrote it; delete it and evaluate again")
        summary = parse_json((folder / "summary.json").read_bytes())
        plots = ["precision-recall.svg"] * ("points" in summary) + [each["plot"] for each in summary["agreement"]]
        charts = {name: (folder / name).read_bytes() for name in plots if name}
        if "images" not in summary:
            return Scores(summary, charts), {}

        # The first score of a frame is one of which more is better: the gallery sorts by it.
        by_frame: dict[str, dict[str, float]] = defaultdict(dict)
        headings = {"f": "F", "precision": "Precision", "recall": "Recall", "mean_px": "Point distance px"}
        for row in read_own_csv(folder / "points.csv") if "points" in summary else ():
            by_frame[row["name"]] |= {heading: float(row[key]) for key, heading in headings.items() if row[key]}
        headings = {"dice": "Dice", "distance_px": "distance px", "hd95_px": "HD95 px"}
        for row in read_own_csv(folder / "contours.csv") if summary.get("contours") else ():
            own = {f"{row['contour']} {heading}": float(row[key]) for key, heading in headings.items() if row[key]}
            by_frame[row["name"]] |= own
        with (folder / "tracings.jsonl").open(encoding="utf-8") as lines:
            return Scores(summary, charts, by_frame), {json.loads(line)[0]: line for line in lines}


def _notice(pictures: Pictures) -> str | None:
    lost = {number for number, remark in pictures.remarks.items() if remark in (MOVED, CHANGED)}
    if not lost:
        return None
    from_overlays = len(lost & pictures.drawn)
    shown = f" The run's own overlays stand in for {from_overlays:,}, with marks that cannot be switched off."
    return (
        f"Scans that had moved or changed when this page was made: {len(lost):,}.{shown if from_overlays else ''} "
        "To mend that, say where the original scans are: gumbelscan report OUT --images FOLDER"
    )
