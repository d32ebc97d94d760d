"""Find the scanned area on a scanner's screen: a rectangle, a trapezoid or a fan, perhaps cut by the border."""

import cv2
import numpy as np

from gumbelscan.detectors.scan_window_edges import Edges, Floats, Limit, fit_edges
from gumbelscan.detectors.scan_window_pixels import Screen, sort_pixels
from gumbelscan.geometry import Box, Grey
from gumbelscan.window import Apex, Window

_WORKING_SIDE_PX = 400
_SMALLEST_SIDE_PX = 24
_SMALLEST_SCAN = 0.03  # of the image
_CLEARANCE_PX = 4.0  # kept from graphics, at the working size
_ARC_VERTICES = 20


def find_window(image: Grey, within: Box | None = None) -> Window:
    """The scanned area of `image`, or of its part `within`. Where no surround can be seen, all of it."""
    box = within or Box(0, 0, image.shape[1], image.shape[0])
    return _search(image, box) or Window.of_box(box)


def _search(image: Grey, box: Box) -> Window | None:
    part = image[box.slices]
    step = -(-max(part.shape) // _WORKING_SIDE_PX)
    # Picking pixels, where averaging would blur, keeps the gaps between letters at the level of the surround.
    small = np.ascontiguousarray(part[::step, ::step])
    screen = sort_pixels(small) if min(small.shape) >= _SMALLEST_SIDE_PX else None
    edges = _scan_edges(screen) if screen else None
    if edges is None:
        return None
    outline = _outline(edges, small.shape) * step + [box.x, box.y]
    outline = np.clip(outline, [box.x - 0.5, box.y - 0.5], [box.x + box.width - 0.5, box.y + box.height - 0.5])
    apex = Apex(edges.apex[0] * step + box.x, edges.apex[1] * step + box.y) if edges.apex else None
    return Window("fan" if apex else "rectangle", outline, apex)


def _scan_edges(screen: Screen) -> Edges | None:
    patches = cv2.findContours(screen.tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    main = max(patches, key=cv2.contourArea, default=None)
    if main is None or cv2.contourArea(main) < _SMALLEST_SCAN * screen.tissue.size:
        return None
    scan = cv2.drawContours(np.zeros_like(screen.tissue), [main], -1, 255, cv2.FILLED)
    edges = fit_edges(scan)
    found = cv2.findNonZero(screen.graphics & ~cv2.dilate(scan, np.ones((7, 7), np.uint8)))
    x, y = np.zeros((2, 0)) if found is None else found.reshape(-1, 2).T.astype(float)
    for direction in ("bottom", "far", "left", "right", "top"):
        limit = edges.limits.get(direction)
        if limit and not limit.crisp and not (direction == "top" and edges.apex):
            reach = edges.reach(direction, x, y)
            ahead = reach[edges.holds(x, y, but=direction) & (reach > limit.reach)]
            free = ahead.min(initial=4.0 * max(scan.shape) + abs(limit.reach)) - _CLEARANCE_PX
            edges.limits[direction] = Limit(max(free, limit.reach), False)
    return edges


def _outline(edges: Edges, shape: tuple[int, ...]) -> Floats:
    reach = {direction: limit.reach for direction, limit in edges.limits.items()}
    left, top = max(-reach["left"], -1), max(-reach["top"], -1)
    right, bottom = min(reach["right"], shape[1]), min(reach["bottom"], shape[0])
    polygon = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
    for side, outwards in ((edges.left, -1), (edges.right, 1)):
        if side:
            polygon = _cut(polygon, outwards * (polygon[:, 0] - side.start - side.slope * polygon[:, 1]))
    if edges.apex is None:
        return polygon
    x, y = (polygon - edges.apex).T
    down = np.sign(y.mean())
    angles = np.arctan2(x, down * y)[np.hypot(x, y) > 1e-6]
    angles = np.linspace(angles.min(), angles.max(), _ARC_VERTICES)
    rays = np.column_stack([np.sin(angles), down * np.cos(angles)])
    polygon = np.vstack([-reach["near"] * rays, reach["far"] * rays[::-1]]) + edges.apex
    for axis, outwards, limit in ((0, -1, left), (0, 1, right), (1, -1, top), (1, 1, bottom)):
        polygon = _cut(polygon, outwards * (polygon[:, axis] - limit))
    return polygon


def _cut(polygon: Floats, beyond: Floats) -> Floats:
    """The part of a polygon on one side of a line, given how far each vertex is beyond it (Sutherland-Hodgman)."""
    if (beyond <= 0).all():
        return polygon
    following = np.arange(1, len(polygon) + 1) % len(polygon)
    crosses = beyond * beyond[following] < 0
    share = beyond / np.where(crosses, beyond - beyond[following], 1)
    crossings = polygon + share[:, None] * (polygon[following] - polygon)
    return np.stack([polygon, crossings], axis=1)[np.column_stack([beyond <= 0, crosses])]
