"""The networks that a model needs, what each is trained on, and how they are put together with the priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gumbelscan.learning.ensemble import Ensemble
from gumbelscan.learning.features.scan import Curve, Scan
from gumbelscan.learning.features.shapes import ShapePrior, learn_shape
from gumbelscan.learning.search.candidates import Finder
from gumbelscan.learning.search.layers import learn_layer_prior
from gumbelscan.learning.search.regions import RegionPrior, learn_region_prior
from gumbelscan.learning.search.searcher import Searcher
from gumbelscan.learning.search.weights import Weights
from gumbelscan.learning.train.adapting import blended
from gumbelscan.learning.train.examples import Survey, left_to_right
from gumbelscan.learning.train.networks import Samples, Trained, Trainer
from gumbelscan.learning.train.samples import (
    MappedView,
    cell_samples,
    gauge_of,
    mapped_view,
    pose_samples,
    strip_samples,
)
from gumbelscan.learning.train.views import TracedScan, augment, regained

# These totals are shared among the images and the structures, so the work hardly grows with their number.
_VIEWS = 440
_STRIPS_PER_VIEW = 2
_FAR_SHARE = 0.75

_MAP_HIDDEN, _MAP_STEPS = (56, 24), 800
_STRUCTURE_HIDDEN, _STRUCTURE_STEPS = (40, 16), 1400


@dataclass(frozen=True, eq=False)
class TrainedParts:
    survey: Survey
    traced: Sequence[TracedScan]
    folds: Sequence[int]
    start: Searcher | None
    maps: tuple[Trained, Trained]
    structures: Sequence[Sequence[Trained]]
    """For each structure its wide strips, its narrow strips and, for a region, its poses."""

    def searcher(self, fold: int | None) -> Searcher:
        """One that owes nothing to `fold`, or the final one for None."""
        seen = [item for item in self.traced if self.folds[item.index] != fold]
        finders = []
        for index, (closed, trained) in enumerate(zip(self.survey.closed, self.structures, strict=True)):
            wide, narrow, *appearance = (each.without(fold) for each in trained)
            curves, scans = _tracings(seen, index, self.survey)
            pose_prior = learn_region_prior(curves, scans, *appearance) if closed else learn_layer_prior(curves, scans)
            optional = any(item.absent[index] for item in self.traced)
            finder = Finder(wide, narrow, learn_shape(curves, closed), pose_prior, optional)
            finders.append(blended(finder, self.start.finders[index], len(seen)) if self.start else finder)
        rounds = self.maps[0].without(fold), self.maps[1].without(fold)
        return Searcher(rounds, tuple(finders), Weights(), self.survey.mirror)


class _Lesson(NamedTuple):
    """What one view teaches. `own` is by the numbers of the structure and of its network."""

    view: MappedView
    cells: Samples
    own: dict[tuple[int, int], list[Samples]]


def train_parts(
    survey: Survey,
    traced: Sequence[TracedScan],
    trainer: Trainer,
    effort: float,
    start: Searcher | None,
    advance: Callable[[], None],
) -> TrainedParts:
    """Calls `advance` after the views, after each round of the maps and after each structure."""
    folds, count = trainer.folds.tolist(), len(survey.names)
    shapes = [learn_shape(_tracings(traced, index, survey)[0], closed) for index, closed in enumerate(survey.closed)]

    def lesson(job: tuple[TracedScan, np.random.Generator]) -> _Lesson:
        item, rng = job
        hosts = [other for other in traced if folds[other.index] == folds[item.index] and other is not item]
        view = augment(item, survey, rng.random() < _FAR_SHARE, rng, hosts)
        return _lesson(view, regained(item, rng), survey, shapes, rng)

    items = [*traced] * max(round(_VIEWS * effort / len(traced)), 1)
    lessons = list(trainer.mapper(lesson, zip(items, trainer.rng.spawn(len(items)), strict=True)))
    advance()
    starts = start.rounds if start else (None, None)
    first = trainer.train((each.cells for each in lessons), _MAP_HIDDEN, _MAP_STEPS * effort, starts[0])
    advance()
    # The second round must learn from maps as poor as those of an unseen image.
    parts = trainer.mapper(lambda each: cell_samples(each.view, first.without(folds[each.view.index])), lessons)
    second = trainer.train(parts, _MAP_HIDDEN, _MAP_STEPS * effort, starts[1])
    advance()

    structures: list[list[Trained]] = []
    for index, closed in enumerate(survey.closed):
        structures.append([])
        for number, begin in enumerate(_networks(start.finders[index]) if start else [None] * (2 + closed)):
            parts = (part for each in lessons for part in each.own.pop((index, number), ()))
            structures[-1].append(trainer.train(parts, _STRUCTURE_HIDDEN, _STRUCTURE_STEPS * effort / count, begin))
        advance()
    return TrainedParts(survey, traced, folds, start, (first, second), structures)


def _lesson(
    view: TracedScan, plain: TracedScan, survey: Survey, shapes: Sequence[ShapePrior], rng: np.random.Generator
) -> _Lesson:
    curves = {index: curve for index, curve in enumerate(view.curves) if curve is not None}
    gauges = {index: gauge_of(curve, survey.closed[index]) for index, curve in curves.items()}
    mapped, own = mapped_view(view, survey.closed, gauges, rng), {}
    for index, curve in curves.items():
        closed, strips = survey.closed[index], range(max(_STRIPS_PER_VIEW // len(survey.names), 1))
        own[index, 0] = [strip_samples(view, curve, gauges[index], closed, False, rng) for _ in strips]
        # Warping blurs, and a layer is placed to a fraction of a pixel.
        if not closed and (traced := plain.curves[index]) is not None and rng.random() < 0.8:
            own[index, 1] = [strip_samples(plain, traced, gauge_of(traced, closed), closed, True, rng) for _ in strips]
        else:
            own[index, 1] = [strip_samples(view, curve, gauges[index], closed, True, rng) for _ in strips]
        if closed:
            own[index, 2] = [pose_samples(mapped, index, shapes[index], rng)]
    return _Lesson(mapped, cell_samples(mapped, None), own)


def _networks(finder: Finder) -> list[Ensemble | None]:
    poses = [finder.pose_prior.appearance] if isinstance(finder.pose_prior, RegionPrior) else []
    return [finder.wide, finder.narrow, *poses]


def _tracings(traced: Sequence[TracedScan], index: int, survey: Survey) -> tuple[list[Curve], list[Scan]]:
    """The curves of one structure, with their mirror images where those are fair, and the scan of each."""
    cases = [(curve, item.scan) for item in traced if (curve := item.curves[index]) is not None]
    if survey.mirror:
        cases += [(scan.mirrored(curve), scan) for curve, scan in cases]
    curves = [curve if survey.closed[index] else left_to_right(curve) for curve, _ in cases]
    return curves, [scan for _, scan in cases]
