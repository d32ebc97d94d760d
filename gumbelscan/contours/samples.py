"""Training samples: variants of the traced scans, labelled by their distance from the tracings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.contours.maps import CELL, View, view_scan
from gumbelscan.contours.networks import probability
from gumbelscan.contours.scan import Curve, Floats, Scan, blur, sample
from gumbelscan.contours.shapes import NODES, nodes_of, normals_of
from gumbelscan.contours.strips import REACH, step_units, strip_along, strip_features
from gumbelscan.contours.training import Samples
from gumbelscan.geometry import fill

VIEWS = 560
CELLS_PER_VIEW = 256
STRIPS = 480
POSITIONS_PER_STRIP = 256
ZOOM = 0.25
ASTRAY = 0.3


@dataclass(frozen=True, eq=False)
class TracedScan:
    """A scan with a curve in units, or None, for each structure."""

    scan: Scan
    curves: tuple[Curve | None, ...]
    fold: int


@dataclass(frozen=True, eq=False)
class LabelledView:
    """`cells` indexes the flattened grid, and `targets` is (cells, maps)."""

    view: View
    cells: NDArray[np.intp]
    targets: Floats
    fold: int


def labelled_views(
    traced: TracedScan, closed: Sequence[bool], count: int, mirror: bool, rng: np.random.Generator
) -> list[LabelledView]:
    gauges = [
        None if curve is None else _gauge(curve, is_closed, traced.scan)
        for curve, is_closed in zip(traced.curves, closed, strict=True)
    ]
    views = []
    for index in range(count):
        view = view_scan(traced.scan, _random_warp(traced.scan, mirror and index % 2 == 1, all(closed), rng), rng)
        centres = view.centres
        targets = np.full((len(closed), 2, centres[..., 0].size), np.nan, np.float32)
        chances = np.full(targets.shape[2], 1 / targets.shape[2])
        for maps, gauge, is_closed in zip(targets, gauges, closed, strict=True):
            if gauge is None:
                continue
            cells_out = gauge(centres).ravel() / CELL
            maps[0] = probability(np.clip(-4 * cells_out if is_closed else 4 * cells_out, -20, 20))
            maps[1] = np.exp(-np.minimum(np.nan_to_num(cells_out, nan=9) ** 2, 20))
            # Boundaries and small regions cover few cells, so they are drawn more often.
            near = np.exp(-np.minimum(np.abs(np.nan_to_num(cells_out, nan=99)) / 2, 20))
            interest = np.maximum(near, maps[0]) if is_closed else near
            chances += 0.6 * interest / (interest.sum() + 1) / len(closed)
        cells = rng.choice(len(chances), CELLS_PER_VIEW, p=chances / chances.sum())
        views.append(LabelledView(view, cells, targets.reshape(-1, len(chances))[:, cells].T, traced.fold))
    return views


def strip_samples(
    traced: TracedScan, structure: int, closed: bool, fine: bool, count: int, rng: np.random.Generator
) -> Samples:
    """Positions across strips that follow the tracing as badly as a guess might."""
    curve = traced.curves[structure]
    assert curve is not None
    gauge, nodes = _gauge(curve, closed, traced.scan), nodes_of(curve, closed)
    features, targets = [], []
    for _ in range(count):
        step = step_units(nodes, closed, fine) * np.exp(rng.normal(0, 0.15))
        guess = _disturb(nodes, closed, step * REACH * rng.uniform(0.1, 0.5), rng)
        if not fine and rng.random() < ASTRAY:
            guess = _astray(guess, closed, traced.scan, rng)
            step = step_units(guess, closed, fine)
        strip = strip_along(guess, closed, step)
        steps_out = gauge(strip.positions()) / step
        # The far side of a thin region is a boundary too, but it faces the other way.
        on_boundary = np.exp(-np.minimum(steps_out**2 / 2, 20)) * (np.gradient(steps_out, axis=1) > 0)
        chosen = rng.choice(on_boundary.size, POSITIONS_PER_STRIP)
        planes = strip_features(traced.scan, strip, rng)
        features.append(planes.reshape(len(planes), -1)[:, chosen].T)
        targets.append(on_boundary.reshape(-1, 1)[chosen].astype(np.float32))
    return Samples(np.vstack(features), np.vstack(targets), np.full(count * POSITIONS_PER_STRIP, traced.fold))


def join_samples(parts: Sequence[Samples]) -> Samples:
    return Samples(
        np.ascontiguousarray(np.concatenate([part.features for part in parts])),
        np.concatenate([part.targets for part in parts]),
        np.concatenate([part.folds for part in parts]),
    )


def _gauge(curve: Curve, closed: bool, scan: Scan) -> Callable[[Curve], Floats]:
    """A function for how far positions lie outside a region or below a layer, in units; NaN beyond a layer's ends."""
    if not closed:
        x, y = curve.T
        return lambda at: np.where(
            (at[..., 0] > x[0] - CELL / 2) & (at[..., 0] < x[-1] + CELL / 2),
            at[..., 1] - np.interp(at[..., 0], x, y),
            np.nan,
        ).astype(np.float32)
    margin = 4 * CELL
    rows, columns = scan.planes.shape[:2]
    inside = fill(curve + margin, (rows + 2 * margin, columns + 2 * margin))
    out, within = (cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 5) for side in (~inside, inside))
    distances = blur(np.where(inside, 0.5 - within, out - 0.5).clip(-1e4, 1e4).astype(np.float32), 1)
    return lambda at: sample(distances, at + margin)


