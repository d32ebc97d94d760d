"""What is particular to open layers: where they start and end, and that they keep their order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gumbelscan.contours.maps import CELL, View
from gumbelscan.contours.networks import probability
from gumbelscan.contours.paths import path_scores
from gumbelscan.contours.scan import Curve, Floats, Scan, blur, sample
from gumbelscan.contours.shapes import nodes_of

_EDGE_SHARE = 0.06
"""People stop a little short of the edge of the scan. An end that is usually this close to it means the edge."""


@dataclass(frozen=True, eq=False)
class Course:
    """A layer's typical slope, and how far its two ends stop short of the window's sides, as shares of the width."""

    slope: float
    margins: NDArray[np.float64]
    margin_spreads: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Fence:
    """The layers that a layer must stay between."""

    above: Sequence[Curve]
    below: Sequence[Curve]

    def bounds(self, x: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        top, bottom = np.full(x.shape, -np.inf), np.full(x.shape, np.inf)
        for curve in self.above:
            top = np.maximum(top, np.interp(x, *curve.T, left=-np.inf, right=-np.inf))
        for curve in self.below:
            bottom = np.minimum(bottom, np.interp(x, *curve.T, left=np.inf, right=np.inf))
        return top, bottom

    def trespass(self, positions: Curve) -> NDArray[np.bool_]:
        """Which positions lie beyond a neighbour, or so close that they would follow its echo."""
        top, bottom = self.bounds(positions[..., 0])
        return (positions[..., 1] < top + 2) | (positions[..., 1] > bottom - 2)

    def confine(self, curve: Curve) -> Curve:
        """The curve, pushed back wherever it crosses a neighbour."""
        # Two polylines that are in order at the vertices of both are in order everywhere.
        x = np.unique(np.concatenate([other[:, 0] for other in (curve, *self.above, *self.below)]))
        x = x[(x >= curve[0, 0]) & (x <= curve[-1, 0])]
        y = np.interp(x, *curve.T)
        confined = np.clip(y, *self.bounds(x))
        return curve if np.array_equal(y, confined) else np.column_stack([x, confined])


def learn_course(curves: Sequence[Curve], scans: Sequence[Scan], mirror: bool) -> Course:
    slopes, margins = [], []
    for curve, scan in zip(curves, scans, strict=True):
        across, down = np.diff(nodes_of(curve, False)[::4], axis=0).T
        slopes.append(np.mean((down / across) ** 2))
        left, right = _span_in_window(curve, scan)
        margins.append(np.maximum([curve[0, 0] - left, right - curve[-1, 0]], 0) / (right - left))
    shares = np.array(margins + [pair[::-1] for pair in margins] if mirror else margins)
    usual = np.median(shares, axis=0)
    short = usual > _EDGE_SHARE
    return Course(float(np.sqrt(np.mean(slopes))), usual * short, (shares.std(axis=0) + 0.02) * short)


def guess_layer(course: Course, scan: Scan, view: View, maps: Floats, fence: Fence) -> Curve:
    """The best path across the grid, cut to the stretch where the layer is."""
    below, boundary = maps
    centres = view.centres
    evidence = np.clip(below, -3, 3)
    scores = np.log(probability(boundary) + 0.01) - 0.15 * (evidence.cumsum(axis=0) - evidence / 2)
    scores = scores - 3 * fence.trespass(centres)
    rows = path_scores(scores.T, 0.5 / (0.3 + course.slope**2), closed=False).argmax(axis=1)
    columns = np.arange(len(rows))
    x, y = centres[rows, columns].T
    path = np.column_stack([x, blur(y[None].astype(np.float32), 2, 0)[0]])

    left, right = _span_in_window(path, scan)
    presence = 0.5 * np.cumsum(np.clip(boundary[rows, columns] + 0.5, -2, 2))
    ends = []
    for side, edge, margin, spread in zip((1, -1), (left, right), course.margins, course.margin_spreads, strict=True):
        shares = side * (x - edge) / (right - left)
        best = x[np.argmax(-side * presence - ((shares - margin) / spread) ** 2 / 2)] if spread else edge
        ends.append(np.clip(best, left, right))
    at = np.linspace(min(ends), max(*ends, min(ends) + CELL), len(x))
    return np.column_stack([at, np.interp(at, *path.T)])


def _span_in_window(curve: Curve, scan: Scan) -> tuple[float, float]:
    """The first and last x at which the curve, continued level at both ends, is inside the window."""
    x = np.arange(scan.size[0])
    inside = x[sample(scan.planes, np.column_stack([x, np.interp(x, *curve.T)])[None])[0, :, 2] > 127]
    return (inside[0], inside[-1]) if len(inside) > 2 * CELL else (x[0], x[-1])
