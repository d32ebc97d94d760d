"""All that is known of an image while one structure is sought."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gumbelscan.learning.ensemble import probability
from gumbelscan.learning.features.maps import CELL, CellGrid
from gumbelscan.learning.features.poses import pose_atlas
from gumbelscan.learning.features.scan import Floats, Scan, sample


@dataclass(frozen=True, eq=False)
class Evidence:
    """`maps` is the structure's (2, rows, columns) logits."""

    scan: Scan
    grid: CellGrid
    maps: Floats

    @cached_property
    def inside(self) -> Floats:
        return probability(self.maps[0])

    @cached_property
    def atlas(self) -> Floats:
        return pose_atlas(self.grid)

    def boundary_at(self, positions: Floats) -> Floats:
        """The boundary map's logits at positions in units."""
        return sample(self.maps[1], (positions - self.grid.origin.astype(np.float32)) / CELL)
