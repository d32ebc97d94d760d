"""The image straightened along a guide, and the path through it that looks as the clicked places do."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from gumbelscan.core.geometry import XY, Floats, Grey

_HALF_WIDTH_PX, _MARGIN_PX = 32, 12
_OFFSETS_PX = np.arange(-_HALF_WIDTH_PX, _HALF_WIDTH_PX + 1.0)
_ALONG_VERTICES, _ACROSS_PX = 3, 4.5
_TRUST = 0.4
"""Nats for each vertex and each unit of contrast. Neighbouring vertices see the same speckle, so it is well below 1."""
_MOST_CONTRAST = 3
_WANDER_PX = 0.7
"""The SD of the path's sideways step from one vertex to the next. A ragged outline takes up to twice that."""
_STEADY_VERTICES = 1.5


class Corridor:
    """Its looks are (vertices, offsets, 2): how much each place is a step in brightness, and how much a band."""

    def __init__(self, image: Grey, xy: XY, closed: bool) -> None:
        ends = "wrap" if closed else "nearest"
        tangents = gaussian_filter1d(xy, 2, axis=0, order=1, mode=ends)
        self._normals = tangents[:, ::-1] * [-1, 1] / (np.hypot(*tangents.T)[:, None] + 1e-9)
        reach_px = _HALF_WIDTH_PX + _MARGIN_PX
        places = xy[:, None] + np.arange(-reach_px, reach_px + 1)[:, None] * self._normals[:, None]
        grey = cv2.remap(image, places.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        grey = gaussian_filter1d(grey / 255, _ALONG_VERTICES, axis=0, mode=ends)
        # Differences, unlike a cut-off derivative of a Gaussian, are exactly 0 on an even grey.
        step = np.gradient(gaussian_filter1d(grey, _ACROSS_PX, axis=1), axis=1) * _ACROSS_PX
        looks = np.stack([step, -np.gradient(step, axis=1) * _ACROSS_PX], axis=-1)[:, _MARGIN_PX:-_MARGIN_PX]
        self._looks = looks / (np.sqrt(np.mean(looks**2)) + 1e-3)

    def look_at(self, vertices: list[int]) -> Floats:
        return self._looks[vertices, _HALF_WIDTH_PX].mean(axis=0)

    def shifts(self, gap: slice, look: Floats, raggedness: float) -> XY:
        """What moves the vertices of a gap onto a boundary of that look. Both its ends stay.

        The path is the mean of all paths, each weighted by its odds, and not the best one. Where the image shows
        nothing, or two things, it therefore keeps to the guide.
        """
        # Clicks on a faint place say little of what to follow.
        contrast = self._looks[gap] @ (look / (np.hypot(*look) + 1))
        odds = np.exp(_TRUST * np.clip(contrast, -_MOST_CONTRAST, _MOST_CONTRAST))
        steps = np.exp(-0.5 * ((_OFFSETS_PX[:, None] - _OFFSETS_PX) / (_WANDER_PX * (1 + raggedness))) ** 2)
        chances = _arrivals(odds, steps) * odds * _arrivals(odds[::-1], steps)[::-1]
        offsets_px = gaussian_filter1d(chances @ _OFFSETS_PX / chances.sum(axis=1), _STEADY_VERTICES, mode="constant")
        return offsets_px[:, None] * self._normals[gap]


def _arrivals(odds: Floats, steps: Floats) -> Floats:
    """The forward pass of a hidden Markov chain that starts on the guide, as (vertices, offsets)."""
    arrivals, chances = np.empty_like(odds), steps[_HALF_WIDTH_PX]
    for vertex, own in enumerate(odds):
        arrivals[vertex] = chances = chances / chances.sum()
        chances = steps @ (chances * own)
    return arrivals
