"""Learn a model from traced images.

The images are dealt into folds, and each network is trained once without each fold. Running those networks on the
images that they did not see gives the cross-validated error and the limits for grading. Two of them then go on learning
from all the images, and become the model.
"""

from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from joblib import Parallel, delayed

from gumbelscan.core.geometry import Contour
from gumbelscan.detectors.gumbel import search_echoes
from gumbelscan.learning.ensemble import one_thread
from gumbelscan.learning.features.maps import cell_grid, map_logits
from gumbelscan.learning.features.planes import DEFAULT_PLANES
from gumbelscan.learning.features.scan import prepare_scan
from gumbelscan.learning.grading import learn_limits
from gumbelscan.learning.model import Model, Structure
from gumbelscan.learning.novelty import learn_novelty, traits_of
from gumbelscan.learning.search.candidates import search
from gumbelscan.learning.train.examples import Example, Survey, left_to_right, survey_tracings
from gumbelscan.learning.train.networks import Trainer
from gumbelscan.learning.train.parts import TrainedParts, train_parts
from gumbelscan.learning.train.samples import TracedScan
from gumbelscan.learning.train.validation import compare, summarise

FOLDS = 4


def learn_model(
    examples: Sequence[Example],
    seed: int = 0,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
    *,
    effort: float = 1.0,
    planes: tuple[str, ...] = DEFAULT_PLANES,
) -> Model:
    """Learn the structures traced in `examples`. The same examples and seed give the same model, whatever `jobs` is.

    `progress` is called with the steps done and their total. `effort` scales the amount of training.
    """
    examples = sorted((example for example in examples if example.contours), key=lambda example: example.name)
    survey = survey_tracings(examples)
    rng = np.random.default_rng(seed)
    folds = deal_folds(examples, rng)
    done, total = count(), len(survey.names) + 4

    def advance() -> None:
        if progress is not None:
            progress(next(done), total)

    with one_thread(), Parallel(min(jobs, FOLDS), backend="threading") as parallel:
        advance()
        traced = [_trace(index, example, planes, survey) for index, example in enumerate(examples)]
        advance()
        trainer = Trainer(np.array(folds), rng, lambda function, items: parallel(map(delayed(function), items)))
        parts = train_parts(survey, traced, trainer, effort, advance)
        structures = _cross_validate(parts, examples)
        novelty = learn_novelty(np.array([traits_of(item.scan, cell_grid(item.scan)) for item in traced]))
    advance()
    return Model(structures, survey.transposed, parts.rounds(None), novelty, seed, planes)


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


def _trace(index: int, example: Example, planes: tuple[str, ...], survey: Survey) -> TracedScan:
    points = search_echoes(example.image, example.window).evidence()
    scan = prepare_scan(example.image, example.window, points, planes, survey.transposed)
    curves = {c.name: scan.to_units(c.xy) if c.closed else left_to_right(scan.to_units(c.xy)) for c in example.contours}
    return TracedScan(index, scan, tuple(curves.get(name) for name in survey.names))


def _cross_validate(parts: TrainedParts, examples: Sequence[Example]) -> tuple[Structure, ...]:
    """The final structures, with the errors and limits that come of finding each image's without its fold."""
    finders = {fold: parts.finders(fold) for fold in set(parts.folds)}
    found = []
    for item, fold in zip(parts.traced, parts.folds, strict=True):
        grid = cell_grid(item.scan)
        found.append(search(finders[fold], item.scan, grid, map_logits(parts.rounds(fold), grid)))

    structures = []
    for index, (name, finder) in enumerate(zip(parts.survey.names, parts.finders(None), strict=True)):
        having = [item for item in parts.traced if item.curves[index] is not None]
        candidates = [found[item.index][index] for item in having]
        errors = [
            compare(Contour(name, item.scan.to_pixels(candidate.curve), finder.closed), examples[item.index])
            for item, candidate in zip(having, candidates, strict=True)
        ]
        tracings = [curve for item in having if (curve := item.curves[index]) is not None]
        limits = learn_limits(candidates, [error.gross for error in errors], tracings, finder.closed)
        structures.append(Structure(name, finder, limits, summarise(errors)))
    return tuple(structures)
