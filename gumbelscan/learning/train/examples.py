"""Traced images, and the checks that they describe one consistent set of structures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise

import numpy as np

from gumbelscan.core.errors import InputError
from gumbelscan.core.geometry import Contour, Grey, resample, signed_area
from gumbelscan.core.window import Window
from gumbelscan.learning.features.scan import Curve
from gumbelscan.learning.model import MAX_NAME_LENGTH, MAX_STRUCTURES

MIN_TRACINGS = 3
MAX_TRACINGS = 1000

_MIN_EXTENT_PX = 3
_MAX_DOUBLING_BACK = 0.1


@dataclass(frozen=True, eq=False)
class Example:
    """An image with its tracing. A structure that the tracing lacks counts as not traced, rather than as absent."""

    name: str
    image: Grey
    window: Window
    contours: tuple[Contour, ...]


@dataclass(frozen=True)
class Survey:
    """The layers in order, the regions, whether layers run down the image, and whether left and right are alike."""

    layers: tuple[str, ...]
    regions: tuple[str, ...]
    transposed: bool
    mirror: bool

    @property
    def names(self) -> tuple[str, ...]:
        return self.layers + self.regions

    @property
    def closed(self) -> tuple[bool, ...]:
        return (False,) * len(self.layers) + (True,) * len(self.regions)


def survey_tracings(examples: Sequence[Example]) -> Survey:
    """Raises InputError, naming an image, unless the tracings can be learned from."""
    closed = _kinds(examples)
    layers = [name for name in closed if not closed[name]]
    transposed = _run_downwards(examples)
    regions = tuple(name for name in closed if closed[name])
    return Survey(_in_order(layers, examples, transposed), regions, transposed, _symmetric(examples))


def left_to_right(curve: Curve) -> Curve:
    """A layer as a function of x, whichever way it was drawn and despite a wobble of the hand."""
    forwards = curve if curve[-1, 0] >= curve[0, 0] else curve[::-1]
    return forwards[np.concatenate([[True], forwards[1:, 0] > np.maximum.accumulate(forwards[:-1, 0])])]


def _kinds(examples: Sequence[Example]) -> dict[str, bool]:
    """Whether each structure is closed, by name."""
    if len(examples) > MAX_TRACINGS:
        raise InputError(f"learning takes at most {MAX_TRACINGS} traced images; found {len(examples)}")
    first: dict[str, tuple[bool, str]] = {}
    counts: Counter[str] = Counter()
    for example in examples:
        for name, count in Counter(contour.name for contour in example.contours).items():
            if count > 1:
                raise InputError(f"{example.name}: {count} contours are named {name!r}; give each its own name")
        for contour in example.contours:
            _check_contour(contour, example)
            closed, source = first.setdefault(contour.name, (contour.closed, example.name))
            if closed != contour.closed:
                region, layer = (source, example.name) if closed else (example.name, source)
                raise InputError(f"{contour.name!r} is a closed region in {region} but an open layer in {layer}")
            counts[contour.name] += 1
    traced = sum(bool(example.contours) for example in examples)
    if traced < MIN_TRACINGS:
        raise InputError(f"learning needs at least {MIN_TRACINGS} traced images, and about 20 are best; found {traced}")
    for name, count in counts.items():
        if count < MIN_TRACINGS:
            raise InputError(
                f"{name!r} is traced in only {count} of {traced} images, such as {first[name][1]}; a structure needs "
                f"at least {MIN_TRACINGS} tracings, with the same name in each"
            )
    if len(counts) > MAX_STRUCTURES:
        raise InputError(f"the tracings name {len(counts)} structures; one model holds at most {MAX_STRUCTURES}")
    return {name: first[name][0] for name in sorted(first)}


def _check_contour(contour: Contour, example: Example) -> None:
    if not 0 < len(contour.name) <= MAX_NAME_LENGTH:
        raise InputError(f"{example.name}: a contour's name must have 1 to {MAX_NAME_LENGTH} characters")
    what = f"{example.name}: the tracing of {contour.name!r}"
    if not np.isfinite(contour.xy).all():
        raise InputError(f"{what} has a coordinate that is not a number")
    if len(contour.xy) < 2 or np.ptp(contour.xy, axis=0).max() < _MIN_EXTENT_PX:
        raise InputError(f"{what} is less than {_MIN_EXTENT_PX} pixels long")
    if contour.closed and abs(signed_area(contour.xy)) < _MIN_EXTENT_PX**2:
        raise InputError(f"{what} encloses no area; if it is a line, trace it as a layer")
    box = example.window.box
    shares = (contour.xy - [box.x, box.y]) / [box.width, box.height]
    if np.abs(shares - 0.5).max() > 1.5 or np.abs(shares.mean(axis=0) - 0.5).max() > 0.52:
        raise InputError(f"{what} lies outside the scan window {tuple(box)}; check the tracing, or set the window")


def _run_downwards(examples: Sequence[Example]) -> bool:
    """Whether the layers are better described as x for each y than as y for each x."""
    layers = [(example, contour) for example in examples for contour in example.contours if not contour.closed]
    if not layers:
        return False
    paths = [resample(contour, 4) for _, contour in layers]
    advances = np.array([np.abs(path[-1] - path[0]) for path in paths])
    travels = np.array([np.abs(np.diff(path, axis=0)).sum(axis=0) for path in paths])
    lengths = np.hypot(*travels.T)[:, None] + 1e-9
    faults = ((travels - advances) / 2 > _MAX_DOUBLING_BACK * lengths) | (advances < 0.15 * lengths)
    axis = min((0, 1), key=lambda axis: (faults[:, axis].sum(), -(advances / lengths)[:, axis].mean()))
    if faults[:, axis].any():
        example, contour = layers[faults[:, axis].argmax()]
        raise InputError(
            f"{example.name}: the layer {contour.name!r} does not run steadily {('across', 'down')[axis]} the image; "
            "the layers of one model must all run across it or all down it, and an outline must be traced as a region"
        )
    return bool(axis)


def _in_order(names: Sequence[str], examples: Sequence[Example], transposed: bool) -> tuple[str, ...]:
    witnesses: dict[tuple[str, str], list[str]] = {}
    depths: dict[str, list[float]] = {name: [] for name in names}
    for example in examples:
        curves = {
            c.name: left_to_right(c.xy[:, ::-1] if transposed else c.xy) for c in example.contours if not c.closed
        }
        for name, curve in curves.items():
            depths[name].append(curve[:, 1].mean())
        for (one, first), (other, second) in combinations(curves.items(), 2):
            x = np.linspace(max(first[0, 0], second[0, 0]), min(first[-1, 0], second[-1, 0]))
            if x[0] < x[-1]:
                in_order = np.mean(np.interp(x, *second.T) - np.interp(x, *first.T)) >= 0
                witnesses.setdefault((one, other) if in_order else (other, one), []).append(example.name)
    # Layers that never overlap, or were never traced together, go by their usual depth.
    by_depth = sorted(names, key=lambda name: np.mean(depths[name]))
    earlier = {name: [upper for upper in by_depth if (upper, name) in witnesses] for name in by_depth}
    try:
        TopologicalSorter(earlier).prepare()
    except CycleError as error:
        cycle, relation = error.args[1], "left of" if transposed else "above"
        claims = [f"{a!r} is {relation} {b!r} in {witnesses[a, b][0]}" for a, b in pairwise(cycle)]
        raise InputError(f"layers must keep their order, but {' and '.join(claims)}") from None
    order: list[str] = []
    while len(order) < len(names):
        order.append(next(name for name in by_depth if name not in order and set(earlier[name]) <= set(order)))
    return tuple(order)


def _symmetric(examples: Sequence[Example]) -> bool:
    """Whether a mirrored scan is a fair example: no structure keeps to one side of the window or of another one."""
    sides: dict[tuple[str, str], list[float]] = {}
    for example in examples:
        box = example.window.box
        places = {c.name: (c.xy[:, 0].min() + c.xy[:, 0].max() - 2 * box.x) / (2 * box.width) for c in example.contours}
        for (one, here), (other, there) in combinations(sorted({"": 0.5, **places}.items()), 2):
            sides.setdefault((one, other), []).append(there - here)
    return not any(abs(np.median(gaps)) > 0.08 and abs(np.mean(np.sign(gaps))) >= 0.8 for gaps in sides.values())
