"""`accept` and `exclude`: a person's decision on some results of a finished run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import UsageError, did_you_mean
from gumbelscan.io.files import reading
from gumbelscan.io.names import ScanIndex
from gumbelscan.io.run_folder.read import read_contours
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.io.tracings.imagej import roi_zip_bytes, with_sources
from gumbelscan.jobs.corrections.follow import Following
from gumbelscan.jobs.finished_run import FinishedRun, finished_run
from gumbelscan.jobs.tally import Tally, tally


@dataclass(frozen=True)
class Decided:
    rows: list[FrameResult]
    """Those that were named, as they now stand."""
    tally: Tally
    notices: list[str]


def accept(output: str | Path, names: str | Iterable[str], undo: bool = False) -> Decided:
    """Grade results ok as they are. Their contours are kept from then on, as a correction's are."""
    return _decide(Path(output), names, True, "", undo)


def exclude(output: str | Path, names: str | Iterable[str], reason: str = "", undo: bool = False) -> Decided:
    """Keep their rows, without numbers."""
    return _decide(Path(output), names, False, reason, undo)


def _decide(output: Path, names: str | Iterable[str], accepting: bool, reason: str, undo: bool) -> Decided:
    following = Following(output)
    with finished_run(output) as finished:
        if not finished.run.measurements:
            raise UsageError(f"{output} holds no measurements. Run it with --model.")
        finished.apply_reviews(Settings())  # so that the decision is about the ROIs as they are now
        rows = _named(finished.run.frames, [names] if isinstance(names, str) else names)
        decide(finished, rows, accepting, reason, undo)
    chosen = {row.name for row in rows}
    frames = finished.run.frames
    return Decided([row for row in frames if row.name in chosen], tally(frames), following.renew(Settings()))


def decide(finished: FinishedRun, rows: list[FrameResult], accepting: bool, reason: str, undo: bool) -> None:
    """Accept or exclude the rows, or take that back, and let the tables follow."""
    if (
        accepting
        and not undo
        and (empty := [f"{row.name} ({row.reason})" for row in rows if row.reason and not row.values])
    ):
        raise UsageError(f"There is no result to accept for {', '.join(empty)}.")
    for row in rows:
        decision: dict[str, object] = {"excluded": None if undo else reason or "excluded by the user"}
        if accepting:
            decision = {"accepted": None if undo else [*(finished.reviews[row.name].accepted or ()), *row.doubts]}
            _restamp(finished, row, undo)
        finished.reviews.update(row.name, decided_on=None if undo else finished.reviews.scan_of(row), **decision)
    finished.look_again(Settings())


def _restamp(finished: FinishedRun, row: FrameResult, undo: bool) -> None:
    """The acceptance goes into the ROI set, and so to wherever that is taken."""
    name = f"rois/{row.name}.zip"
    if not finished.folder.holds(name):
        return
    with reading(finished.folder.path / name):
        archive = (finished.folder.path / name).read_bytes()
        if row.source == "model" and not undo:
            # Nothing in the set was moved, but it may be of an earlier model or format.
            archive = roi_zip_bytes(read_contours(finished.folder.path, row.name), row.checksum)
        archive = with_sources(archive, "accepted", "model") if undo else with_sources(archive, "model", "accepted")
    finished.folder.write_for_user(name, archive)


def _named(rows: list[FrameResult], names: Iterable[str]) -> list[FrameResult]:
    """A name is a row's, or a file's, which stands for all its frames."""
    index, by_name = ScanIndex((row.image, row.frame_name) for row in rows), {row.name: row for row in rows}
    chosen: dict[str, FrameResult] = {}
    problems = []
    for name in names:
        scans, frame, _ = index.find(name)
        own = [by_name[name]] if name in by_name else []
        if not own and len(scans) == 1:
            own = [row for row in rows if row.image == scans[0].image and frame in (None, row.frame)]
        if not own:
            rivals = f" It fits {scans[0].image} and {scans[1].image}." if scans[1:] else did_you_mean(name, by_name)
            problems.append(f"`{name}` is not the name of one scan of this run.{rivals}")
        chosen |= {row.name: row for row in own}
    if problems:
        raise UsageError("\n".join(problems))
    return list(chosen.values())
