"""How far a curve is to be trusted, from 0 to 1."""

import numpy as np

from gumbelscan.detectors.contrast import Contrast
from gumbelscan.detectors.paths import STEP_COST, Paths
from gumbelscan.detectors.rays import Floats, Rays

HALF = 0.46


def curve_strengths(rays: Rays, contrast: Contrast, paths: Paths) -> Floats:
    scan = np.arange(paths.depth.shape[1])
    length = paths.present.sum(axis=1)
    brightness = (contrast.intensity[scan, paths.depth] * paths.present).sum(axis=1) / length
    top = np.percentile(contrast.intensity[rays.inside][::3], 99)
    salience = (paths.score / length + STEP_COST) * np.sqrt(length / 128 * brightness / max(top, 1))
    return np.asarray(salience**2 / (salience**2 + HALF**2))
