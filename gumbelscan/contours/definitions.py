"""What a named measurement is."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

Kind = Literal["thickness", "area", "perimeter", "depth", "width"]


@dataclass(frozen=True)
class Definition:
    """A `thickness` lies `between` two contours, the upper one first; the other kinds are `of` one.

    `at` is a site, from 0 at the left end to 1 at the right (for a width, from top to bottom). Without it a
    thickness is the mean, and a depth or width is the whole extent.
    """

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid", "allow_inf_nan": False}

    name: str
    kind: Kind
    of: str | None = None
    between: tuple[str, str] | None = None
    at: float | None = field(default=None, metadata={"ge": 0, "le": 1})

    def __post_init__(self) -> None:
        if self.kind == "thickness" and (self.between is None or self.of is not None):
            raise ValueError("a thickness needs `between: [UPPER, LOWER]`, and no `of`")
        if self.kind != "thickness" and (self.of is None or self.between is not None):
            raise ValueError(f"{self.kind} needs `of: CONTOUR`, and no `between`")
        if self.at is not None and self.kind in ("area", "perimeter"):
            raise ValueError(f"{self.kind} has no site, so leave out `at`")

    @property
    def contours(self) -> tuple[str, ...]:
        return self.between or (str(self.of),)
