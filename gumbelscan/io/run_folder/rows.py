"""A frame's rows in summary.csv and measurements.csv."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Source, Spacing
from gumbelscan.core.window import Window
from gumbelscan.io.inputs import Place
from gumbelscan.io.kinds import scan_stem
from gumbelscan.io.names import PANE

SUMMARY_COLUMNS = (
    *("image", "status", "message", "frame", "time_s", "name", "width", "height", "points"),
    *("window", "window_x", "window_y", "window_width", "window_height", "apex_x", "apex_y", "window_outline"),
    *("spacing_x_mm", "spacing_y_mm", "spacing_source", "pane", "checksum", "ruler_marks", "expected_error_px"),
)
MEASUREMENT_COLUMNS = ("image", "frame", "time_s", "name", "grade", "reason", "spacing_source", "source", "subject")
"""Each measurement adds a column after these."""


class FrameResult(Struct, frozen=True, omit_defaults=True, gc=False):
    """Its fields are the columns. One that failed has little more than its names and the cause."""

    image: str
    frame: int
    name: str
    pane: int | None = None
    status: Literal["ok", "failed"] = "ok"
    message: str = ""
    time_s: float | None = None
    width: int | None = None
    height: int | None = None
    checksum: str = ""
    points: int | None = None
    window: str = ""
    window_x: int | None = None
    window_y: int | None = None
    window_width: int | None = None
    window_height: int | None = None
    apex_x: float | None = None
    apex_y: float | None = None
    window_outline: str = ""
    spacing_x_mm: float | None = None
    spacing_y_mm: float | None = None
    spacing_source: str = ""
    ruler_marks: str = ""
    expected_error_px: float | None = None
    grade: Literal["", "ok", "check", "excluded"] = ""
    reason: str = ""
    source: Source | None = None
    subject: str = ""
    values: dict[str, int | float] = field(default_factory=dict)

    @classmethod
    def at(cls, place: Place) -> "FrameResult":
        return cls(place.source.image, place.index + 1, place.name, place.pane or None)

    def failed(self, cause: str) -> "FrameResult":
        return FrameResult(self.image, self.frame, self.name, self.pane, "failed", cause, grade="check", reason=cause)

    def graded(self, doubts: Iterable[str]) -> "FrameResult":
        reason = "; ".join(dict.fromkeys(doubts))
        return replace(self, grade="check" if reason else "ok", reason=reason)

    def excluded(self, reason: str) -> "FrameResult":
        return replace(self, grade="excluded", reason=reason, values={})

    def is_of(self, frame: Frame) -> bool:
        """Whether that is the picture it was made from. Format 1 has no checksum, and only the size can tell."""
        return self.checksum == frame.checksum if self.checksum else self.size == frame.size

    @property
    def doubts(self) -> list[str]:
        return self.reason.split("; ") if self.reason else []

    @property
    def failure(self) -> str | None:
        return self.message if self.status == "failed" else None

    @property
    def flagged(self) -> bool:
        return self.grade == "check"

    @property
    def stem(self) -> str:
        """The path of its file below INPUT, without the extension."""
        return scan_stem(self.image)

    @property
    def frame_name(self) -> str:
        """The name of the whole frame, for a pane too."""
        return PANE.sub("", self.name) if self.pane else self.name

    @property
    def size(self) -> tuple[int, int]:
        return self.height or 0, self.width or 0

    @property
    def spacing(self) -> Spacing | None:
        known = self.spacing_x_mm and self.spacing_y_mm
        return Spacing(self.spacing_x_mm or 0, self.spacing_y_mm or 0, self.spacing_source) if known else None

    @property
    def scan_window(self) -> Window:
        return Window("polygon", _vertices(self.window_outline))

    @property
    def ruler_xy(self) -> NDArray[np.float64]:
        return _vertices(self.ruler_marks)


def vertices_cell(xy: NDArray[np.float64]) -> str:
    return " ".join(f"{value:.2f}".rstrip("0").rstrip(".") for value in xy.ravel().tolist())


def _vertices(cell: str) -> NDArray[np.float64]:
    return np.array(cell.split(), float).reshape(-1, 2)


def rounded(value: float) -> float:
    """To three decimals, or to four digits if that is finer."""
    return round(value, 3) if abs(value) >= 1 or isinstance(value, int) else float(f"{round(value, 9):.4g}")


def measured_columns(rows: Sequence[FrameResult]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row.values))
