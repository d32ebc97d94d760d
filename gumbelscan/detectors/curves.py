"""From the echoes along each path to boundary points in the image, one for each column that the curve crosses."""

import numpy as np

from gumbelscan.core.geometry import expand_ranges
from gumbelscan.core.points import Points
from gumbelscan.core.window import Window
from gumbelscan.detectors.echoes import Echoes
from gumbelscan.detectors.paths import Paths
from gumbelscan.detectors.rays import Floats, Rays

# In scans.
CENTRE_RADIUS = 2
SPREAD_RADIUS = 10

FACE_SPREADS = 1.5
"""From the centre of an echo to its face, where it has fallen to about a third."""
THIN_SPREAD, THICK_SPREAD = 1.5, 2.3
"""In samples. Up to the first, an echo's width is that of the pulse and says nothing of the reflector's."""
WALL_DEGREES = 30
"""A curve whose last third has turned this far from its first is the wall of something."""


def echo_centres(paths: Paths, echoes: Echoes) -> Floats:
    """The depth of each crossing, steadied by its neighbours."""
    return paths.smooth_depths(echoes.centre, CENTRE_RADIUS)


def outer_faces(rays: Rays, paths: Paths, centre: Floats, spread: Floats) -> Floats:
    """Move the depths of thick, curved walls to their convex face; thin or flat layers stay at their centre.

    A wall belongs to the organ that it bends round, so the organ ends where the wall does.
    """
    x, y = rays.to_image(paths.scan, centre)
    position = x + 1j * y
    first, last, third = paths.starts, paths.starts + paths.lengths - 1, paths.lengths // 3
    turn = np.angle(
        (position[last] - position[last - third]) * np.conj(position[first + third] - position[first]), True
    )
    arch = np.clip(turn / WALL_DEGREES, -1, 1)
    thick = np.interp(paths.mean(spread), [THIN_SPREAD, THICK_SPREAD], [0, 1])
    return np.asarray(centre - (arch * thick)[paths.path] * FACE_SPREADS * paths.smooth(spread, SPREAD_RADIUS))


def column_points(
    rays: Rays, window: Window, paths: Paths, depth: Floats, echoes: Echoes, strength: Floats, min_strength: float
) -> Points:
    """Interpolate between crossings at every whole x, and keep what is in the window and strong enough."""
    x, y = rays.to_image(paths.scan, depth)
    segment = np.flatnonzero(paths.room[1] > 0)
    left, right = np.ceil(np.sort([x[segment], x[segment + 1]], axis=0)).astype(np.intp)
    owner, column = expand_ranges(left, right)
    segment = segment[owner]
    share = (column - x[segment]) / (x[segment + 1] - x[segment])
    row, spread, weight, strength = (
        values[segment] + share * (values[segment + 1] - values[segment])
        for values in (y, echoes.spread * rays.sample_px, echoes.weight, strength)
    )
    # Rounded before the test, so that filtering a written table gives the same points as a run at that threshold.
    strength = strength.round(3)

    box = window.box
    across, down = column - box.x, np.rint(row).astype(np.intp) - box.y
    keep = (strength >= min_strength) & (across >= 0) & (across < box.width) & (down >= 0) & (down < box.height)
    keep[keep] = window.mask[down[keep], across[keep]]
    curve = paths.path[segment[keep]].astype(np.int64)
    return Points(column[keep].astype(np.float64), row[keep], spread[keep], weight[keep], strength[keep], curve)
