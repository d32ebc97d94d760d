"""A window's A-mode scans, resampled to a grid whose size does not depend on the image's.

Every later step works in samples and scans of this grid, which is why a scan enlarged twice gives the same boundaries.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.geometry import Contour, Grey, resample
from gumbelscan.window import Apex, Window

SAMPLES_PER_DIAGONAL = 360
SCAN_PITCH = 2.0
"""Samples between neighbouring scans: a probe resolves less across its beam than along it."""

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Rays:
    """Scans as (scans, depth), and where they lie in the image."""

    scans: NDArray[np.float32]
    """Grey levels. Outside the window they mean nothing."""
    inside: NDArray[np.bool_]
    apex: Apex | None
    across: Floats
    """Of each scan: its column, or with an apex its angle in radians."""
    along: Floats
    """Of each sample: its row, or with an apex its distance from there in pixels."""
    sample_px: float

    def to_image(self, scan: Floats, depth: Floats) -> tuple[Floats, Floats]:
        """The x and y of fractional scan and sample numbers."""
        across = np.interp(scan, np.arange(len(self.across)), self.across)
        return _to_image(self.apex, across, self.along[0] + depth * self.sample_px)


def cast_rays(image: Grey, window: Window) -> Rays:
    """Columns of the window or, if it has an apex, rays from there."""
    box, apex = window.box, window.apex
    pitch_px = np.hypot(box.width, box.height) / SAMPLES_PER_DIAGONAL
    if apex is None:
        across, _ = _centres(box.x - 0.5, box.x + box.width - 0.5, pitch_px * SCAN_PITCH)
        along, sample_px = _centres(box.y - 0.5, box.y + box.height - 0.5, pitch_px)
        size = len(across), len(along)
        scans = _shrink(image[box.slices], size).T
        inside = _shrink(window.mask.view(np.uint8) * np.uint8(255), size).T
    else:
        dx, dy = (resample(Contour("window", window.outline, closed=True), pitch_px) - apex).T
        angle, radius = np.arctan2(dx, dy), np.hypot(dx, dy)
        middle_px = (radius.min() + radius.max()) / 2
        across, _ = _centres(angle.min(), angle.max(), pitch_px * SCAN_PITCH / middle_px)
        along, sample_px = _centres(radius.min(), radius.max(), pitch_px)
        size = max(round(box.width / pitch_px / SCAN_PITCH), 1), max(round(box.height / pitch_px), 1)
        x, y = _to_image(apex, across[:, None], along)
        column = ((x - box.x + 0.5) * (size[0] / box.width) - 0.5).astype(np.float32)
        row = ((y - box.y + 0.5) * (size[1] / box.height) - 0.5).astype(np.float32)
        scans, inside = (
            cv2.remap(_shrink(picture, size), column, row, cv2.INTER_LINEAR)
            for picture in (image[box.slices], window.mask.view(np.uint8) * np.uint8(255))
        )
    return Rays(
        np.ascontiguousarray(scans, np.float32), np.ascontiguousarray(inside == 255), apex, across, along, sample_px
    )


def _centres(start: float, stop: float, step: float) -> tuple[Floats, float]:
    """The centres of equal cells about `step` wide, and their exact width."""
    count = max(round((stop - start) / step), 1)
    step = (stop - start) / count
    return start + (np.arange(count) + 0.5) * step, step


def _shrink(picture: Grey, size: tuple[int, int]) -> Grey:
    enlarging = size[1] > picture.shape[0]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR if enlarging else cv2.INTER_AREA))


def _to_image(apex: Apex | None, across: Floats, along: Floats) -> tuple[Floats, Floats]:
    if apex is None:
        return across, along
    return apex.x + along * np.sin(across), apex.y + along * np.cos(across)
