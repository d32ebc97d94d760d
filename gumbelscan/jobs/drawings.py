"""Reading a whole set of tracings in workers, so that its structures can be named together."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from gumbelscan.batch.tasks import Failure, Pool
from gumbelscan.core.geometry import Box, Shape, signed_area
from gumbelscan.io.tracings.load import Drawing, Tracing, is_mask
from gumbelscan.io.tracings.naming import name_structures

_SLENDEREST_REGION = 12  # its length over its mean thickness


def read_drawings(
    pool: Pool, tracings: Mapping[str, Tracing], shape: Shape, panes: Mapping[str, Sequence[Box]]
) -> dict[tuple[str, int], Drawing | Failure]:
    """By the frame's name and the pane, which is 0 unless the frame is among `panes`."""
    outcomes = {name: outcome for (name, _), outcome in pool.map(partial(_read, shape), tracings.items())}
    drawings: dict[tuple[str, int], Drawing] = {}
    failures: dict[tuple[str, int], Failure] = {}
    for name in tracings:
        if isinstance(outcome := outcomes[name], Failure):
            failures[name, 0] = outcome
        else:
            parts = outcome.by_pane(panes[name]) if panes.get(name) and outcome.lines else {0: outcome}
            drawings |= {(name, pane): part for pane, part in parts.items()}
    return {**name_structures(drawings), **failures}


def shape_notices(drawings: Iterable[Drawing]) -> list[str]:
    """A mask does not say how it is meant, but one of long thin bands is seldom meant as regions."""
    regions = [line.xy for each in drawings if is_mask(each.path) for line in each.lines if line.closed]
    bands = sum(np.ptp(xy, axis=0).max() ** 2 > _SLENDEREST_REGION * abs(signed_area(xy)) for xy in regions)
    notice = "The masks hold thin bands, which were read as regions. For their centre lines, give --shape layers."
    return [notice] if bands > len(regions) / 2 else []


def _read(shape: Shape, task: tuple[str, Tracing]) -> Drawing:
    return task[1].read(shape)
