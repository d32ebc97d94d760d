"""The networks that a model needs, what each is trained on, and how they are put together with the priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gumbelscan.contours.examples import Anatomy, left_to_right
from gumbelscan.contours.layers import learn_course
from gumbelscan.contours.networks import Committee
from gumbelscan.contours.regions import learn_placement
from gumbelscan.contours.samples import TracedScan, Variant, cell_samples, make_variants, pose_samples, strip_samples
from gumbelscan.contours.scan import Curve, Scan
from gumbelscan.contours.search import Finder
from gumbelscan.contours.shapes import learn_shape
from gumbelscan.contours.training import Trained, Trainer

# These totals are shared among the images and the structures, so the work hardly grows with their number.
_VARIANTS = 520
_STRIPS = 880

_MAP_HIDDEN, _MAP_STEPS = (56, 24), 1400
_STRUCTURE_HIDDEN, _STRUCTURE_STEPS = (40, 16), 2400


@dataclass(frozen=True, eq=False)
class Lessons:
    """Everything that was trained. Each method gives what owes nothing to `fold`, or the final version for None."""

    anatomy: Anatomy
    traced: Sequence[TracedScan]
    folds: Sequence[int]
    maps: tuple[Trained, Trained]
    structures: Sequence[Sequence[Trained]]
    """For each structure its wide strips, its narrow strips and, for a region, its poses."""

    def rounds(self, fold: int | None) -> tuple[Committee, Committee]:
        return self.maps[0].without(fold), self.maps[1].without(fold)

    def finders(self, fold: int | None) -> list[Finder]:
        seen = [item for item in self.traced if self.folds[item.index] != fold]
        finders = []
        for index, (closed, trained) in enumerate(zip(self.anatomy.closed, self.structures, strict=True)):
            wide, narrow, *whole = (each.without(fold) for each in trained)
            curves, scans = _tracings(seen, index, self.anatomy)
            lie = learn_placement(curves, scans, *whole) if closed else learn_course(curves, scans)
            finders.append(Finder(wide, narrow, learn_shape(curves, closed), lie))
        return finders


def take_lessons(
    anatomy: Anatomy, traced: Sequence[TracedScan], trainer: Trainer, effort: float, advance: Callable[[], None]
) -> Lessons:
    """Calls `advance` after each round of the maps and after each structure."""
    each, folds = _share(_VARIANTS * effort, len(traced)), trainer.folds.tolist()
    variants = [v for item in traced for v in make_variants(item, anatomy.closed, each, anatomy.mirror, trainer.rng)]

    parts = trainer.mapper(lambda variant: cell_samples(variant, None), variants)
    first = trainer.train(parts, _MAP_HIDDEN, _MAP_STEPS * effort)
    advance()
    # The second round must learn from maps as poor as those of an unseen image.
    parts = trainer.mapper(lambda variant: cell_samples(variant, first.without(folds[variant.traced.index])), variants)
    second = trainer.train(parts, _MAP_HIDDEN, _MAP_STEPS * effort)
    advance()

    structures = []
    for index in range(len(anatomy.names)):
        structures.append(_train_structure(anatomy, traced, variants, index, trainer, effort / len(anatomy.names)))
        advance()
    return Lessons(anatomy, traced, folds, (first, second), structures)


def _train_structure(
    anatomy: Anatomy,
    traced: Sequence[TracedScan],
    variants: Sequence[Variant],
    index: int,
    trainer: Trainer,
    effort: float,
) -> list[Trained]:
    closed, rng = anatomy.closed[index], trainer.rng
    having = [(item, curve) for item in traced if (curve := item.curves[index]) is not None]
    each, steps = _share(_STRIPS * effort, len(having)), _STRUCTURE_STEPS * effort
    trained = []
    for fine in (False, True):
        parts = (part for item, curve in having for part in strip_samples(item, curve, closed, fine, each, rng))
        trained.append(trainer.train(parts, _STRUCTURE_HIDDEN, steps))
    if closed:
        shape = learn_shape(_tracings(traced, index, anatomy)[0], closed)
        parts = (pose_samples(v, index, shape, rng) for v in variants if v.traced.curves[index] is not None)
        trained.append(trainer.train(parts, _STRUCTURE_HIDDEN, steps))
    return trained


def _tracings(traced: Sequence[TracedScan], index: int, anatomy: Anatomy) -> tuple[list[Curve], list[Scan]]:
    """The curves of one structure, with their mirror images where those are fair, and the scan of each."""
    cases = [(curve, item.scan) for item in traced if (curve := item.curves[index]) is not None]
    if anatomy.mirror:
        cases += [(scan.mirrored(curve), scan) for curve, scan in cases]
    curves = [curve if anatomy.closed[index] else left_to_right(curve) for curve, _ in cases]
    return curves, [scan for _, scan in cases]


def _share(total: float, among: int) -> int:
    return max(round(total / among), 1)
