"""What the tracings say about a structure's shape, and the likeliest such shape given noisy observations of it.

Pose is free: any affine map of a region, any depth and tilt of a layer. What is left is Gaussian, with the mean and
covariance of the tracings. So ellipses allow only ellipses, and freehand tracings allow as much as they show.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from gumbelscan.core.geometry import Contour, resample, signed_area
from gumbelscan.learning.features.scan import Curve, Doubles, Floats
from gumbelscan.learning.features.strips import NODES, Strip

MODES = 36

_COMPLEX = np.array([1, 1j])
_ALONG = np.linspace(-1, 1, NODES)


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """`mean` is (NODES, 2) and `modes` (MODES, NODES, 2), each one standard deviation long, with the pose taken out."""

    mean: Curve
    modes: Doubles


def nodes_of(curve: Curve, closed: bool) -> Curve:
    """NODES points that correspond from one curve to the next. A layer must run from left to right."""
    if not closed:
        x = np.linspace(curve[0, 0], curve[-1, 0], NODES)
        return np.column_stack([x, np.interp(x, *curve.T)])
    centre, stretch = pose_of(curve)
    centred = (curve if signed_area(curve) > 0 else curve[::-1]) - centre
    rounded = centred @ np.linalg.inv(stretch)
    length = cv2.arcLength(rounded.astype(np.float32), True) + 1e-6
    # A collapsed curve can be longer than single precision shows.
    dense = resample(Contour("", rounded, True), max(length / (8 * NODES), np.abs(rounded).max() / 1e4))
    # Starting where the first harmonic points along x makes the start independent of how the curve was drawn.
    turn = np.arange(len(dense)) / len(dense)
    phase = np.angle((dense @ _COMPLEX) @ np.exp(-2j * np.pi * turn)) / (2 * np.pi)
    at = (np.arange(NODES) / NODES - phase) % 1 * len(dense)
    looped = np.vstack([dense, dense[:1]])
    return np.column_stack([np.interp(at, np.arange(len(looped)), axis) for axis in looped.T]) @ stretch + centre


def learn_shape(curves: Sequence[Curve], closed: bool) -> ShapePrior:
    shapes = np.array([_without_pose(nodes_of(curve, closed), closed) for curve in curves])
    mean = shapes.mean(axis=0)
    residuals = shapes - mean
    # A few tracings span few shapes. Letting each wiggle occur anywhere along the curve fills in the rest.
    if closed:
        turns = np.exp(2j * np.pi * np.arange(NODES) / NODES)
        moved = np.concatenate([np.roll(residuals @ _COMPLEX, k, axis=1) * turns[k] for k in range(NODES)])
        anywhere = np.stack([moved.real, moved.imag], axis=-1).reshape(len(moved), -1) / np.sqrt(len(moved))
    else:
        waves = np.cos(np.pi * np.outer(np.arange(NODES), np.arange(NODES) + 0.5) / NODES) * np.sqrt(2 / NODES)
        sizes = np.sqrt(np.mean((residuals[..., 1] @ waves.T) ** 2, axis=0))
        anywhere = ((sizes[:, None] * waves)[..., None] * [0, 1]).reshape(NODES, -1)
    seen = residuals.reshape(len(shapes), -1) / np.sqrt(len(shapes))
    variances, directions = np.linalg.eigh((seen.T @ seen + anywhere.T @ anywhere) / 2)
    modes = (directions * np.sqrt(np.maximum(variances, 0))).T[::-1][:MODES]
    return ShapePrior(mean, modes.reshape(MODES, NODES, 2))


class ShapeFit:
    """Shapes near a strip's nodes, fitted to observations of the boundary along its normals. Offsets are in steps."""

    def __init__(self, prior: ShapePrior, strip: Strip) -> None:
        nodes = strip.nodes
        # Points are complex numbers here, and dividing by a normal gives the parts across and along the curve.
        if strip.closed:
            stretch = pose_of(nodes)[1] @ _COMPLEX
            self._start = np.zeros(NODES, complex)
            pose = [term * axis for term in (np.ones(NODES), *prior.mean.T) for axis in _COMPLEX]
        else:
            stretch = np.array([0, 1j * (nodes[-1, 0] - nodes[0, 0]) / 2])
            self._start = nodes[:, 0] + prior.mean @ stretch
            pose = [np.full(NODES, 1j), 1j * _ALONG]
        self._basis = np.vstack([pose, prior.modes[..., 0] * stretch[0] + prior.modes[..., 1] * stretch[1]])
        turn = (strip.normals @ _COMPLEX).conj() / strip.step_units
        design, anchor = self._basis * turn, (nodes @ _COMPLEX - self._start) * turn
        self._across, self._anchor = np.ascontiguousarray(design.real), anchor.real
        # Nodes may slide along the curve, but not so far that their normals stop applying.
        slide_steps = (0.03 * np.abs(np.diff(nodes @ _COMPLEX)).sum() + 1) / strip.step_units
        along = design.imag / slide_steps
        self._precision = along @ along.T + np.diag([1e-9] * len(pose) + [1.0] * MODES)
        self._pull = along @ anchor.imag / slide_steps

    def fit(self, offsets: Doubles, weights: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        """The likeliest curves for (fits, NODES) inverse variances, their own offsets, and their strain.

        The strain is the sum of squares of the standard deviations by which a curve departs from the mean shape.
        """
        weighted = self._across * weights[:, None]
        matrices = weighted @ self._across.T + self._precision
        vectors = weighted @ (self._anchor + offsets) + self._pull
        amounts = np.linalg.solve(matrices, vectors[..., None])[..., 0]
        curves = self._start + amounts @ self._basis
        strains = (amounts[:, -MODES:] ** 2).sum(axis=1)
        return np.dstack([curves.real, curves.imag]), amounts @ self._across - self._anchor, strains


def surprisal(deviations: Doubles) -> Doubles:
    """Minus the log of Student's density with four degrees of freedom: a few tracings do not show the extremes."""
    return 2.5 * np.log1p(deviations**2 / 4)


def untangle(polygon: Curve) -> Curve:
    """Cut off the loops of a polygon that crosses itself, keeping the larger side of each crossing."""
    while True:
        points = polygon @ _COMPLEX
        edges = np.roll(points, -1) - points
        sides = ((points - points[:, None]) * edges.conj()[:, None]).imag
        straddles = sides * np.roll(sides, -1, axis=1) < -1e-9
        crossings = np.argwhere(np.triu(straddles & straddles.T, 2))
        if not len(crossings):
            return polygon
        first, second = crossings[0] + 1
        parts = [polygon[first:second], np.vstack([polygon[:first], polygon[second:]])]
        polygon = max(parts, key=lambda part: abs(signed_area(part)))


def pose_of(region: Curve | Floats) -> tuple[Curve, Curve]:
    """The centre, and the symmetric matrix that turns the unit circle into the ellipse with the same moments.

    `region` is a polygon, or a map of weights with more than two columns.
    """
    moments = cv2.moments(region.astype(np.float32))
    area = max(moments["m00"], 1e-6)
    variances, axes = np.linalg.eigh([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    centre = np.array([moments["m10"], moments["m01"]]) / area
    return centre, axes * 2 * np.sqrt(np.maximum(variances / area, 0.04)) @ axes.T


def _without_pose(nodes: Curve, closed: bool) -> Curve:
    if closed:
        centre, stretch = pose_of(nodes)
        return (nodes - centre) @ np.linalg.inv(stretch)
    level = nodes[:, 1] - np.polyval(np.polyfit(_ALONG, nodes[:, 1], 1), _ALONG)
    return np.column_stack([_ALONG, 2 * level / (nodes[-1, 0] - nodes[0, 0])])
