"""An image as the learner sees it: its window alone, at one size and brightness whatever the scanner."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.geometry import Grey
from gumbelscan.points import Points
from gumbelscan.window import Window

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Curve = Doubles
"""Vertices as (vertices, 2)."""

SIDE = 512
"""A scan has the area of a square of this side. Lengths "in units" are pixels of such a scan."""

_LONGEST_SIDE = 4 * SIDE
_SHORTEST_SIDE = SIDE // 4
_LEVELS = 4
# The detector misses faint boundaries, so most variants hide its points: they may help, but must not be leaned on.
_ECHOES_SHOWN = 0.25


@dataclass(frozen=True, eq=False)
class Scan:
    """`planes` is (rows, columns, 3): the grey level, the strength of Gumbel points nearby, and 255 in the window."""

    planes: Grey
    origin: Curve
    pixels_per_unit: Curve
    transposed: bool

    @property
    def size(self) -> Curve:
        """(width, height) in units."""
        return np.array(self.planes.shape[1::-1], dtype=np.float64)

    @cached_property
    def pyramid(self) -> list[Grey]:
        """Pixel (x, y) of level k lies at (x, y) * 2**k."""
        levels = [self.planes]
        for _ in range(_LEVELS - 1):
            levels.append(np.asarray(cv2.pyrDown(levels[-1]), dtype=np.uint8))
        return levels

    @cached_property
    def tone(self) -> tuple[float, float]:
        """The mean and standard deviation of the grey levels in the window."""
        level = self.pyramid[1]
        mean, deviation = cv2.meanStdDev(level, mask=(level[..., 2] > 127).astype(np.uint8))
        return float(mean[0, 0]), float(deviation[0, 0])

    def to_units(self, xy: Curve) -> Curve:
        units = (xy - self.origin) / self.pixels_per_unit - 0.5
        return units[:, ::-1] if self.transposed else units

    def to_pixels(self, units: Curve) -> Curve:
        return ((units[:, ::-1] if self.transposed else units) + 0.5) * self.pixels_per_unit + self.origin

    def mirrored(self, units: Curve) -> Curve:
        """The curve in a scan whose left and right were swapped."""
        return np.where([not self.transposed, self.transposed], self.size - 1 - units, units)

    def standardise(self, samples: Grey, rng: np.random.Generator | None = None) -> tuple[Floats, Floats, Floats]:
        """Samples of `planes` as three arrays of order one. With `rng`, at another gain and grey map, as a variant."""
        mean, deviation = self.tone
        grey, echoes, inside = (plane.astype(np.float32) for plane in cv2.split(samples))
        if rng is not None:
            gamma, gain, lift = np.exp(rng.normal(0, [0.2, 0.15, 0.15])).tolist()
            pivot = mean + deviation + 1
            grey = gain * (pivot * (grey / pivot) ** gamma - mean) + mean + (lift - 1) * deviation
            echoes *= rng.random() < _ECHOES_SHOWN
        return (grey - mean) / (deviation + 2), echoes / 64, inside / 255


def prepare_scan(image: Grey, window: Window, points: Points, transposed: bool) -> Scan:
    """Crop and rescale. `transposed` swaps the axes, so that upright layers run from left to right like any others."""
    box = window.box
    extent = np.array([box.width, box.height])
    size = np.clip(np.rint(extent * SIDE / np.sqrt(extent.prod())), _SHORTEST_SIDE, _LONGEST_SIDE).astype(int)
    origin, pixels_per_unit = np.array([box.x, box.y]) - 0.5, extent / size
    width, height = size.tolist()

    shrinking = pixels_per_unit.min() > 1.4
    grey = cv2.resize(
        image[box.slices] * window.mask,
        (width, height),
        interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR,
    )
    inside = cv2.resize(window.mask * np.uint8(255), (width, height))
    x, y = np.floor((points.xy - origin) / pixels_per_unit).astype(np.intp).T
    within = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    echoes = np.zeros((height, width), np.uint8)
    np.maximum.at(echoes, (y[within], x[within]), (255 * points.strength[within]).astype(np.uint8))
    # Widening closes the gaps between the points of an enlarged image.
    planes = cv2.merge([grey, cv2.dilate(echoes, np.ones((3, 3), np.uint8)), inside])
    return Scan(np.asarray(cv2.transpose(planes) if transposed else planes), origin, pixels_per_unit, transposed)


def blur(plane: Floats, across: float, down: float | None = None) -> Floats:
    """Gaussian smoothing, with the standard deviations along and between rows. Zero leaves an axis alone."""
    down = across if down is None else down
    size = (2 * int(2.5 * across + 0.5) + 1, 2 * int(2.5 * down + 0.5) + 1)
    return np.asarray(cv2.GaussianBlur(plane, size, sigmaX=across, sigmaY=down, borderType=cv2.BORDER_REPLICATE))


def sample(plane: NDArray, xy: NDArray, border: int = cv2.BORDER_REPLICATE) -> NDArray:
    """Bilinear samples of `plane` at (rows, columns, 2) positions."""
    return cv2.remap(plane, np.asarray(xy, np.float32), None, cv2.INTER_LINEAR, borderMode=border)
