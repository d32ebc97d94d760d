"""Smooth paths across the scans that gather the most evidence, by dynamic programming over depth and slope.

    score[scan, slope, y] = max(0, gain[scan, y] length[slope] + max over s of score[scan - 1, s, y'] - bend |s - slope|)

where y' is one step back along `slope`, and s is that slope or its neighbour. As in local sequence alignment, the
floor of 0 lets a path begin and end anywhere, and a path crosses a gap only if what lies beyond repays it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.compiled import kernel
from gumbelscan.detectors.contrast import Grid
from gumbelscan.detectors.rays import SCAN_PITCH

STEEPEST_DEGREES, SLOPES = 68, 25
BEND_COST = 0.3
STEP_COST = 0.25
SATURATION = 1.5
CLEARANCE = 5
EDGE = 3
ROUNDS = 10
LEAST_SCORE = 3.0
ARC = 1.0

_BLOCKED = np.float32(-1e6)
Whole = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Paths:
    """Both are (paths, scans). Each path is one unbroken run of scans."""

    depth: Whole
    present: NDArray[np.bool_]
    score: Grid


def trace_paths(ridge: Grid, inside: NDArray[np.bool_]) -> Paths:
    """Paths along the ridges of (scans, depth) that keep clear of each other and of the window's edge."""
    scans, depth = ridge.shape
    gain = SATURATION * np.tanh(ridge / SATURATION) - STEP_COST
    gain[cv2.erode(inside.view(np.uint8), np.ones((1, 2 * EDGE + 1), np.uint8), borderValue=0) == 0] = _BLOCKED

    angle = np.radians(np.linspace(-STEEPEST_DEGREES, STEEPEST_DEGREES, SLOPES))
    # Whole steps that add up to each slope, as in Bresenham's line.
    steps = np.diff(np.rint(np.arange(scans + 1)[:, None] * np.tan(angle) * SCAN_PITCH), axis=0).astype(np.intp)
    length = (1 / np.cos(angle) ** ARC).astype(np.float32)
    # A border of zeros spares the kernels every test for the ends of scans, slopes and depths.
    score = np.zeros((scans + 1, SLOPES + 2, depth + 2 * np.abs(steps).max()), np.float32)
    best, path = np.empty_like(gain), np.empty(scans, np.intp)

    found, scores = [], []
    for _ in range(ROUNDS):
        _accumulate(gain, length, steps, BEND_COST, score, best)
        top = best.max(axis=0)
        ends = np.flatnonzero(
            (top >= np.roll(top, 1)) & (top > np.roll(top, -1)) & (top > max(LEAST_SCORE, 0.4 * top.max()))
        )
        if not len(ends):
            break
        for y in ends[np.argsort(-top[ends], kind="stable")]:
            if _claim(score, steps, BEND_COST, CLEARANCE, best[:, y].argmax(), y, gain, path):
                found.append(path.copy())
                scores.append(top[y])
    depths = np.array(found, np.intp).reshape(-1, scans)
    keep = (depths >= 0).sum(axis=1) > 3
    return Paths(np.maximum(depths, 0)[keep], depths[keep] >= 0, np.array(scores, np.float32)[keep])


@kernel
def _accumulate(gain: Grid, length: Grid, steps: Whole, bend: float, score: Grid, best: Grid) -> None:
    """Fill in `score`, and in `best` its maximum over slopes."""
    scans, depth = gain.shape
    border = (score.shape[2] - depth) // 2
    cost, zero = np.float32(bend), np.float32(0)
    for scan in range(scans):
        here, top = gain[scan], best[scan]
        for y in range(depth):
            top[y] = 0
        for slope in range(len(length)):
            back = border - steps[scan, slope]
            less, same, more = score[scan, slope, back:], score[scan, slope + 1, back:], score[scan, slope + 2, back:]
            out, weight = score[scan + 1, slope + 1, border:], length[slope]
            for y in range(depth):
                out[y] = max(max(max(less[y], more[y]) - cost, same[y]) + weight * here[y], zero)
            for y in range(depth):
                top[y] = max(top[y], out[y])


@kernel
def _claim(score: Grid, steps: Whole, bend: float, clearance: int, last: int, y: int, gain: Grid, path: Whole) -> bool:
    """Follow the path that ends at (last, y) back to its start and block it in `gain`, unless it meets a blocked one."""
    scans, depth = gain.shape
    border = (score.shape[2] - depth) // 2
    for scan in range(scans):
        path[scan] = -1
    slope = 1
    for other in range(2, score.shape[1] - 1):
        if score[last + 1, other, border + y] > score[last + 1, slope, border + y]:
            slope = other
    for scan in range(last, -1, -1):
        if gain[scan, y] == _BLOCKED:
            return False
        path[scan] = y
        y -= steps[scan, slope - 1]
        before = score[scan, slope, border + y]
        for other in (slope - 1, slope + 1):
            if score[scan, other, border + y] - bend > before:
                before, slope = score[scan, other, border + y] - bend, other
        if before <= 0:
            break
    for scan in range(scans):
        if path[scan] >= 0:
            for near in range(max(path[scan] - clearance, 0), min(path[scan] + clearance + 1, depth)):
                gain[scan, near] = _BLOCKED
    return True
