"""Find the scanned area on a scanner's screen: a rectangle, a trapezoid or a fan, perhaps cut by the border."""

import cv2
import numpy as np

from gumbelscan.detectors.scan_window_edges import Edges, Floats, Limit, fit_edges
from gumbelscan.detectors.scan_window_pixels import DARK, Screen, box, sort_pixels
from gumbelscan.geometry import Box, Grey
from gumbelscan.window import Apex, Window

_WORKING_SIDE_PX = 330
_SMALLEST_SIDE_PX = 24
_SMALLEST_SCAN = 0.02  # of the image
_CLEARANCE_PX = 3.0  # kept from lettering, at the working size
_ARC_VERTICES = 20


def find_window(image: Grey, within: Box | None = None) -> Window:
    """The scanned area of `image`, or of its part `within`. Where no surround can be seen, all of it."""
    window = Window.of_box(within or Box(0, 0, image.shape[1], image.shape[0]))
    # A rectangle may be a black viewport in a coloured frame, with the scan somewhere inside.
    for _ in range(3):
        found = _search(image, window.box)
        if found is None or found.box == window.box and found.kind == "rectangle":
            break
        window = found
        if window.kind != "rectangle" or not _framed(image[window.box.slices]):
            break
    return window


def _framed(part: Grey) -> bool:
    """Whether both sides, or the top and the bottom, are largely of one level."""
    if min(part.shape) < _SMALLEST_SIDE_PX:
        return False
    sides = (part[:, 4], part[:, -5], part[4], part[-5])
    flat = [np.convolve(np.bincount(side, minlength=5), np.ones(5)).max() / len(side) for side in sides]
    return bool(np.sort(flat)[2] > 0.5)


def _search(image: Grey, area: Box) -> Window | None:
    part = image[area.slices]
    step = max(-(-max(part.shape) // _WORKING_SIDE_PX), 1)
    # Picking pixels, where averaging would blur, keeps the gaps between letters at the level of the surround.
    small = np.ascontiguousarray(part[::step, ::step])
    screen = sort_pixels(small) if min(small.shape) >= _SMALLEST_SIDE_PX else None
    found = _fit_scan(screen) if screen else None
    if screen is None or found is None:
        return None
    edges, scan = found
    _extend(edges, scan, screen)
    outline = _outline(edges, small.shape) * step + [area.x, area.y]
    outline = np.clip(outline, [area.x - 0.5, area.y - 0.5], [area.x + area.width - 0.5, area.y + area.height - 0.5])
    apex = Apex(edges.apex[0] * step + area.x, edges.apex[1] * step + area.y) if edges.apex else None
    return Window("fan" if apex else "rectangle", outline, apex)


def _fit_scan(screen: Screen) -> tuple[Edges, Grey] | None:
    """The edges and the mask of the patch with most speckle, and of those that shadows or fluid have cut off from it."""
    patches = []
    for rim in cv2.findContours(screen.solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        area = cv2.contourArea(rim)
        if area > 0.001 * screen.solid.size:
            bounds = Box(*cv2.boundingRect(rim))
            own = np.zeros((bounds.height, bounds.width), np.uint8)
            cv2.drawContours(own, [rim], -1, 255, cv2.FILLED, offset=(-bounds.x, -bounds.y))
            patches.append((cv2.countNonZero(own & screen.speckle[bounds.slices]), area, bounds, own))
    if not patches:
        return None
    patches.sort(key=lambda patch: -patch[0])
    _, main_area, main, own = patches[0]
    scan = np.zeros_like(screen.solid)
    scan[main.slices] = own
    edges = fit_edges(scan)
    near_panel = cv2.dilate(screen.panels, box(5, 5))
    joined = False
    for speckle, area, bounds, own in patches[1:]:
        if speckle < 0.6 * area or cv2.countNonZero(own & near_panel[bounds.slices]) > 0.3 * bounds.width:
            continue
        x, y = np.array([[bounds.x + bounds.width / 2], [bounds.y + bounds.height / 2]])
        if area > 0.1 * main_area or bounds.width > 0.4 * main.width or edges.holds(x, y, crisp_only=True)[0]:
            scan[bounds.slices] |= own
            joined = True
    if cv2.countNonZero(scan) < _SMALLEST_SCAN * scan.size:
        return None
    return fit_edges(scan) if joined else edges, scan


def _extend(edges: Edges, scan: Grey, screen: Screen) -> None:
    """Where the echoes only fade, the scan goes on unseen: move those limits out until they meet something drawn."""
    soft = [
        d for d in ("bottom", "far", "left", "right", "top", "near") if d in edges.limits and not edges.limits[d].crisp
    ]
    if not soft:
        return
    drawn = cv2.dilate(screen.strokes & ~cv2.dilate(scan, box(7, 7)), box(5, 5)) | (screen.panels & ~scan)
    rims = cv2.findContours(drawn, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    x, y = np.concatenate([np.zeros((0, 1, 2)), *rims])[:, 0].T
    height = edges.limits["bottom"].reach + edges.limits["top"].reach
    for direction in soft:
        limit = edges.limits[direction]
        if edges.apex and direction in ("top", "near") and -edges.limits["near"].reach > 0.2 * height:
            continue
        reach = edges.reach(direction, x, y)
        ahead = reach[edges.holds(x, y, but=direction, margin=-1) & (reach > limit.reach - 1)]
        free = ahead.min(initial=0 if direction == "near" else limit.reach + max(scan.shape)) - 0.5
        edges.limits[direction] = Limit(max(free, limit.reach), False)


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
