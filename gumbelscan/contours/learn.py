"""Learn a model from traced images.

The images are dealt into folds, and each network is trained once without each fold. Running those networks on the
images that they did not see gives the cross-validated error and the limits for grading. Averaged, they are the model.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from gumbelscan.contours import samples as SM
from gumbelscan.contours.examples import Anatomy, Example, left_to_right, survey
from gumbelscan.contours.grading import Outlook, learn_limits
from gumbelscan.contours.layers import Course, learn_course
from gumbelscan.contours.maps import context_features, image_features, map_logits, view_scan
from gumbelscan.contours.model import Model, Structure, Validation
from gumbelscan.contours.networks import Committee
from gumbelscan.contours.regions import Placement, learn_placement
from gumbelscan.contours.samples import LabelledView, TracedScan, join_samples, labelled_views, strip_samples
from gumbelscan.contours.scan import Curve, prepare_scan
from gumbelscan.contours.search import Finder, Sighting, search
from gumbelscan.contours.shapes import ShapePrior, learn_shape
from gumbelscan.contours.training import Mapper, Samples, train_committee
from gumbelscan.geometry import Contour, Grey, fill, resample
from gumbelscan.points import Points
from gumbelscan.window import Window

FOLDS = 4
MAP_HIDDEN, MAP_STEPS = (48, 24), 2000
STRIP_HIDDEN, STRIP_STEPS = (32, 16), 1600


def _gumbel(image: Grey, window: Window) -> Points:
    from gumbelscan.detectors.gumbel import gumbel_points

    return gumbel_points(image, window)


def learn_model(
    examples: Sequence[Example],
    seed: int = 0,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
    *,
    effort: float = 1.0,
    detector: Callable[[Grey, Window], Points] = _gumbel,
) -> Model:
    """Learn the structures traced in `examples`. The same examples and seed give the same model, whatever `jobs` is.

    `progress` is called with the steps done and their total. `effort` scales the amount of training.
    """
    examples = sorted((example for example in examples if example.contours), key=lambda example: example.name)
    anatomy = survey(examples)
    rng = np.random.default_rng(seed)
    done, total = count(), len(anatomy.names) + 4

    def advance() -> None:
        if progress is not None:
            progress(next(done), total)

    # The training runs in the pool even for one job: in the main thread, scikit-learn would swallow Ctrl-C.
    pool = ThreadPoolExecutor(min(jobs, FOLDS))
    try:
        with threadpool_limits(1):
            advance()
            folds = _deal(examples, rng)
            traced = [_trace(e, detector(e.image, e.window), anatomy, k) for e, k in zip(examples, folds, strict=True)]
            advance()
            rounds = _learn_maps(traced, anatomy, effort, rng, pool.map, advance)
            finders = []
            for index in range(len(anatomy.names)):
                finders.append(_learn_finder(traced, index, anatomy, effort, rng, pool.map))
                advance()
            blind = {fold: _without_fold(finders, traced, anatomy, fold) for fold in set(folds)}
            held_out = [_held_out(item, rounds, blind[item.fold]) for item in traced]
    finally:
        pool.shutdown(cancel_futures=True)

    structures = []
    for index, (name, finder) in enumerate(zip(anatomy.names, finders, strict=True)):
        cases = [i for i, item in enumerate(traced) if item.curves[index] is not None]
        found = [traced[i].scan.to_pixels(held_out[i][index].curve) for i in cases]
        validation = _validate(name, [examples[i] for i in cases], found)
        structures.append(Structure(name, finder, learn_limits([held_out[i][index] for i in cases]), validation))
    advance()
    return Model(tuple(structures), anatomy.transposed, rounds, Outlook(np.zeros(1)), seed)


def _deal(examples: Sequence[Example], rng: np.random.Generator) -> list[int]:
    """A fold for each example, such that the tracings of every structure are spread over the folds."""
    names = sorted({contour.name for example in examples for contour in example.contours})
    has = np.array([[any(c.name == name for c in example.contours) for name in names] for example in examples])
    shares = has / has.sum(axis=0)
    held = np.zeros((min(FOLDS, len(examples)), len(names)))
    folds = [0] * len(examples)
    for index in sorted(rng.permutation(len(examples)).tolist(), key=lambda index: -shares[index].max()):
        folds[index] = int(np.argmin(held**2 @ has[index]))
        held[folds[index]] += shares[index]
    return folds


def _trace(example: Example, points: Points, anatomy: Anatomy, fold: int) -> TracedScan:
    scan = prepare_scan(example.image, example.window, points, anatomy.transposed)
    curves = {c.name: scan.to_units(c.xy) if c.closed else left_to_right(scan.to_units(c.xy)) for c in example.contours}
    return TracedScan(scan, tuple(curves.get(name) for name in anatomy.names), fold)


def _share(total: float, among: int) -> int:
    return max(round(total / among), 1)


def _learn_maps(
    traced: Sequence[TracedScan],
    anatomy: Anatomy,
    effort: float,
    rng: np.random.Generator,
    mapper: Mapper,
    advance: Callable[[], None],
) -> tuple[Committee, Committee]:
    closed = [name in anatomy.regions for name in anatomy.names]
    each = _share(SM.VIEWS * effort, len(traced))
    views = [view for item in traced for view in labelled_views(item, closed, each, anatomy.mirror, rng)]
    members = max(item.fold for item in traced) + 1

    def train(first: Committee | None) -> Committee:
        def samples_of(labelled: LabelledView) -> Samples:
            features = image_features(labelled.view)
            if first is not None:
                # The second round must learn from maps as poor as those of an unseen image.
                features = context_features(features, first.logits(features, labelled.fold)[0])
            chosen = features.reshape(len(features), -1)[:, labelled.cells].T
            return Samples(chosen, labelled.targets, np.full(len(chosen), labelled.fold))

        samples = join_samples(list(mapper(samples_of, views)))
        committee = train_committee(samples, members, MAP_HIDDEN, int(MAP_STEPS * effort), rng, mapper)
        advance()
        return committee

    first = train(None)
    return first, train(first)


def _learn_finder(
    traced: Sequence[TracedScan], index: int, anatomy: Anatomy, effort: float, rng: np.random.Generator, mapper: Mapper
) -> Finder:
    closed = anatomy.names[index] in anatomy.regions
    members = max(item.fold for item in traced) + 1
    having = [item for item in traced if item.curves[index] is not None]
    each = _share(SM.STRIPS * effort, len(having))

    def train(fine: bool) -> Committee:
        samples = join_samples([strip_samples(item, index, closed, fine, each, rng) for item in having])
        return train_committee(samples, members, STRIP_HIDDEN, int(STRIP_STEPS * effort), rng, mapper)

    shape, lie = _learn_priors(traced, index, anatomy)
    return Finder(shape, train(False), train(True), lie)


def _learn_priors(traced: Sequence[TracedScan], index: int, anatomy: Anatomy) -> tuple[ShapePrior, Course | Placement]:
    closed = anatomy.names[index] in anatomy.regions
    cases = [(curve, item.scan) for item in traced if (curve := item.curves[index]) is not None]
    if anatomy.mirror:
        cases += [(scan.mirrored(curve), scan) for curve, scan in cases]
    curves, scans = [curve if closed else left_to_right(curve) for curve, _ in cases], [scan for _, scan in cases]
    return learn_shape(curves, closed), (learn_placement if closed else learn_course)(curves, scans)


def _without_fold(finders: Sequence[Finder], traced: Sequence[TracedScan], anatomy: Anatomy, fold: int) -> list[Finder]:
    """The finders with priors that owe nothing to the tracings of `fold`."""
    rest = [item for item in traced if item.fold != fold]
    priors = [_learn_priors(rest, index, anatomy) for index in range(len(finders))]
    return [replace(finder, shape=shape, lie=lie) for finder, (shape, lie) in zip(finders, priors, strict=True)]


def _held_out(item: TracedScan, rounds: tuple[Committee, Committee], finders: Sequence[Finder]) -> list[Sighting]:
    view = view_scan(item.scan)
    return search(finders, item.scan, view, map_logits(rounds, view, item.fold)[0], item.fold)


def _validate(name: str, examples: Sequence[Example], found: Sequence[Curve]) -> Validation:
    distances, overlaps = [], []
    for example, xy in zip(examples, found, strict=True):
        tracing = next(contour for contour in example.contours if contour.name == name)
        truth, guess = resample(tracing), resample(Contour(name, xy, tracing.closed))
        gaps = KDTree(guess).query(truth)[0]
        # A layer is judged only as far as it was traced.
        if tracing.closed:
            gaps = np.concatenate([gaps, KDTree(truth).query(guess)[0]])
            one, other = (fill(polygon, example.image.shape) for polygon in (tracing.xy, xy))
            overlaps.append(2 * (one & other).sum() / max(one.sum() + other.sum(), 1))
        distances.append(float(gaps.mean()))
    return Validation(
        tracings=len(examples),
        distance_px=float(np.mean(distances)),
        median_distance_px=float(np.median(distances)),
        worst_distance_px=max(distances),
        worst_image=examples[int(np.argmax(distances))].name,
        dice=float(np.mean(overlaps)) if overlaps else None,
    )
