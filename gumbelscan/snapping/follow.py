"""A contour from clicks: put them in order, join them by a guide, and let each gap snap to the boundary."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gumbelscan.core.geometry import Grey
from gumbelscan.snapping.curves import curve_at
from gumbelscan.snapping.guide import guide_through
from gumbelscan.snapping.pieces import STEP_PX, XY, Piece, arrange, length_px
from gumbelscan.snapping.strip import Strip

_KNOT_SPACING_PX = 25
_LOOSENED_PX = 10
_MOST_GAP_VERTICES = 2000


class Click(NamedTuple):
    x: float
    y: float
    snaps: bool = True
    takes_px: float = 0
    """It takes a curve of the detector that is this near."""


def follow(image: Grey, curves: Sequence[XY], clicks: Sequence[Click], closed: bool, base: XY | None = None) -> XY:
    """The vertices of a contour through at least one click. With a `base`, the clicks mend that contour."""
    clicked: list[Piece] = []
    for click in clicks:
        point = np.array(click[:2], float)
        curve = curve_at(curves, point, click.takes_px, clicked) if base is None and click.takes_px else None
        clicked.append(Piece(point[None] if curve is None else curve, click.snaps))
    pieces = arrange(base, clicked, closed)
    pieces = [replace(each, xy=_settled(image, each)) for each in pieces]
    xy = _joined(image, pieces, closed) if len(pieces) > 1 else pieces[0].xy
    return np.clip(xy, -0.5, np.array(image.shape[::-1]) - 0.5)


def _settled(image: Grey, piece: Piece) -> XY:
    """What a click has bent far from its old boundary snaps to the new one."""
    if piece.unbent is None or not piece.snaps:
        return piece.xy
    loose = np.hypot(*(piece.xy - piece.unbent).T) > _LOOSENED_PX
    loose[list(piece.pins)] = False
    xy, strip = piece.xy.copy(), Strip(image, piece.xy, closed=False)
    for start, stop in np.flatnonzero(np.diff(loose, prepend=False, append=False)).reshape(-1, 2):
        xy[start:stop] += strip.shifts(slice(start, stop), strip.look_at(list(piece.pins)), raggedness=0)
    return xy


def _joined(image: Grey, pieces: list[Piece], closed: bool) -> XY:
    knots = [_knots(each.xy) for each in pieces]
    closed = closed and sum(map(len, knots)) > 2
    guide = guide_through(np.vstack([each.xy[own] for each, own in zip(pieces, knots, strict=True)]), closed)

    parts: list[XY] = []
    known: list[int] = []
    gaps: list[slice] = []
    for number, (piece, own) in enumerate(zip(pieces, knots, strict=True)):
        start = sum(map(len, parts))
        known += [start + vertex for vertex in own]
        parts.append(piece.xy)
        if closed or piece is not pieces[-1]:
            first = len(known) - 1
            count = min(int(length_px(guide.at(first + np.linspace(0, 1, 9))) / STEP_PX), _MOST_GAP_VERTICES)
            parts.append(guide.at(first + np.arange(1, count) / max(count, 1)))
            if count > 1 and piece.snaps and pieces[(number + 1) % len(pieces)].snaps:
                gaps.append(slice(known[-1] + 1, known[-1] + count))

    xy = np.vstack(parts)
    strip = Strip(image, xy, closed)
    for gap in gaps:
        # A boundary changes its look along the way, so the gap's own ends count as much as all other knots.
        look = (strip.look_at(known) + strip.look_at([gap.start - 1, gap.stop % len(xy)])) / 2
        xy[gap] += strip.shifts(gap, look, guide.raggedness)
    return xy


def _knots(xy: XY) -> list[int]:
    """The numbers of a few vertices, the first and last among them."""
    return np.unique(
        np.linspace(0, len(xy) - 1, int(length_px(xy) / _KNOT_SPACING_PX) + 2).round().astype(int)
    ).tolist()
