"""The texture of a muscle between two layers, cut out, at one working size and with even contrast."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Contour, Grey

Plane = NDArray[np.float32]

_WORKING_AREA = 36_000  # pixels; a larger belly is shrunk to this, so that neither time nor filters depend on its size
_LEAST_FILL = 0.25  # of its box; a thin, steep belly counts as this large, which bounds the time
_LEAST_SIDE_PX = 8  # below this there is no texture to speak of
_MARGIN = 0.1  # of the thickness, left out at each layer, which is the centre line of a bright band
_RAMP = 0.15  # of the thickness, over which the texture then fades in, since a cut edge would be a streak itself
_SURROUND_PX = 29  # brightness and contrast are evened out over squares that hold a few fascicles
_BLANK_PX = 9  # a square this wide of one grey is not tissue, but the screen around it, a shadow or saturation
_LEAST_VARIANCE = 1.0  # grey levels squared; rounding is not blown up into texture


@dataclass(frozen=True, eq=False)
class Belly:
    """Planes of (rows, columns), in pixels that are square but for the rounding of their number."""

    texture: Plane
    """Around 0, and multiplied by `weight`."""
    weight: Plane
    """1 in the middle of the muscle, falling to 0 towards the layers, the sides and blank areas."""
    aspect: float
    """The true height of one of these pixels over its width."""


def cut_belly(image: Grey, upper: Contour, lower: Contour, aspect: float) -> Belly | None:
    """The belly in the columns that both layers cross, or None if hardly any of the image lies between them."""
    left = max(upper.xy[:, 0].min(), lower.xy[:, 0].min(), 0)
    right = min(upper.xy[:, 0].max(), lower.xy[:, 0].max(), image.shape[1] - 1)
    x = np.arange(np.ceil(left), np.floor(right) + 1)
    top, bottom = (_depths(layer, x).clip(0, len(image) - 1) for layer in (upper, lower))
    thickness = np.maximum(bottom - top, 0)
    if np.count_nonzero(thickness >= _LEAST_SIDE_PX) < _LEAST_SIDE_PX:
        return None

    first_row = int(top.min())
    crop = image[first_row : int(bottom.max()) + 1, int(x[0]) : int(x[-1]) + 1]
    area = max(thickness.sum(), _LEAST_FILL * crop.size)
    scale = min(np.sqrt(_WORKING_AREA / area), 1) * np.sqrt([aspect, 1 / aspect])
    rows, columns = np.maximum(np.rint(scale * crop.shape), _LEAST_SIDE_PX).astype(int).tolist()
    # Sampling at twice the size and averaging is nearly an average over areas, at a cost that ignores the frame's size.
    grey = cv2.resize(cv2.resize(crop, (2 * columns, 2 * rows)), (columns, rows), interpolation=cv2.INTER_AREA)

    down, across = crop.shape[0] / rows, crop.shape[1] / columns
    y = first_row + (np.arange(rows)[:, None] + 0.5) * down - 0.5
    at = x[0] + (np.arange(columns) + 0.5) * across - 0.5
    depth = (y - np.interp(at, x, top)) / np.maximum(np.interp(at, x, thickness), 1)
    weight = ((np.minimum(depth, 1 - depth) - _MARGIN) / _RAMP).clip(0, 1).astype(np.float32) * _tissue(grey)
    return Belly(_even_out(grey, weight) * weight, weight, aspect * down / across)


def _depths(layer: Contour, x: NDArray[np.float64]) -> NDArray[np.float64]:
    xy = layer.xy[np.lexsort(layer.xy.T[::-1])]
    return np.interp(x, xy[:, 0], xy[:, 1])


def _tissue(grey: Grey) -> Plane:
    """0 in blank areas, and rising to 1 with the distance from them and from the sides."""
    square = np.ones((_BLANK_PX, _BLANK_PX), np.uint8)
    textured = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square) > 0).astype(np.uint8)
    textured[:, [0, -1]] = 0
    inner = cv2.erode(textured, square, iterations=2).astype(np.float32)
    return cv2.blur(inner, square.shape)


def _even_out(grey: Grey, weight: Plane) -> Plane:
    """Local standard scores, so that gain, shadows and a few very bright echoes do not decide the direction."""
    square = (_SURROUND_PX, _SURROUND_PX)
    share = np.maximum(cv2.blur(weight, square), 1e-3)
    detail = grey - cv2.blur(grey * weight, square) / share
    return detail / np.sqrt(cv2.blur(detail**2 * weight, square) / share + _LEAST_VARIANCE)
