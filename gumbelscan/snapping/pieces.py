"""The order in which a contour passes through what was clicked, whatever the order of the clicks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Contour, resample

XY = NDArray[np.float64]

STEP_PX = 2.0
"""Between the vertices of a contour that was drawn here."""
_REACH_SHARE = 0.15
"""Of a contour's length: how far to either side a click beside it draws it anew."""
_REACH_PER_OFFSET = 3
_ONWARD_DETOUR = 1.3
"""A click goes on from the last one, unless that is this many times as long a way round as another place."""


@dataclass(frozen=True, eq=False)
class Piece:
    """What a contour must pass through: one clicked point, or a stretch of a curve that is taken as it is."""

    xy: XY
    snaps: bool = True
    """Whether the gaps to either side may follow the image."""


def arrange(base: XY | None, clicks: Sequence[Piece], closed: bool) -> list[Piece]:
    """The pieces in order along the contour. `base` is a whole contour that the clicks mend."""
    pieces = [] if base is None else [Piece(resample(Contour("", base, closed), STEP_PX))]
    for number, click in enumerate(clicks):
        if closed and base is not None and number == 0:
            ring = pieces[0].xy
            pieces = _mended(
                [Piece(np.roll(ring, -int(distances_px(ring, click.xy[0]).argmin()), 0))], 1, click, closed
            )
        elif len(click.xy) == 1 and (beside := _beside(pieces, click.xy[0], closed)):
            at, vertex = beside
            pieces[at : at + 1] = [replace(pieces[at], xy=part) for part in np.split(pieces[at].xy, [vertex])]
            pieces = _mended(pieces, at + 1, click, closed)
        else:
            pieces = _inserted(pieces, click, clicks[number - 1] if number else None, closed)
    return pieces


def length_px(xy: XY) -> float:
    return float(np.hypot(*np.diff(xy, axis=0).T).sum())


def _inserted(pieces: list[Piece], click: Piece, last: Piece | None, closed: bool) -> list[Piece]:
    """In the gap, and the direction, in which it lengthens the contour least."""
    if not pieces:
        return [click]

    def detour_px(at: int, piece: Piece) -> float:
        before = [pieces[at - 1].xy[-1]] if at or closed else []
        after = [pieces[at % len(pieces)].xy[0]] if at < len(pieces) or closed else []
        ways = [[*before, piece.xy[0]], [piece.xy[-1], *after]]
        return sum(length_px(np.array(way)) for way in ways) - length_px(np.array([*before, *after]))

    turned = [click] if len(click.xy) == 1 else [click, replace(click, xy=click.xy[::-1])]
    options = [(at, piece) for at in range(len(pieces), int(closed) - 1, -1) for piece in turned]
    at, piece = min(options, key=lambda option: detour_px(*option))
    # The first clicks round a region lie nearly on a line, where both ways round are as short.
    nearest = min(pieces, key=lambda each: distances_px(each.xy, click.xy[0]).min())
    onward = closed and nearest is last is pieces[-1]
    if onward and detour_px(len(pieces), piece) < _ONWARD_DETOUR * detour_px(at, piece):
        at = len(pieces)
    return [*pieces[:at], piece, *pieces[at:]]


def _beside(pieces: list[Piece], xy: XY, closed: bool) -> tuple[int, int] | None:
    """The stretch and its vertex that a point lies beside, unless a gap or an end is nearer."""
    if not pieces:
        return None
    at = min(range(len(pieces)), key=lambda at: distances_px(pieces[at].xy, xy).min())
    distances = distances_px(pieces[at].xy, xy)
    gaps = (np.linspace(one.xy[-1], other.xy[0]) for one, other in pairwise(pieces + pieces[: int(closed)]))
    vertex = int(distances.argmin())
    inner = 0 < vertex < len(distances) - 1 and all(distances_px(gap, xy).min() > distances[vertex] for gap in gaps)
    return (at, vertex) if inner else None


def _mended(pieces: list[Piece], at: int, click: Piece, closed: bool) -> list[Piece]:
    """With the click before `pieces[at]`, and room made for it on both sides. Earlier clicks stay."""
    sides = {at - 1: -1, at % len(pieces): 1} if len(pieces) > 1 else {}
    offset = click.xy[0] - pieces[at % len(pieces)].xy[0]
    whole_px = length_px(np.vstack([each.xy for each in pieces]))
    reach = int(max(_REACH_SHARE * whole_px, _REACH_PER_OFFSET * np.hypot(*offset)) / STEP_PX)
    if not sides:
        reach = min(reach, len(pieces[0].xy) // 3)
        return [Piece(pieces[0].xy[reach : len(pieces[0].xy) - reach]), click]
    kept = [[each] for each in pieces]
    for side, way in sides.items():
        outwards = pieces[side].xy[::way]
        if len(outwards) > reach + 1:
            kept[side] = [Piece(outwards[reach:][::way])]
        elif not closed and side in (0, len(pieces) - 1):
            # The end of a layer goes along, or the layer would be shorter for the click.
            kept[side] = [Piece(outwards[-1:] + offset * (1 - len(outwards) / (reach + 1)))]
        else:
            kept[side] = []
    return [each for group in (*kept[:at], [click], *kept[at:]) for each in group]


def distances_px(xy: XY, point: XY) -> NDArray[np.float64]:
    return np.hypot(*(xy - point).T)
