"""Everything that is learned from a set of tracings."""

from dataclasses import dataclass

from gumbelscan.contours.grading import Limits, Outlook
from gumbelscan.contours.networks import Committee
from gumbelscan.contours.search import Finder


@dataclass(frozen=True)
class Validation:
    """How far a structure was from its tracings, when each was found by networks that had not seen it."""

    tracings: int
    distance_px: float
    """The mean over images of the mean distance between contour and tracing."""
    median_distance_px: float
    worst_distance_px: float
    worst_image: str
    dice: float | None
    """The mean overlap of a region; None for a layer."""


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
    rounds: tuple[Committee, Committee]
    outlook: Outlook
    seed: int


def check_model(model: Model) -> None:
    """Raises ValueError unless the parts of the model fit together."""
    if not model.structures:
        raise ValueError("it has no structures")
