"""What every detector returns."""

from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

DEFAULT_MIN_STRENGTH = 0.5
ECHO, STEP = "echo", "step"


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
    kind: NDArray[np.str_] = field(default_factory=lambda: np.array([], str))
    """`echo` on a bright interface, or `step` on a change of brightness or texture. Left out, it is `echo` for all."""

    def __post_init__(self) -> None:
        if not len(self.kind):
            object.__setattr__(self, "kind", np.full(len(self), ECHO))

    def __getitem__(self, which: NDArray[np.bool_]) -> "Points":
        return Points(*(getattr(self, each.name)[which] for each in fields(self)))

    def __add__(self, other: "Points") -> "Points":
        return Points(*(np.concatenate([getattr(self, each.name), getattr(other, each.name)]) for each in fields(self)))

    def __len__(self) -> int:
        return len(self.x)

    @property
    def xy(self) -> NDArray[np.float64]:
        return np.column_stack([self.x, self.y])


NO_POINTS = Points(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, np.int64))
