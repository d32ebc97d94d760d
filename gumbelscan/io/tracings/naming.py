"""The names of structures, decided over a whole set of tracings, so that one name means one thing on every image."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Contour, resample, runs_down
from gumbelscan.io.names import fold
from gumbelscan.io.tracings.load import Drawing
from gumbelscan.io.tracings.marks import Line

Key = TypeVar("Key")
Parts = list[Line]
"""One structure."""

_ORDINARY_SHARE = 0.25
"""A number of layers that this share of the images have is no omission."""
_CLEARLY_NEARER = 3
"""A layer takes the number of the usual one that is this many times nearer to it than any other."""


class _Usual(NamedTuple):
    """The median depths of a class's structures where it has the usual number of them, and the ordinary numbers."""

    depths: NDArray[np.float64]
    counts: set[int]


def name_structures(drawings: Mapping[Key, Drawing]) -> dict[Key, Drawing]:
    """Layers from the top, then regions from the top. Those that share a class are numbered."""
    classes = _classes(line for drawing in drawings.values() for line in drawing.lines)
    grouped = {key: _by_class(drawing.lines, classes) for key, drawing in drawings.items()}
    usual = _usual(grouped.values())
    return {key: replace(drawings[key], lines=_named(own, usual)) for key, own in grouped.items()}


def _classes(lines: Iterable[Line]) -> dict[tuple[str, str], str]:
    """For each name and alias, the class in its commonest spelling. It is empty for what has no name."""
    uses = Counter((line.name, line.alias) for line in lines)
    spellings: dict[str, str] = {}
    for (name, _), _ in sorted(uses.items(), key=lambda item: (-item[1], item[0])):
        spellings.setdefault(fold(name), name)
    # Alone on its mask, label 1 looks like any plain mask. Only the other masks show that it is one label of several.
    numbered = any(re.fullmatch(r"label\d+", alias) for name, alias in uses if name == alias)
    coloured = len({alias for _, alias in uses if alias.startswith("label_")}) > 1

    def is_label(alias: str) -> bool:
        return (alias, alias) in uses or (numbered and alias == "label1") or (coloured and alias.startswith("label_"))

    return {(name, alias): spellings[fold(name)] or (alias if is_label(alias) else "") for name, alias in uses}


def _by_class(lines: Iterable[Line], classes: Mapping[tuple[str, str], str]) -> dict[tuple[str, bool], list[Parts]]:
    """The structures of each class and kind, from the top."""
    structures: dict[Hashable, Parts] = defaultdict(list)
    for line in lines:
        name = classes[line.name, line.alias]
        structures[(name, line.group) if line.closed and line.group is not None else line].append(
            replace(line, name=name)
        )
    grouped = defaultdict(list)
    for parts in sorted(structures.values(), key=_depth):
        grouped[parts[0].name, bool(parts[0].closed)].append(parts)
    return grouped


def _usual(images: Iterable[Mapping[tuple[str, bool], list[Parts]]]) -> dict[tuple[str, bool], _Usual]:
    depths = defaultdict(list)
    for image in images:
        for kind, structures in image.items():
            depths[kind].append(list(map(_depth, structures)))
    usual = {}
    for (name, closed), each in depths.items():
        counts = Counter(map(len, each))
        # A lone layer is one of several if any image has several, where a second region may be a stray.
        number = max(counts, key=lambda number: (number > 1 and not closed, counts[number], number))
        ordinary = (count for count, times in counts.items() if count > 1 and times >= _ORDINARY_SHARE * len(each))
        usual[name, closed] = _Usual(
            np.median([row for row in each if len(row) == number], axis=0), {number, *ordinary}
        )
    return usual


def _named(
    grouped: Mapping[tuple[str, bool], list[Parts]], usual: Mapping[tuple[str, bool], _Usual]
) -> tuple[Line, ...]:
    def is_plain(name: str, closed: bool) -> bool:
        alone = len(grouped[name, closed]) == len(usual[name, closed].depths) == 1
        return alone and (closed if not name else (name, not closed) not in grouped)

    taken = {name or "region" for name, closed in grouped if is_plain(name, closed)}
    named: list[Parts] = []
    for (name, closed), structures in sorted(grouped.items()):
        label = name or ("region" if closed else "layer")
        numbers, sure = list(range(len(structures))), True
        if not closed:
            numbers, sure = _layer_numbers(np.array(list(map(_depth, structures))), usual[name, closed])
        doubts = () if sure else ("has other neighbours than on most images, so its number is unsure; name it",)
        for number, parts in zip(numbers, structures, strict=True):
            own = label
            if not is_plain(name, closed):
                numbered = (f"{label}{'_' * label[-1].isdigit()}{each}" for each in count(number + 1))
                taken.add(own := next(each for each in numbered if each not in taken))
            named.append([replace(line, name=own, label=label, doubts=line.doubts + doubts) for line in parts])
    return tuple(line for parts in sorted(named, key=lambda parts: (parts[0].closed, _depth(parts))) for line in parts)


def _layer_numbers(depths: NDArray[np.float64], usual: _Usual) -> tuple[list[int], bool]:
    """Each layer's place among the usual ones, from 0, and whether that is sure."""
    from_the_top = list(range(len(depths)))
    if len(depths) in usual.counts:
        return from_the_top, True
    gaps = np.abs(depths[:, None] - usual.depths)
    if len(depths) > len(usual.depths):
        # The further ones are taken to lie below, unless the usual ones plainly start lower down.
        return from_the_top, not _CLEARLY_NEARER * np.trace(gaps, -1) < np.trace(gaps)
    nearest, (least, second) = gaps.argmin(axis=1).tolist(), np.sort(gaps, axis=1).T[:2]
    if len(set(nearest)) < len(nearest):
        return from_the_top, False
    return nearest, bool((_CLEARLY_NEARER * least < second).all())


def _depth(parts: Parts) -> float:
    """Layers that run down the image count from the left."""
    xy, closed = parts[0].xy, bool(parts[0].closed)
    along = resample(Contour("", xy, closed), np.ptp(xy, axis=0).max() / 100).mean(axis=0)
    return float(along[0] if not closed and runs_down(xy) else along[1])
