"""From maps to curves: a first guess at each structure, then path searches across ever narrower strips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gumbelscan.contours.layers import Course, Fence, guess_layer
from gumbelscan.contours.maps import CELL, View
from gumbelscan.contours.networks import Committee, probability
from gumbelscan.contours.paths import path_scores
from gumbelscan.contours.regions import Placement, guess_region, overlap_with_map
from gumbelscan.contours.scan import Curve, Floats, Scan, sample
from gumbelscan.contours.shapes import NODES, ShapeFit, ShapePrior, nodes_of, oddness, untangle
from gumbelscan.contours.strips import OFFSETS, step_units, strip_along, strip_features

P = dict(passes=(0, 1), lpasses=(1,), first=1, inside=0.05, edge=0.3, stiff=0.2, temp=1.0, noise=2.0, lnoise=2.0, pull=0.5, floor=0.03,
  w=(1,.3,.5,.25,.2,0), lw=(1,1,0,0,.4,0), log=None)


@dataclass(frozen=True, eq=False)
class Finder:
    """What is known of one structure: its shape, its boundary in wide and in narrow strips, and where it lies."""

    shape: ShapePrior
    wide: Committee
    narrow: Committee
    lie: Course | Placement

    @property
    def closed(self) -> bool:
        return isinstance(self.lie, Placement)


@dataclass(frozen=True, eq=False)
class Sighting:
    """A curve in units, and at each node of the last strip the logit that the image shows a boundary there."""

    curve: Curve
    support: NDArray[np.float64]


def search(finders: Sequence[Finder], scan: Scan, view: View, maps: Floats, member: int | None = None) -> list[Sighting]:
    """Find every structure from its two `maps` of logits, with all members of the committees or the one given."""
    found: dict[int, Sighting] = {}
    # The clearest layer goes first, and each one found fences in the rest.
    for index in np.argsort(-maps[:, 1].max(axis=1).mean(axis=1), kind="stable").tolist():
        finder = finders[index]
        layers = [(i, sighting.curve) for i, sighting in found.items() if not finders[i].closed and not finder.closed]
        fence = Fence([curve for i, curve in layers if i < index], [curve for i, curve in layers if i > index])
        found[index] = _Search(finder, scan, view, maps[index], fence).run(member)
    return [found[index] for index in range(len(finders))]


@dataclass(frozen=True, eq=False)
class _Search:
    finder: Finder
    scan: Scan
    view: View
    maps: Floats
    fence: Fence

    def run(self, member: int | None) -> Sighting:
        finder = self.finder
        if isinstance(finder.lie, Placement):
            guesses = guess_region(finder.lie, finder.shape, self.view, self.maps)
        else:
            guesses = guess_layer(finder.lie, finder.shape, self.scan, self.view, self.maps[1], self.fence)
        rivals = [self.refine(guess, False, member) for guess in guesses]
        for _ in range(P["first"] - 1):
            rivals = [self.refine(rival.curve, False, member) for rival in rivals]
        if P["log"] is not None:
            P["log"].append([(r.curve, self.merits(r)) for r in rivals])
        best = rivals[0] if len(rivals) == 1 else max(rivals, key=lambda r: self.merits(r) @ P["w" if finder.closed else "lw"])
        for fine in P["passes" if finder.closed else "lpasses"]:
            best = self.refine(best.curve, bool(fine), member)
        return best if finder.closed else Sighting(self.fence.confine(best.curve), best.support)

    def merits(self, sighting: Sighting) -> NDArray[np.float64]:
        inside, boundary = self.maps_at(sighting.curve[None])
        support, rim = (np.log(probability(logits) + 0.03).mean() for logits in (sighting.support, boundary))
        overlap = overlap_with_map(sighting.curve, self.view, probability(self.maps[0])) if self.finder.closed else 0
        odd = oddness(self.finder.lie.deviations(sighting.curve, self.scan))
        return np.array([support, rim, overlap, -odd[2:].sum(), -odd[:2].sum(), 0])

    def maps_at(self, positions: Curve) -> list[Floats]:
        return [sample(plane, (positions - self.view.to_units[:, 2]) / CELL) for plane in self.maps]

    def refine(self, guess: Curve, fine: bool, member: int | None) -> Sighting:
        finder, closed = self.finder, self.finder.closed
        nodes = nodes_of(guess, closed)
        strip = strip_along(nodes, closed, step_units(nodes, closed, fine))
        committee = finder.narrow if fine else finder.wide
        logits = committee.logits(strip_features(self.scan, strip), member).mean(axis=0)[0]

        positions = strip.positions()
        inside, boundary = self.maps_at(positions)
        # Where the boundary has dropped out, every position is about as unlikely, and the prior decides.
        scores = np.log(probability(logits) + P["floor"]) + P["edge"] * np.log(probability(boundary))
        scores = scores - 10 * self.fence.trespass(positions) - P["pull"] * (OFFSETS / OFFSETS[-1]) ** 2
        likelihoods = np.exp(path_scores(scores, P["stiff"], closed) / P["temp"]) + 1e-4

        shapes = ShapeFit(finder.shape, nodes, strip.normals, closed)
        steps = np.zeros(NODES)
        # Each round trusts only what lies near the last fit, so that a stray stretch of the path loses its say.
        for tolerance in (np.inf, 5, 3):
            weights = likelihoods * np.exp(-(((OFFSETS - steps[:, None]) / tolerance) ** 2) / 2) + 1e-30
            weights /= weights.sum(axis=1, keepdims=True)
            means = weights @ OFFSETS
            variances = P["noise" if closed else "lnoise"] * (weights @ OFFSETS**2 - means**2 + 0.25)
            curve, offsets = shapes.fit(means * strip.step_units, variances * strip.step_units**2)
            steps = offsets / strip.step_units
        at = np.column_stack([steps - OFFSETS[0], np.arange(NODES)])
        return Sighting(untangle(curve) if closed else curve, sample(logits, at[None])[0])
