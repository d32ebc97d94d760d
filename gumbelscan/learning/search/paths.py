"""Dynamic programming for a smooth path through a table of scores."""

import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.compiled import kernel


def path_scores(scores: NDArray[np.floating], stiffness: float, closed: bool) -> NDArray[np.float64]:
    """For (nodes, positions) scores, how far the best path through each entry falls short of the best of all.

    A path takes one position at each node and pays `stiffness` times the square of every change of position. The best
    path is where the result is zero. A closed path is run a quarter turn further at both ends, so that it has no seam.
    """
    lap = len(scores) // 4 if closed else 0
    table = scores[np.arange(-lap, len(scores) + lap) % len(scores)].astype(np.float64)
    before = _best_arrivals(table, stiffness)
    after = _best_arrivals(table[::-1].copy(), stiffness)[::-1]
    total = (before + table + after)[lap : lap + len(scores)]
    return total - total.max(axis=1, keepdims=True)


@kernel
def _best_arrivals(scores: NDArray[np.float64], stiffness: float) -> NDArray[np.float64]:
    # best[i, j] = max over k of best[i - 1, k] + scores[i - 1, k] - stiffness * (j - k)²
    nodes, positions = scores.shape
    best = np.zeros((nodes, positions))
    for i in range(1, nodes):
        for j in range(positions):
            best[i, j] = -1e300
        for k in range(positions):
            start = best[i - 1, k] + scores[i - 1, k]
            for j in range(positions):
                best[i, j] = max(best[i, j], start - stiffness * (j - k) * (j - k))
    return best
