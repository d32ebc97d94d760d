"""What a named measurement is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from gumbelscan.core.errors import UsageError, did_you_mean

Kind = Literal["thickness", "area", "perimeter", "depth", "width"]


@dataclass(frozen=True)
class Definition:
    """A `thickness` lies `between` two contours, the upper one first; the other kinds are `of` one.

    `at` is a site, from 0 at the left end to 1 at the right (for a width, from top to bottom). Without it a
    thickness is the mean, and a depth or width is the whole extent.
    """

    name: str
    kind: Kind
    of: str | None = None
    between: tuple[str, str] | None = None
    at: float | None = None

    def __post_init__(self) -> None:
        if self.kind == "thickness" and (self.between is None or self.of is not None):
            raise UsageError("a thickness needs `between: [UPPER, LOWER]`, and no `of`")
        if self.kind != "thickness" and (self.of is None or self.between is not None):
            raise UsageError(f"{self.kind} needs `of: CONTOUR`, and no `between`")
        if self.at is not None and self.kind in ("area", "perimeter"):
            raise UsageError(f"{self.kind} has no site, so leave out `at`")

    @property
    def contours(self) -> tuple[str, ...]:
        return self.between or (str(self.of),)


def check_definitions(definitions: Sequence[Definition], closed: Mapping[str, bool]) -> None:
    """Refuse measurements that can never be taken of these contours. `closed` says which of them are regions."""
    for definition in definitions:
        for name in definition.contours:
            if name not in closed:
                raise UsageError(
                    f"measurements: {definition.name}: there is no contour named `{name}`, only {', '.join(closed)}."
                    + did_you_mean(name, closed)
                )
        if definition.of is not None and not closed[definition.of]:
            raise UsageError(
                f"measurements: {definition.name}: `{definition.of}` is a layer, and has no {definition.kind}"
            )
