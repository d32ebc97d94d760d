"""Smooth paths across the scans that gather the most ridge, by dynamic programming over depth and slope.

    score[scan, slope, y] = max(0, weight[slope] gain[scan, y] + max over s of (score[scan - 1, s, y'] - bend(s)))

where y' is one step back along `slope`, and s is that slope or, at the cost of a bend, one beside it. As in local
sequence alignment, the floor of 0 lets a path begin and end anywhere, and a path crosses a gap only if what lies
beyond repays it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.compiled import kernel
from gumbelscan.detectors.rays import SCAN_PITCH, Floats, Grid

STEEPEST_DEGREES = 68
SLOPES = 25
SLOPE_POWER = 1.5
"""A step's weight is its length to this power: over 1, since a tilted surface returns less of its echo."""

# In the unit of the gain, which is under 1 for each scan.
STEP_COST = 0.35
BEND_COST = 1.0
LEAST_SCORE = 4.0

# In samples along a scan.
PATH_CLEARANCE = 5
EDGE_CLEARANCE = 3

LEAST_SCANS = 6
"""Anything shorter is a speck."""

ROUNDS = 5
ROUND_SHARE = 0.4
"""A round takes the paths with this share of its best score. Weaker ones wait, since strong paths attract them."""

# Scores are 16-bit fixed point, which is four times as quick as float32. The ceiling keeps them from overflowing.
_ONE, _WEIGHT_BITS, _CEILING = 64, 4, 32_000
_BEND = round(BEND_COST * _ONE)

Fixed = NDArray[np.int16]
Whole = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Paths:
    """Where paths cross scans. Every array is (crossings,): one path after another, each over consecutive scans."""

    path: Whole
    """Counts from 0."""
    scan: Whole
    depth: Whole

    @cached_property
    def lengths(self) -> Whole:
        """The number of crossings of each path."""
        return np.bincount(self.path)

    @cached_property
    def starts(self) -> Whole:
        """The first crossing of each path."""
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def room(self) -> tuple[Whole, Whole]:
        """How many crossings of its own path lie before each crossing, and how many after."""
        before = np.arange(len(self.path)) - self.starts[self.path]
        return before, self.lengths[self.path] - 1 - before

    def total(self, values: NDArray[Any]) -> Floats:
        """The sum over each path of values that are (crossings, ...)."""
        return np.asarray(np.add.reduceat(values, self.starts, dtype=np.float64))

    def mean(self, values: NDArray[Any]) -> Floats:
        return self.total(values) / self.lengths

    def smooth(self, values: NDArray[Any], radius: int | Whole) -> Floats:
        """The mean over `radius` crossings each way, as far as the path goes."""
        before, after = np.minimum(self.room, radius)
        running, here = np.concatenate([[0], values.cumsum(dtype=np.float64)]), np.arange(len(values))
        return np.asarray((running[here + after + 1] - running[here - before]) / (before + after + 1))

    def smooth_depths(self, depths: NDArray[Any], radius: int) -> Floats:
        """Like `smooth`, over a span that stays symmetric, so that the ends of a sloping path are not bent."""
        return self.smooth(depths, np.minimum(np.minimum(*self.room), radius))


