"""What a batch came to."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from gumbelscan.io.run_folder.write import Row


@dataclass(frozen=True)
class Tally:
    frames: int
    """Failed ones included."""
    points: int
    failures: tuple[tuple[str, str], ...]
    """The image and the cause, for each failed frame."""
    flagged: int
    """Measured frames that were graded check."""
    unscaled: int
    """Frames measured in pixels."""


def tally(rows: Iterable[Row]) -> Tally:
    count: Counter[str] = Counter()
    failures = []
    for cells, _ in rows:
        count["frames"] += 1
        count["points"] += cells.get("points", 0)
        count["flagged"] += cells.get("grade") == "check"
        count["unscaled"] += "grade" in cells and "spacing_x_mm" not in cells
        if cells["status"] == "failed":
            failures.append((cells["image"], cells["message"]))
    return Tally(count["frames"], count["points"], tuple(failures), count["flagged"], count["unscaled"])
