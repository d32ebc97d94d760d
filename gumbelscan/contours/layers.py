"""What is particular to open layers: where they start and end, and that they keep their order."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.contours.maps import CELL, View
from gumbelscan.contours.networks import probability
from gumbelscan.contours.paths import path_scores
from gumbelscan.contours.scan import Curve, Floats, Scan, blur, sample
from gumbelscan.contours.shapes import ShapePrior, nodes_of, oddness

_LEAST_SPREADS = np.array([0.03, 0.04])
_EDGE_SHARE = 0.06
"""People stop a little short of the edge of the scan. An end that is usually this close to it means the edge."""


@dataclass(frozen=True, eq=False)
class Course:
    """The mean and spread of a layer's pose, and of its margins.

    The pose is its depth, as a share of the scan's, and its slope. The margins are how far its two ends stop short of
    the window's sides, as shares of the width; an end without spread always reaches the side.
    """

    mean: NDArray[np.float64]
    spread: NDArray[np.float64]
    margins: NDArray[np.float64]
    margin_spreads: NDArray[np.float64]

    def deviations(self, curve: Curve, scan: Scan) -> NDArray[np.float64]:
        return (_pose_terms(curve, scan) - self.mean) / self.spread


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


def learn_course(curves: Sequence[Curve], scans: Sequence[Scan]) -> Course:
    terms, margins = [], []
    for curve, scan in zip(curves, scans, strict=True):
        terms.append(_pose_terms(curve, scan))
        left, right = _span_in_window(curve, scan)
        margins.append(np.maximum([curve[0, 0] - left, right - curve[-1, 0]], 0) / (right - left))
    usual = np.median(margins, axis=0)
    short = usual > _EDGE_SHARE
    spread = np.hypot(np.std(terms, axis=0), _LEAST_SPREADS)
    return Course(np.mean(terms, axis=0), spread, usual * short, (np.std(margins, axis=0) + 0.02) * short)


def _pose_terms(curve: Curve, scan: Scan) -> NDArray[np.float64]:
    x, y = nodes_of(curve, False).T
    return np.array([y.mean() / scan.size[1], np.polyfit(x, y, 1)[0]])


R = dict(lines=3, pull=0.15, below=0.15, floor=0.01, odd=0.5, least=1.0, stiff=2)


def guess_layer(course: Course, shape: ShapePrior, scan: Scan, view: View, boundary: Floats, fence: Fence) -> list[Curve]:
    """Paths across the grid near the best few placings of the mean shape, cut to the stretch where the layer is."""
    scores = (np.log(probability(boundary) + R["floor"]) - 3 * fence.trespass(view.centres)).astype(np.float32)
    rows, columns = scores.shape

    # The usual stretch of the layer, in cells.
    half = max(columns * (1 - course.margins.sum()) / 2, 1)
    middle = columns * course.margins[0] + half - 0.5
    x = np.arange(columns)
    bend = np.interp((x - middle) / half, *shape.mean.T) * half
    leeway = 1 + half * np.sqrt((shape.modes**2).sum(axis=(0, 2)).mean())
    tilts = np.linspace(-3.5, 3.5, 21)
    slopes = course.mean[1] + tilts * course.spread[1]
    lines = bend + slopes[:, None, None] * (x - middle) + np.arange(rows)[:, None]
    lenient = cv2.dilate(scores, np.ones((2 * int(min(leeway - 0.5, rows)) + 1, 1), np.uint8))
    seen = sample(lenient, np.stack(np.broadcast_arrays(x, lines), axis=-1).reshape(-1, columns, 2))
    seen = np.where(np.abs(lines - (rows - 1) / 2) > rows / 2 + 1, scores.min(), seen.reshape(lines.shape))
    merits = seen[..., np.abs(x - middle) <= half].mean(axis=-1)
    depths = ((np.arange(rows) + 0.5) / rows - course.mean[0]) / course.spread[0]
    merits = merits - R["odd"] * (oddness(tilts)[:, None] + oddness(depths))

    guesses = []
    least = merits.max() - R["least"]
    while len(guesses) < R["lines"] and merits.max() > least:
        line = lines[np.unravel_index(merits.argmax(), merits.shape)]
        merits[np.abs(lines - line).max(axis=-1) < 2 + leeway] = -np.inf
        offsets = np.arange(-np.ceil(4 * leeway), np.ceil(4 * leeway) + 1).clip(-rows, rows)
        band = sample(scores, np.stack(np.broadcast_arrays(x[:, None], line[:, None] + offsets), axis=-1))
        best = path_scores(band - R["pull"] * (offsets / leeway) ** 2, R["stiff"] / leeway, closed=False).argmax(axis=1)
        cells = np.column_stack([x, line + blur(offsets[best][None].astype(np.float32), 2, 0)[0]])
        guesses.append(_trim(course, scan, cells * CELL + view.to_units[:, 2], sample(boundary, cells[None])[0]))
    return guesses


def _trim(course: Course, scan: Scan, path: Curve, logits: Floats) -> Curve:
    """The path between the likeliest ends, given the logits that the layer is present along it."""
    x = path[:, 0]
    left, right = _span_in_window(path, scan)
    presence = 0.5 * np.cumsum(np.clip(logits + 0.5, -2, 2))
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
