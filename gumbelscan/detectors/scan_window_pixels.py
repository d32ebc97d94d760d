"""Sort the pixels of a reduced screen into surround, tissue and graphics (text, rulers and panels).

A surround is drawn by the scanner, so it is flat, which speckle never is. What differs from it is tissue where it is
thick, and graphics where it is thin and strong.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from gumbelscan.geometry import Grey

DARK = 24
"""Up to this grey level a flat area may be tissue without echoes."""

_NOISIEST = 4  # range of grey levels among 3 × 3 pixels; frame grabbers stay below it
_RINGING = 0.09  # of the contrast nearby: what JPEG leaves around letters and edges
_STROKE_CONTRAST = 48
_THINNEST_TISSUE = 0.017  # of the longer side; letters and rulers are thinner
_LEAST_BORDER = 0.04  # share of the image's border that a surround takes
_LEAST_PANEL = 0.01  # share of the image


@dataclass(frozen=True, eq=False)
class Screen:
    """The grey level of the surround, and masks of 0 and 255."""

    level: int
    tissue: Grey
    graphics: Grey


def sort_pixels(image: Grey) -> Screen | None:
    """None if nothing flat lies along the border of the image."""
    roughness = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _square(3))
    noise = _noise(roughness)
    if noise > _NOISIEST:
        return None
    flat = cv2.compare(roughness, noise, cv2.CMP_LE)
    tolerance = (noise + 1) * 2 // 3
    level = _surround_level(image, flat, tolerance)
    if level is None:
        return None

    contrast = _contrast(image, level)
    solid = _stands_out(contrast, tolerance)
    panels = np.zeros_like(image)
    for panel in _panel_levels(image, flat, level, tolerance):
        own = ~_stands_out(_contrast(image, panel), tolerance)
        # Tissue has pixels of every level, so only those near a large flat patch count as the panel's.
        patches = cv2.erode(own & flat, _square(3))
        panels |= own & cv2.dilate(patches, _square(13))
    solid &= ~panels
    if level > DARK:
        # Likewise for a grey surround: lone pixels of its level are speckle.
        solid = cv2.medianBlur(solid, 3)
    thinnest = int(_THINNEST_TISSUE * max(image.shape)) | 1
    tissue = cv2.morphologyEx(solid, cv2.MORPH_OPEN, _square(max(thinnest, 3)))

    strokes = cv2.morphologyEx(contrast, cv2.MORPH_TOPHAT, np.ones((1, 5), np.uint8))
    graphics = cv2.compare(strokes, _STROKE_CONTRAST, cv2.CMP_GT) | panels
    return Screen(level, tissue, graphics)


def _square(side: int) -> Grey:
    return np.ones((side, side), np.uint8)


def _border(image: Grey) -> Grey:
    """Two rings of pixels, the second a little way in, since some exports have a thin frame."""
    rings = (image, image[3:-3, 3:-3])
    return np.concatenate([side for ring in rings for side in (ring[0], ring[-1], ring[:, 0], ring[:, -1])])


def _noise(roughness: Grey) -> int:
    """The roughness of the quietest stretches of the border: 0 for a digital export."""
    border = _border(roughness)
    stretches = border[: len(border) // 16 * 16].reshape(-1, 16).mean(axis=1)
    return int(np.sort(stretches)[len(stretches) // 16] * 1.3)


def _peak(counts: np.ndarray, tolerance: int) -> tuple[int, float]:
    """The commonest grey level, and the count within `tolerance` of it."""
    level = int(np.argmax(counts))
    return level, float(counts[max(level - tolerance, 0) : level + tolerance + 1].sum())


def _surround_level(image: Grey, flat: Grey, tolerance: int) -> int | None:
    border = _border(image)
    counts = np.bincount(border[_border(flat) > 0], minlength=256)
    level, count = _peak(counts, tolerance)
    # Fluid is often shown a level or two above the black of the surround, and may take more of the border.
    if level <= DARK and count < len(border) / 2 and counts[0] >= _LEAST_BORDER * len(border):
        return 0
    return level if count >= _LEAST_BORDER * len(border) else None


def _panel_levels(image: Grey, flat: Grey, surround: int, tolerance: int) -> list[int]:
    """The levels of up to three other large flat areas, too bright to be fluid."""
    counts = cv2.calcHist([image], [0], flat, [256], [0, 256]).ravel()
    counts[: DARK + 1] = 0
    levels = [surround]
    for _ in range(3):
        counts[max(levels[-1] - tolerance, 0) : levels[-1] + tolerance + 1] = 0
        level, count = _peak(counts, tolerance)
        if count < _LEAST_PANEL * image.size:
            break
        levels.append(level)
    return levels[1:]


def _contrast(image: Grey, level: int) -> Grey:
    """How far each pixel is from `level`. Blacks a shade darker than a black surround belong to it."""
    plain = np.full_like(image, level)
    return cv2.subtract(image, plain) if level <= 3 else cv2.absdiff(image, plain)


def _stands_out(contrast: Grey, tolerance: int) -> Grey:
    allowed = cv2.convertScaleAbs(cv2.dilate(contrast, _square(5)), alpha=_RINGING, beta=tolerance)
    return cv2.compare(contrast, allowed, cv2.CMP_GT)
