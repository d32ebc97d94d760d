"""The files and rows that describe one frame's results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Contour, Spacing
from gumbelscan.core.points import Points
from gumbelscan.core.window import Window
from gumbelscan.io.inputs import Input
from gumbelscan.io.tables.own import csv_bytes

SUMMARY_COLUMNS = (
    *("image", "status", "message", "frame", "time_s", "name", "width", "height", "points"),
    *("window", "window_x", "window_y", "window_width", "window_height", "apex_x", "apex_y", "window_outline"),
    *("spacing_x_mm", "spacing_y_mm", "spacing_source"),
)
MEASUREMENT_COLUMNS = ("image", "frame", "time_s", "name", "grade", "reason", "spacing_source")
"""Each measurement adds a column after these."""


class Row(NamedTuple):
    """One frame: `cells` for the fixed columns of either table, and `values` for its measurements."""

    cells: dict[str, Any]
    values: dict[str, float]


def frame_row(source: Input, index: int, frames: int, outcome: Row | str) -> Row:
    """The whole row of a frame, from what was found in it or from the cause of its failure."""
    known = {"image": source.image, "frame": index + 1, "name": frame_name(source.name, index, frames)}
    if isinstance(outcome, str):
        return Row(known | {"status": "failed", "message": outcome}, {})
    return Row(known | {"status": "ok"} | outcome.cells, outcome.values)


def frame_name(name: str, index: int, frames: int) -> str:
    """NAME for a still, and NAME/frame-00001 onwards for a clip."""
    return name if frames == 1 else f"{name}/frame-{index + 1:05d}"


def points_csv(points: Points) -> bytes:
    table = np.column_stack([points.x, points.y, points.spread, points.weight, points.strength, points.curve])
    # One format operation for the whole table is several times quicker than a CSV writer, and there is no text.
    body = b"%.2f,%.2f,%.2f,%.4f,%.4f,%d\n" * len(table) % tuple(table.ravel().tolist())
    return b"x,y,spread,weight,strength,curve\n" + body


def contours_csv(contours: Sequence[Contour]) -> bytes:
    rows = ([each.name, x, y, int(each.closed)] for each in contours for x, y in each.xy.round(2).tolist())
    return csv_bytes(["contour", "x", "y", "closed"], rows)


def frame_cells(frame: Frame) -> dict[str, Any]:
    height, width = frame.pixels.shape
    return {"time_s": None if frame.time_s is None else round(frame.time_s, 6), "width": width, "height": height}


def window_cells(window: Window) -> dict[str, Any]:
    cells: dict[str, Any] = {f"window_{side}": value for side, value in window.box._asdict().items()}
    if window.apex:
        cells |= {"apex_x": round(float(window.apex.x), 2), "apex_y": round(float(window.apex.y), 2)}
    outline = " ".join(f"{value:.2f}".rstrip("0").rstrip(".") for value in window.outline.ravel().tolist())
    return cells | {"window": window.kind, "window_outline": outline}


def spacing_cells(spacing: Spacing | None) -> dict[str, Any]:
    if spacing is None:
        return {"spacing_source": "none (pixels)"}
    return {"spacing_x_mm": spacing.x_mm, "spacing_y_mm": spacing.y_mm, "spacing_source": spacing.source}


def grade_cells(doubts: Sequence[str]) -> dict[str, Any]:
    return {"grade": "check" if doubts else "ok", "reason": "; ".join(doubts)}


def measurement_cells(values: Mapping[str, float]) -> dict[str, float]:
    return {column: round(value, 3) for column, value in values.items()}


def summary_csv(rows: Iterable[Row]) -> bytes:
    return csv_bytes(SUMMARY_COLUMNS, ([row.cells.get(column) for column in SUMMARY_COLUMNS] for row in rows))


def measurements_csv(rows: Callable[[], Iterable[Row]]) -> bytes:
    """`rows` is gone through twice, first for the columns. A frame that failed is graded check."""
    measured = list(dict.fromkeys(column for row in rows() for column in row.values))

    def line(row: Row) -> list[Any]:
        cells = row.cells if row.cells["status"] == "ok" else row.cells | grade_cells([row.cells["message"]])
        return [*map(cells.get, MEASUREMENT_COLUMNS), *map(row.values.get, measured)]

    return csv_bytes([*MEASUREMENT_COLUMNS, *measured], map(line, rows()))
