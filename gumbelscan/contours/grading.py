"""Reasons to doubt a structure, judged against how the search fared on held-out training images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gumbelscan.contours.search import Sighting

# In nats. The floors keep a poor model from taking its own poor results for the norm.
_SUPPORT_DROP, _SUPPORT_FLOOR = 0.8, -1.9
_MERIT_DROP, _MERIT_FLOOR = 1.6, -2.6
_LEAST_LEAD = 0.35


@dataclass(frozen=True)
class Limits:
    """The least support and merit of a result that is graded ok."""

    support: float
    merit: float


def learn_limits(sightings: Sequence[Sighting], missed: Sequence[bool]) -> Limits:
    """From held-out results, and which of them were gross misses."""
    supports, merits = np.array([(sighting.support, sighting.merit) for sighting in sightings]).T
    merit = max(np.median(merits) - _MERIT_DROP, _MERIT_FLOOR)
    if np.mean(missed) > 1 / 3:
        # Where misses are common, a typical result proves nothing: it must beat nearly all of them.
        merit = max(merit, np.percentile(merits[np.array(missed)], 90))
    return Limits(float(max(np.median(supports) - _SUPPORT_DROP, _SUPPORT_FLOOR)), float(merit))


def doubt_about(sighting: Sighting, limits: Limits) -> str | None:
    if sighting.support < limits.support:
        return "little of its boundary is visible"
    if sighting.lead < _LEAST_LEAD:
        return "another outline fits almost as well"
    if sighting.merit < limits.merit:
        return "its look, shape or place is unlike the tracings that the model got right"
    return None
