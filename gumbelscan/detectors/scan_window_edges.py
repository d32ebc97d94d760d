"""Fit the straight and circular edges of a scan to a mask of its tissue.

Shadows bite into the mask and labels stick to it, so an edge is the line or arc that most of the mask's rim lies on,
among those that leave little of the mask outside.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gumbelscan.geometry import Grey

Floats = NDArray[np.float64]

_ON_EDGE_PX = 0.9
_MOST_OUTSIDE = 0.02  # of the tissue
_SLOPES = (0.09, 1.8)  # columns per row: 5 to 61 degrees from the vertical
_LEAST_SIDE = 0.1  # of the rows
_LEAST_RUN_PX = 4.0  # across; less may be one step in an upright side
_SURE_SIDE = 0.3
_CRISP = 0.3  # share of the rim on a line or arc that shows it to be the scan's own edge
_TRIAL_POINTS = np.triu_indices(20, 1)


class Side(NamedTuple):
    """The line x = start + slope * y, and the share of the rows in which the tissue ends on it."""

    start: float
    slope: float
    support: float


class Limit(NamedTuple):
    """How far the scan reaches in some direction. An edge that is not crisp is only where the echoes fade."""

    reach: float
    crisp: bool


@dataclass
class Edges:
    """The scan is every point whose `reach` in each named direction is within that direction's limit."""

    left: Side | None = None
    right: Side | None = None
    apex: tuple[float, float] | None = None
    limits: dict[str, Limit] = field(default_factory=dict)

    def reach(self, direction: str, x: Floats, y: Floats) -> Floats:
        if direction in ("near", "far"):
            assert self.apex is not None
            radius = np.hypot(x - self.apex[0], y - self.apex[1])
            return radius if direction == "far" else -radius
        along = x if direction in ("left", "right") else y
        return along if direction in ("right", "bottom") else -along

    def holds(
        self, x: Floats, y: Floats, but: str = "", margin: float = 0.0, crisp_only: bool = False
    ) -> NDArray[np.bool_]:
        """Which points are inside, or within `margin` of it, if the limit named `but` is ignored."""
        inside = np.ones(len(x), bool)
        for side, outwards in ((self.left, -1), (self.right, 1)):
            if side:
                inside &= outwards * (x - side.start - side.slope * y) <= margin
        for direction, limit in self.limits.items():
            if direction != but and (limit.crisp or not crisp_only):
                inside &= self.reach(direction, x, y) <= limit.reach + margin
        return inside


def fit_edges(tissue: Grey) -> Edges:
    """The edges of a mask that is not empty."""
    y, left, right = _rim(tissue)
    x, top, bottom = _rim(np.ascontiguousarray(tissue.T))
    spare = _MOST_OUTSIDE * float((right - left).sum())
    edges = Edges()
    free = {}
    for direction, reach in (("left", -left), ("right", right)):
        edges.limits[direction], on_it = _limit(reach, spare)
        free[direction] = ~on_it
    edges.left, edges.right = _sides(y, left, right, free["left"], free["right"], spare)
    edges.apex = _apex(edges.left, edges.right, (x[0] + x[-1]) / 2)

    for side, direction, rim in ((edges.left, "left", left), (edges.right, "right", right)):
        if side:
            # A slanted side may end at a straight cut, which is then the rest of the rim.
            rest = np.abs(rim - side.start - side.slope * y) > 2 * _ON_EDGE_PX
            reach = edges.reach(direction, rim, y)
            edges.limits[direction] = _limit(reach, spare / 4, rest, _LEAST_SIDE * len(y))[0]
    for flat, rim in (("top", top), ("bottom", bottom)):
        _fit_end(edges, flat, x, rim, spare)
    return edges


def _rim(mask: Grey) -> tuple[Floats, Floats, Floats]:
    """The rows that hold anything, and where it starts and ends in each."""
    first = mask.argmax(axis=1)
    rows = np.flatnonzero(mask[np.arange(len(mask)), first])
    last = mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)
    return rows.astype(float), first[rows] - 0.5, last[rows] + 0.5


def _limit(
    reach: Floats, spare: float, usable: NDArray[np.bool_] | None = None, least: float | None = None
) -> tuple[Limit, NDArray[np.bool_]]:
    """The reach that most usable points share, with at most `spare` pixels beyond it, and the points on it."""
    usable = np.ones(len(reach), bool) if usable is None else usable
    ordered, voters = np.sort(reach)[::-1], np.sort(reach[usable])
    beyond = np.cumsum(ordered) - np.arange(1, len(ordered) + 1) * ordered
    trials = ordered[beyond <= spare]
    votes = np.searchsorted(voters, trials + _ON_EDGE_PX) - np.searchsorted(voters, trials - _ON_EDGE_PX)
    on_it = usable & (np.abs(reach - trials[np.argmax(votes)]) < _ON_EDGE_PX)
    if on_it.sum() < max(_CRISP * len(reach) if least is None else least, 3):
        return Limit(float(ordered[0]), False), np.zeros(len(reach), bool)
    return Limit(float(reach[on_it].mean()), True), on_it


