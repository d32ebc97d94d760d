"""Ovals of any size that are darker than what is all round them. The search for regions starts from these.

Each size has a grid of tiles of its own, on which the oval is a circle with a radius of three tiles. Its contrast is
taken on twelve spokes, from a tile just inside to one just outside.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.compiled import kernel
from gumbelscan.detectors.rays import Grid
from gumbelscan.detectors.steps.loops import CIRCLE
from gumbelscan.detectors.steps.tissue import BRIGHTNESS, INSIDE, Places, TissueGrid

HOLLOWS, SHORTLIST = 14, 70
HALF_AXES = np.array([(b * wide, b) for b in 4 * 2 ** (np.arange(8) / 2) for wide in (0.8, 1.3, 2, 2.8)])
"""In cells, across the beam and along it."""
AREA_POWER = 0.35
"""A contrast counts for more on a larger oval, where chance gives less of it."""
UNEVENNESS = 0.4
"""The share of the contrast's standard deviation over the spokes that is taken off its mean."""
MOST_OVERLAP = 0.65
"""Of two ovals whose boxes share more of their union, the weaker is dropped."""

_SIZE_FACTORS = HALF_AXES.prod(axis=1) ** AREA_POWER
_RADIUS = 3
_SPOKES = np.exp(2j * np.pi * np.arange(12) / 12)
_INNER, _OUTER = (np.rint([r * _SPOKES.imag, r * _SPOKES.real]).T.astype(np.intp) for r in (1.6, 3.3))
# Sides show half as well as tops and bottoms do.
_WEIGHTS = ((1 + _SPOKES.imag**2) / 18).astype(np.float32)


def find_hollows(tissue: TissueGrid) -> Places:
    """The best ovals, as (loops, vertices)."""
    height, width = tissue.planes.shape[:2]
    sums = cv2.integral(tissue.planes[..., BRIGHTNESS], sdepth=cv2.CV_32F)
    counts = np.rint(_RADIUS * np.array([width, height]) / HALF_AXES).astype(np.intp)
    tiles, scores, squares = np.empty((3, height + 2, width + 2), np.float32)
    found = np.empty((4, height * width), np.float32)
    count = _best_tiles(np.asarray(sums), counts, np.empty(width + 1, np.intp), tiles, scores, squares, found)
    size, x, y = found[:3, :count].astype(np.intp)
    score = found[3, :count] * _SIZE_FACTORS[size] * tissue.planes[y, x, INSIDE]
    best = np.argsort(-score)[:SHORTLIST]
    middle, half_axes, score = found[1:3, best].T, HALF_AXES[size[best]], score[best]
    boxes = np.hstack([middle - half_axes, 2 * half_axes]).tolist()
    best = np.array(cv2.dnn.NMSBoxes(boxes, score.tolist(), 0, MOST_OVERLAP), np.intp)[:HOLLOWS]
    (x, y), (a, b) = middle[best].T[..., None], half_axes[best].T[..., None]
    return np.asarray(x + a * CIRCLE.real + 1j * (y + b * CIRCLE.imag), np.complex64)


@kernel
def _best_tiles(
    sums: Grid, counts: NDArray[np.intp], edges: NDArray[np.intp], tiles: Grid, score: Grid, square: Grid, found: Grid
) -> int:
    """Write the size, x, y and score of each oval that beats its neighbours into `found`, and return their number."""
    height, width, count = sums.shape[0] - 1, sums.shape[1] - 1, 0
    for size in range(len(counts)):
        columns, rows = counts[size, 0], counts[size, 1]
        if rows < 2 * _RADIUS or columns < 2 * _RADIUS:
            continue
        across, down = width / columns, height / rows
        for column in range(columns + 1):
            edges[column] = int(column * across + 0.5)
        # The outermost tiles are there twice, so that an oval may touch the rim.
        for row in range(rows + 2):
            source = min(max(row - 1, 0), rows - 1)
            top, bottom = int(source * down + 0.5), int((source + 1) * down + 0.5)
            for column in range(columns):
                left, right = edges[column], edges[column + 1]
                total = sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]
                tiles[row, column + 1] = total / np.float32((bottom - top) * (right - left))
            tiles[row, 0], tiles[row, columns + 1] = tiles[row, 1], tiles[row, columns]
            for column in range(columns + 2):
                score[row, column] = square[row, column] = 0

        for row in range(_RADIUS, rows + 2 - _RADIUS):
            mean, power = score[row, _RADIUS:], square[row, _RADIUS:]
            for spoke in range(len(_WEIGHTS)):
                inner = tiles[row + _INNER[spoke, 0], _RADIUS + _INNER[spoke, 1] :]
                outer = tiles[row + _OUTER[spoke, 0], _RADIUS + _OUTER[spoke, 1] :]
                for column in range(columns + 2 - 2 * _RADIUS):
                    contrast = outer[column] - inner[column]
                    mean[column] += _WEIGHTS[spoke] * contrast
                    power[column] += _WEIGHTS[spoke] * contrast * contrast
            for column in range(columns + 2 - 2 * _RADIUS):
                mean[column] -= np.float32(UNEVENNESS) * np.sqrt(abs(power[column] - mean[column] * mean[column]))

        for row in range(_RADIUS, rows + 2 - _RADIUS):
            for column in range(_RADIUS, columns + 2 - _RADIUS):
                best = here = score[row, column]
                if here > 0 and count < found.shape[1]:
                    for near in range(9):
                        best = max(best, score[row - 1 + near // 3, column - 1 + near % 3])
                    found[0, count], found[3, count] = size, here
                    found[1, count], found[2, count] = (column - 0.5) * across - 0.5, (row - 0.5) * down - 0.5
                    count += best == here
    return count
