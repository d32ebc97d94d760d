"""From maps to curves: rival guesses at each structure, then path searches across a wide strip and a narrow one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gumbelscan.learning.ensemble import Ensemble, probability
from gumbelscan.learning.features.maps import CELL, CellGrid
from gumbelscan.learning.features.scan import Curve, Doubles, Floats, Scan, sample
from gumbelscan.learning.features.shapes import ShapeFit, ShapePrior, nodes_of, untangle
from gumbelscan.learning.features.strips import NODES, OFFSETS, REACH, Strip, step_units, strip_features
from gumbelscan.learning.search import weights
from gumbelscan.learning.search.evidence import Evidence
from gumbelscan.learning.search.layers import Fence, LayerPrior
from gumbelscan.learning.search.paths import path_scores
from gumbelscan.learning.search.regions import RegionPrior
from gumbelscan.learning.search.weights import Weights

_FINALISTS = 3
_SAME_STEPS = 1.5
_ELSEWHERE_STEPS = 2.5

_PROBABILITY_FLOOR = 0.03
"""With a floor under the probabilities, all positions in a drop-out are alike, and the shape prior decides."""

_WHOLE_PATH = np.ones((1, NODES))
_PAST_GAP_START = (np.arange(NODES) / NODES - np.arange(6)[:, None] / 6) % 1


@dataclass(frozen=True, eq=False)
class Finder:
    """What is known of one structure: its boundary in wide and in narrow strips, its shape, and its usual pose."""

    wide: Ensemble
    narrow: Ensemble
    shape: ShapePrior
    pose_prior: LayerPrior | RegionPrior
    optional: bool = False
    """Whether some tracings lacked it."""

    @property
    def closed(self) -> bool:
        return isinstance(self.pose_prior, RegionPrior)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A curve in units, and what speaks for it."""

    curve: Curve
    support: float
    """The mean log probability along the curve that the image shows the boundary there."""
    context: float
    """How well the curve suits the maps and, but for its pose, the tracings."""
    score: float
    """Both of these, together with how usual its pose is."""
    margin: float = np.inf
    """How far in score the curve was ahead of the best rival that lay elsewhere."""
    wide_support: float = 0
    """The support in the wide strip, which sees more of the surroundings."""
    spread: float = 0
    """The log of how much boundary the map holds, per length of the curve: more, if it shows rivals."""
    dissent: float = 0
    """By what share the boundary maps of the views differ."""


def search(finders: Sequence[Finder], scan: Scan, grid: CellGrid, maps: Floats, own: Weights) -> list[Candidate]:
    """Find every structure, given (views, structures, 2, rows, columns) maps of logits."""
    last = sum(not finder.closed and not finder.optional for finder in finders) - 1
    evidence = [Evidence(scan, grid, maps[:, index], own, (index > 0, index < last)) for index in range(len(finders))]
    found: dict[int, Candidate] = {}
    # The clearest layer goes first, and each one found fences in the rest. One that may not be there goes last.
    for index in sorted(range(len(finders)), key=lambda i: (finders[i].optional, -evidence[i].maps[1].max(0).mean())):
        finder = finders[index]
        layers = [(i, candidate.curve) for i, candidate in found.items() if not finders[i].closed and not finder.closed]
        fence = Fence([curve for i, curve in layers if i < index], [curve for i, curve in layers if i > index])
        found[index] = _find(finder, evidence[index], fence)
    return [found[index] for index in range(len(finders))]


def _find(finder: Finder, evidence: Evidence, fence: Fence) -> Candidate:
    finalists = _shortlist(finder, evidence, fence)
    if finder.closed:
        finalists = [_refine(finder, evidence, fence, rival.curve, fine=False) for rival in finalists]
    finished = []
    for rough in finalists:
        fine = _refine(finder, evidence, fence, rough.curve, fine=True)
        score = weights.WIDE_STRIP * rough.score + weights.NARROW_STRIP * fine.score
        finished.append(replace(fine, score=score, wide_support=rough.support))
    best = max(finished, key=lambda rival: rival.score)
    others = [
        rival.score for rival in finished if _steps_apart(best.curve, rival.curve, finder.closed) > _ELSEWHERE_STEPS
    ]
    curve = untangle(best.curve) if finder.closed else fence.confine(best.curve)
    views = probability(evidence.views[:, 1])
    return replace(
        best,
        curve=curve,
        margin=best.score - max(others, default=-np.inf),
        spread=float(np.log(views.mean(axis=0).sum() / (np.abs(np.diff(curve @ [1, 1j])).sum() / CELL + 1))),
        dissent=float(np.ptp(views, axis=0).sum() / views.sum()),
    )


