"""The output folder of `run`, read back."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gumbelscan.config.files import make_settings
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import Refusal, UsageError
from gumbelscan.core.geometry import Contour, Spacing
from gumbelscan.core.window import Window
from gumbelscan.io.files import decoding, reading, typed
from gumbelscan.io.run_folder.write import MEASUREMENT_COLUMNS, SUMMARY_COLUMNS
from gumbelscan.io.tables.own import read_own_csv


@dataclass(frozen=True, slots=True)
class FrameResult:
    """A frame's rows in summary.csv and measurements.csv. One that failed has a size of (0, 0)."""

    image: str
    name: str
    frame: int
    time_s: float | None
    failure: str | None
    size: tuple[int, int]
    points: int
    window_outline: str
    spacing: Spacing | None
    flagged: bool
    reason: str
    values: dict[str, float]

    @property
    def window(self) -> Window:
        return Window("polygon", np.array(self.window_outline.split(), float).reshape(-1, 2))


@dataclass(frozen=True)
class Run:
    settings: Settings
    frames: list[FrameResult]
    measurements: list[str]
    """The columns of measurements.csv that hold measurements."""


def require_run(folder: Path) -> None:
    if not (folder / "run.yaml").is_file():
        raise UsageError(f"{folder} holds no run.yaml. Give the folder that `gumbelscan run` wrote with -o.")


def read_run(folder: Path) -> Run:
    if not (folder / "summary.csv").is_file():
        raise UsageError(f"The run in {folder} did not finish. Give the same `gumbelscan run` command again.")
    settings = make_settings(folder / "run.yaml")
    graded: dict[str, tuple[bool, str, dict[str, float]]] = {}
    columns: list[str] = []
    if settings.model:
        with reading(folder / "measurements.csv"):
            for row in read_own_csv(folder / "measurements.csv", MEASUREMENT_COLUMNS):
                columns = [column for column in row if column not in MEASUREMENT_COLUMNS]
                values = {column: typed(row[column], float) for column in columns if row[column]}
                graded[row["name"]] = row["grade"] != "ok", row["reason"], values
    with reading(folder / "summary.csv"):
        rows = read_own_csv(folder / "summary.csv", SUMMARY_COLUMNS)
        frames = [_frame(row, *graded.get(row["name"], (False, "", {}))) for row in rows]
        if not frames:
            raise Refusal("has no rows")
    return Run(settings, frames, columns)


def read_points(folder: Path, name: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A frame's points as (points, 2), and their strengths."""
    path = folder / "points" / f"{name}.csv"
    with reading(path), path.open(encoding="utf-8-sig") as file, decoding("numpy", ValueError):
        header = file.readline().strip().split(",")
        if not {"x", "y", "strength"} <= set(header):
            raise Refusal("lacks the column x, y or strength")
        table = np.loadtxt(file, delimiter=",", usecols=[header.index(key) for key in ("x", "y", "strength")], ndmin=2)
        _require_finite(table)
        return table[:, :2], table[:, 2]


def read_contours(folder: Path, name: str) -> tuple[Contour, ...]:
    path = folder / "contours" / f"{name}.csv"
    with reading(path):
        parts = groupby(
            read_own_csv(path, ["contour", "x", "y", "closed"]), lambda row: (row["contour"], row["closed"] == "1")
        )
        return tuple(
            Contour(
                label,
                _require_finite(np.array(typed([(row["x"], row["y"]) for row in rows], list[tuple[float, float]]))),
                closed,
            )
            for (label, closed), rows in parts
        )


def _require_finite(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    if not (np.abs(numbers) < 1e6).all():
        raise Refusal("holds a value that is no coordinate")
    return numbers


def _frame(row: dict[str, str], flagged: bool, reason: str, values: dict[str, float]) -> FrameResult:
    spacing = None
    if row["spacing_x_mm"]:
        spacing = Spacing(typed(row["spacing_x_mm"], float), typed(row["spacing_y_mm"], float), row["spacing_source"])
    return FrameResult(
        image=row["image"],
        name=row["name"],
        frame=typed(row["frame"], int),
        time_s=typed(row["time_s"], float) if row["time_s"] else None,
        failure=None if row["status"] == "ok" else row["message"],
        size=(typed(row["height"] or 0, int), typed(row["width"] or 0, int)),
        points=typed(row["points"] or 0, int),
        window_outline=row["window_outline"],
        spacing=spacing,
        flagged=flagged,
        reason=reason,
        values=values,
    )
