"""How fine and how thorough a model must be, which depends on the size of its smallest structure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gumbelscan.learning.features.maps import CELL
from gumbelscan.learning.search.breadth import Breadth
from gumbelscan.learning.train.examples import Survey
from gumbelscan.learning.train.views import TracedScan

_AMPLE_CELLS = 20
_SMALL_SHARE = 0.1


class Plan(NamedTuple):
    pooling: tuple[int, int]
    """How many cells, across and down, the maps take as one."""

    @property
    def members(self) -> int:
        """Of each final ensemble. A second network helps to find a small structure, and adds little to a large one."""
        return 2 if self.pooling == (1, 1) else 1

    @property
    def breadth(self) -> Breadth:
        """A small region has many more places to be."""
        return Breadth(3000, 30, stride=1) if self.pooling == (1, 1) else Breadth(600, 30, stride=2)


def plan_for(survey: Survey, traced: Sequence[TracedScan]) -> Plan:
    """Cells are paired along an axis on which even the small tracings span many. A layer needs every row."""
    extents = [
        np.quantile([np.ptp(curve, axis=0) for curve in curves if curve is not None], _SMALL_SHARE, axis=0)
        for curves in zip(*(item.curves for item in traced), strict=True)
    ]
    wide, tall = np.min(extents, axis=0) > _AMPLE_CELLS * CELL
    return Plan((2 if wide else 1, 2 if tall and not survey.layers else 1))
