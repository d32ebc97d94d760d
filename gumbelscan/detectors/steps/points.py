"""From rings, regions and edges to boundary points, leaving out what an echo or a better curve already explains."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Floats, Grey, expand_ranges
from gumbelscan.core.points import DEFAULT_MIN_STRENGTH, STEP, Points
from gumbelscan.detectors.curves import EchoCurves
from gumbelscan.detectors.rays import Rays
from gumbelscan.detectors.steps.edges import find_edges
from gumbelscan.detectors.steps.regions import find_regions
from gumbelscan.detectors.steps.rings import encloses, find_rings
from gumbelscan.detectors.steps.tissue import Arc, Curve, Places, TissueGrid, measure_tissue
from gumbelscan.detectors.strength import to_strength

LEAST_MARK = 0.7
"""Weaker curves are not even candidates."""
ECHO_SPREADS = 1.5
"""An echo explains what lies this near its centre, and half a sample more."""
CURVE_SAMPLES = 5
"""The width of the band that a curve explains."""
EDGE_MARGIN = np.ones((3, 7), np.uint8)
"""Scans and samples by which all that is widened for open edges, which would else follow the flank of a boundary."""
WALL_PITCH_SAMPLES = 2
"""Where a curve crosses few columns, its points are this far apart in depth."""
PANEL_GREY, LINE_GREY, RULED_SAMPLES = 10, 60, 6
"""The least jump at the rim of a blanked panel and on both sides of a drawn line, and how far off they are sought."""


def step_points(image: Grey, echoes: EchoCurves, min_strength: float) -> Points:
    """At least those that reach `min_strength`. Their curves are numbered after the echoes'."""
    rays, tissue = echoes.rays, measure_tissue(echoes.rays)
    # A curve that passes hides others, so it is sought at any threshold. Just under 1 rounds to the passing strength.
    least_mark = LEAST_MARK if min_strength < DEFAULT_MIN_STRENGTH else 0.99
    explained, tables = _explained_by(echoes), [np.empty((4, 0))]
    curves = _candidates(tissue, _arcs(echoes, tissue), explained, least_mark)
    for number, (family, curve) in enumerate(curves, len(echoes.paths.lengths)):
        places, x, y, mark = _spaced(rays, tissue, curve)
        if family != "ring" and _is_ruled(image, x, y, RULED_SAMPLES * rays.sample_px):
            continue
        at = np.rint([places.real, tissue.depths(places)]).astype(np.int32)
        sample = np.ravel_multi_index(tuple(at), explained.shape, "clip")
        taken = np.asarray(cv2.dilate(explained, EDGE_MARGIN)) if family == "edge" else explained
        on_grid = sample == at[0] * explained.shape[1] + at[1]
        keep = on_grid & rays.inside.take(sample) & (taken.take(sample) == 0)
        tables.append(np.array([x, y, mark, np.full(len(x), number)])[:, keep])
        if curve.mark.max() >= 1:
            cv2.polylines(explained, [at[::-1].T.copy()], False, (1,), CURVE_SAMPLES)
    x, y, mark, numbers = np.hstack(tables)
    none = np.zeros(len(x))
    return Points(x, y, none, none, to_strength(mark), numbers.astype(np.int64), np.full(len(x), STEP))


def _candidates(
    tissue: TissueGrid, arcs: list[Arc], explained: NDArray[np.uint8], least_mark: float
) -> list[tuple[str, Curve]]:
    """The rings, regions and edges that pass, in that order, and then the other curves from the best down."""
    rings = find_rings(tissue, arcs, least_mark)
    # The inside of a skull is a dark region too, but the ring is its outline.
    regions = [
        region
        for region in find_regions(tissue, arcs, least_mark)
        if not any(ring.mark[0] >= 1 and encloses(ring, region.places) for ring in rings)
    ]
    taken = cv2.resize(cv2.dilate(cv2.transpose(explained), EDGE_MARGIN.T), tissue.planes.shape[1::-1]) > 0
    families = {"ring": rings, "region": regions, "edge": find_edges(tissue, arcs, taken, least_mark)}
    curves = [(family, curve) for family, found in families.items() for curve in found]
    return sorted(curves, key=lambda each: -min(each[1].mark.max(), 1))


def _arcs(echoes: EchoCurves, tissue: TissueGrid) -> list[Arc]:
    paths = echoes.paths
    places = tissue.places(paths.scan, echoes.depth)
    table = paths.starts, paths.lengths, paths.mean(echoes.mark), echoes.turn_degrees
    rows = zip(*(column.tolist() for column in table), strict=True)
    return [Arc(places[start : start + length], mark, turn) for start, length, mark, turn in rows]


def _explained_by(echoes: EchoCurves) -> NDArray[np.uint8]:
    """1 at the samples of (scans, depth) that an echo covers, where it passes."""
    passes, explained = echoes.mark >= 1, np.zeros(echoes.rays.scans.shape, np.uint8)
    reach = 0.5 + ECHO_SPREADS * echoes.paths.smooth(echoes.fitted.spread, 5)[passes]
    first, last = np.rint(echoes.centre[passes] + [-reach, reach]).astype(np.intp).clip(0, explained.shape[1] - 1)
    crossing, depth = expand_ranges(first, last + 1)
    explained[echoes.paths.scan[passes][crossing], depth] = 1
    return explained


def _spaced(rays: Rays, tissue: TissueGrid, curve: Curve) -> tuple[Places, Floats, Floats, Floats]:
    """The place, x, y and mark of points that are a column apart, or else `WALL_PITCH_SAMPLES` deep."""
    x, y = rays.between_scans(curve.places.real, tissue.depths(curve.places))
    pitch_px = max(WALL_PITCH_SAMPLES * rays.sample_px, 1)
    along = np.append(0, np.maximum(np.abs(x[1:] - x[:-1]), np.abs(y[1:] - y[:-1]) / pitch_px).cumsum())
    at = np.arange(max(along[-1], 1))
    return (
        np.interp(at, along, curve.places),
        np.interp(at, along, x),
        np.interp(at, along, y),
        np.interp(at, along, curve.mark),
    )


def _is_ruled(image: Grey, x: Floats, y: Floats, margin_px: float) -> bool:
    """Whether a curve is on something that the scanner drew along a row or a column: no echo is so sharp."""
    for rows, across, down in ((image, x, y), (image.T, y, x)):
        quarter = np.ptp(across) / 4
        left, right = max(int(across.min() + quarter), 0), max(int(across.max() - quarter), 0)
        part = rows[max(int(down.min() - margin_px), 0) : max(int(down.max() + margin_px), 0), left:right]
        if len(part) > 2 and part.shape[1] > 2 * margin_px:
            # A cursor through the middle of a region does not make its outline a drawn one.
            ruled, rim = _ruled_rows(np.ascontiguousarray(part)), int(2 * margin_px) + 1
            if ruled[:rim].any() or ruled[-rim:].any():
                return True
    return False


def _ruled_rows(part: Grey) -> NDArray[np.bool_]:
    """For each row but the first: whether it is a drawn line, or a blanked panel starts or ends with it."""
    # A tenth of a row may fall short, where something crosses it.
    tenth, flat = part.shape[1] // 10, (part == part[:, :1]).all(axis=1)
    ruled = flat[1:] != flat[:-1]
    if ruled.any():
        ruled &= (cv2.absdiff(part[1:], part[:-1]) < PANEL_GREY).sum(axis=1) <= tenth
    ruled[:-1] |= (cv2.subtract(part[1:-1], cv2.max(part[:-2], part[2:])) < LINE_GREY).sum(axis=1) <= tenth
    return np.asarray(ruled)