def _random_warp(scan: Scan, mirrored: bool, free: bool, rng: np.random.Generator) -> Curve:
    angle = rng.normal(0, 0.1)
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear *= np.exp(rng.normal(0, ZOOM if free else ZOOM / 2) + rng.normal(0, 0.08, 2))
    if mirrored:
        linear[:, int(scan.transposed)] *= -1
    shift = rng.normal(0, 0.05, 2) * scan.size
    # The probe touches the skin, so the top of a scan stays near the top however it is zoomed.
    depth = int(not scan.transposed)
    shift[depth] = shift[depth] * 0.7 + (linear[depth, depth] - 1) * scan.size[depth] / 2
    return np.column_stack([linear, shift])


def _disturb(nodes: Curve, closed: bool, size_units: float, rng: np.random.Generator) -> Curve:
    """The curve without its detail, and off by smooth waves of about `size_units`."""
    harmonics = np.arange(5)
    turn = np.arange(NODES) / NODES * (2 * np.pi if closed else np.pi)
    sizes = rng.normal(0, size_units, len(harmonics)) / np.maximum(harmonics, 1) ** 1.5
    waves = sizes @ np.cos(np.outer(harmonics, turn) + rng.uniform(0, 2 * np.pi, (len(harmonics), 1)))
    if closed:
        frequencies = np.fft.fftfreq(NODES, 1 / NODES)
        kept = np.exp(-((np.maximum(np.abs(frequencies) - 1, 0) / rng.uniform(3, 10)) ** 2))
        nodes = np.fft.ifft(np.fft.fft(nodes, axis=0) * kept[:, None], axis=0).real
    else:
        smooth = np.polynomial.Chebyshev.fit(*nodes.T, deg=int(rng.integers(2, 7)))
        nodes = np.column_stack([nodes[:, 0], smooth(nodes[:, 0])])
    return nodes + normals_of(nodes, closed) * waves[:, None]


def _astray(nodes: Curve, closed: bool, scan: Scan, rng: np.random.Generator) -> Curve:
    """The curve somewhere else, as a rival guess would be."""
    if not closed:
        return nodes + np.array([0, rng.normal(0, 0.08) * scan.size[1]])
    centre = nodes.mean(axis=0)
    elsewhere = np.clip(centre + rng.normal(0, 0.12, 2) * scan.size, 0, scan.size)
    return (nodes - centre) * np.exp(rng.normal(-0.1, 0.3)) + elsewhere
