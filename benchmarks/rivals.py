"""Simple filters that give boundary points. Each ranks its candidates, so that it can be scored at any point count."""

from functools import partial

import cv2
import numpy as np
from skimage.feature import canny
from skimage.filters import sato

from gumbelscan.detectors.baselines import random_points

POINTS_PER_COLUMN = (0.5, 1, 1.5, 2, 3, 5, 8)
_SIGMAS = (2, 4, 7, 11)  # in pixels of a 512 × 512 window; they scale with the window's diagonal


def canny_edges(scan, sigma_px):
    blurred = cv2.GaussianBlur(scan, (0, 0), sigma_px)
    steepness = np.hypot(*np.gradient(blurred))
    return steepness * canny(scan, sigma_px, 0, 0)


def sato_ridges(scan, sigma_px):
    return _column_maxima(sato(scan, [sigma_px], black_ridges=False))


def column_peaks(scan, sigma_px, widening, per_column):
    """With `per_column`, every column's brightest peak comes before any column's second."""
    peaks = _column_maxima(cv2.GaussianBlur(scan, (0, 0), sigma_px * widening, sigmaY=sigma_px))
    if per_column:
        return (peaks > 0) * (peaks / 256 + peaks.argsort(axis=0).argsort(axis=0))
    return peaks


def _column_maxima(values):
    highest = np.zeros(values.shape, bool)
    highest[1:-1] = (values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])
    return values * highest


def ranked(image, window, filtered, sigma, **options):
    """The (x, y) of the filter's candidates, the best first. The window's edge, an easy mistake, is left out."""
    box = window.box
    sigma_px = sigma * np.hypot(box.width, box.height) / np.hypot(512, 512)
    clear = cv2.erode(window.mask.view(np.uint8), np.ones((7, 7), np.uint8), borderValue=0)
    values = filtered(image[box.slices].astype(np.float32), sigma_px, **options) * clear
    row, column = np.nonzero(values > 0)
    return np.column_stack([column + box.x, row + box.y])[np.argsort(-values[row, column], kind="stable")].astype(float)


def chance(image, window):
    points = random_points(image, window, window.box.width * max(POINTS_PER_COLUMN))
    return np.random.default_rng(0).permutation(points.xy)


RIVALS = {
    "Random points": [chance],
    "Canny edges": [partial(ranked, filtered=canny_edges, sigma=sigma) for sigma in _SIGMAS],
    "Sato ridges, thinned": [partial(ranked, filtered=sato_ridges, sigma=sigma) for sigma in _SIGMAS[:3]],
    "Smoothed column peaks": [
        partial(ranked, filtered=column_peaks, sigma=sigma, widening=widening, per_column=per_column)
        for sigma in _SIGMAS[:3]
        for widening in (1, 3, 6)
        for per_column in (False, True)
    ],
}
"""The settings that each rival may choose from."""
