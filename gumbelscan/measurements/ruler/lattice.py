"""Pick out the evenly spaced rows among those of a column of spots, and fit their pitch."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gumbelscan.measurements.ruler.spots import FEWEST_SPOTS

FINEST_PX = 4
"""Closer marks run together."""

_LONGEST_STEP = 4  # pitches from one mark to the next that shows
_LEAST_FILLED = 0.6  # share of places with a mark; at half the true pitch it is just over 0.5
_MOST_STRAYS = 0.5  # per mark; among more, some are evenly spaced by chance
_TRIED_GAPS = 6  # more starts than this find nothing new


@dataclass(frozen=True, eq=False)
class Lattice:
    """Marks on the rows `y`, which are near `first` + `pitch` × `places`. The places count from 0."""

    y: NDArray[Any]
    places: NDArray[Any]
    first: float
    pitch: float

    @classmethod
    def fit(cls, y: NDArray[Any], places: NDArray[Any]) -> "Lattice":
        places = places - places[0]
        middle = places.sum() / len(y)
        steps = places - middle
        pitch = float(steps @ y / (steps @ steps))
        return cls(y, places, float(y.sum() / len(y) - pitch * middle), pitch)

    @property
    def span(self) -> float:
        return float(self.pitch * self.places[-1])

    @property
    def rows(self) -> NDArray[Any]:
        """Of every place from the first mark to the last, with a mark or not."""
        return self.first + self.pitch * np.arange(self.places[-1] + 1)

    def distance(self, y: NDArray[Any]) -> NDArray[Any]:
        """From each row to the nearest place."""
        return np.abs((y - self.first + self.pitch / 2) % self.pitch - self.pitch / 2)


def evenly_spaced(y: NDArray[Any], slack: float, shortest: float) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The indices and places of the best run of the sorted rows `y` that is even within `slack`, and long enough."""
    rows = y.tolist()
    best: dict[int, int] = {}
    best_score = 0.0
    for start in _likely_starts(rows, slack):
        if start in best and best.get(start + 1) == best[start] + 1:
            continue
        chain = _follow(rows, start, slack)
        first, last, count = min(chain), max(chain), len(chain)
        places, strays = chain[last] - chain[first] + 1, last - first + 1 - count
        score = count - _LEAST_FILLED * (places - count)
        full = count >= max(FEWEST_SPOTS, _LEAST_FILLED * places) and strays <= _MOST_STRAYS * (count - 2)
        if full and score > best_score and rows[last] - rows[first] >= shortest:
            best, best_score = chain, score
    return (np.array(sorted(best)), np.array(sorted(best.values()))) if best else None


def _likely_starts(rows: list[float], slack: float) -> list[int]:
    """The spots whose gap to the next is like the most other gaps."""
    gaps = [below - above for above, below in pairwise(rows)]
    order = sorted(gaps)
    votes = [bisect_left(order, gap + slack) - bisect_left(order, gap - slack) for gap in gaps]
    starts = [k for k, gap in enumerate(gaps) if gap >= FINEST_PX]
    return sorted(starts, key=lambda k: -votes[k] * gaps[k] ** 0.5)[:_TRIED_GAPS]


def _follow(rows: list[float], start: int, slack: float) -> dict[int, int]:
    """Step down, up and down again from the spots `start` and `start` + 1, and give the place of each that is met."""
    chain = {start: 0, start + 1: 1}
    ends = {-1: start, 1: start + 1}
    for way in (1, -1, 1):
        step = 1
        while step <= _LONGEST_STEP:
            length = chain[ends[1]] - chain[ends[-1]]
            expected = rows[ends[way]] + way * step * (rows[ends[1]] - rows[ends[-1]]) / length
            if not rows[0] - 2 * slack < expected < rows[-1] + 2 * slack:
                break
            at = bisect_left(rows, expected, 1, len(rows) - 1)
            at -= expected - rows[at - 1] < rows[at] - expected
            if abs(rows[at] - expected) <= slack * (1 + min(step / length, 1) / 2) and at not in chain:
                chain[at] = chain[ends[way]] + way * step
                ends[way], step = at, 1
            else:
                step += 1
    return chain
