"""The output folder of `run` or `measure`, read back. Format 1 lacks some columns, and is otherwise the same."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gumbelscan.config.files import make_settings
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import Refusal, UsageError
from gumbelscan.core.geometry import Contour
from gumbelscan.core.points import NO_POINTS, Points
from gumbelscan.io.files import decoding, reading, typed
from gumbelscan.io.run_folder.rows import MEASUREMENT_COLUMNS, FrameResult
from gumbelscan.io.run_folder.write import UNCORRECTED
from gumbelscan.io.tables.own import read_own_csv
from gumbelscan.io.tracings.marks import Line
from gumbelscan.io.tracings.shapes import vertices
from gumbelscan.io.tracings.stamps import stamped


@dataclass(frozen=True)
class Run:
    settings: Settings
    frames: list[FrameResult]
    measurements: list[str]
    """The columns of measurements.csv that hold measurements."""
    uncorrected: dict[str, FrameResult]
    """The rows as they were before anyone corrected, accepted or excluded them, by name."""

    @property
    def has_points(self) -> bool:
        return any(frame.points is not None for frame in self.frames) or not self.has_contours

    @property
    def has_contours(self) -> bool:
        return any(frame.source for frame in self.frames)


def require_run(folder: Path) -> None:
    if not (folder / "run.yaml").is_file():
        raise UsageError(
            f"{folder} holds no run.yaml. Give the folder that `gumbelscan run` or `measure` wrote with -o."
        )


def read_run(folder: Path) -> Run:
    if not (folder / "summary.csv").is_file():
        raise UsageError(f"The run in {folder} did not finish. Give the same command again.")
    settings = make_settings(folder / "run.yaml")
    with reading(folder / "summary.csv"):
        summary = {row["name"]: row for row in read_own_csv(folder / "summary.csv", ["name", "status"])}
        if not summary:
            raise Refusal("has no rows")
        frames = {name: _row(cells) for name, cells in summary.items()}
    columns: list[str] = []
    uncorrected: dict[str, FrameResult] = {}
    for path, rows in ((folder / UNCORRECTED / "measurements.csv", uncorrected), (folder / "measurements.csv", frames)):
        with reading(path):
            for cells in (
                read_own_csv(path, ["name", "grade"]) if path.exists() or (rows is frames and settings.model) else ()
            ):
                columns = [column for column in cells if column not in MEASUREMENT_COLUMNS]
                if own := summary.get(cells["name"]):
                    source = {"source": "model" if own["status"] == "ok" else ""}
                    rows[cells["name"]] = _row(source | own | cells, columns)
    counted = tuple(column.removesuffix("_count") for column in columns if column.endswith("_count"))
    return Run(replace(settings, counted=counted), list(frames.values()), columns, uncorrected)


def read_points(folder: Path, name: str) -> Points:
    """Only where they are, and their strength."""
    path = folder / "points" / f"{name}.csv"
    with reading(path), path.open(encoding="utf-8-sig") as file, decoding("numpy", ValueError):
        header = file.readline().strip().split(",")
        if not {"x", "y", "strength"} <= set(header):
            raise Refusal("lacks the column x, y or strength")
        table = np.loadtxt(file, delimiter=",", usecols=[header.index(key) for key in ("x", "y", "strength")], ndmin=2)
        x, y = vertices(table[:, :2]).T
        return replace(NO_POINTS, x=x, y=y, strength=table[:, 2])


def read_contours(folder: Path, name: str, uncorrected: bool = False) -> tuple[Contour, ...]:
    """With `uncorrected`, those that the model drew, whether or not they stand."""
    path = folder / UNCORRECTED / "contours" / f"{name}.csv"
    path = path if uncorrected and path.exists() else folder / "contours" / f"{name}.csv"
    blocks: list[list[dict[str, str]]] = []
    with reading(path):
        for row in read_own_csv(path, ["contour", "x", "y", "closed"]):
            if not blocks or row.get("origin") or row["contour"] != blocks[-1][0]["contour"]:
                blocks.append([])
            blocks[-1].append(row)
        return tuple(map(_contour, blocks))


def _contour(rows: list[dict[str, str]]) -> Contour:
    xy = vertices(typed([(row["x"], row["y"]) for row in rows], list[tuple[float, float]]))
    line = stamped(Line(rows[0]["contour"], xy, rows[0]["closed"] == "1", source="model"), rows[0].get("origin", ""))
    band_px = np.array(typed([row.get("band_px") for row in rows], list[float])) if rows[0].get("band_px") else None
    return Contour(line.name, xy, bool(line.closed), line.source, line.doubts, band_px=band_px)


def _row(cells: dict[str, Any], measured: Iterable[str] = ()) -> FrameResult:
    filled = {column: cell for column, cell in cells.items() if cell}
    return typed(filled | {"values": {column: filled[column] for column in measured if column in filled}}, FrameResult)
