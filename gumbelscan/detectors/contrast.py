"""How far each sample of a scan stands out from the tissue above and below it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.detectors.rays import Rays

Grid = NDArray[np.float32]

# Lengths are in samples along a scan, or in scans across them.
GAMMA = 1.5
ECHO_SIGMA, ECHO_SCANS = 1.5, 0.7
FLANK_SIGMA, FLANK_SCANS, FLANK_OFFSET = 2.5, 1.5, 6
ONE_SIDED = 0.25
WIDEST_ECHO = 25
BRIGHT_PERCENTILE = 98
LEAST_CONTRAST = 0.01


@dataclass(frozen=True, eq=False)
class Contrast:
    """Grids are (scans, depth), in units of the contrast of the image's bright echoes, so gain cancels."""

    intensity: Grid
    background: Grid
    """Speckle and attenuation: what is left of `intensity` without its echoes."""
    ridge: Grid


def measure_contrast(rays: Rays) -> Contrast:
    grey = cv2.pow(_continued(rays) / 255, GAMMA)
    echo = blur(grey, ECHO_SIGMA, ECHO_SCANS)
    flanks = cv2.copyMakeBorder(
        blur(grey, FLANK_SIGMA, FLANK_SCANS), 0, 0, FLANK_OFFSET, FLANK_OFFSET, cv2.BORDER_REPLICATE
    )
    above, below = flanks[:, : -2 * FLANK_OFFSET], flanks[:, 2 * FLANK_OFFSET :]
    ridge = echo - (above + below) / 2 - ONE_SIDED * np.abs(above - below)
    background = blur(cv2.morphologyEx(echo, cv2.MORPH_OPEN, np.ones((1, WIDEST_ECHO), np.uint8)), 2, 1)
    unit = np.float32(max(np.percentile(ridge[rays.inside][::3], BRIGHT_PERCENTILE), LEAST_CONTRAST))
    return Contrast(echo / unit, background / unit, ridge / unit)


def blur(grid: Grid, along: float, across: float) -> Grid:
    return np.asarray(cv2.GaussianBlur(grid, (0, 0), along, sigmaY=across, borderType=cv2.BORDER_REPLICATE))


def _continued(rays: Rays) -> Grid:
    """Each scan carried on at its first and last value, so that the window's edge is no echo."""
    if rays.inside.all():
        return rays.scans
    depth = rays.inside.shape[1]
    first, last = rays.inside.argmax(axis=1), depth - 1 - rays.inside[:, ::-1].argmax(axis=1)
    return np.take_along_axis(rays.scans, np.clip(np.arange(depth), first[:, None], last[:, None]), axis=1)