def trace_paths(ridge: Grid, inside: NDArray[np.bool_], rounds: int = ROUNDS) -> Paths:
    """Paths along the ridges of (scans, depth) that keep clear of each other and of the window's edge."""
    scans, depth = ridge.shape
    # The gain saturates, so that one bright speck cannot pay for a long path.
    gain = np.rint((np.tanh(ridge) - STEP_COST) * _ONE).astype(np.int16)
    clear = cv2.erode(inside.view(np.uint8), np.ones((1, 2 * EDGE_CLEARANCE + 1), np.uint8), borderValue=0)
    ceiling = clear.astype(np.int16) * _CEILING  # 0 wherever no path may pass

    angle = np.radians(np.linspace(-STEEPEST_DEGREES, STEEPEST_DEGREES, SLOPES))
    weight = np.rint(np.cos(angle) ** -SLOPE_POWER * 2**_WEIGHT_BITS).astype(np.int16)
    # Whole steps that add up to each slope, as in Bresenham's line.
    steps = np.diff(np.rint(np.arange(scans + 1)[:, None] * np.tan(angle) * SCAN_PITCH), axis=0).astype(np.intp)
    # A border of zeros spares the kernels every test for the ends of scans, slopes and depths.
    score = np.zeros((scans + 1, SLOPES + 2, depth + 2 * np.abs(steps).max()), np.int16)

    found, depths = [], np.empty(scans, np.intp)
    for _ in range(rounds):
        best = np.zeros_like(gain)
        _accumulate(gain, ceiling, weight, steps, score, best)
        ends = _ends(best)
        if not ends:
            break
        for last, y in ends:
            depths.fill(-1)
            if _claim(score, steps, last, y, ceiling, depths) >= LEAST_SCANS:
                found.append(depths.copy())
    table = np.array(found, np.intp).reshape(-1, scans)
    path, scan = np.nonzero(table >= 0)
    return Paths(path, scan, table[path, scan])


def _ends(best: Fixed) -> list[tuple[int, int]]:
    """The (scan, depth) where each of this round's paths ends, the best first."""
    top = best.max(axis=0)
    least = max(LEAST_SCORE * _ONE, ROUND_SHARE * top.max())
    y = 1 + np.flatnonzero((top[1:-1] >= top[:-2]) & (top[1:-1] > top[2:]) & (top[1:-1] > least))
    y = y[np.argsort(-top[y], kind="stable")]
    return list(zip(best[:, y].argmax(axis=0).tolist(), y.tolist(), strict=True))


@kernel
def _accumulate(gain: Fixed, ceiling: Fixed, weight: Fixed, steps: Whole, score: Fixed, best: Fixed) -> None:
    """Fill in `score`, and raise `best` to its maximum over slopes."""
    scans, depth = gain.shape
    border = (score.shape[2] - depth) // 2
    for scan in range(scans):
        here, limit, top = gain[scan], ceiling[scan], best[scan]
        for slope in range(len(weight)):
            back = border - steps[scan, slope]
            less, same, more = score[scan, slope, back:], score[scan, slope + 1, back:], score[scan, slope + 2, back:]
            out, factor = score[scan + 1, slope + 1, border:], weight[slope]
            for y in range(depth):
                # numba widens every sum to 64 bits; the casts keep the vectors at 16.
                before = max(np.int16(max(less[y], more[y]) - _BEND), same[y])
                value = np.int16(before + (np.int16(factor * here[y]) >> _WEIGHT_BITS))
                out[y] = value = min(max(value, np.int16(0)), limit[y])
                top[y] = max(top[y], value)


@kernel
def _claim(score: Fixed, steps: Whole, last: int, y: int, ceiling: Fixed, depths: Whole) -> int:
    """Follow a path back from its end into `depths`, close its surroundings to others, and return its length.

    A path that runs into one claimed since `score` was filled owes its score to that one, and is given up.
    """
    border = (score.shape[2] - ceiling.shape[1]) // 2
    slope = 1
    for other in range(2, score.shape[1] - 1):
        if score[last + 1, other, border + y] > score[last + 1, slope, border + y]:
            slope = other
    for first in range(last, -1, -1):
        if ceiling[first, y] == 0:
            return 0
        depths[first] = y
        y -= steps[first, slope - 1]
        before = score[first, slope, border + y]
        for other in (slope - 1, slope + 1):
            if score[first, other, border + y] - _BEND > before:
                before, slope = score[first, other, border + y] - _BEND, other
        if before == 0:
            break
    for scan in range(first, last + 1):
        for near in range(
            max(depths[scan] - PATH_CLEARANCE, 0), min(depths[scan] + PATH_CLEARANCE + 1, ceiling.shape[1])
        ):
            ceiling[scan, near] = 0
    return last + 1 - first
