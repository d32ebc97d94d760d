"""Read the depth ruler of a scanner's screen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Box, Grey
from gumbelscan.core.window import Window
from gumbelscan.measurements.ruler.centres import measure_marks
from gumbelscan.measurements.ruler.lattice import Lattice, evenly_spaced
from gumbelscan.measurements.ruler.lookalikes import Suspect, is_lookalike
from gumbelscan.measurements.ruler.minors import count_parts
from gumbelscan.measurements.ruler.spots import *

_TOLERANCE = 0.005
_RISK = 0.02


@dataclass(frozen=True, eq=False)
class Ruler:
    pitch_px: float
    marks_xy: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class _Reading:
    x: int
    lattice: Lattice
    settled: bool


def read_ruler(image: Grey, window: Window) -> Ruler | None:
    readings = list(_readings(image, window.box, np.ones(image.shape[1], bool)))
    sample = np.sort(image[:: len(image) // 16 + 1], axis=0)
    light = sample[len(sample) // 4] > 100
    if light.any():
        readings += _readings(~image, window.box, light)
    if not readings:
        return None
    longest = max(each.lattice.span for each in readings)
    readings = [each for each in readings if each.lattice.span >= 0.5 * longest]
    best = max(readings, key=lambda each: (each.settled, len(each.lattice.y)))
    lattice = best.lattice
    if not best.settled or lattice.risk(_TOLERANCE) > _RISK or not all(_agree(best, each, image) for each in readings):
        return None
    return Ruler(lattice.pitch, np.column_stack([np.full(len(lattice.y), float(best.x)), lattice.y]))


def _agree(best, other, image):
    ratio = other.lattice.pitch / best.lattice.pitch
    multiple = max(round(ratio), 1) if abs(other.x - best.x) < 3 * letter_px(image) else 1
    return abs(ratio / multiple - 1) <= _TOLERANCE + 1 / other.lattice.span


def _readings(image, scan, searched):
    relief = find_relief(image)
    spots = find_spots(relief)
    slack = max(1.25, len(image) / 600)
    for column in columns_of(spots[np.flatnonzero(searched[spots.left])], image.shape[1]):
        strong = np.flatnonzero(column.contrast >= 0.5 * np.sort(column.contrast)[-FEWEST_SPOTS])
        for some in [column[strong], column][: 1 + (len(strong) < len(column))]:
            run = evenly_spaced(some.y, slack, 0.22 * len(image))
            if run is None:
                continue
            marks = some[run[0]]
            lattice = Lattice.fit(marks.y, run[1])
            if is_lookalike(Suspect(marks, lattice, image, relief, scan)):
                continue
            parts = count_parts(relief, marks, lattice)
            if parts == 1:
                near = (some.y > marks.y[0] - 2 * lattice.pitch) & (some.y < marks.y[-1] + 2 * lattice.pitch)
                halfway = near & (lattice.distance(some.y) >= lattice.pitch / 2 - slack) & (some.contrast > marks.typical.contrast / 2)
                if halfway.sum() >= lattice.places[-1] / 4: parts = None
            measured = measure_marks(relief, marks, lattice, parts or 1, slack)
            if measured:
                yield _Reading(marks.typical.column, measured, parts is not None)
                break
