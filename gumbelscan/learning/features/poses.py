"""A region seen whole: what the image looks like in rings around a given centre, size and elongation.

A pose is five numbers: the centre (x, y) in cells, the log of the radius in cells, and two terms of elongation, level
and slanted. The rings follow the pose, so a small region and a large one look alike and teach the same network.
"""

import cv2
import numpy as np

from gumbelscan.learning.features.maps import CellGrid
from gumbelscan.learning.features.scan import Curve, Doubles, Floats, blur, sample
from gumbelscan.learning.features.shapes import ShapePrior, pose_of
from gumbelscan.learning.features.strips import NODES

_RINGS = np.array([0.3, 0.62, 0.85, 1.02, 1.2, 1.5])
_SPOKES = np.arange(4, NODES, 8)
_BLURS = (0, 1, 2)
_BLUR_LOG_RADII = np.log([7, 15])


def pose_terms(region: Curve | Floats) -> Doubles:
    """The pose of an outline in cells, or of a map of probabilities."""
    centre, stretch = pose_of(region)
    radii, axes = np.linalg.eigh(stretch)
    (xx, xy), (_, yy) = axes * np.log(radii) @ axes.T
    return np.array([*centre, (xx + yy) / 2, (xx - yy) / 2, xy])


def place(points: Curve, poses: Doubles) -> Floats:
    """(points, 2) of a shape without pose, in each of the poses: (poses, points, 2)."""
    x, y, size, level, slant = poses.T
    # The exponential of a symmetric matrix without trace.
    length = np.hypot(level, slant) + 1e-9
    even, odd = np.exp(size) * np.cosh(length), np.exp(size) * np.sinh(length) / length
    matrices = np.array([[even + odd * level, odd * slant], [odd * slant, even - odd * level], [x, y]], np.float32)
    return np.column_stack([points, np.ones(len(points))]).astype(np.float32) @ matrices.transpose(2, 0, 1).copy()


def pose_atlas(grid: CellGrid) -> Floats:
    """What the rings sample. Larger poses read blurrier copies, which are stacked so that one call samples them all."""
    grey, edges, ridges, grain, _, _, inside = grid.channels
    planes = np.asarray(cv2.merge([grey * inside, edges, ridges, grain]))
    gap = np.zeros_like(planes[:1])
    return np.vstack([part for sigma in _BLURS for part in (gap, blur(planes, sigma), gap)])


def pose_features(atlas: Floats, shape: ShapePrior, poses: Doubles) -> Floats:
    """(features, poses)."""
    rows = len(atlas) // len(_BLURS)
    positions = place((_RINGS[:, None, None] * shape.mean[_SPOKES]).reshape(-1, 2), poses)
    tops = 1 + rows * np.searchsorted(_BLUR_LOG_RADII, poses[:, 2, None]).astype(np.float32)
    positions[..., 1] = positions[..., 1].clip(-1, rows - 2) + tops
    rings = sample(atlas, positions, cv2.BORDER_CONSTANT).reshape(len(poses), -1).T
    # Taking out the brightness and contrast of each pose lets a faint region profit from the clear ones.
    features = np.empty((len(rings) + 2, len(poses)), np.float32)
    features[:-2] = rings
    grey = features[0:-2:4]
    features[-2] = grey.mean(axis=0)
    grey -= features[-2]
    features[-1] = features[1:-2:4].mean(axis=0) + np.float32(0.1)
    features[:-2] /= features[-1]
    return features


def overlaps(inside: Floats, shape: ShapePrior, poses: Doubles) -> Doubles:
    """Roughly, the Dice overlap of each pose with a map of probabilities."""
    radii = np.sqrt((np.arange(4) + 0.5) / 4)
    points = np.vstack([radius * shape.mean[2 * k :: NODES // 8] for k, radius in enumerate(radii)])
    areas = np.pi * np.exp(2 * poses[:, 2])
    shared = sample(inside, place(points, poses), cv2.BORDER_CONSTANT).mean(axis=1) * areas
    return 2 * np.minimum(shared, inside.sum()) / (areas + inside.sum())
