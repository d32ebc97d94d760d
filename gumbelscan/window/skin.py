"""Find the skin where black fat parts it from the rest of the tissue.

The skin is then a bright line that spans the scan and ends at its sides. It can be thinner than a pixel of the reduced
screen, so it is looked for in the image itself.
"""

from dataclasses import replace

import cv2
import numpy as np

from gumbelscan.core.geometry import Grey
from gumbelscan.window.edges import Edges, Floats, Limit
from gumbelscan.window.pixels import DARK, Screen, block

_THICKEST_FAT = 0.35  # of the screen's height
_WAVINESS = 0.015  # of the screen's height: how far the skin may stray from the shape of the probe
_ACROSS = np.concatenate([[-0.08, -0.05, 1.05, 1.08], np.linspace(0.03, 0.97, 40)])  # 0 and 1 are the scan's sides
_BESIDE = 4  # the first few of those
_SPANNING = 0.75  # share of the scan's width; the rest may have lost contact
_JAGGED = 0.3  # change from pixel to pixel along a line, as a share of its brightness: letters have more
_SHORTEST_PX = 12  # a shorter line cannot be told from a marker


def reach_skin(edges: Edges, screen: Screen, image: Grey, step: int) -> Edges:
    """The edges, with the top moved up to the skin if that lies above it."""
    upturned = edges.apex and edges.apex[1] > edges.limits["bottom"].reach
    if upturned or screen.surround > DARK:
        return edges
    for direction in ("near", "top") if edges.apex and edges.left and edges.right else ("top",):
        start = -edges.limits[direction].reach
        depths = np.arange(start - _THICKEST_FAT * len(screen.solid), start, 1 / step)
        x, y = _places(edges, direction, depths[:, None])
        row = _skin_row(screen, image, step, x.astype(np.float32), y.astype(np.float32))
        if row is None:
            continue
        limits = edges.limits | {direction: Limit(0.5 / step - depths[row], True)}
        if edges.apex:
            other = "top" if direction == "near" else "near"
            reach = edges.reach(other, x[row, _BESIDE:], y[row, _BESIDE:]).max()
            limits[other] = Limit(reach + 1, False)
        return replace(edges, limits=limits)
    return edges


def _places(edges: Edges, direction: str, depths: Floats) -> tuple[Floats, Floats]:
    """The x and y, as (depths, across), of level lines or of arcs round the apex."""
    if direction == "near" and edges.apex and edges.left and edges.right:
        first, last = np.arctan([edges.left.slope, edges.right.slope])
        angles, radii = first + _ACROSS * (last - first), np.maximum(depths, 0)
        return edges.apex[0] + radii * np.sin(angles), edges.apex[1] + radii * np.cos(angles)
    left = edges.left.start + edges.left.slope * depths if edges.left else -edges.limits["left"].reach
    right = edges.right.start + edges.right.slope * depths if edges.right else edges.limits["right"].reach
    x, y = np.broadcast_arrays(left + _ACROSS * np.maximum(right - left, 0), depths)
    return x, y


def _skin_row(screen: Screen, image: Grey, step: int, x: Floats, y: Floats) -> int | None:
    """The first row of the skin among the places (x, y), whose last row adjoins the tissue."""
    grey, beside = (
        cv2.remap(image, x * step + shift, y * step, cv2.INTER_NEAREST, borderValue=(screen.surround,))
        for shift in (0, max(step // 2, 1))
    )
    bright = grey > screen.surround + DARK
    # What runs on past the sides of the scan is a rule or a banner.
    bright[bright[:, :_BESIDE].sum(axis=1) > _BESIDE / 2] = False
    bright &= cv2.remap(screen.panels, x, y, cv2.INTER_NEAREST) == 0
    leeway = round(_WAVINESS * len(image) / 2)
    nearby = cv2.dilate(bright.view(np.uint8), block(1, 2 * leeway + 1))
    spanning = nearby[:, _BESIDE:].mean(axis=1) >= _SPANNING
    spanning &= x[:, -1] - x[:, _BESIDE] >= _SHORTEST_PX
    for first, stop in np.flatnonzero(np.diff(spanning, prepend=False, append=False)).reshape(-1, 2)[::-1].tolist():
        rows = np.s_[max(first - leeway, 0) : stop + leeway]
        lit = bright[rows, _BESIDE:]
        if stop == len(spanning):
            continue  # the blur of the tissue's own edge
        levels, neighbours = (each[rows, _BESIDE:][lit].astype(int) for each in (grey, beside))
        if np.abs(levels - neighbours).mean() < _JAGGED * (levels.mean() - screen.surround):
            return rows.start + int(np.argmax(lit.mean(axis=1) >= 0.3 * lit.mean(axis=1).max()))
    return None
