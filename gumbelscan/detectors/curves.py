"""From the echoes along each path to boundary points in the image, one for each column that the curve crosses."""

from dataclasses import dataclass, replace

import numpy as np

from gumbelscan.core.geometry import Floats, expand_ranges
from gumbelscan.core.points import Points
from gumbelscan.core.window import Window
from gumbelscan.detectors.echoes import Echoes
from gumbelscan.detectors.paths import Paths
from gumbelscan.detectors.rays import Rays
from gumbelscan.detectors.strength import to_strength

# In scans.
CENTRE_RADIUS = 2
SPREAD_RADIUS = 10

FACE_SPREADS = 1.5
"""From the centre of an echo to its face, where it has fallen to about a third."""
THIN_SPREAD, THICK_SPREAD = 1.5, 2.3
"""In samples. Up to the first, an echo's width is that of the pulse and says nothing of the reflector's."""
WALL_DEGREES = 30
"""A curve whose last third has turned this far from its first is the wall of something."""
STRENGTH_DECIMALS = 3


@dataclass(frozen=True, eq=False)
class EchoCurves:
    """All that is known of the echoes along each path. Arrays are (crossings,), and depths are in samples."""

    rays: Rays
    paths: Paths
    fitted: Echoes
    centre: Floats
    """Of the echo, steadied by its neighbours."""
    depth: Floats
    """Of the boundary."""
    mark: Floats
    turn_degrees: Floats
    """(paths,): from the first third of each to its last, positive for an arch."""


def link_echoes(rays: Rays, paths: Paths, fitted: Echoes, mark: Floats) -> EchoCurves:
    """The boundary is on the convex face of a thick, curved wall, and at the centre of a thin or flat layer.

    A wall belongs to the organ that it bends round, so the organ ends where the wall does.
    """
    centre = paths.smooth_depths(fitted.centre, CENTRE_RADIUS)
    x, y = rays.to_image(paths.scan, centre)
    position = x + 1j * y
    first, last, third = paths.starts, paths.starts + paths.lengths - 1, paths.lengths // 3
    turn = np.angle(
        (position[last] - position[last - third]) * np.conj(position[first + third] - position[first]), True
    )
    arch = np.clip(turn / WALL_DEGREES, -1, 1)
    thick = np.interp(paths.mean(fitted.spread), [THIN_SPREAD, THICK_SPREAD], [0, 1])
    depth = centre - (arch * thick)[paths.path] * FACE_SPREADS * paths.smooth(fitted.spread, SPREAD_RADIUS)
    return EchoCurves(rays, paths, fitted, centre, depth, mark, turn)


def column_points(curves: EchoCurves, min_strength: float) -> Points:
    """Interpolate between crossings at every whole x. Stretches that stay under `min_strength` are left out."""
    rays, paths, fitted, strengths = curves.rays, curves.paths, curves.fitted, to_strength(curves.mark)
    x, y = rays.to_image(paths.scan, curves.depth)
    strong = strengths.round(STRENGTH_DECIMALS) >= min_strength
    segment = np.flatnonzero((paths.path[:-1] == paths.path[1:]) & (strong[:-1] | strong[1:]))
    ends = np.ceil(x).astype(np.intp)
    left, right = np.minimum(ends[segment], ends[segment + 1]), np.maximum(ends[segment], ends[segment + 1])
    owner, column = expand_ranges(left, right)
    segment = segment[owner]
    share = (column - x[segment]) / (x[segment + 1] - x[segment])
    row, spread, weight, strength = (
        values[segment] + share * (values[segment + 1] - values[segment])
        for values in (y, fitted.spread * rays.sample_px, fitted.weight, strengths)
    )
    return Points(column.astype(np.float64), row, spread, weight, strength, paths.path[segment].astype(np.int64))


def strong_points(points: Points, window: Window, min_strength: float) -> Points:
    """Those that are in the window and strong enough."""
    # Rounded before the test, so that filtering a written table gives the same points as a run at that threshold.
    points, box = replace(points, strength=points.strength.round(STRENGTH_DECIMALS)), window.box
    across, down = np.rint(points.x).astype(np.intp) - box.x, np.rint(points.y).astype(np.intp) - box.y
    keep = (points.strength >= min_strength) & (across >= 0) & (across < box.width) & (down >= 0) & (down < box.height)
    keep[keep] = window.mask[down[keep], across[keep]]
    return points[keep]
