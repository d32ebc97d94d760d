"""How many inputs each network of a model has, found by computing the features of a blank scan."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gumbelscan.learning.features.maps import CELL, cell_grid, context_features, image_features
from gumbelscan.learning.features.poses import pose_atlas, pose_features
from gumbelscan.learning.features.scan import Scan
from gumbelscan.learning.features.shapes import ShapePrior
from gumbelscan.learning.features.strips import NODES, Strip, strip_features
from gumbelscan.learning.novelty import traits_of


class FeatureCounts(NamedTuple):
    maps: tuple[int, int]
    strip: int
    pose: int
    traits: int


@cache
def feature_counts(planes: tuple[str, ...], structures: int) -> FeatureCounts:
    scan = Scan.of(np.zeros((2 * CELL, 2 * CELL, len(planes)), np.uint8), planes, np.zeros(2), np.ones(2), False)
    grid, nodes = cell_grid(scan), np.zeros((NODES, 2))
    first, near = image_features(grid.channels)
    second = context_features(near, np.zeros((2 * structures, *near.shape[1:]), np.float32))
    return FeatureCounts(
        (len(first), len(second)),
        len(strip_features(scan, Strip.along(nodes, False, 1))),
        len(pose_features(pose_atlas(grid), ShapePrior(nodes, nodes[None]), np.zeros((1, 5)))),
        len(traits_of(scan, grid)),
    )
