"""Reasons to doubt a structure, judged against how the search fared on held-out training images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gumbelscan.core.geometry import signed_area
from gumbelscan.learning.features.scan import Curve
from gumbelscan.learning.search.candidates import Candidate

# In nats. The floors keep a poor model from taking its own poor results for the norm.
_SUPPORT_DROP, _SUPPORT_FLOOR = 0.65, -1.9
_SCORE_DROP, _SCORE_FLOOR = 1.3, -2.3
_LEAST_MARGIN = 0.4


@dataclass(frozen=True)
class Limits:
    """The least support and score of a result that is graded ok, and the range of its size."""

    support: float
    score: float
    least_size_units: float
    most_size_units: float


def learn_limits(
    candidates: Sequence[Candidate], missed: Sequence[bool], tracings: Sequence[Curve], closed: bool
) -> Limits:
    """From held-out results, which of them were gross misses, and the tracings."""
    supports, scores = np.array([(candidate.support, candidate.score) for candidate in candidates]).T
    score = max(np.median(scores) - _SCORE_DROP, _SCORE_FLOOR)
    if np.mean(missed) > 1 / 3:
        # Where misses are common, a typical result proves nothing: it must beat nearly all of them.
        score = max(score, np.percentile(scores[np.array(missed)], 90))
    support = max(np.median(supports) - _SUPPORT_DROP, _SUPPORT_FLOOR)
    sizes = [_size_units(curve, closed) for curve in tracings]
    slack = 1.2 + 2 / len(sizes)
    return Limits(float(support), float(score), min(sizes) / slack, max(sizes) * slack)


def doubt_about(candidate: Candidate, limits: Limits, closed: bool) -> str | None:
    if candidate.support < limits.support:
        return "little of its boundary is visible"
    if candidate.margin < _LEAST_MARGIN:
        return "another outline fits almost as well"
    if candidate.score < limits.score:
        return "its look, shape or place is unlike the tracings that the model got right"
    if not limits.least_size_units <= _size_units(candidate.curve, closed) <= limits.most_size_units:
        return "it is much larger or smaller than any of the tracings"
    return None


def _size_units(curve: Curve, closed: bool) -> float:
    return abs(signed_area(curve)) ** 0.5 if closed else float(curve[-1, 0] - curve[0, 0])
