"""Look between a ruler's marks for others that are too faint, or too crowded, to have been found one by one."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Grey
from gumbelscan.measurements.ruler.lattice import FINEST_PX, Lattice
from gumbelscan.measurements.ruler.spots import RINGING_PX, Spots

_PARTS = (20, 10, 8, 6, 5, 4, 3, 2)
_SURE, _DOUBTFUL = 5.0, 3.0  # standard errors
_LEAST_NOISE = 0.35  # grey levels, from their rounding
_GHOST = 0.02  # of a mark's contrast: the noise of JPEG near it, which repeats and does not average out
_MARGIN_PX = 4


def count_parts(relief: Grey, spots: Spots, lattice: Lattice) -> int | None:
    """Into how many equal parts other marks divide each interval: 1 if there are none, and None if there may be."""
    left, right = int(spots.left.min()), int(spots.right.max())
    start = max(left - _MARGIN_PX, 0)
    evidence = _fold(relief[:, start : right + _MARGIN_PX], spots, lattice)
    own = slice(max(left - 1 - start, 0), right + 1 - start)
    margins = [end for end, exists in ((0, left >= _MARGIN_PX), (-1, right + _MARGIN_PX <= relief.shape[1])) if exists]
    doubt = False
    for parts in _PARTS:
        step = lattice.pitch / parts
        if step >= FINEST_PX:
            profile = evidence[np.rint(step * np.arange(0.5, parts, 0.5)).astype(int)]
            on, off = profile[1::2], profile[::2]
            bumps = np.minimum(on, on - np.minimum(off[:-1], off[1:])).min(axis=0)
            strength = bumps[own].max()
            if strength >= _SURE:
                return None if doubt or bumps[margins].max(initial=0) > strength / 2 else parts
            doubt |= bool(strength >= max(_DOUBTFUL / np.sqrt(parts - 1), 1.5))
    return None if doubt else 1


def _fold(strip: Grey, spots: Spots, lattice: Lattice) -> NDArray[Any]:
    """The median of the intervals, as (rows from a mark, columns), in standard errors above the ground.

    It keeps what repeats, and loses noise, numerals and focus marks.
    """
    # A mark that is one pixel thick lies a row higher in some intervals than in others.
    smooth = cv2.sepFilter2D(strip, cv2.CV_32F, np.array([0.25, 0.5, 0.25]), np.full(3, 1 / 3))
    offsets = np.arange(int(lattice.pitch) + 1)
    intervals = smooth[np.clip(np.rint(lattice.rows[:-1, None] + offsets).astype(int), 0, len(strip) - 1)]
    count = len(intervals)
    median = np.sort(intervals, axis=0)[count // 2]
    from_mark = np.minimum(offsets, lattice.pitch - offsets)
    between = from_mark >= min(spots.typical.height / 2 + 1, from_mark.max())
    ground = np.sort(median[between], axis=0)[between.sum() // 3]
    changes = np.abs(intervals[1:, between] - intervals[:-1, between]).reshape(-1, strip.shape[1])
    noise = np.maximum(1.4 * np.sort(changes, axis=0)[len(changes) // 2] / np.sqrt(count), _LEAST_NOISE)
    ghosts = _GHOST * spots.typical.contrast * (from_mark <= RINGING_PX)
    return (median - ground) / np.maximum(noise, ghosts[:, None])
