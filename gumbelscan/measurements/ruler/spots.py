"""Find the small, solid spots of a screen that could be a ruler's marks, and the columns in which they line up."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Grey

FEWEST_SPOTS = 3
"""The fewest that can be evenly spaced."""
RINGING_PX = 7
"""JPEG leaves ghosts of a mark anywhere in its block of 8 × 8."""

_FAINTEST = 10  # grey levels; fainter marks are only found between stronger ones
_RINGING = 0.25  # of a mark's contrast: its strongest ghosts
_CLEAR = 5  # a mark's contrast over the mean relief beside it, which speckle seldom reaches
_SHAPED_PX = 5  # from this height a spot has a shape, and may be a letter or an arrowhead
_LEAST_FILL = 0.48  # of its box; a diamond fills half
_LOPSIDED = 0.09  # of its width, from the middle of the box to the centroid; 1/6 in an arrowhead


class TypicalSpot(NamedTuple):
    """The medians of some spots that lie one above another, and a column that they all cross."""

    left: int
    right: int
    height: int
    contrast: int
    column: int


@dataclass(frozen=True, eq=False)
class Spots:
    """Arrays with an entry per spot, from the top down. A spot covers columns `left` to `right` - 1."""

    y: NDArray[Any]
    left: NDArray[Any]
    right: NDArray[Any]
    height: NDArray[Any]
    contrast: NDArray[Any]

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: NDArray[Any]) -> "Spots":
        return Spots(self.y[which], self.left[which], self.right[which], self.height[which], self.contrast[which])

    @property
    def x(self) -> NDArray[Any]:
        return (self.left + self.right - 1) / 2

    @cached_property
    def typical(self) -> "TypicalSpot":
        left, right, height, contrast = np.sort([self.left, self.right, self.height, self.contrast])[:, len(self) // 2]
        column = (self.left.max() + self.right.min() - 1) // 2
        return TypicalSpot(*map(int, (left, right, height, contrast, column)))


def letter_px(image: Grey) -> int:
    """The height of large lettering on a screen of this size, which is the yardstick for all that is drawn on it."""
    return max(len(image) // 40, 8)


def find_relief(image: Grey) -> Grey:
    """How much brighter each pixel is than what lies above and below. Spines, bars and panels vanish; letters stay."""
    return cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((letter_px(image) * 3 // 2 | 1, 1), np.uint8))


def find_spots(relief: Grey) -> Spots:
    """The connected patches above half their peak that have the size and shape of a mark, and stand clear."""
    letter = letter_px(relief)
    peak = cv2.dilate(relief, np.ones((5, 3), np.uint8))
    clutter = cv2.blur(relief, (1, 4 * letter + 1))
    least = cv2.max(cv2.convertScaleAbs(peak, alpha=0.45), cv2.addWeighted(clutter, 1.6, clutter, 0, _FAINTEST / 2))
    _, _, boxes, centres = cv2.connectedComponentsWithStats(cv2.compare(relief, least, cv2.CMP_GT), connectivity=8)
    left, _, width, height, area = boxes[1:].T
    x, y = centres[1:].T
    row, column = np.rint(y).astype(int), np.rint(x).astype(int)
    contrast = peak[row, column].astype(int)

    solid = (area >= _LEAST_FILL * width * height) & (relief[row, column] >= 0.7 * contrast)
    even = np.abs(x - left - (width - 1) / 2) <= _LOPSIDED * width
    shaped = (height < _SHAPED_PX) | (solid & even & (height <= width + 1))
    small = (height <= 0.75 * letter) & (width <= 3 * letter)
    sides = np.clip([left - 2, column, left + width + 1], 0, relief.shape[1] - 1)
    clear = contrast >= np.maximum(_CLEAR * clutter[row, sides].min(axis=0).astype(int), _FAINTEST)
    kept = np.flatnonzero(shaped & small & clear)
    nearby = relief[rows_around(y[kept], RINGING_PX, relief), column[kept, None]]
    kept = kept[contrast[kept] > _RINGING * nearby.max(axis=1)]
    kept = kept[np.argsort(y[kept], kind="stable")]
    return Spots(y[kept], left[kept], (left + width)[kept], height[kept], contrast[kept])


def columns_of(spots: Spots, width: int) -> Iterator[Spots]:
    """The spots in each column that crosses more of them than its neighbours do."""
    crossed = np.cumsum(np.bincount(spots.left, minlength=width + 1) - np.bincount(spots.right, minlength=width + 1))
    starts = np.flatnonzero(np.diff(crossed, prepend=0))
    counts = np.concatenate([[0], crossed[starts], [0]])
    most = (counts[1:-1] > np.maximum(counts[:-2], counts[2:])) & (counts[1:-1] >= FEWEST_SPOTS)
    for x in starts[most]:
        yield spots[np.flatnonzero((spots.left <= x) & (spots.right > x))]


def quantile(values: NDArray[Any], share: float = 0.5) -> float:
    """One of the values, unlike NumPy's own, which is also many times slower on a few."""
    return float(np.sort(values, axis=None)[int(share * values.size)])


def rows_around(y: NDArray[Any], reach: int, image: NDArray[Any]) -> NDArray[Any]:
    """The rows of `image` from `reach` above each `y` to as far below it, as (len(y), 2 reach + 1)."""
    rows = np.rint(y).astype(int)[:, None] + np.arange(-reach, reach + 1)
    return np.minimum(np.maximum(rows, 0), len(image) - 1)
