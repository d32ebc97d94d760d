"""Thicknesses, areas, perimeters, depths and widths of contours.

Depths and thicknesses run down the image, as an operator's calipers do; widths run across it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Contour, Spacing, expand_ranges, signed_area
from gumbelscan.measurements.definitions import Definition, Kind

Floats = NDArray[np.float64]
_SITES = 512  # a mean thickness is taken over this many, evenly spaced


@dataclass(frozen=True)
class Measured:
    values: dict[str, float]
    """By name and unit: `backfat_mm` and `loin_area_mm2`, or `backfat_px` and `loin_area_px2` without a scale."""
    calipers: tuple[Contour, ...]
    """A line of two vertices for each length that was taken at one place."""
    problems: tuple[str, ...]
    """Why a measurement is missing from `values`."""


class _Unmeasurable(Exception):
    pass


def measure(
    contours: Sequence[Contour], definitions: Sequence[Definition] = (), spacing: Spacing | None = None
) -> Measured:
    """Take the defined measurements, or without any, the usual ones for these contours."""
    named = {contour.name: contour for contour in contours}
    scale = np.array([spacing.x_mm, spacing.y_mm] if spacing else [1.0, 1.0])
    values, calipers, problems = {}, [], []
    for definition in definitions or usual_definitions(contours):
        try:
            value, ends = _take(definition, named, scale)
        except _Unmeasurable as reason:
            problems.append(f"no {definition.name}: {reason}")
            continue
        values[f"{definition.name}_{'mm' if spacing else 'px'}{'2' if definition.kind == 'area' else ''}"] = value
        if ends is not None:
            calipers.append(Contour(definition.name, ends, closed=False))
    return Measured(values, tuple(calipers), tuple(problems))


def usual_definitions(contours: Sequence[Contour]) -> list[Definition]:
    """The mean and central thickness between neighbouring layers, and the size of each region."""
    layers = sorted((each for each in contours if not each.closed), key=lambda each: each.xy[:, 1].mean())
    definitions = []
    for upper, lower in pairwise(layer.name for layer in layers):
        for label, at in (("mean", None), ("middle", 0.5)):
            definitions.append(Definition(f"{upper}_to_{lower}_{label}", "thickness", between=(upper, lower), at=at))
    kinds: tuple[Kind, ...] = ("area", "perimeter", "depth", "width")
    for region in sorted(each.name for each in contours if each.closed):
        definitions += [Definition(f"{region}_{kind}", kind, of=region) for kind in kinds]
    return definitions


def _take(definition: Definition, named: dict[str, Contour], scale: Floats) -> tuple[float, Floats | None]:
    for name in definition.contours:
        if name not in named:
            raise _Unmeasurable(f"there is no contour named {name}")
    first, last = named[definition.contours[0]], named[definition.contours[-1]]
    if definition.kind == "thickness":
        pixels, ends = _thickness(first, last, definition.at)
        return pixels * float(scale[1]), ends
    if not first.closed:
        raise _Unmeasurable(f"{first.name} is not a closed contour")
    if definition.kind == "area":
        return abs(signed_area(first.xy * scale)), None
    if definition.kind == "perimeter":
        xy = _without_stairs(first.xy) * scale
        return float(np.hypot(*(xy - np.roll(xy, 1, axis=0)).T).sum()), None
    # A width is a depth with the axes swapped.
    axes = [0, 1] if definition.kind == "depth" else [1, 0]
    ends = _depth(Contour(first.name, first.xy[:, axes], closed=True), definition.at)[:, axes]
    return float(np.hypot(*((ends[1] - ends[0]) * scale))), ends


def _thickness(upper: Contour, lower: Contour, at: float | None) -> tuple[float, Floats | None]:
    """From the underside of `upper` to the top of `lower`, where both are present."""
    left = max(upper.xy[:, 0].min(), lower.xy[:, 0].min())
    right = min(upper.xy[:, 0].max(), lower.xy[:, 0].max())
    if left >= right:
        raise _Unmeasurable(f"{upper.name} and {lower.name} share no column")
    x = left + (right - left) * ((np.arange(_SITES) + 0.5) / _SITES if at is None else np.array([at]))
    top, bottom = _crossings(upper, x)[1], _crossings(lower, x)[0]
    thickness = float(np.mean(bottom - top))
    if thickness < 0:
        raise _Unmeasurable(f"{upper.name} does not lie above {lower.name}")
    return thickness, None if at is None else np.array([[x[0], top[0]], [x[0], bottom[0]]])


def _depth(region: Contour, at: float | None) -> Floats:
    (left, top), (right, bottom) = region.xy.min(axis=0), region.xy.max(axis=0)
    x = left + (right - left) * (0.5 if at is None else at)
    if at is not None and left < right:
        (top,), (bottom,) = _crossings(region, np.array([x]))
    return np.array([[x, top], [x, bottom]])


def _crossings(contour: Contour, x: Floats) -> tuple[Floats, Floats]:
    """The least and greatest y at which the contour meets each of the ascending `x`."""
    xy = np.vstack([contour.xy, contour.xy[:1]]) if contour.closed else contour.xy
    x = np.clip(x, xy[:, 0].min(), xy[:, 0].max())
    start, end = xy[:-1], xy[1:]
    first = np.searchsorted(x, np.minimum(start[:, 0], end[:, 0]), "left")
    stop = np.searchsorted(x, np.maximum(start[:, 0], end[:, 0]), "right")
    # An upright edge is left out: its ends belong to its neighbours too.
    edge, site = expand_ranges(first, np.where(start[:, 0] == end[:, 0], first, stop))
    (x0, y0), (x1, y1) = start[edge].T, end[edge].T
    y = y0 + (x[site] - x0) * (y1 - y0) / (x1 - x0)
    least, greatest = np.full(len(x), np.inf), np.full(len(x), -np.inf)
    np.minimum.at(least, site, y)
    np.maximum.at(greatest, site, y)
    return least, greatest


def _without_stairs(xy: Floats) -> Floats:
    """An outline from a mask or a mouse climbs the pixel grid in steps, which add up to 27% to its length."""
    if np.any(xy * 2 % 1):
        return xy
    return cv2.approxPolyDP(xy.astype(np.float32), 1.5, closed=True)[:, 0].astype(float)
