"""Learn a model from traced images.

The images are dealt into folds, and each network is trained once without each fold. Running those networks on the
images that they did not see gives the cross-validated error and the limits for grading. Two of them then go on learning
from all the images, and become the model.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np

from gumbelscan.contours.examples import Anatomy, Example, left_to_right, survey
from gumbelscan.contours.grading import learn_limits
from gumbelscan.contours.lessons import Lessons, take_lessons
from gumbelscan.contours.maps import map_logits, view_scan
from gumbelscan.contours.model import Model, Structure
from gumbelscan.contours.networks import one_thread
from gumbelscan.contours.outlook import learn_outlook, traits_of
from gumbelscan.contours.samples import TracedScan
from gumbelscan.contours.scan import prepare_scan
from gumbelscan.contours.search import search
from gumbelscan.contours.training import Trainer
from gumbelscan.contours.validation import compare, summarise
from gumbelscan.detectors.gumbel import gumbel_points
from gumbelscan.geometry import Contour, Grey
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

    `progress` is called with the steps done and their total. `effort` scales the amount of training, and
    `detector` gives the points, which must be found in the same way when the model is used.
    """
    examples = sorted((example for example in examples if example.contours), key=lambda example: example.name)
    anatomy = survey(examples)
    rng = np.random.default_rng(seed)
    folds = deal_folds(examples, rng)
    done, total = count(), len(anatomy.names) + 4

    def advance() -> None:
        if progress is not None:
            progress(next(done), total)

    # The training runs in the pool even for one job: in the main thread, scikit-learn would swallow Ctrl-C.
    pool = ThreadPoolExecutor(min(jobs, FOLDS))
    with one_thread():
        try:
            advance()
            traced = [_trace(index, e, detector(e.image, e.window), anatomy) for index, e in enumerate(examples)]
            advance()
            lessons = take_lessons(anatomy, traced, Trainer(np.array(folds), rng, pool.map), effort, advance)
        finally:
            pool.shutdown(cancel_futures=True)
        structures = _cross_validate(lessons, examples)
        outlook = learn_outlook(np.array([traits_of(item.scan, view_scan(item.scan)) for item in traced]))
    advance()
    return Model(structures, anatomy.transposed, lessons.rounds(None), outlook, seed)


def deal_folds(examples: Sequence[Example], rng: np.random.Generator) -> list[int]:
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


def _cross_validate(lessons: Lessons, examples: Sequence[Example]) -> tuple[Structure, ...]:
    """The final structures, with the errors and limits that come of finding each image's without its fold."""
    finders = {fold: lessons.finders(fold) for fold in set(lessons.folds)}
    found = []
    for item, fold in zip(lessons.traced, lessons.folds, strict=True):
        view = view_scan(item.scan)
        found.append(search(finders[fold], item.scan, view, map_logits(lessons.rounds(fold), view)))

    structures = []
    for index, (name, finder) in enumerate(zip(lessons.anatomy.names, lessons.finders(None), strict=True)):
        having = [item for item in lessons.traced if item.curves[index] is not None]
        sightings = [found[item.index][index] for item in having]
        errors = [
            compare(Contour(name, item.scan.to_pixels(sighting.curve), finder.closed), examples[item.index])
            for item, sighting in zip(having, sightings, strict=True)
        ]
        tracings = [curve for item in having if (curve := item.curves[index]) is not None]
        limits = learn_limits(sightings, [error.gross for error in errors], tracings, finder.closed)
        structures.append(Structure(name, finder, limits, summarise(errors)))
    return tuple(structures)
