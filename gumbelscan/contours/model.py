"""Everything that is learned from a set of tracings.

These dataclasses and those inside them are the layout of the model file, and the networks mean something only with the
features they were trained on. A change to either needs a new format version.
"""

from dataclasses import dataclass, field

import numpy as np

from gumbelscan.contours.examples import MAX_NAME_LENGTH, MAX_STRUCTURES
from gumbelscan.contours.grading import Limits
from gumbelscan.contours.layers import Course
from gumbelscan.contours.maps import IMAGE_FEATURES, context_feature_count
from gumbelscan.contours.networks import Committee
from gumbelscan.contours.outlook import TRAITS, Outlook
from gumbelscan.contours.poses import POSE_FEATURES
from gumbelscan.contours.search import Finder
from gumbelscan.contours.shapes import MODES
from gumbelscan.contours.strips import NODES, STRIP_FEATURES

_MAX_MEMBERS = 8
_MAX_WIDTH = 256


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
    worst_image: str = field(default="", metadata={"private": True})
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
    rounds: tuple[Committee, Committee]
    outlook: Outlook
    seed: int


def check_model(model: Model) -> None:
    """Raises ValueError unless every part of the model has the size and range that the search relies on."""
    names = [structure.name for structure in model.structures]
    if not 0 < len(set(names)) == len(names) <= MAX_STRUCTURES:
        raise ValueError(f"it does not have 1 to {MAX_STRUCTURES} distinct structures")
    if not all(0 < len(name.encode().decode()) <= MAX_NAME_LENGTH for name in names):
        raise ValueError("a structure has no usable name")
    if len(model.rounds) != 2:
        raise ValueError("it does not have two rounds of maps")
    for committee, inputs in zip(model.rounds, (IMAGE_FEATURES, context_feature_count(len(names))), strict=True):
        _check_committee(committee, inputs, 2 * len(names))
    _check_array(model.outlook.mean, (TRAITS,))
    _check_array(model.outlook.whitening, (TRAITS, TRAITS))
    for structure in model.structures:
        _check_finder(structure.finder)


def _check_finder(finder: Finder) -> None:
    _check_committee(finder.wide, STRIP_FEATURES, 1)
    _check_committee(finder.narrow, STRIP_FEATURES, 1)
    _check_array(finder.shape.mean, (NODES, 2), -100, 100)
    _check_array(finder.shape.modes, (MODES, NODES, 2), -100, 100)
    lie = finder.lie
    terms = (2,) if isinstance(lie, Course) else (5,)
    _check_array(lie.mean, terms, -20, 20)
    _check_array(lie.spread, terms, 0.01, 20)
    if isinstance(lie, Course):
        _check_array(lie.margins, (2,), 0, 1)
        _check_array(lie.margin_spreads, (2,), 0, 1)
    else:
        _check_array(lie.mean[3:], (2,), -4, 4)
        _check_committee(lie.whole, POSE_FEATURES, 1)


def _check_committee(committee: Committee, inputs: int, outputs: int) -> None:
    if len(committee.weights) != 3 or [biases.ndim for biases in committee.biases] != [2, 2, 2]:
        raise ValueError("a network does not have three layers")
    members = min(len(committee.biases[0]), _MAX_MEMBERS)
    widths = [inputs, *(min(biases.shape[1], _MAX_WIDTH) for biases in committee.biases[:2]), outputs]
    for depth, (weights, biases) in enumerate(zip(committee.weights, committee.biases, strict=True)):
        _check_array(weights, (members, widths[depth + 1], widths[depth]))
        _check_array(biases, (members, widths[depth + 1]))


def _check_array(array: np.ndarray, shape: tuple[int, ...], low: float = -1e4, high: float = 1e4) -> None:
    if array.shape != shape:
        raise ValueError(f"an array has the shape {array.shape} instead of {shape}")
    if not (array.min() >= low and array.max() <= high):
        raise ValueError("an array holds a number out of range")
