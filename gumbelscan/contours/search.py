"""From maps to curves: a first guess at each structure, then path searches across ever narrower strips."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.contours.layers import Course, Fence, guess_layer
from gumbelscan.contours.maps import CELL, View
from gumbelscan.contours.networks import Committee, probability
from gumbelscan.contours.paths import path_scores
from gumbelscan.contours.scan import Curve, Floats, Scan, blur, sample
from gumbelscan.contours.shapes import NODES, ShapeFit, ShapePrior, nodes_of, untangle
from gumbelscan.contours.strips import OFFSETS, step_units, strip_along, strip_features

P = dict(passes=(0, 0, 1), lpasses=(0, 1), inside=0.1, edge=0.3, stiff=0.15, temp=1.0, noise=2.0, pull=0.5, floor=0.03)


@dataclass(frozen=True, eq=False)
class Finder:
    """What is known of one structure: its shape, its boundary in wide and in narrow strips, and a layer's course."""

    shape: ShapePrior
    wide: Committee
    narrow: Committee
    course: Course | None

    @property
    def closed(self) -> bool:
        return self.course is None


@dataclass(frozen=True, eq=False)
class Sighting:
    """A curve in units, and at each node of the last strip the logit that the image shows a boundary there."""

    curve: Curve
    support: NDArray[np.float64]


def search(
    finders: Sequence[Finder], scan: Scan, view: View, maps: Floats, member: int | None = None
) -> list[Sighting]:
    """Find every structure from its two `maps` of logits, with all members of the committees or the one given."""
    found: dict[int, Sighting] = {}
    # The clearest layer goes first, and each one found fences in the rest.
    for index in np.argsort(-maps[:, 1].max(axis=1).mean(axis=1), kind="stable").tolist():
        finder = finders[index]
        if finder.course is None:
            guess, fence = _guess_region(view, maps[index, 0]), Fence((), ())
        else:
            layers = [(other, sighting.curve) for other, sighting in found.items() if not finders[other].closed]
            above, below = ([curve for other, curve in layers if side * (other - index) > 0] for side in (-1, 1))
            fence = Fence(above, below)
            guess = guess_layer(finder.course, scan, view, maps[index], fence)
        sighting = Sighting(guess, np.zeros(NODES))
        for fine in P["passes" if finder.closed else "lpasses"]:
            sighting = _refine(finder, sighting.curve, bool(fine), scan, view, maps[index], fence, member)
        found[index] = Sighting(sighting.curve if finder.closed else fence.confine(sighting.curve), sighting.support)
    return [found[index] for index in range(len(finders))]


def _guess_region(view: View, inside: Floats) -> Curve:
    """The outline of the weightiest blob of the map."""
    zoom = 4
    belief = cv2.resize(blur(probability(inside), 0.7), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    _, blobs = cv2.connectedComponents((belief >= min(0.5, 0.6 * belief.max())).astype(np.uint8), connectivity=4)
    best = np.bincount(blobs.ravel(), belief.ravel() ** 2)[1:].argmax() + 1
    blob = cv2.dilate((blobs == best).astype(np.uint8), np.ones((3, 3), np.uint8))
    outline = max(cv2.findContours(blob, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    return ((outline[:, 0] + 0.5) / zoom - 0.5) * CELL + view.to_units[:, 2]


def _refine(
    finder: Finder, guess: Curve, fine: bool, scan: Scan, view: View, maps: Floats, fence: Fence, member: int | None
) -> Sighting:
    closed = finder.closed
    nodes = nodes_of(guess, closed)
    strip = strip_along(nodes, closed, step_units(nodes, closed, fine))
    logits = (finder.narrow if fine else finder.wide).logits(strip_features(scan, strip), member).mean(axis=0)[0]

    positions = strip.positions()
    inside, boundary = (sample(plane, (positions - view.to_units[:, 2]) / CELL) for plane in maps)
    inside = np.clip(inside if closed else -inside, -3, 3)
    enclosed = (inside.cumsum(axis=1) - inside / 2) * strip.step_units / CELL
    # Where the boundary has dropped out, every position is about as unlikely, and the prior decides.
    scores = (
        np.log(probability(logits) + P["floor"]) + P["inside"] * enclosed + P["edge"] * np.log(probability(boundary))
    )
    scores = scores - 10 * fence.trespass(positions) - P["pull"] * (OFFSETS / OFFSETS[-1]) ** 2
    shortfall = path_scores(scores, P["stiff"], closed) / P["temp"]

    shapes = ShapeFit(finder.shape, nodes, strip.normals, closed)
    steps = np.zeros(NODES)
    # Each round trusts only what lies near the last fit, so that a stray stretch of the path loses its say.
    for tolerance in (np.inf, 6, 4, 3):
        weights = (
            np.exp(shortfall - ((OFFSETS - steps[:, None]) / tolerance) ** 2 / 2)
            + 1e-4 * np.exp(-(((OFFSETS - steps[:, None]) / tolerance) ** 2) / 2)
            + 1e-30
        )
        weights /= weights.sum(axis=1, keepdims=True)
        means = weights @ OFFSETS
        variances = P["noise"] * (weights @ OFFSETS**2 - means**2 + 0.25)
        curve, offsets = shapes.fit(means * strip.step_units, variances * strip.step_units**2)
        steps = offsets / strip.step_units
    support = np.array([np.interp(step, OFFSETS, row) for step, row in zip(steps, logits, strict=True)])
    return Sighting(untangle(curve) if closed else curve, support)
