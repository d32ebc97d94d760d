"""Reasons to doubt a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gumbelscan.contours.networks import probability
from gumbelscan.contours.search import Sighting


@dataclass(frozen=True)
class Limits:
    support: float


@dataclass(frozen=True, eq=False)
class Outlook:
    mean: NDArray[np.float64]


def learn_limits(sightings: Sequence[Sighting]) -> Limits:
    return Limits(0.5 * float(np.median([probability(sighting.support).mean() for sighting in sightings])))


def structure_doubts(name: str, limits: Limits, sighting: Sighting) -> list[str]:
    return (
        [f"{name}: little of its boundary is visible"] if probability(sighting.support).mean() < limits.support else []
    )
