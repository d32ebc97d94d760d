"""Learn a model from traced images.

The images are dealt into folds, and each network is trained once without each fold. Running those networks on the
images that they did not see gives the cross-validated error and the limits for grading. Averaged, they are the model.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from gumbelscan.contours.examples import Anatomy, Example, left_to_right, survey
from gumbelscan.contours.grading import Outlook, learn_limits
from gumbelscan.contours.lessons import Lessons, take_lessons
from gumbelscan.contours.maps import map_logits, view_scan
from gumbelscan.contours.model import Model, Structure, Validation
from gumbelscan.contours.samples import TracedScan
from gumbelscan.contours.scan import Curve, prepare_scan
from gumbelscan.contours.search import Sighting, search
from gumbelscan.contours.training import Trainer
from gumbelscan.detectors.gumbel import gumbel_points
from gumbelscan.geometry import Contour, Grey, fill, resample
from gumbelscan.points import Points
from gumbelscan.window import Window

FOLDS = 4


def learn_model(
    examples: Sequence[Example],
    seed: int = 0,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
    *,
    effort: float = 1.0,
    detector: Callable[[Grey, Window], Points] = gumbel_points,
) -> Model:
    """Learn the structures traced in `examples`. The same examples and seed give the same model, whatever `jobs` is.

    `progress` is called with the steps done and their total. `effort` scales the amount of training.
    """
    examples = sorted((example for example in examples if example.contours), key=lambda example: example.name)
    anatomy = survey(examples)
    rng = np.random.default_rng(seed)
    folds = _deal(examples, rng)
    done, total = count(), len(anatomy.names) + 4

    def advance() -> None:
        if progress is not None:
            progress(next(done), total)

    # The training runs in the pool even for one job: in the main thread, scikit-learn would swallow Ctrl-C.
    pool = ThreadPoolExecutor(min(jobs, FOLDS))
    try:
        with threadpool_limits(1):
            advance()
            traced = [_trace(index, e, detector(e.image, e.window), anatomy) for index, e in enumerate(examples)]
            advance()
            lessons = take_lessons(anatomy, traced, Trainer(np.array(folds), rng, pool.map), effort, advance)
            held_out, finders = _cross_validate(lessons), lessons.finders(None)
    finally:
        pool.shutdown(cancel_futures=True)

    structures = []
    for index, (name, finder) in enumerate(zip(anatomy.names, finders, strict=True)):
        cases = [i for i, item in enumerate(traced) if item.curves[index] is not None]
        found = [traced[i].scan.to_pixels(held_out[i][index].curve) for i in cases]
        validation = _validate(name, [examples[i] for i in cases], found)
        structures.append(Structure(name, finder, learn_limits([held_out[i][index] for i in cases]), validation))
    advance()
    return Model(tuple(structures), anatomy.transposed, lessons.rounds(None), Outlook(np.zeros(1)), seed)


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


def _trace(index: int, example: Example, points: Points, anatomy: Anatomy) -> TracedScan:
    scan = prepare_scan(example.image, example.window, points, anatomy.transposed)
    curves = {c.name: scan.to_units(c.xy) if c.closed else left_to_right(scan.to_units(c.xy)) for c in example.contours}
    return TracedScan(index, scan, tuple(curves.get(name) for name in anatomy.names))


def _cross_validate(lessons: Lessons) -> list[list[Sighting]]:
    """Every structure in every image, as found without the image's fold."""
    finders = {fold: lessons.finders(fold) for fold in set(lessons.folds)}
    found = []
    for item, fold in zip(lessons.traced, lessons.folds, strict=True):
        view = view_scan(item.scan)
        found.append(search(finders[fold], item.scan, view, map_logits(lessons.rounds(fold), view)))
    return found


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
