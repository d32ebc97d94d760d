"""The Gumbel mixture of each scan: a background, and a component for each path that crosses the scan."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gumbelscan.detectors.contrast import Contrast
from gumbelscan.detectors.paths import Paths
from gumbelscan.detectors.rays import Floats
from gumbelscan.mixture.em import Stage, fit_mixtures
from gumbelscan.mixture.model import Mixtures

START_SPREAD, MIN_SPREAD, MAX_SPREAD = 2.0, 0.7, 6.0
ITERATIONS = 5
CENTRE = 0.24


@dataclass(frozen=True, eq=False)
class Echoes:
    """The components along each path, as (paths, scans), in samples. They mean nothing where a path is absent."""

    centre: Floats
    spread: Floats
    weight: Floats


def fit_echoes(contrast: Contrast, inside: NDArray[np.bool_], paths: Paths) -> Echoes:
    scans = contrast.intensity * inside
    path, scan = np.nonzero(paths.present)
    component = paths.present.cumsum(axis=0)[path, scan] - 1
    depth, count = paths.depth[path, scan], paths.present.sum(axis=0)

    mode, weight = np.zeros((2, len(scans), count.max()))
    mode[scan, component] = depth - CENTRE * START_SPREAD
    # A Gumbel of height h has the area e h β.
    height = np.maximum(scans[scan, depth] - contrast.background[scan, depth], 0.1)
    weight[scan, component] = np.e * height * START_SPREAD / np.maximum(scans.sum(axis=1), 1)[scan]
    fitted = fit_mixtures(
        scans,
        Mixtures(mode, np.full_like(mode, START_SPREAD), weight, count),
        (contrast.background + 0.02) * inside,
        stages=[Stage(1, ITERATIONS)],
        min_spread=MIN_SPREAD,
        max_spread=MAX_SPREAD,
    ).mixtures

    along_paths = np.zeros((3, *paths.present.shape))
    for out, values in zip(
        along_paths, (fitted.mode + CENTRE * fitted.spread, fitted.spread, fitted.weight), strict=True
    ):
        out[path, scan] = values[scan, component]
    return Echoes(*along_paths)
