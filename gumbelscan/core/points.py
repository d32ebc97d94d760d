"""What every detector returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DEFAULT_MIN_STRENGTH = 0.5


@dataclass(frozen=True, eq=False)
class Points:
    """Boundary points in the coordinates of the whole image. Every array is (points,)."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    spread: NDArray[np.float64]
    """The Gumbel scale β of the point's echo, in pixels; 0 for a method that fits none."""
    weight: NDArray[np.float64]
    """The echo's share of the intensity of its A-mode scan; 0 for a method that fits none."""
    strength: NDArray[np.float64]
    """From 0 to 1: how far the point is to be trusted."""
    curve: NDArray[np.int64]
    """Points with the same number lie on one curve; -1 for a method that links none."""

    def __len__(self) -> int:
        return len(self.x)

    @property
    def xy(self) -> NDArray[np.float64]:
        return np.column_stack([self.x, self.y])


NO_POINTS = Points(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, np.int64))
