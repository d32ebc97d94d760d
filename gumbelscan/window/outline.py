"""Turn the edges of a scan into a polygon."""

from itertools import pairwise

import numpy as np

from gumbelscan.core.geometry import Box, Floats
from gumbelscan.core.window import Apex, Window
from gumbelscan.window.edges import Edges

_ARC_VERTICES = 24


def to_window(edges: Edges, area: Box) -> Window | None:
    """The window, in the coordinates of the image, of edges found in its part `area`. None if they enclose nothing."""
    reach = {direction: limit.reach for direction, limit in edges.limits.items()}
    left, top = max(-reach["left"], -0.5), max(-reach["top"], -0.5)
    right, bottom = min(reach["right"], area.width - 0.5), min(reach["bottom"], area.height - 0.5)
    polygon = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    for side, outwards in edges.sides():
        polygon = _cut(polygon, outwards * side.offset(*polygon.T))
    if edges.apex and len(polygon):
        polygon = _sector(polygon - edges.apex, -reach["near"], reach["far"]) + edges.apex
        for axis, outwards, limit in ((0, -1, left), (0, 1, right), (1, -1, top), (1, 1, bottom)):
            polygon = _cut(polygon, outwards * (polygon[:, axis] - limit))
        # Rounding leaves crossings a hair off the line, which would count as a further row or column.
        polygon = np.clip(polygon, [left, top], [right, bottom])
    if len(polygon) < 3 or np.ptp(polygon, axis=0).min() < 2:
        return None

    outline = polygon + np.array([area.x, area.y])
    apex = Apex(edges.apex[0] + area.x, edges.apex[1] + area.y) if edges.apex else None
    if not edges.sides():
        return Window("rectangle", outline)
    limits = edges.limits
    flat_probe = limits["top"].crisp and top > 0.02 * area.height and not (apex and limits["near"].crisp)
    return Window("trapezoid" if flat_probe or apex is None else "fan", outline, apex)


def _sector(polygon: Floats, near: float, far: float) -> Floats:
    """The part of a ring around the origin that spans the same angles as `polygon`."""
    x, y = polygon[np.hypot(*polygon.T) > 1e-6].T
    down = np.sign(y.mean())
    seen = np.arctan2(x, down * y)
    angles = np.linspace(seen.min(), seen.max(), _ARC_VERTICES)
    rays = np.column_stack([np.sin(angles), down * np.cos(angles)])
    return np.vstack([near * rays if near > 1 else [[0, 0]], far * rays[::-1]])


def _cut(polygon: Floats, beyond: Floats) -> Floats:
    """The part of a polygon on one side of a line, given how far each vertex is beyond it (Sutherland-Hodgman)."""
    if beyond.max(initial=0) <= 0:
        return polygon
    vertices = list(zip(polygon.tolist(), beyond.tolist(), strict=True))
    kept = []
    for ((x0, y0), out0), ((x1, y1), out1) in pairwise(vertices + vertices[:1]):
        if out0 <= 0:
            kept.append((x0, y0))
        if out0 * out1 < 0:
            share = out0 / (out0 - out1)
            kept.append((x0 + share * (x1 - x0), y0 + share * (y1 - y0)))
    return np.array(kept).reshape(-1, 2)
