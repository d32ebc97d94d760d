"""Simulated scans of a pennate muscle between two aponeuroses, whose fascicles have a known angle."""

from typing import NamedTuple

import cv2
import numpy as np

from gumbelscan.core.geometry import Contour, Grey

_STREAKS = 260  # over the whole image, so about 100 in the belly
_SUBPIXEL_BITS = 4


class Muscle(NamedTuple):
    image: Grey
    upper: Contour
    lower: Contour


def simulate_muscle(seed, angles_deg, size=(400, 512), aspect=1.0, streak_db=12.0, tilt_deg=None):
    """A scan of `size` (rows, columns) whose streaks take the true angles in `angles_deg` by turns.

    One angle gives a longitudinal scan, and none gives pure speckle. `aspect` is a pixel's height over its width, and
    `tilt_deg` the angle of the deep aponeurosis. The seed chooses the layers, the grain, the gain and the fading.
    """
    rng = np.random.default_rng(seed)
    rows, columns = round(size[0] * aspect), size[1]
    upper = _layer(rng, columns, rows * rng.uniform(0.12, 0.2), rng.uniform(-2, 2))
    lower = _layer(rng, columns, rows * rng.uniform(0.55, 0.7), rng.uniform(-6, 6) if tilt_deg is None else tilt_deg)
    level = streak_db * _streaks(rng, (rows, columns), angles_deg)
    belly = cv2.fillPoly(np.zeros((rows, columns), np.uint8), [np.vstack([upper, lower[::-1]]).astype(np.int32)], 1)
    level_db = np.where(belly, level, 0).astype(np.float32)
    for layer in (upper, lower):
        cv2.polylines(level_db, [np.rint(layer).astype(np.int32)], False, 22, max(rows // 60, 1))
    image = cv2.resize(_scan(rng, level_db), size[::-1], interpolation=cv2.INTER_AREA)
    upper, lower = ((layer + 0.5) * [1, size[0] / rows] - 0.5 for layer in (upper, lower))
    return Muscle(image, Contour("upper", upper, closed=False), Contour("lower", lower, closed=False))


def simulate_transverse(seed, size=(400, 512)):
    """Cut across, the sheaths of the fascicles show as flecks that run every way."""
    return simulate_muscle(seed, np.linspace(-90, 90, _STREAKS, endpoint=False), size)


def _layer(rng, columns, depth_px, tilt_deg):
    x = np.linspace(0, columns - 1, 40)
    sag_px = rng.uniform(-0.01, 0.01) * columns * np.sin(np.pi * x / columns)
    return np.column_stack([x, depth_px + (x - columns / 2) * np.tan(np.radians(tilt_deg)) + sag_px])


def _streaks(rng, shape, angles_deg):
    """From 0 to 1. The more directions there are, the shorter the streaks are, down to flecks."""
    canvas = np.zeros(shape, np.uint8)
    span_px = np.sqrt(canvas.size)
    for angle in np.radians(np.resize(angles_deg, _STREAKS if len(angles_deg) else 0)):
        centre = rng.uniform(0, 1, 2) * shape[::-1]
        half_px = span_px * rng.uniform(0.03, 0.12) / min(len(angles_deg), 16) ** 0.5
        ends = centre + np.outer([-half_px, half_px], [np.cos(angle), np.sin(angle)])
        start, end = np.rint(ends * 2**_SUBPIXEL_BITS).astype(int).tolist()
        cv2.line(canvas, start, end, rng.uniform(130, 255), max(round(span_px / 250), 1), cv2.LINE_AA, _SUBPIXEL_BITS)
    return canvas / 255


def _scan(rng, level_db):
    """Scatterers of random phase, blurred by a beam that is wider than its pulse is long, and log-compressed."""
    pulse_px = np.sqrt(level_db.size) / 450 * rng.uniform(0.7, 1.4)
    echoes = rng.standard_normal((*level_db.shape, 2), np.float32) * 10 ** (level_db[..., None] / 20)
    echoes = cv2.GaussianBlur(echoes, (0, 0), pulse_px * rng.uniform(1.5, 4), sigmaY=pulse_px)
    power = (echoes**2).sum(axis=2)
    fading_db = np.linspace(0, rng.uniform(0, 10), len(power))[:, None]
    grey = rng.uniform(3, 5) * (10 * np.log10(power / np.median(power)) + rng.uniform(15, 25) - fading_db)
    return grey.clip(0, 255).astype(np.uint8)
