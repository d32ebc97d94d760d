"""Everything that is learned from a set of tracings."""

from dataclasses import dataclass

from gumbelscan.core.window import Framing
from gumbelscan.learning.ensemble import Ensemble
from gumbelscan.learning.grading import Limits
from gumbelscan.learning.novelty import Novelty
from gumbelscan.learning.search.candidates import Finder

MAX_STRUCTURES = 12
MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Validation:
    """How far a structure was from its tracings, when each was found by networks that had not seen it."""

    tracings: int
    distance_px: float
    """The mean over images of the mean distance between contour and tracing."""
    median_distance_px: float
    worst_distance_px: float
    dice: float | None
    """The mean overlap of a region; None for a layer."""
    worst_image: str = ""
    """Left out of the model file, since models are passed on and a file name can identify a patient."""


@dataclass(frozen=True, eq=False)
class Structure:
    name: str
    finder: Finder
    limits: Limits
    validation: Validation

    @property
    def closed(self) -> bool:
        return self.finder.closed


@dataclass(frozen=True, eq=False)
class Model:
    """`structures` holds the layers in order of depth (left to right if `transposed`), then the regions."""

    structures: tuple[Structure, ...]
    transposed: bool
    rounds: tuple[Ensemble, Ensemble]
    novelty: Novelty
    seed: int
    planes: tuple[str, ...]
    framing: Framing | None = None
    """The window, apex and flips that it was learned under. A model of format version 1 does not say."""

    @property
    def closed(self) -> dict[str, bool]:
        """Whether each structure is a region, by name."""
        return {structure.name: structure.closed for structure in self.structures}
