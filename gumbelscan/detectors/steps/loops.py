"""Closed curves, as (loops, vertices) of places that run clockwise from the top, and the tissue around them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gumbelscan.detectors.rays import Grid
from gumbelscan.detectors.steps.tissue import GREY, INSIDE, Curve, Places, TissueGrid

VERTICES = 64
CIRCLE = (-1j * np.exp(2j * np.pi * np.arange(VERTICES) / VERTICES)).astype(np.complex64)

INTERIOR = np.array([0.2, 0.4, 0.6], np.float32)[:, None]
"""Where the interior is sampled, in shares of the way from the loop to its middle."""
BANDS = np.array([-3.5, -2.5, -1.4, 1.6, 3, 4.5], np.float32)[:, None]
"""Cells out from the loop: three for the inner band, and three for the outer."""
_BAND_MEANS = np.array([BANDS[:, 0] < 0, BANDS[:, 0] > 0], np.float32) / np.float32(3)
LEAST_DEVIATIONS = np.array([1, 0.075], np.float32)

# Each operation along a loop is a product with a circulant matrix, which is several times as quick as a roll or an FFT.
_APART = (np.arange(VERTICES)[:, None] - np.arange(VERTICES) + VERTICES // 2) % VERTICES - VERTICES // 2
_TO_NORMAL = (-1j * _APART * (np.abs(_APART) == 1)).astype(np.complex64)


class Surroundings(NamedTuple):
    """A last axis of 2 is the brightness and the evenness."""

    spoke: Places
    """From the middle of each loop to its vertices."""
    normal: Places
    interior: Grid
    """(loops, 1, 2): the mean."""
    deviation: Grid
    """(loops, 1, 2): the standard deviation of the interior."""
    inner: Grid
    """(loops, vertices, 2): the mean of the inner band."""
    outer: Grid
    seen: Grid
    """(loops, vertices): the share of the outer band that is in the window."""
    speckle: Grid
    """(loops, vertices): how much the grey level changes over a cell of the inner band."""


def surroundings(tissue: TissueGrid, loops: Places) -> Surroundings:
    spoke, normal = loops - smoothed(loops, 0), normals(loops)
    interior = tissue.at(loops[:, None] - spoke[:, None] * INTERIOR).reshape(len(loops), -1, 4)
    bands = tissue.at(loops[:, None] + normal[:, None] * BANDS)
    average = np.full((1, interior.shape[1]), 1 / interior.shape[1], np.float32)
    mean = average @ interior
    deviation = np.sqrt(np.abs(average @ (interior * interior) - mean * mean))[..., :2] + LEAST_DEVIATIONS
    inner, outer = (
        (_BAND_MEANS @ bands.reshape(len(loops), len(BANDS), -1)).reshape(len(loops), 2, VERTICES, 4).swapaxes(0, 1)
    )
    speckle = np.abs(bands[:, 0, :, GREY] - bands[:, 1, :, GREY])
    return Surroundings(
        spoke, normal, mean[..., :2], deviation, inner[..., :2], outer[..., :2], outer[..., INSIDE], speckle
    )


def smoothed(loops: Places, waves: int) -> Places:
    """Without the detail that needs more than so many waves round the loop. One leaves an ellipse, and none a point."""
    return loops @ _low_pass(waves)


def normals(loops: Places) -> Places:
    """Of unit length, and pointing out."""
    outward = loops @ _TO_NORMAL
    return np.asarray(outward * (1 / (np.abs(outward) + 1e-6)))


def mean_nearby(values: Grid, radius: int) -> Grid:
    """Of (loops, vertices, ...), over `radius` vertices each way."""
    return _running_mean(radius) @ values


def closed_curve(loop: Places, outward_cells: Grid | float, mark: Grid | float) -> Curve:
    round_again = np.arange(VERTICES + 1) % VERTICES
    return Curve((loop + outward_cells * normals(loop))[round_again], (mark * np.ones(VERTICES))[round_again])


@cache
def _low_pass(waves: int) -> Places:
    return np.asarray(np.fft.ifft(np.abs(_APART[0]) <= waves)[_APART], np.complex64)


@cache
def _running_mean(radius: int) -> Grid:
    return np.asarray((np.abs(_APART) <= radius) / (2 * radius + 1), np.float32)
