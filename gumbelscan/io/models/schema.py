"""The model file's manifest, and the name, shape and range of each of its arrays.

These names are the format. They are spelt out here, so that the learner's classes are free to change.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, structs
from numpy.typing import NDArray

from gumbelscan.config.settings import check_settings, plain
from gumbelscan.core.errors import Damage, Refusal
from gumbelscan.core.window import Framing
from gumbelscan.learning.ensemble import Ensemble
from gumbelscan.learning.features.counts import FeatureCounts, feature_counts
from gumbelscan.learning.features.maps import MapNetworks
from gumbelscan.learning.features.planes import PLANES, REQUIRED_PLANES
from gumbelscan.learning.features.shapes import MODES, ShapePrior
from gumbelscan.learning.features.strips import NODES
from gumbelscan.learning.grading import Limits, Presence, Risk
from gumbelscan.learning.model import MAX_NAME_LENGTH, MAX_STRUCTURES, Model, Structure, Validation
from gumbelscan.learning.novelty import Novelty
from gumbelscan.learning.search.breadth import Breadth
from gumbelscan.learning.search.candidates import Finder
from gumbelscan.learning.search.layers import LayerPrior
from gumbelscan.learning.search.regions import RegionPrior
from gumbelscan.learning.search.searcher import Searcher
from gumbelscan.learning.search.weights import Weights

_MAX_MEMBERS = 8
_MAX_WIDTH = 256

Arrays = Mapping[str, NDArray[Any]]
Finite = Annotated[float, Meta(ge=-1e9, le=1e9)]
Weight = Annotated[float, Meta(ge=0, le=100)]
Count = Annotated[int, Meta(ge=1, le=60)]
Pooling = Annotated[int, Meta(ge=1, le=2)]


class RiskEntry(Struct, tag="risk"):
    usual_signs: tuple[Finite, Finite, Finite, Finite]
    most_suspicion: Finite | None
    log_error: tuple[Finite, Finite]


class LimitsEntry(Struct, tag="limits"):
    support: Finite
    score: Finite
    size_range_units: tuple[Finite, Finite]


class WeightsEntry(Struct):
    guess_depth: Weight
    layer_depth: Weight
    layer_sides: Weight
    layer_skip: Weight
    layer_map: Weight
    region_map: Weight
    region_appearance: Weight
    region_overlap: Weight
    region_pose: Weight
    region_size: Weight
    elongation: Annotated[float, Meta(ge=0, le=3)]
    layer_suppleness: Annotated[float, Meta(ge=1, le=100)]


class BreadthEntry(Struct):
    poses: Annotated[int, Meta(ge=6, le=10_000)]
    nudges: Count
    guess_margin: Weight
    finalist_margin: Weight
    narrow_strips: Count
    stride: Pooling


class StructureEntry(Struct):
    name: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\ud800-\udfff]*$")]
    kind: Literal["layer", "region"]
    grading: RiskEntry | LimitsEntry
    tracings: int
    distance_px: Finite
    median_distance_px: Finite
    worst_distance_px: Finite
    dice: Finite | None
    gross_misses: int | None = None
    optional: bool = False
    presence: tuple[Finite, Finite] | None = None


class Manifest(Struct):
    structures: Annotated[list[StructureEntry], Meta(min_length=1, max_length=MAX_STRUCTURES)]
    planes: tuple[str, ...]
    transposed: bool
    novelty_limit: Finite
    seed: int
    weights: WeightsEntry
    mirrored: bool
    breadth: BreadthEntry
    pooling: tuple[Pooling, Pooling]
    settings: dict[str, Any] | None = None
    measurements: dict[str, Any] = {}
    credit: Annotated[str, Meta(max_length=2000)] = ""


def to_parts(model: Model) -> tuple[Manifest, Arrays]:
    searcher = model.searcher
    arrays = {"novelty/mean": model.novelty.mean, "novelty/whitening": model.novelty.whitening}
    for number, ensemble in enumerate(searcher.maps.rounds, 1):
        arrays.update(_layers(f"maps{number}", ensemble))
    for number, finder in enumerate(searcher.finders, 1):
        prior = finder.pose_prior
        own = {"shape_mean": finder.shape.mean, "shape_modes": finder.shape.modes}
        own |= {"pose_mean": prior.mean, "pose_spread": prior.spread}
        own.update([*_layers("wide", finder.wide), *_layers("narrow", finder.narrow)])
        if isinstance(prior, RegionPrior):
            own.update(_layers("appearance", prior.appearance))
        else:
            own |= {"margins": prior.margins, "margin_spreads": prior.margin_spreads}
        arrays |= {f"structure{number}/{name}": array for name, array in own.items()}
    settings = model.framing and {name: plain(value) for name, value in model.framing._asdict().items()}
    manifest = Manifest(
        list(map(_entry, model.structures, searcher.finders)),
        model.planes,
        model.transposed,
        model.novelty.limit,
        model.seed,
        WeightsEntry(**asdict(searcher.weights)),
        searcher.maps.mirrored,
        BreadthEntry(**asdict(searcher.breadth)),
        searcher.maps.pooling,
        settings,
        {each.name: plain(each) for each in model.measurements},
        model.credit,
    )
    return manifest, arrays


def _entry(structure: Structure, finder: Finder) -> StructureEntry:
    error = structure.validation
    return StructureEntry(
        structure.name,
        "region" if structure.closed else "layer",
        (RiskEntry if isinstance(structure.grading, Risk) else LimitsEntry)(**asdict(structure.grading)),
        *(error.tracings, error.distance_px, error.median_distance_px, error.worst_distance_px, error.dice),
        gross_misses=error.gross_misses,
        optional=finder.optional,
        presence=astuple(structure.presence) if structure.presence else None,
    )


def from_parts(manifest: Manifest, arrays: Arrays) -> Model:
    """Raises a Refusal unless every part has the size and range that the search relies on."""
    entries, planes = manifest.structures, manifest.planes
    if unknown := [name for name in planes if name not in PLANES]:
        raise Refusal(f"reads evidence that this gumbelscan lacks ({unknown[0][:40]!r}); upgrade gumbelscan")
    if len({entry.name for entry in entries}) < len(entries) or len(set(planes) | set(REQUIRED_PLANES)) != len(planes):
        raise Damage("its structures or planes are not distinct")
    framing = {name: value for name, value in (manifest.settings or {}).items() if name in Framing._fields}
    settings, problems = check_settings(framing | {"measurements": manifest.measurements})
    if problems:
        raise Damage(problems[0])
    measurements = settings.pop("measurements")
    counts, maps = feature_counts(planes, len(entries)), 2 * len(entries)
    mean = _array(arrays, "novelty/mean", (counts.traits,))
    rounds = _ensemble(arrays, "maps1", counts.maps[0], maps), _ensemble(arrays, "maps2", counts.maps[1], maps)
    searcher = Searcher(
        MapNetworks(rounds, manifest.mirrored, manifest.pooling),
        tuple(_finder(entry, arrays, f"structure{number}", counts) for number, entry in enumerate(entries, 1)),
        Weights(**structs.asdict(manifest.weights)),
        Breadth(**structs.asdict(manifest.breadth)),
    )
    return Model(
        tuple(map(_structure, entries)),
        manifest.transposed,
        searcher,
        Novelty(mean, _array(arrays, "novelty/whitening", (counts.traits, counts.traits)), manifest.novelty_limit),
        manifest.seed,
        planes,
        Framing(**settings) if settings else None,
        measurements,
        manifest.credit,
    )


def _finder(entry: StructureEntry, arrays: Arrays, at: str, counts: FeatureCounts) -> Finder:
    terms = (2,) if entry.kind == "layer" else (5,)
    # The last two terms of a region's pose are the logarithms of its elongation.
    reach = np.array([20, 20, 20, 4, 4])[: terms[0]]
    pose = _array(arrays, f"{at}/pose_mean", terms, -reach, reach), _array(arrays, f"{at}/pose_spread", terms, 0.01, 20)
    prior: LayerPrior | RegionPrior
    if entry.kind == "layer":
        prior = LayerPrior(
            *pose, *(_array(arrays, f"{at}/{name}", (2,), 0, 1) for name in ("margins", "margin_spreads"))
        )
    else:
        prior = RegionPrior(*pose, _ensemble(arrays, f"{at}/appearance", counts.pose, 1))
    shape = ShapePrior(
        _array(arrays, f"{at}/shape_mean", (NODES, 2), -100, 100),
        _array(arrays, f"{at}/shape_modes", (MODES, NODES, 2), -100, 100),
    )
    wide, narrow = (_ensemble(arrays, f"{at}/{name}", counts.strip, 1) for name in ("wide", "narrow"))
    return Finder(wide, narrow, shape, prior, entry.optional)


def _structure(entry: StructureEntry) -> Structure:
    return Structure(
        entry.name,
        entry.kind == "region",
        (Risk if isinstance(entry.grading, RiskEntry) else Limits)(**structs.asdict(entry.grading)),
        Validation(
            entry.tracings,
            entry.distance_px,
            entry.median_distance_px,
            entry.worst_distance_px,
            entry.dice,
            "",
            entry.gross_misses,
        ),
        Presence(*entry.presence) if entry.presence else None,
    )


def _layers(at: str, ensemble: Ensemble) -> Iterator[tuple[str, NDArray[Any]]]:
    for depth, (weights, biases) in enumerate(zip(ensemble.weights, ensemble.biases, strict=True), 1):
        yield from ((f"{at}/weights{depth}", weights), (f"{at}/biases{depth}", biases))


def _ensemble(arrays: Arrays, at: str, inputs: int, outputs: int) -> Ensemble:
    """Two hidden layers, whose biases give the number of members and the widths."""
    first, second = ((1, 1, *np.shape(arrays.get(f"{at}/biases{depth}", 0)))[-2:] for depth in (1, 2))
    members, widths = (
        min(first[0], _MAX_MEMBERS),
        [inputs, min(first[1], _MAX_WIDTH), min(second[1], _MAX_WIDTH), outputs],
    )
    return Ensemble(
        tuple(_array(arrays, f"{at}/weights{k}", (members, widths[k], widths[k - 1]), dtype="f4") for k in (1, 2, 3)),
        tuple(_array(arrays, f"{at}/biases{k}", (members, widths[k]), dtype="f4") for k in (1, 2, 3)),
    )


def _array(
    arrays: Arrays, name: str, shape: tuple[int, ...], low: Any = -1e4, high: Any = 1e4, dtype: str = "f8"
) -> Any:
    array = arrays.get(name)
    if array is None or array.shape != shape or array.dtype.kind != "f" or not array.size:
        raise Damage(f"{name} is not an array of numbers of the size {shape}")
    if not ((array >= low) & (array <= high)).all():
        raise Damage(f"{name} holds a number out of range")
    return array.astype(dtype, order="C")
