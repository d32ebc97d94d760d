"""What a tracing file holds, in one form for every format. Coordinates count from pixel centres."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from gumbelscan.core.errors import Refusal
from gumbelscan.io.files import MEGABYTE, typed

MAX_TRACING_BYTES = 100 * MEGABYTE
MAX_STRUCTURES = 100

Count = Annotated[int, Meta(ge=0, le=2**31)]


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
        if not self.runs.size or self.runs.min() < 0 or self.runs.sum() != rows * columns:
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
    size = typed([rows or 0, columns or 0], tuple[int, int])
    return size if min(size) > 0 else None
