"""End layers where the probe has lost contact with the skin.

An A-mode scan that starts in air is black, but for a stripe at the very top where the probe rings, and
perhaps a haze of amplified noise in the depths.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Contour, Floats, Grey
from gumbelscan.core.window import Window
from gumbelscan.window.pixels import DARK, FAINT

_SCANS = 128
_DEPTHS = 64
_STRIPE = slice(0, 13)  # of those depths: as far down as a probe usually rings
_MIDDLE = slice(13, 38)  # between the stripe and the haze
_BELOW_STRIPE = slice(21, None)  # below even a long stripe
_LEAST_ECHO = 0.15  # of what a well-coupled scan holds; noise and the tail of the stripe stay below it
_LEAST_SPECKLE = 0.75  # of that near the top of the other scans; the stripe is the same from scan to scan


def trim_to_tissue(contours: tuple[Contour, ...], image: Grey, window: Window) -> tuple[Contour, ...]:
    """The contours, with the ends of open ones cut back to the scans that hold tissue. `image` is upright.

    A gap in the middle of a layer stays bridged, and a layer without any tissue stays as it is.
    """
    if all(contour.closed for contour in contours):
        return contours
    across, _ = _polar(window.outline, window)
    bounds = np.linspace(across.min(), across.max(), _SCANS + 1)
    coupled = _coupled(*_scans(image, window, (bounds[:-1] + bounds[1:]) / 2))
    if coupled.all():
        return contours
    trimmed = tuple(each if each.closed else _trim(each, window, bounds, coupled) for each in contours)
    return contours if trimmed == contours else trimmed


def _polar(xy: Floats, window: Window) -> tuple[Floats, Floats]:
    """The scan and depth of points: their column and row, or their angle and distance from the apex."""
    if window.apex is None:
        return xy[:, 0], xy[:, 1]
    x, y = (xy - window.apex).T
    return np.arctan2(x, y * _down(window)), np.hypot(x, y)


def _down(window: Window) -> int:
    return -1 if window.apex and window.apex.y > window.outline[:, 1].mean() else 1


def _scans(image: Grey, window: Window, across: Floats) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Grey levels as (scans, depths), each scan from where it enters the window, and which of them are inside."""
    box, (_, along) = window.box, _polar(window.outline, window)
    depths = np.linspace(along.min(), along.max(), _DEPTHS + 2, dtype=np.float32)[1:-1]
    scans = across.astype(np.float32)[:, None]

    def sample(plane: Grey, depth: NDArray[np.float32]) -> Grey:
        if window.apex:
            x, y = window.apex.x + depth * np.sin(scans), window.apex.y + _down(window) * depth * np.cos(scans)
        else:
            x, y = np.broadcast_arrays(scans, depth)
        at = (x - box.x).astype(np.float32), (y - box.y).astype(np.float32)
        return np.asarray(cv2.remap(plane, *at, cv2.INTER_NEAREST), np.uint8)

    mask = window.mask.view(np.uint8)
    entered = depths[sample(mask, depths).argmax(axis=1), None] + depths - depths[0]
    return sample(image[box.slices], entered).astype(np.float32), sample(mask, entered) > 0


def _coupled(grey: NDArray[np.float32], inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which scans hold tissue. Each is set against the others, depth by depth, so gain and fading do not matter."""
    echoes = np.maximum(grey - grey[inside].min(initial=DARK), 0) * inside
    middle = echoes[:, _MIDDLE]
    profile = np.sort(middle, axis=0)[_SCANS * 3 // 4]
    usual = profile * inside[:, _MIDDLE]
    coupled = np.convolve((np.minimum(middle, usual) - _LEAST_ECHO * usual).sum(axis=1), np.ones(3), "same") >= 0
    coupled |= (echoes[:, _BELOW_STRIPE] > profile.mean()).sum(axis=1) >= 2  # haze is dimmer than tissue
    if coupled.all() or not coupled.any() or profile.mean() < FAINT:
        return np.ones_like(coupled)
    # A shadow under shallow bone is as black, but has speckled tissue above it.
    top = echoes[:, _STRIPE]
    speckle = np.abs(top - np.roll(top, 2, axis=0)).sum(axis=1)
    least = _LEAST_SPECKLE * np.median(speckle[coupled])
    for first, stop in np.flatnonzero(np.diff(coupled, prepend=True, append=True)).reshape(-1, 2):
        coupled[first:stop] = np.median(speckle[first:stop]) > least
    return coupled


def _trim(contour: Contour, window: Window, bounds: Floats, coupled: NDArray[np.bool_]) -> Contour:
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(contour.xy, axis=0).T))])
    at = np.linspace(0, along[-1], 2 * _SCANS)
    xy = np.column_stack([np.interp(at, along, axis) for axis in contour.xy.T])
    kept = np.flatnonzero(coupled[np.searchsorted(bounds[1:-1], _polar(xy, window)[0])])
    if len(kept) < 2 or kept[-1] - kept[0] == len(at) - 1:
        return contour
    between = contour.xy[(along > at[kept[0]]) & (along < at[kept[-1]])]
    return replace(contour, xy=np.vstack([xy[kept[0]], between, xy[kept[-1]]]))
