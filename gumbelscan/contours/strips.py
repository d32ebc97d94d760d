"""The image straightened along a guess at a boundary, and what each position across that strip looks like."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.contours.scan import Curve, Floats, Scan, blur, sample
from gumbelscan.contours.shapes import NODES, normals_of, signed_area

REACH = 14
"""A boundary is looked for this many steps to either side of the guess."""

OFFSETS = np.arange(-REACH, REACH + 1.0)

_CONTEXT = 28
_SUBNODES = 3
_LAP = 12
LAYER_STEPS = (3.0, 1.25)
REGION_STEPS = (0.04, 0.014)


@dataclass(frozen=True, eq=False)
class Strip:
    nodes: Curve
    normals: Curve
    step_units: float
    closed: bool

    def positions(self, offsets: NDArray[np.float64] = OFFSETS) -> Curve:
        """(NODES, offsets, 2) in units."""
        return self.nodes[:, None] + self.normals[:, None] * (self.step_units * offsets[:, None])


def step_units(nodes: Curve, closed: bool, fine: bool) -> float:
    """A region's strip scales with its girth, so that small and large ones look alike."""
    if not closed:
        return LAYER_STEPS[fine]
    radius = 2 * abs(signed_area(nodes)) / (cv2.arcLength(nodes.astype(np.float32), True) + 1e-9)
    return max(REGION_STEPS[fine] * radius, 0.7 if fine else 1.2)


def strip_along(nodes: Curve, closed: bool, step: float) -> Strip:
    return Strip(nodes, normals_of(nodes, closed), step, closed)


def strip_features(scan: Scan, strip: Strip, rng: np.random.Generator | None = None) -> Floats:
    """(features, NODES, offsets): profiles across the boundary, averaged over short and long stretches of it."""
    span = np.arange(-REACH - _CONTEXT, REACH + _CONTEXT + 1.0)
    lapped = np.arange(-_LAP, NODES + _LAP)
    lapped = lapped % NODES if strip.closed else np.clip(lapped, 0, NODES - 1)
    level = int(np.clip(np.log2(strip.step_units) + 0.3, 0, len(scan.pyramid) - 1))
    positions = (strip.positions(span)[lapped] / 2**level).astype(np.float32)
    positions = cv2.resize(positions, (len(span), len(lapped) * _SUBNODES))
    planes = scan.standardise(sample(scan.pyramid[level], positions, cv2.BORDER_CONSTANT), rng)
    grain = np.abs(planes[0] - blur(planes[0], 1.5))
    grey, echoes, inside, grain = (
        np.asarray(cv2.resize(plane, (len(span), len(lapped)), interpolation=cv2.INTER_AREA))
        for plane in (*planes, grain)
    )

    def taps(plane: Floats, offsets: range | tuple[int, ...], along: int = 0) -> list[Floats]:
        rows = plane[_LAP + along : _LAP + along + NODES]
        return [rows[:, _CONTEXT + offset : _CONTEXT + offset + len(OFFSETS)] for offset in offsets]

    near = blur(grey, 0.8, 1.5)
    features = [
        *taps(blur(grey, 0, 0.6), range(-8, 9)),
        *taps(blur(grey, 2, 1.5), (-26, -20, -15, -11, 11, 15, 20, 26)),
        *taps(near, range(-8, 9, 2), -3),
        *taps(near, range(-8, 9, 2), 3),
        *taps(blur(grey, 1, 5), range(-12, 13, 3)),
        *taps(blur(grain, 2, 1.5), (-16, -8, -3, 3, 8, 16)),
        *taps(blur(echoes, 0.8, 1), (-9, -6, -4, -2, 0, 2, 4, 6, 9)),
        *taps(inside, (-6, 0, 6)),
    ]
    across, down = strip.normals.T
    whole = [
        down[:, None],
        np.abs(across)[:, None],
        np.log(strip.step_units),
        grey[:, _CONTEXT - 6 : _CONTEXT + 6].mean(),
    ]
    return np.array(features + [np.broadcast_to(value, features[0].shape) for value in whole], dtype=np.float32)
