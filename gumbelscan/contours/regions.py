"""What is particular to closed regions: their usual size and place, and first guesses at them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.contours.maps import CELL, View
from gumbelscan.contours.networks import probability
from gumbelscan.contours.scan import Curve, Floats, Scan, blur
from gumbelscan.contours.shapes import ShapePrior, pose_of

Q = dict(blobs=2, stamps=4, least=0.6, overlap=0.6)
_LEAST_SPREADS = np.array([0.05, 0.05, 0.15, 0.06, 0.06])
_ZOOM = 4


@dataclass(frozen=True, eq=False)
class Placement:
    """The mean and spread of a region's pose: centre as shares of the scan, log radius, and two terms of elongation."""

    mean: NDArray[np.float64]
    spread: NDArray[np.float64]

    def deviations(self, curve: Curve, scan: Scan) -> NDArray[np.float64]:
        return (_pose_terms(curve, scan) - self.mean) / self.spread


def learn_placement(curves: Sequence[Curve], scans: Sequence[Scan]) -> Placement:
    terms = [_pose_terms(curve, scan) for curve, scan in zip(curves, scans, strict=True)]
    return Placement(np.mean(terms, axis=0), np.hypot(np.std(terms, axis=0), _LEAST_SPREADS))


def guess_region(placement: Placement, shape: ShapePrior, view: View, maps: Floats) -> list[Curve]:
    """Blobs of the map, which can have any shape, and the usual shape wherever it fits, which survives a leaky map."""
    inside = probability(maps[0])
    cells = [*_blobs(inside), *_stamps(placement, shape, inside)]
    return [outline * CELL + view.to_units[:, 2] for outline in cells]


def overlap_with_map(curve: Curve, view: View, inside: Floats) -> float:
    """Dice between the region and a map of probabilities."""
    mask = _draw((curve - view.to_units[:, 2]) / CELL, inside.shape)
    return float(2 * (mask * inside).sum() / (mask.sum() + inside.sum()))


def _pose_terms(curve: Curve, scan: Scan) -> NDArray[np.float64]:
    centre, stretch = pose_of(curve)
    radii, axes = np.linalg.eigh(stretch)
    (xx, xy), (_, yy) = axes * np.log(radii) @ axes.T
    return np.array([*centre / scan.size, (xx + yy) / 2, (xx - yy) / 2, xy])


def _blobs(inside: Floats) -> Iterator[Curve]:
    belief = cv2.resize(blur(inside, 0.7), None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_LINEAR)
    _, blobs = cv2.connectedComponents((belief >= min(0.5, 0.6 * belief.max())).astype(np.uint8), connectivity=4)
    weights = np.bincount(blobs.ravel(), belief.ravel() ** 2)[1:]
    for index in np.argsort(-weights, kind="stable")[: Q["blobs"]]:
        if weights[index] >= 0.1 * weights.max():
            blob = cv2.dilate((blobs == index + 1).astype(np.uint8), np.ones((3, 3), np.uint8))
            outline = max(cv2.findContours(blob, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
            yield (outline[:, 0] + 0.5) / _ZOOM - 0.5


def _stamps(placement: Placement, shape: ShapePrior, inside: Floats) -> Iterator[Curve]:
    """The mean shape at the sizes and places where it is full of "inside", rimmed by "boundary" and clear around."""
    level, slant = placement.mean[3:]
    logs, axes = np.linalg.eigh([[level, slant], [slant, -level]])
    usual = shape.mean @ (axes * np.exp(logs) @ axes.T)
    radii = np.exp(placement.mean[2] + placement.spread[2] * np.linspace(-3.5, 2, 9)) / CELL
    peaks = []
    for radius in np.unique(np.clip(radii, 1.5, max(inside.shape) / 2)):
        half = int(min(1.4 * radius * np.abs(usual).max() + 2, max(inside.shape)))
        core, whole = (_draw(usual * radius * scale + half, (2 * half + 1,) * 2) for scale in (1, 1.4))
        stamp = core / (core.sum() + 1e-6) - (whole - core) / ((whole - core).sum() + 1e-6)
        fit = cv2.filter2D(inside, -1, stamp, borderType=cv2.BORDER_CONSTANT)
        rows, columns = np.nonzero(fit >= cv2.dilate(fit, np.ones((5, 5), np.uint8)))
        for index in np.argsort(-fit[rows, columns], kind="stable")[:3]:
            peaks.append((fit[rows[index], columns[index]], columns[index], rows[index], radius))
    chosen: list[tuple[float, float, float]] = []
    for fit, x, y, radius in sorted(peaks, reverse=True):
        if len(chosen) == Q["stamps"] or fit < Q["least"] * max(peaks)[0]:
            break
        apart = (np.hypot(x - a, y - b) + 1.5 * abs(radius - r) > Q["overlap"] * min(radius, r) for a, b, r in chosen)
        if all(apart):
            chosen.append((x, y, radius))
            yield usual * radius + [x, y]


def _draw(outline: Curve, shape: tuple[int, ...]) -> Floats:
    """The share of each cell that the outline covers."""
    fine = np.zeros((shape[0] * _ZOOM, shape[1] * _ZOOM), np.float32)
    cv2.fillPoly(fine, [np.rint(np.clip((outline + 0.5) * _ZOOM - 0.5, -1e4, 1e4)).astype(np.int32)], 1.0)
    return np.asarray(cv2.resize(fine, shape[::-1], interpolation=cv2.INTER_AREA))