def _shortlist(finder: Finder, evidence: Evidence, fence: Fence) -> list[Candidate]:
    """The best few distinct curves that the guesses settle on, found with one network for speed."""

    def is_new(curve: Curve, known: Sequence[Candidate]) -> bool:
        return all(_steps_apart(other.curve, curve, finder.closed) > _SAME_STEPS for other in known)

    if isinstance(finder.pose_prior, LayerPrior):
        guesses = finder.pose_prior.guesses(finder.shape, evidence, fence)
    else:
        guesses = finder.pose_prior.guesses(finder.shape, evidence)
    single = replace(finder, wide=finder.wide.member(0))
    rivals: list[Candidate] = []
    for guess in guesses:
        if is_new(guess, rivals):
            rivals.append(_refine(single, evidence, fence, guess, fine=False))
    rivals.sort(key=lambda rival: -rival.score)
    finalists = rivals[:1]
    for rival in rivals[1:]:
        if rival.score > rivals[0].score - weights.FINALIST_MARGIN and is_new(rival.curve, finalists):
            finalists.append(rival)
    return finalists[:_FINALISTS]


def _steps_apart(curve: Curve, other: Curve, closed: bool) -> float:
    """The mean distance from `other` to the vertices of `curve`, in steps of a wide strip, or of 3 units."""
    gaps = np.abs((other @ [1, 1j])[:, None] - curve @ [1, 1j]).min(axis=1)
    return float(gaps.mean()) / max(step_units(curve, closed, fine=False), 3)


def _refine(finder: Finder, evidence: Evidence, fence: Fence, guess: Curve, fine: bool) -> Candidate:
    closed = finder.closed
    nodes = nodes_of(guess, closed)
    strip = Strip.along(nodes, closed, step_units(nodes, closed, fine))
    ensemble = finder.narrow if fine else finder.wide
    seen = np.log(
        probability(ensemble.logits(strip_features(evidence.scan, strip)).mean(axis=0)[0]) + _PROBABILITY_FLOOR
    )
    positions = strip.positions()
    mapped = np.log(probability(evidence.at(evidence.maps[1], positions)) + _PROBABILITY_FLOOR)
    scores = seen + weights.PATH_MAP * mapped - weights.PATH_TRESPASS * fence.trespass(positions)
    scores -= weights.PATH_OFFSET * (OFFSETS / REACH) ** 2
    curve, steps, strain = _fit_path(finder.shape, strip, scores, fine)

    support, rim = (float(_on_paths(table, steps[None]).mean()) for table in (seen, mapped))
    fit, usual = finder.pose_prior.rate(finder.shape, evidence, curve)
    own = evidence.weights
    context = fit + (own.region_map * rim if closed else own.layer_map * rim - weights.LAYER_STRAIN * strain)
    return Candidate(curve, support, context, support + context + usual)


def _fit_path(shape: ShapePrior, strip: Strip, scores: Doubles, fine: bool) -> tuple[Curve, Doubles, float]:
    """The likeliest shape along the best path through `scores`, its offset in steps at each node, and its strain."""
    likelihoods = np.exp(path_scores(scores, weights.PATH_STIFFNESS, strip.closed)) + 0.01
    shapes = ShapeFit(shape, strip)
    # Neighbouring nodes err together, so each counts for less than it claims. Where a layer meets a look-alike, a wide
    # strip shows both, and only a stiff fit keeps to one.
    caution = 2 if fine or strip.closed else 40
    # Part of a wide strip's path may follow something else, so fits that leave out one stretch or another compete.
    gapped = np.where(np.less(_PAST_GAP_START, 0.4 if strip.closed else 0.6), 1e-3, 1)
    trust = likelihoods
    for trials in (_WHOLE_PATH if fine else np.vstack([_WHOLE_PATH, gapped]), _WHOLE_PATH, _WHOLE_PATH):
        trust = trust / trust.sum(axis=1, keepdims=True)
        means = trust @ OFFSETS
        variances = caution * (trust @ OFFSETS**2 - means**2 + 0.25)
        curves, fits, strains = shapes.fit(means, trials / variances)
        best = np.argmax(_on_paths(scores, fits).mean(axis=1) - weights.PATH_STRAIN * strains) if len(trials) > 1 else 0
        # The next round trusts only what lies near this fit, so that a stray stretch of the path loses its say.
        trust = likelihoods * np.exp(-np.minimum(((OFFSETS - fits[best][:, None]) / 2.5) ** 2 / 2, 60))
    return curves[best], fits[best], float(strains[best])


def _on_paths(table: Floats | Doubles, steps: Doubles) -> Doubles:
    """The (NODES, offsets) table along (paths, NODES) offsets. Off the strip it is taken to be mediocre."""
    positions = np.empty((*steps.shape, 2), np.float32)
    positions[..., 0], positions[..., 1] = steps + REACH, np.arange(NODES)
    values = sample(table, positions)
    return np.where(np.abs(steps) > REACH, table.mean(axis=1), values)
