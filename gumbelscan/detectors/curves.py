"""From the echoes along each path to boundary points in the image, one for each column that the curve crosses."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.detectors.echoes import Echoes
from gumbelscan.detectors.paths import Paths
from gumbelscan.detectors.rays import Floats, Rays
from gumbelscan.points import Points
from gumbelscan.window import Window

DEPTH_SIGMA, SPREAD_SIGMA = 1.5, 6.0
FACE = 1.5
FLAT_DEGREES, WALL_DEGREES = 10, 30


def curve_points(
    rays: Rays, window: Window, paths: Paths, echoes: Echoes, strength: Floats, keep: NDArray[np.bool_]
) -> Points:
    parts = [np.empty((6, 0))]
    for curve in np.flatnonzero(keep):
        scan = np.flatnonzero(paths.present[curve])
        centre = _smooth(echoes.centre[curve, scan], DEPTH_SIGMA)
        spread = _smooth(echoes.spread[curve, scan], SPREAD_SIGMA)
        x, y = rays.to_image(scan, centre - FACE * spread * _arch(*rays.to_image(scan, centre)))
        order = np.argsort(x)
        column = np.arange(np.ceil(x.min() - rays.sample_px), x.max() + rays.sample_px)
        values = (
            np.interp(column, x[order], v[order]) for v in (y, spread * rays.sample_px, echoes.weight[curve, scan])
        )
        parts.append(np.array([column, *values, np.full_like(column, strength[curve]), np.full_like(column, curve)]))
    table = np.hstack(parts)
    column, row = np.rint(table[:2]).astype(int) - [[window.box.x], [window.box.y]]
    inside = (column >= 0) & (column < window.box.width) & (row >= 0) & (row < window.box.height)
    inside[inside] = window.mask[row[inside], column[inside]]
    x, y, spread, weight, strength, number = table[:, inside]
    return Points(x, y, spread, weight, strength, number.astype(np.int64))


def _smooth(values: Floats, sigma: float) -> Floats:
    line = np.linspace(values[0], values[-1], len(values))
    return np.asarray(line + cv2.GaussianBlur((values - line)[None], (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)[0])


def _arch(x: Floats, y: Floats) -> float:
    """1 for an arch, -1 for a bowl and 0 for a flat layer."""
    third = len(x) // 3
    turn = np.degrees(
        np.arctan2(y[-1] - y[-1 - third], x[-1] - x[-1 - third]) - np.arctan2(y[third] - y[0], x[third] - x[0])
    )
    return float(np.interp(turn, [-WALL_DEGREES, -FLAT_DEGREES, FLAT_DEGREES, WALL_DEGREES], [-1, 0, 0, 1]))
