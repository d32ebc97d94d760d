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
    return Limits(float(np.median([sighting.support for sighting in sightings])) - 1)


def structure_doubts(name: str, limits: Limits, sighting: Sighting) -> list[str]:
    return [f"{name}: little of its boundary is visible"] if sighting.support < limits.support else []
