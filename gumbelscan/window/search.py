"""Find the scanned area on a scanner's screen: a rectangle, a trapezoid or a fan, perhaps cut by the border."""

from dataclasses import replace

import numpy as np

from gumbelscan.core.geometry import Box, Grey
from gumbelscan.core.window import Window
from gumbelscan.window.edges import Edges, Limit
from gumbelscan.window.extent import find_edges
from gumbelscan.window.outline import to_window
from gumbelscan.window.pixels import sort_pixels

_WORKING_SIDE_PX = 340
_SMALLEST_SIDE_PX = 32
_JPEG_BLOCK_PX = 16


def find_window(image: Grey, within: Box | None = None) -> Window:
    """The scanned area of `image`, or of its part `within`. Where no surround can be seen, all of it."""
    area = within or Box(0, 0, image.shape[1], image.shape[0])
    window = _search(image, area)
    if window is None:
        return Window.of_box(area)
    # What was found may be a viewport in a frame of another colour, with the scan somewhere inside.
    viewport = _viewport(image, window.box) if window.box != area and window.apex is None else None
    inner = _search(image, viewport) if viewport else None
    return inner if inner and (inner.kind != "rectangle" or inner.box != viewport) else window


def _search(image: Grey, area: Box) -> Window | None:
    part = image[area.slices]
    step = max(part.shape) // (_WORKING_SIDE_PX + 1) + 1
    # Picking pixels, where averaging would blur, keeps the gaps between letters at the level of the surround.
    small = np.ascontiguousarray(part[::step, ::step])
    screen = sort_pixels(small) if min(small.shape) >= _SMALLEST_SIDE_PX else None
    edges = find_edges(screen) if screen else None
    return to_window(_sharpen(edges.scaled(step), part, step), area) if edges else None


def _sharpen(edges: Edges, image: Grey, step: int) -> Edges:
    """Move each crisp upright or level edge to the very pixel, which the reduced screen cannot show."""
    limits = dict(edges.limits)
    for direction, lines, across in (
        ("top", image, ("left", "right")),
        ("bottom", image, ("left", "right")),
        ("left", image.T, ("top", "bottom")),
        ("right", image.T, ("top", "bottom")),
    ):
        outwards = 1 if direction in ("bottom", "right") else -1
        at = outwards * (round(limits[direction].reach) + np.arange(2 * step + 1, -step - 2, -1))
        at = at[(at >= 0) & (at < len(lines))]
        if not limits[direction].crisp or len(at) < step + 3:
            continue
        span = slice(max(int(-limits[across[0]].reach), 0), int(limits[across[1]].reach), step)
        strip = lines[at, span].astype(np.float32)
        if not strip.size:
            continue
        change = np.abs(strip - strip[0]).sum(axis=1)
        first = int(np.argmax(change > 0.3 * change.max()))
        # An outermost line that is not plain runs through a ruler or text, and cannot serve to compare with.
        if change.max() > np.abs(strip[0] - np.sort(strip[0])[strip.shape[1] // 2]).sum() * 3:
            limits[direction] = Limit(outwards * float(at[first]) + 0.5, True)
    return replace(edges, limits=limits)


def _viewport(image: Grey, box: Box) -> Box | None:
    """The inside of `box` if two of its sides are largely flat, less the rim that JPEG smears with the frame."""
    part = image[box.slices]
    if min(part.shape) < 4 * _JPEG_BLOCK_PX:
        return None
    rims, flat = [], 0
    for lines in (part.T, part, part.T[::-1], part[::-1]):
        strip = lines[: _JPEG_BLOCK_PX + 1, :: len(lines[0]) // 64].astype(int)
        levels = np.sort(strip, axis=1)[:, strip.shape[1] // 6]
        plain = np.mean(np.abs(strip[-1] - levels[-1]) <= 3)
        flat += plain > 0.5
        smeared = np.flatnonzero(levels != levels[-1])
        rims.append(int(smeared.max(initial=-1)) + 1 if plain > 0.3 else 0)
    left, top, right, bottom = rims
    return Box(box.x + left, box.y + top, box.width - left - right, box.height - top - bottom) if flat >= 2 else None
