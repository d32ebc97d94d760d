"""What a batch came to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.io.run_folder.study import Record, repeatability_records


@dataclass(frozen=True)
class Tally:
    frames: int
    """Failed ones included."""
    failed: int
    points: int
    failures: tuple[tuple[str, str], ...]
    """The image and the cause, for each failed frame that was not excluded."""
    grades: Counter[str]
    sources: Counter[str | None]
    unscaled: int
    """Frames measured in pixels."""
    scales: Counter[str]
    """The frames that were read, by the source of their scale."""
    subjects: int
    clips: int
    repeatability: list[Record]


def tally(rows: Sequence[FrameResult], failures: Sequence[tuple[str, str]] = ()) -> Tally:
    return Tally(
        len(rows),
        sum(row.status == "failed" for row in rows),
        sum(row.points or 0 for row in rows),
        (*((row.image, row.failure) for row in rows if row.failure and row.grade != "excluded"), *failures),
        Counter(row.grade for row in rows),
        Counter(row.source for row in rows),
        sum(row.spacing_source.startswith("none") for row in rows if row.values),
        Counter(row.spacing_source for row in rows if row.status == "ok"),
        len({row.subject for row in rows} - {""}),
        len({(row.image, row.pane) for row in rows if row.frame > 1}),
        repeatability_records(rows),
    )
