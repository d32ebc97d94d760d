"""The networks that a model needs, what each is trained on, and how they are put together with the priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gumbelscan.learning.ensemble import Ensemble
from gumbelscan.learning.features.scan import Curve, Scan
from gumbelscan.learning.features.shapes import learn_shape
from gumbelscan.learning.search.candidates import Finder
from gumbelscan.learning.search.layers import learn_layer_prior
from gumbelscan.learning.search.regions import learn_region_prior
from gumbelscan.learning.train.examples import Survey, left_to_right
from gumbelscan.learning.train.networks import Trained, Trainer
from gumbelscan.learning.train.samples import (
    AugmentedView,
    TracedScan,
    augment,
    cell_samples,
    pose_samples,
    strip_samples,
)

# These totals are shared among the images and the structures, so the work hardly grows with their number.
_VIEWS = 520
_STRIPS = 880

_MAP_HIDDEN, _MAP_STEPS = (56, 24), 1400
_STRUCTURE_HIDDEN, _STRUCTURE_STEPS = (40, 16), 2400


@dataclass(frozen=True, eq=False)
class TrainedParts:
    """Everything that was trained. Each method gives what owes nothing to `fold`, or the final version for None."""

    survey: Survey
    traced: Sequence[TracedScan]
    folds: Sequence[int]
    maps: tuple[Trained, Trained]
    structures: Sequence[Sequence[Trained]]
    """For each structure its wide strips, its narrow strips and, for a region, its poses."""

    def rounds(self, fold: int | None) -> tuple[Ensemble, Ensemble]:
        return self.maps[0].without(fold), self.maps[1].without(fold)

    def finders(self, fold: int | None) -> list[Finder]:
        seen = [item for item in self.traced if self.folds[item.index] != fold]
        finders = []
        for index, (closed, trained) in enumerate(zip(self.survey.closed, self.structures, strict=True)):
            wide, narrow, *appearance = (each.without(fold) for each in trained)
            curves, scans = _tracings(seen, index, self.survey)
            pose_prior = learn_region_prior(curves, scans, *appearance) if closed else learn_layer_prior(curves, scans)
            finders.append(Finder(wide, narrow, learn_shape(curves, closed), pose_prior))
        return finders


def train_parts(
    survey: Survey, traced: Sequence[TracedScan], trainer: Trainer, effort: float, advance: Callable[[], None]
) -> TrainedParts:
    """Calls `advance` after each round of the maps and after each structure."""
    each, folds = _share(_VIEWS * effort, len(traced)), trainer.folds.tolist()
    views = [v for item in traced for v in augment(item, survey.closed, each, survey.mirror, trainer.rng)]

    parts = trainer.mapper(lambda view: cell_samples(view, None), views)
    first = trainer.train(parts, _MAP_HIDDEN, _MAP_STEPS * effort)
    advance()
    # The second round must learn from maps as poor as those of an unseen image.
    parts = trainer.mapper(lambda view: cell_samples(view, first.without(folds[view.traced.index])), views)
    second = trainer.train(parts, _MAP_HIDDEN, _MAP_STEPS * effort)
    advance()

    structures = []
    for index in range(len(survey.names)):
        structures.append(_train_structure(survey, traced, views, index, trainer, effort / len(survey.names)))
        advance()
    return TrainedParts(survey, traced, folds, (first, second), structures)


def _train_structure(
    survey: Survey,
    traced: Sequence[TracedScan],
    views: Sequence[AugmentedView],
    index: int,
    trainer: Trainer,
    effort: float,
) -> list[Trained]:
    closed, rng = survey.closed[index], trainer.rng
    having = [(item, curve) for item in traced if (curve := item.curves[index]) is not None]
    each, steps = _share(_STRIPS * effort, len(having)), _STRUCTURE_STEPS * effort
    trained = []
    for fine in (False, True):
        parts = (part for item, curve in having for part in strip_samples(item, curve, closed, fine, each, rng))
        trained.append(trainer.train(parts, _STRUCTURE_HIDDEN, steps))
    if closed:
        shape = learn_shape(_tracings(traced, index, survey)[0], closed)
        parts = (pose_samples(v, index, shape, rng) for v in views if v.traced.curves[index] is not None)
        trained.append(trainer.train(parts, _STRUCTURE_HIDDEN, steps))
    return trained


def _tracings(traced: Sequence[TracedScan], index: int, survey: Survey) -> tuple[list[Curve], list[Scan]]:
    """The curves of one structure, with their mirror images where those are fair, and the scan of each."""
    cases = [(curve, item.scan) for item in traced if (curve := item.curves[index]) is not None]
    if survey.mirror:
        cases += [(scan.mirrored(curve), scan) for curve, scan in cases]
    curves = [curve if survey.closed[index] else left_to_right(curve) for curve, _ in cases]
    return curves, [scan for _, scan in cases]


def _share(total: float, among: int) -> int:
    return max(round(total / among), 1)