def _sides(
    y: Floats, left: Floats, right: Floats, left_free: NDArray[np.bool_], right_free: NDArray[np.bool_], spare: float
) -> tuple[Side | None, Side | None]:
    """The slanted sides. They spread with depth, unless both clearly do otherwise (a steered or upturned scan)."""
    left_out, left_in = (_mirrored(side) for side in _slanted(y, -left, left_free, spare))
    right_out, right_in = _slanted(y, right, right_free, spare)
    best = max([(left_out, right_out), (left_in, right_in), (left_out, right_in), (left_in, right_out)], key=_weaker)
    if _weaker(best) >= _SURE_SIDE and best[0] and best[1] and _alike(best[0].slope, best[1].slope):
        return best
    if left_out and right_out and _alike(left_out.slope, right_out.slope):
        return left_out, right_out
    if _support(left_out) > _support(right_out):
        return left_out, None
    return None, right_out


def _support(side: Side | None) -> float:
    return side.support if side else 0.0


def _weaker(sides: tuple[Side | None, Side | None]) -> float:
    return min(map(_support, sides))


def _alike(slope: float, other: float) -> bool:
    return bool(abs(np.arctan(abs(slope)) - np.arctan(abs(other))) < np.radians(25))


def _mirrored(side: Side | None) -> Side | None:
    return Side(-side.start, -side.slope, side.support) if side else None


def _slanted(y: Floats, reach: Floats, free: NDArray[np.bool_], spare: float) -> list[Side | None]:
    """The best line that leans outwards with depth, and the best that leans inwards, through pairs of free points."""
    least = max(_LEAST_SIDE * len(y), 12)
    candidates = np.flatnonzero(free)
    if len(candidates) < max(least, 20):
        return [None, None]
    picks = candidates[np.arange(20) * (len(candidates) - 1) // 19]
    upper, lower = picks[_TRIAL_POINTS[0]], picks[_TRIAL_POINTS[1]]
    slope = (reach[lower] - reach[upper]) / (y[lower] - y[upper])
    start = reach[upper] - slope * y[upper]
    beyond = np.subtract(reach - start[:, None], slope[:, None] * y, dtype=np.float32)
    on_it = (np.abs(beyond) < _ON_EDGE_PX * np.maximum(np.abs(slope), 1)[:, None].astype(np.float32)) & free
    votes = (on_it[:, 3:] & on_it[:, :-3]).sum(axis=1) - (beyond > 2).sum(axis=1) / 2
    votes *= np.maximum(beyond, 0).sum(axis=1) <= spare
    sides: list[Side | None] = []
    for lean in (slope, -slope):
        allowed = votes * ((lean >= _SLOPES[0]) & (lean <= _SLOPES[1]) & (lean * votes >= _LEAST_RUN_PX))
        best = np.argmax(allowed)
        sides.append(_line(y[on_it[best]], reach[on_it[best]], len(y)) if allowed[best] >= least else None)
    return sides


def _line(y: Floats, x: Floats, rows: int) -> Side:
    centred = y - y.mean()
    slope = float(centred @ x / (centred @ centred))
    return Side(float(x.mean() - slope * y.mean()), slope, len(y) / rows)


def _apex(left: Side | None, right: Side | None, middle: float) -> tuple[float, float] | None:
    """Where the sides meet. With one side out of sight, the probe is taken to be above the middle."""
    if left and right:
        if left.slope * right.slope >= 0:
            return None
        y = (right.start - left.start) / (left.slope - right.slope)
        return left.start + left.slope * y, y
    side = left or right
    return (middle, (middle - side.start) / side.slope) if side and side.slope else None


def _fit_end(edges: Edges, flat: str, x: Floats, y: Floats, spare: float) -> None:
    """Limit the top or the bottom by a line and, in a fan, an arc. The one that explains more of the rim goes first."""
    usable = np.ones(len(x), bool)
    for side in (edges.left, edges.right):
        if side:
            usable &= np.abs(x - side.start - side.slope * y) > 2 * np.hypot(1, side.slope)
    least = max(_CRISP * usable.sum(), 8)
    line = edges.reach(flat, x, y)
    edges.limits[flat], on_line = _limit(line, spare, usable, least)
    if edges.apex is None:
        return
    upright = edges.apex[1] < y.mean()
    curved = "near" if (flat == "top") == upright else "far"
    arc = edges.reach(curved, x, y)
    edges.limits[curved], on_arc = _limit(arc, spare, usable, least)
    if on_arc.sum() > on_line.sum():
        edges.limits[flat] = _limit(line, spare / 4, usable & ~on_arc, least / 2)[0]
    elif on_line.any():
        edges.limits[curved] = _limit(arc, spare / 4, usable & ~on_line, least / 2)[0]
