"""Look between a ruler's marks for others that are too faint, or too crowded, to have been found one by one."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Grey
from gumbelscan.measurements.ruler.lattice import FINEST_PX, Lattice
from gumbelscan.measurements.ruler.spots import FEWEST_SPOTS, RINGING_PX, Spots

_PARTS = (20, 10, 8, 6, 5, 4, 3, 2)  # finest first, since tenths also show as fifths and halves
_SURE = 5.0  # standard errors
_DOUBTFUL = {2: 3.5, 3: 3.0}  # the same, by the number of parts; noise seldom raises many places at once
_DOUBTFUL_MANY = 2.0
_LEAST_NOISE = 0.35  # grey levels, from their rounding
_GHOST = 0.02  # of a mark's contrast: the noise of JPEG near it, which repeats and does not average out
_MARGIN_PX = 4  # this far beside the marks, a bump is part of something wider than a minor mark
_HALFWAY_PX = 1.5  # the rounding of a mark and of its two neighbours
_FEWEST_HALVES = 0.25  # per interval; fewer may be focus marks


def count_parts(relief: Grey, spots: Spots, lattice: Lattice, column: Spots) -> int | None:
    """Into how many equal parts other marks divide each interval: 1 if there are none, and None if there may be."""
    left, right = int(spots.left.min()), int(spots.right.max())
    start = max(left - _MARGIN_PX, 0)
    evidence = _fold(relief[:, start : right + _MARGIN_PX], spots, lattice)
    own = slice(max(left - 1 - start, 0), right + 1 - start)
    margins = [end for end, exists in ((0, left >= _MARGIN_PX), (-1, right + _MARGIN_PX <= relief.shape[1])) if exists]
    doubted = 0
    for parts in _PARTS:
        step = lattice.pitch / parts
        if step >= FINEST_PX:
            # A focus mark or a numeral is still high where a mark has ended.
            middles, aside = step * np.arange(1, parts), min(step / 2, spots.height.max() / 2 + 3)
            profile = evidence[:, np.rint(middles + np.array([[-aside], [0], [aside]])).astype(int)]
            bumps = profile[:, 1] - np.maximum((profile[:, 0] + profile[:, 2]) / 2, 0)
            everywhere, mostly = bumps[0].min(axis=0), np.sort(bumps[1], axis=0)[(parts - 1) // 4]
            strength = everywhere[own].max()
            if strength >= _SURE and (parts - 1) * (len(spots) - 1) >= FEWEST_SPOTS:
                return None if parts < doubted or everywhere[margins].max(initial=0) > strength / 2 else parts
            if mostly[own].max() >= _DOUBTFUL.get(parts, _DOUBTFUL_MANY):
                doubted = max(doubted, parts)
    return None if doubted or _has_halves(spots, lattice, column) else 1


def _has_halves(spots: Spots, lattice: Lattice, column: Spots) -> bool:
    """Whether enough other spots of the column lie halfway to be what is left of a finer ruler."""
    near = (column.y > spots.y[0] - 2 * lattice.pitch) & (column.y < spots.y[-1] + 2 * lattice.pitch)
    halfway = lattice.distance(column.y) >= lattice.pitch / 2 - _HALFWAY_PX
    alike = column.contrast > spots.typical.contrast / 2
    return bool(np.count_nonzero(near & halfway & alike) >= _FEWEST_HALVES * lattice.places[-1])


def _fold(strip: Grey, spots: Spots, lattice: Lattice) -> NDArray[Any]:
    """The lower and upper median of the intervals, as (2, rows from a mark, columns), in standard errors above the ground.

    It keeps what repeats, and loses noise, numerals and focus marks.
    """
    # A mark that is one pixel thick lies a row higher in some intervals than in others.
    smooth = cv2.sepFilter2D(strip, cv2.CV_32F, np.array([0.25, 0.5, 0.25]), np.full(3, 1 / 3))
    offsets = np.arange(int(lattice.pitch) + 1)
    intervals = smooth[np.clip(np.rint(lattice.rows[:-1, None] + offsets).astype(int), 0, len(strip) - 1)]
    count = len(intervals)
    medians = np.sort(intervals, axis=0)[[(count - 1) // 2, count // 2]]
    from_mark = np.minimum(offsets, lattice.pitch - offsets)
    between = from_mark >= min(spots.typical.height / 2 + 1, from_mark.max())
    ground = np.sort(medians[0, between], axis=0)[between.sum() // 3]
    changes = np.abs(intervals[1:, between] - intervals[:-1, between]).reshape(-1, strip.shape[1])
    noise = np.maximum(1.4 * np.sort(changes, axis=0)[len(changes) // 2] / np.sqrt(count), _LEAST_NOISE)
    ghosts = _GHOST * spots.typical.contrast * (from_mark <= RINGING_PX)
    return (medians - ground) / np.maximum(noise, ghosts[:, None])
