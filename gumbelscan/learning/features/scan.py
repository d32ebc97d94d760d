"""An image as the learner sees it: its window alone, at one size and brightness whatever the scanner."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Grey
from gumbelscan.core.points import Points
from gumbelscan.core.window import Window
from gumbelscan.learning.features.planes import PLANES, Crop

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Curve = Doubles
"""Vertices as (vertices, 2)."""

SIDE = 512
"""A scan has the area of a square of this side. Lengths "in units" are pixels of such a scan."""

_LONGEST_SIDE = 4 * SIDE
_SHORTEST_SIDE = SIDE // 4
_LEVELS = 4


@dataclass(frozen=True, eq=False)
class Scan:
    """`planes` is (rows, columns, planes), in the order of `names`."""

    planes: Grey
    names: tuple[str, ...]
    origin: Curve
    pixels_per_unit: Curve
    transposed: bool
    tone_error: tuple[float, ...] = (0, 0)
    """For an augmented view, by how many deviations the mean is misjudged, and the log of the deviation's factor."""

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
        mean, deviation = cv2.meanStdDev(self.plane("grey", 1), mask=(self.plane("window", 1) > 127).view(np.uint8))
        lift, log_factor = self.tone_error
        return float(mean[0, 0] + lift * deviation[0, 0]), float(deviation[0, 0] * np.exp(log_factor))

    def plane(self, name: str, level: int = 0) -> Grey:
        return self.pyramid[level][..., self.names.index(name)]

    def to_units(self, xy: Curve) -> Curve:
        units = (xy - self.origin) / self.pixels_per_unit - 0.5
        return units[:, ::-1] if self.transposed else units

    def to_pixels(self, units: Curve) -> Curve:
        return ((units[:, ::-1] if self.transposed else units) + 0.5) * self.pixels_per_unit + self.origin

    def mirrored(self, units: Curve) -> Curve:
        """The curve in a scan whose left and right were swapped."""
        return np.where([not self.transposed, self.transposed], self.size - 1 - units, units)

    def standardise(self, samples: Grey) -> tuple[Floats, list[Floats], Floats]:
        """Samples of `planes` at order one: the grey level, every further cue, and the window."""
        mean, deviation = self.tone
        cues = {name: plane.astype(np.float32) for name, plane in zip(self.names, cv2.split(samples), strict=True)}
        grey, inside = cues.pop("grey"), cues.pop("window")
        return (grey - mean) / (deviation + 2), [cue / 64 for cue in cues.values()], inside / 255


def prepare_scan(image: Grey, window: Window, points: Points, planes: tuple[str, ...], transposed: bool) -> Scan:
    """Crop and rescale. `transposed` swaps the axes, so that upright layers run from left to right like any others."""
    extent = np.array([window.box.width, window.box.height])
    size = np.clip(np.rint(extent * SIDE / np.sqrt(extent.prod())), _SHORTEST_SIDE, _LONGEST_SIDE).astype(int)
    crop = Crop(image, window, points, tuple(size.tolist()), np.array(window.box[:2]) - 0.5, extent / size)
    stack = cv2.merge([PLANES[name](crop) for name in planes])
    return Scan(cv2.transpose(stack) if transposed else stack, planes, crop.origin, crop.pixels_per_unit, transposed)


def blur(plane: Floats, across: float, down: float | None = None) -> Floats:
    """Gaussian smoothing, with the standard deviations along and between rows. Zero leaves an axis alone."""
    down = across if down is None else down
    size = (2 * int(2.5 * across + 0.5) + 1, 2 * int(2.5 * down + 0.5) + 1)
    return np.asarray(cv2.GaussianBlur(plane, size, sigmaX=across, sigmaY=down, borderType=cv2.BORDER_REPLICATE))


def sample(plane: NDArray, xy: NDArray, border: int = cv2.BORDER_REPLICATE) -> NDArray:
    """Bilinear samples of `plane` at (rows, columns, 2) positions."""
    return cv2.remap(plane, np.asarray(xy, np.float32), None, cv2.INTER_LINEAR, borderMode=border)
