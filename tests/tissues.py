"""Simulated tissue whose boundaries are known, for the detector's tests and benchmark."""

import cv2
import numpy as np

from gumbelscan.core.geometry import Box, resample
from gumbelscan.core.window import Window
from gumbelscan.metrics.pixels import nearest
from gumbelscan.metrics.points import DEFAULT_TOLERANCE

STEEP_DEGREES = 35


def whole(image):
    return Window.of_box(Box(0, 0, image.shape[1], image.shape[0]))


def envelope(rng, size, grain_px=(1.0, 2.0)):
    """Rayleigh speckle with a mean of 1. The grain is Gaussian sigmas, as (down, across)."""
    noise = rng.standard_normal((size[0] + 100, size[1] + 100, 2), np.float32)
    field = cv2.GaussianBlur(noise, (0, 0), grain_px[1], sigmaY=grain_px[0])[50:-50, 50:-50]
    amplitude = np.linalg.norm(field, axis=2)
    return amplitude / amplitude.mean()


def random_speckle(seed):
    """An image without boundaries and its window: any size, grain, gain and attenuation, log-compressed or not."""
    rng = np.random.default_rng(seed)
    size = rng.choice([(400, 450), (213, 309), (128, 128), (500, 250), (256, 600)])
    grain_px = rng.uniform(0.6, 4) * np.array([1, rng.uniform(1, 4)])
    amplitude = envelope(rng, size, grain_px) * np.exp(-np.linspace(0, rng.uniform(0, 6), size[0]))[:, None]
    grey = amplitude * rng.uniform(30, 160) if seed % 2 else 5 * (20 * np.log10(amplitude) + rng.uniform(10, 45))
    image = grey.clip(0, 255).astype(np.uint8)
    return image, whole(image)


def layer_recalls(contours, points, size):
    """The recall of each layer, and of each region's top and bottom away from its steep sides."""
    parts = {}
    for contour in contours:
        xy = resample(contour)
        if contour.closed:
            dx, dy = np.abs(np.gradient(xy, axis=0)).T
            level, upper = np.degrees(np.arctan2(dy, dx)) < STEEP_DEGREES, xy[:, 1] < xy[:, 1].mean()
            parts |= {f"{contour.name}, top": xy[level & upper], f"{contour.name}, bottom": xy[level & ~upper]}
        else:
            parts[contour.name] = xy
    reach_px = DEFAULT_TOLERANCE.px(size)
    return {name: (nearest(xy, points.xy)[0] <= reach_px).mean() for name, xy in parts.items()}
