"""What a tracing file holds, in one form for every format. Coordinates count from pixel centres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gumbelscan.geometry import fill
from gumbelscan.io.files import MEGABYTE, Refusal

MAX_TRACING_BYTES = 100 * MEGABYTE
MAX_VERTICES = 1_000_000
MAX_STRUCTURES = 100


class NoTracing(Refusal):
    """A sound file of another kind, such as a spacing table beside the tracings."""


@dataclass(frozen=True, eq=False)
class Line:
    """`name` is empty, and `closed` None, where the file does not say."""

    name: str
    xy: NDArray[np.float64]
    closed: bool | None


@dataclass(frozen=True, eq=False)
class Patch:
    """A mask of (rows, columns) at (left, top), as the lengths of its runs of background and foreground in turn."""

    name: str
    runs: NDArray[np.int64]
    size: tuple[int, int]
    by_columns: bool = False
    left: int = 0
    top: int = 0

    def mask(self, image_size: tuple[int, int]) -> NDArray[np.bool_]:
        rows, columns = self.size
        if not (0 <= self.top <= image_size[0] - rows + 1 and 0 <= self.left <= image_size[1] - columns + 1):
            raise Refusal(f"has a mask that does not fit an image of {image_size[1]} × {image_size[0]} pixels")
        if self.runs.min() < 0 or self.runs.max() > rows * columns or self.runs.sum() != rows * columns:
            raise Refusal("has a run-length mask whose runs do not add up to its size")
        flat = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        # One spare row and column, because tools round a box on the image's edge outwards.
        whole = np.zeros((image_size[0] + 1, image_size[1] + 1), bool)
        patch = flat.reshape(self.size, order="F" if self.by_columns else "C")
        whole[self.top : self.top + rows, self.left : self.left + columns] = patch
        return whole[:-1, :-1]


Mark = Line | Patch


@dataclass(frozen=True, eq=False)
class Sheet:
    """The marks on one image, with its name, its frame (from 1) and its (rows, columns) where the file gives them."""

    marks: tuple[Mark, ...]
    image: str = ""
    frame: int | None = None
    size: tuple[int, int] | None = None


def stated_size(rows: str | float | None, columns: str | float | None) -> tuple[int, int] | None:
    """Exporters that do not know the size leave it out or write 0."""
    size = int(float(rows or 0)), int(float(columns or 0))
    return size if min(size) > 0 else None


def vertices(points: ArrayLike) -> NDArray[np.float64]:
    """As (vertices, 2), from pairs or from x, y, x, y and so on."""
    xy = np.asarray(points, np.float64)
    if xy.size % 2 or (xy.ndim > 1 and xy.shape[1:] != (2,)):
        raise Refusal("has a shape whose coordinates are not pairs of x and y")
    if xy.size > 2 * MAX_VERTICES:
        raise Refusal(f"has a shape with more than the limit of {MAX_VERTICES:,} vertices")
    if not (abs(xy) < 1e6).all():
        raise Refusal("has a coordinate that is missing or far outside any image")
    return xy.reshape(-1, 2)


def from_corners(points: ArrayLike) -> NDArray[np.float64]:
    """Most tools put (0, 0) at the top-left corner of the first pixel, half a pixel from its centre."""
    return vertices(points) - 0.5


def rectangle(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    (left, top), (right, bottom) = corners
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def ellipse(centre: NDArray[np.float64], radii: ArrayLike) -> NDArray[np.float64]:
    """With enough vertices, a multiple of four, that no side strays 0.01 px from the curve."""
    count = 4 * int(6 * np.sqrt(abs(vertices(radii)).max()) + 4)
    angle = np.arange(count) * (2 * np.pi / count)
    return centre + np.column_stack([np.cos(angle), np.sin(angle)]) * radii


def outer_rings(rings: list[NDArray[np.float64]]) -> list[NDArray[np.float64]]:
    """The parts of one shape, without its holes: a contour is a structure's outer boundary."""
    rings = [ring for ring in rings if len(ring) >= 3]
    if len(rings) > 10 * MAX_STRUCTURES:
        raise Refusal(f"has a shape in more than the limit of {10 * MAX_STRUCTURES:,} parts")
    boxes = np.array([[*ring.min(axis=0), *-ring.max(axis=0)] for ring in rings]).reshape(-1, 4)

    def is_hole(index: int) -> bool:
        around = (boxes <= boxes[index]).all(axis=1) & (boxes < boxes[index]).any(axis=1)
        return any(fill(rings[other] - rings[index][0], (1, 1)).item() for other in np.flatnonzero(around))

    return [ring for index, ring in enumerate(rings) if not is_hole(index)]


def area_px2(xy: NDArray[np.float64]) -> float:
    """Positive for a polygon that runs clockwise on the screen."""
    x, y = (xy - xy[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2
