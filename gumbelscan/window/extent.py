"""Decide what belongs to the scan where its edges do not show: cut-off patches, black depths and ragged sides."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Box, Grey
from gumbelscan.window.edges import SLOPES, Edges, Floats, Limit, Rim, Side, fit_edges, trace_rim
from gumbelscan.window.pixels import DARK, STROKE_CONTRAST, Screen, block

_SMALLEST_SCAN = 0.01  # these three are shares of the image
_SMALLEST_PATCH = 0.0005
_LEAST_TEXT = 0.001
_TALLEST_WORD_PX = 12
_LEAST_WORD = 30  # points around a short word


@dataclass(frozen=True, eq=False)
class _Blob:
    box: Box
    mask: NDArray[Any]
    area: int
    speckle: int


def find_edges(screen: Screen) -> Edges | None:
    """None if all of the screen is scan, or if it is blank."""
    patches = _patches(screen)
    scan = np.zeros_like(screen.solid)
    if patches and patches[0].area >= _SMALLEST_SCAN * scan.size:
        edges, rim, others = _join(patches, scan, screen)
        x, y = _drawn(screen, scan, others)
        # Black beside tissue that spans the image, with nothing drawn on it, is gel, shadow or depth.
        full_width = rim.x[0] == 0 and rim.x[-1] == scan.shape[1] - 1
        if full_width and len(edges.sides()) < 2 and screen.surround <= DARK and not len(x):
            return None
        edges = _shut_out_corners(edges, rim, x, y)
        _doubt_fading_edges(edges, rim, screen.contrast)
        _restore_tip(edges, screen)
    elif cv2.countNonZero(screen.strokes) >= _LEAST_TEXT * scan.size:
        # A frame without echoes still has its text, which has to stay outside.
        rows, columns = scan.shape
        middle = {"left": -0.4 * columns, "right": 0.6 * columns, "top": -0.35 * rows, "bottom": 0.65 * rows}
        edges = Edges(limits={direction: Limit(reach, False) for direction, reach in middle.items()})
        x, y = _drawn(screen, scan, [])
    else:
        return None
    _extend(edges, x, y, scan.shape)
    return edges


def _patches(screen: Screen) -> list[_Blob]:
    """The connected parts of what is solid, the one with most speckle first."""
    # Boxes come from the outer rims, which is several times quicker than OpenCV's statistics of components.
    labels = cv2.connectedComponents(screen.solid, ltype=cv2.CV_16U)[1]
    rims, nesting = cv2.findContours(screen.solid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    patches = []
    for index, rim in enumerate(rims):
        is_hole = nesting[0, index, 3] >= 0
        if not is_hole and cv2.contourArea(rim) >= _SMALLEST_PATCH * labels.size:
            box = Box(*cv2.boundingRect(rim))
            mask = (labels[box.slices] == labels[rim[0, 0, 1], rim[0, 0, 0]]).view(np.uint8) * 255
            speckle = cv2.countNonZero(mask & screen.speckle[box.slices])
            patches.append(_Blob(box, mask, cv2.countNonZero(mask), speckle))
    return sorted(patches, key=lambda patch: -patch.speckle)


def _join(patches: list[_Blob], scan: Grey, screen: Screen) -> tuple[Edges, Rim, list[_Blob]]:
    """Mark in `scan` the main patch and those that shadows or fluid have cut off. Returns the rest as well."""
    main = patches[0]
    scan[main.box.slices] = main.mask
    rim = trace_rim(scan)
    edges = fit_edges(rim)
    others = []
    for patch in patches[1:]:
        if _belongs(patch, main, edges, screen):
            scan[patch.box.slices] |= patch.mask
        else:
            others.append(patch)
    if len(others) < len(patches) - 1:
        rim = trace_rim(scan)
        edges = fit_edges(rim)
    return edges, rim, others


def _belongs(patch: _Blob, main: _Blob, edges: Edges, screen: Screen) -> bool:
    """Whether a patch is tissue, and lies where the scan of the main patch, with those `edges`, could reach."""
    (x, y, width, height), (rows, columns) = patch.box, screen.solid.shape
    gap_down = max(main.box.y - y - height, y - main.box.y - main.box.height)
    gap_across = max(main.box.x - x - width, x - main.box.x - main.box.width)
    around = np.s_[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3]
    lettered = cv2.countNonZero(screen.strokes[around]) > 0.05 * patch.area
    if height <= _TALLEST_WORD_PX and width < 0.7 * main.box.width:
        # Small, blurred letters run together, but a word is still jagged where a lone echo is smooth.
        lettered |= np.abs(np.diff(screen.contrast[patch.box.slices].astype(int))).mean() > STROKE_CONTRAST / 3
    on_panel = cv2.countNonZero(screen.panels[around]) > min(width, height) * 2
    if patch.speckle < 0.6 * patch.area or lettered or (on_panel and patch.area < 0.5 * main.area):
        return False
    if height < 0.12 * rows and gap_down > 0.03 * rows and (y < 3 or y + height > rows - 3):
        return False  # a menu or a title
    if patch.area > 0.3 * main.area or (height > 0.5 * main.box.height and gap_across < 0.15 * columns):
        return True
    centre = np.array([x + width / 2]), np.array([y + height / 2])
    beside = gap_across > -width / 2 and len(edges.sides()) < 2
    if beside or not edges.holds(*centre, edges.limits)[0]:
        return False
    ignored = [direction for direction, limit in edges.limits.items() if not limit.crisp]
    if edges.sides() and gap_down < 0.03 * rows:
        ignored += ["top", "near"]
    return width > 0.4 * main.box.width or bool(edges.holds(*centre, ignored)[0])


def _doubt_fading_edges(edges: Edges, rim: Rim, contrast: NDArray[Any]) -> None:
    """Echoes that fade evenly reach black along a clean line or arc too, but with no step."""
    for directions, lines, along, ends, inwards in (
        (("bottom", "far"), contrast, rim.x, rim.bottom, -1),
        (("left",), contrast.T, rim.y, rim.left, 1),
        (("right",), contrast.T, rim.y, rim.right, -1),
    ):
        at = np.clip(ends + inwards * np.array([[1.5], [12.5]]), 0, len(lines) - 1).astype(int)
        edge, inside = np.sort(lines[at, along.astype(int)], axis=1)[:, len(along) * 2 // 3].tolist()
        if edge < DARK / 2 and edge < 0.6 * inside:
            for direction in edges.limits.keys() & directions:
                edges.limits[direction] = Limit(edges.limits[direction].reach, False)


def _drawn(screen: Screen, scan: Grey, others: list[_Blob]) -> tuple[Floats, Floats]:
    """Points around the text, panels, logos and thumbnails outside the tissue."""
    drawn = screen.strokes & ~cv2.dilate(scan, block(7, 7))
    for patch in others:
        if cv2.mean(screen.contrast[patch.box.slices], patch.mask)[0] > STROKE_CONTRAST:
            drawn[patch.box.slices] |= patch.mask
    drawn = cv2.dilate(drawn, block(5, 5)) | (screen.panels & ~scan)
    rims = cv2.findContours(drawn, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    x, y = np.concatenate([np.zeros((0, 1, 2)), *rims])[:, 0].T
    return x, y


def _shut_out_corners(edges: Edges, rim: Rim, x: Floats, y: Floats) -> Edges:
    """Where a side is too ragged to fit and there is text beside it, take the tangent that leaves most of it out."""
    if edges.left and edges.right:
        return edges
    inside = edges.holds(x, y, margin=-2)
    x, y = x[inside], y[inside]
    if len(x) < _LEAST_WORD:
        return edges
    slopes = np.tan(np.linspace(np.arctan(SLOPES[0]), np.arctan(SLOPES[1]), 40))[:, None]
    found = [edges.left, edges.right]
    for index, (outwards, ends) in enumerate(((-1, rim.left), (1, rim.right))):
        beyond = outwards * ends - slopes * rim.y
        starts = beyond.max(axis=1, keepdims=True)
        shut_out = (outwards * x - slopes * y > starts).sum(axis=1)
        if found[index] is None and shut_out.max() >= _LEAST_WORD:
            # Of the tangents that do about equally well, the one that runs closest to the tissue.
            hugging = (beyond > starts - 3).sum(axis=1) * (shut_out >= 0.9 * shut_out.max())
            best = np.argmax(hugging)
            found[index] = Side(outwards * starts.item(best), outwards * slopes.item(best), 0.0)
    return edges if found == [edges.left, edges.right] else fit_edges(rim, (found[0], found[1]))


def _restore_tip(edges: Edges, screen: Screen) -> None:
    """The tip of a sector is as thin as print, and is lost with it. Take it back if it is filled with echoes."""
    if edges.apex is None or min(edges.apex) < -3:
        return
    x, y = (round(value) for value in edges.apex)
    top = -edges.limits["top"].reach
    axis = np.s_[max(y, 0) : max(round(top), round(y - edges.limits["near"].reach)), max(x - 1, 0) : x + 2]
    filled = (screen.contrast[axis] > DARK / 2) & (screen.panels[axis] == 0)
    if top > y and filled.size and filled.mean() > 0.6:
        edges.limits["near"], edges.limits["top"] = Limit(0.0, False), Limit(-edges.apex[1], False)


def _extend(edges: Edges, x: Floats, y: Floats, shape: tuple[int, ...]) -> None:
    """Where the echoes only fade, the scan goes on unseen: move those limits out until they meet something drawn."""
    limits = edges.limits
    for direction in ("bottom", "far", "left", "right") if edges.apex else ("bottom", "left", "right", "top"):
        limit = limits[direction]
        # The reduced screen leaves out the last rows and columns, so a limit at its border moves too.
        at_border = limit.reach >= {"bottom": shape[0] - 0.6, "right": shape[1] - 0.6}.get(direction, np.inf)
        if limit.crisp and not at_border:
            continue
        reach = edges.reach(direction, x, y)
        ahead = reach[edges.holds(x, y, [direction], margin=-1) & (reach > limit.reach - 1)]
        limits[direction] = Limit(max(ahead.min(initial=limit.reach + max(shape)) - 0.5, limit.reach), limit.crisp)
