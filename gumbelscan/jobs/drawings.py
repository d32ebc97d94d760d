"""Reading a whole set of tracings in workers, so that its structures can be named together."""

from collections.abc import Mapping, Sequence
from functools import partial

from gumbelscan.batch.tasks import Failure, Pool
from gumbelscan.core.geometry import Box, Shape
from gumbelscan.io.tracings.load import Drawing, Tracing
from gumbelscan.io.tracings.naming import name_structures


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


def _read(shape: Shape, task: tuple[str, Tracing]) -> Drawing:
    return task[1].read(shape)
