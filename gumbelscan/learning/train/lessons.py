"""What each augmented view teaches each network. The views themselves are large, and are not kept."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from gumbelscan.learning.features.maps import cell_grid
from gumbelscan.learning.features.shapes import ShapePrior
from gumbelscan.learning.train.examples import Survey
from gumbelscan.learning.train.networks import Samples, Trainer
from gumbelscan.learning.train.plan import Plan
from gumbelscan.learning.train.samples import (
    MappedView,
    cell_samples,
    gauge_of,
    mapped_view,
    pose_samples,
    strip_samples,
)
from gumbelscan.learning.train.views import TracedScan, augment, regained

_FAR_SHARE = 0.75
_STRIPS_PER_VIEW = 2
"""Of each width, shared among the structures."""
_UNWARPED_SHARE = 0.8
"""Of a layer's narrow strips: warping blurs, and a layer is placed to a fraction of a pixel."""


class Lesson(NamedTuple):
    """`own` is by the number of the structure and of its network: wide strips, narrow strips, poses."""

    view: MappedView
    cells: Samples
    own: dict[tuple[int, int], list[Samples]]


def draw_lessons(
    survey: Survey,
    traced: Sequence[TracedScan],
    shapes: Sequence[ShapePrior],
    plan: Plan,
    views: int,
    trainer: Trainer,
) -> list[Lesson]:
    """From that many views of each scan."""
    folds, share = trainer.folds.tolist(), _STRIPS_PER_VIEW / len(survey.names)

    def lesson(job: tuple[tuple[int, TracedScan], np.random.Generator]) -> Lesson:
        (turn, item), rng = job
        hosts = [other for other in traced if folds[other.index] == folds[item.index] and other is not item]
        view, plain = augment(item, survey, rng.random() < _FAR_SHARE, rng, hosts), regained(item, rng)
        gauges = {at: gauge_of(curve, survey.closed[at]) for at, curve in enumerate(view.curves) if curve is not None}
        grid = cell_grid(view.scan)
        mapped, own = mapped_view(view, grid, survey.closed, gauges, plan.pooling, rng), {}
        strips = range(int(np.ceil((turn + 1) * share) - np.ceil(turn * share)))
        for at, gauge in gauges.items():
            closed, curve, tracing = survey.closed[at], view.curves[at], plain.curves[at]
            assert curve is not None and tracing is not None
            wide = narrow = view, curve, gauge
            if closed:
                own[at, 2] = [pose_samples(view, grid, gauge, shapes[at], rng)]
            elif rng.random() < _UNWARPED_SHARE:
                narrow = plain, tracing, gauge_of(tracing, closed)
            own[at, 0] = [strip_samples(*wide, closed, False, plan.breadth.stride, rng) for _ in strips]
            own[at, 1] = [strip_samples(*narrow, closed, True, 1, rng) for _ in strips]
        return Lesson(mapped, cell_samples(mapped, None), own)

    jobs = list(product(range(views), traced))
    return list(trainer.pool.map(lesson, zip(jobs, trainer.rng.spawn(len(jobs)), strict=True)))
