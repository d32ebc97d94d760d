"""The image straightened along a guess at a boundary, and what each position across that strip looks like."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gumbelscan.learning.features.scan import Curve, Doubles, Floats, Scan, blur, sample

NODES = 80
"""Every curve is described by this many points."""

REACH = 14
"""A boundary is looked for this many steps to either side of the guess."""

OFFSETS = np.arange(-REACH, REACH + 1.0)

_CONTEXT = 26
_SPAN = np.arange(-REACH - _CONTEXT, REACH + _CONTEXT + 1.0)
_SUBNODES = 3
_LAP = 6


@dataclass(frozen=True, eq=False)
class Strip:
    nodes: Curve
    normals: Curve
    step_units: float
    closed: bool

    @classmethod
    def along(cls, nodes: Curve, closed: bool, step_units: float) -> "Strip":
        """Normals point out of a region, and straight down from a layer, which thus stays a function of x."""
        angles: Doubles = np.full(NODES, np.pi / 2)
        if closed:
            points, index = nodes @ [1, 1j], np.arange(NODES)
            angles = np.angle(np.sum([points[(index + k) % NODES] - points[index - k] for k in (1, 2, 3)], axis=0) / 1j)
        return cls(nodes, np.column_stack([np.cos(angles), np.sin(angles)]), step_units, closed)

    def positions(self, offsets: Doubles = OFFSETS) -> Floats:
        """(NODES, offsets, 2) in units."""
        points = (self.nodes @ [1, 1j])[:, None] + (self.normals @ [1, 1j])[:, None] * (self.step_units * offsets)
        return points.astype(np.complex64).view(np.float32).reshape(NODES, -1, 2)


def step_units(nodes: Curve, closed: bool, fine: bool) -> float:
    """A region's strip scales with its girth, so that small and large ones look alike."""
    if not closed:
        return 1.25 if fine else 3.0
    outline = nodes.astype(np.float32)
    radius = 2 * cv2.contourArea(outline) / (cv2.arcLength(outline, True) + 1e-9)
    return max(0.014 * radius, 0.7) if fine else max(0.04 * radius, 1.2)


def strip_features(scan: Scan, strip: Strip) -> Floats:
    """(features, NODES, offsets): profiles across the boundary, averaged over short and long stretches of it."""
    lapped = np.arange(-_LAP, NODES + _LAP)
    lapped = lapped % NODES if strip.closed else lapped.clip(0, NODES - 1)
    level = min(max(int(np.log2(strip.step_units) + 0.3), 0), len(scan.pyramid) - 1)
    positions = cv2.resize(strip.positions(_SPAN)[lapped] / 2**level, (len(_SPAN), len(lapped) * _SUBNODES))
    fine, cues, inside = scan.standardise(sample(scan.pyramid[level], positions, cv2.BORDER_CONSTANT))

    def pool(plane: Floats) -> Floats:
        return plane.reshape(len(lapped), _SUBNODES, -1).sum(axis=1) / np.float32(_SUBNODES)

    def taps(plane: np.ndarray, offsets: range | tuple[int, ...], along: int = 0) -> list[Floats]:
        rows = plane[_LAP + along : _LAP + along + NODES]
        return [rows[:, _CONTEXT + offset : _CONTEXT + offset + len(OFFSETS)] for offset in offsets]

    grey = pool(fine)
    near = blur(grey, 0.8, 1.5)
    across, along = (np.asarray(cv2.Sobel(fine, cv2.CV_32F, *order)) for order in ((1, 0), (0, 1)))
    energy = blur(pool(across * across + along * along), 2, 1.5)
    obliquity = np.abs(blur(pool(across * along), 2, 1.5)) / (energy + 0.05)
    planes: list[ArrayLike] = [
        *taps(blur(grey, 0, 0.6), range(-7, 8)),
        *taps(blur(grey, 2, 1.5), (-26, -19, -14, -10, 10, 14, 19, 26)),
        *taps(near, range(-8, 9, 2), -3),
        *taps(near, range(-8, 9, 2), 3),
        *taps(blur(grey, 1, 4), range(-12, 13, 3)),
        *taps(np.sqrt(energy) / 8, (-16, -8, -3, 3, 8, 16)),
        *taps(obliquity, (-14, -5, 5, 14)),
        *(tap for cue in cues for tap in taps(blur(pool(cue), 0.8, 1), (-9, -6, -4, -2, 0, 2, 4, 6, 9))),
        *taps(inside[1::_SUBNODES], (-6, 0, 6)),
        strip.normals[:, 1:],
        np.abs(strip.normals[:, :1]),
        np.log(strip.step_units),
        grey[:, _CONTEXT - 6 : _CONTEXT + 6].mean(),
    ]
    features = np.empty((len(planes), NODES, len(OFFSETS)), np.float32)
    for feature, plane in zip(features, planes, strict=True):
        feature[:] = plane
    return features
