"""How far each part of a path is to be trusted.

A boundary has to pass two tests, each scaled so that 1 is the pass mark: it is prominent among the echoes of its
image, and the speckle beside it could not have made it. The lower mark m gives the strength m² / (1 + m²).
"""

import numpy as np
from numpy.typing import NDArray

from gumbelscan.detectors.contrast import Contrast
from gumbelscan.detectors.paths import Paths
from gumbelscan.detectors.rays import SCAN_PITCH, Floats, Grid, Rays

PROMINENCE_MARK = 4.3
SIGNIFICANCE_MARK = 5.4

LOCAL_RADIUS = 8
LOCAL_POWER = 0.15
"""The whole path decides; the ridge within `LOCAL_RADIUS` scans only dims the gaps that the path bridges."""

BESIDE = np.array([-20, -16, -12, -8, -4, 4, 8, 12, 16, 20])
"""Where speckle is measured, in samples from the path."""
LEAST_DEVIATION = 0.03


def prominence(rays: Rays, contrast: Contrast, paths: Paths) -> Floats:
    """At each crossing: high on a long, bright path with a clear ridge, in an image with little texture."""
    clear = np.tanh(contrast.ridge[paths.scan, paths.depth])
    whole = np.maximum(paths.mean(clear), 0.01)
    local = np.maximum(paths.smooth(clear, LOCAL_RADIUS), 0.01) / whole[paths.path]
    brightness = paths.mean(contrast.intensity[paths.scan, paths.depth]) / contrast.white
    mark = whole * np.cbrt(_arc_lengths(rays, paths) * brightness / contrast.speckle) / PROMINENCE_MARK
    return np.asarray(mark[paths.path] * local**LOCAL_POWER)


def significance(ridge: Grid, inside: NDArray[np.bool_], paths: Paths) -> Floats:
    """At each crossing: its path's mean ridge against the best that a search finds in speckle like that beside it."""
    wanted = paths.depth[:, None] + BESIDE
    at = paths.scan[:, None], wanted.clip(0, ridge.shape[1] - 1)
    valid = inside[at] & (at[1] == wanted)
    strip, counts = ridge[at] * valid, paths.total(valid)
    # Taking off the mean at each offset removes layers that run beside the path, and leaves the speckle.
    speckle = (strip - (paths.total(strip) / np.maximum(counts, 1))[paths.path]) * valid
    change = np.diff(speckle, axis=0, prepend=speckle[:1])
    change[paths.starts] = 0
    deviation, roughness = (
        np.sqrt(paths.total(values**2).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)) + LEAST_DEVIATION
        for values in (speckle, change)
    )
    # By Rice's formula, this is in proportion to the number of speckle grains along the path.
    grains = paths.lengths * roughness / deviation
    # Independent grains would give a square root, but a longer path also had more routes to choose from.
    mark = paths.mean(ridge[paths.scan, paths.depth]) / deviation * np.cbrt(grains) / SIGNIFICANCE_MARK
    return np.asarray(np.maximum(mark, 0)[paths.path])


def to_strength(mark: Floats) -> Floats:
    return mark**2 / (1 + mark**2)


def _arc_lengths(rays: Rays, paths: Paths) -> Floats:
    """Each path's length in the image, in scan pitches. A count of rays would favour the near field of a fan."""
    x, y = rays.to_image(paths.scan, paths.smooth(paths.depth, 2))
    step = np.hypot(np.diff(x, prepend=0), np.diff(y, prepend=0)) / (rays.sample_px * SCAN_PITCH)
    step[paths.starts] = 1
    return paths.total(step)
