"""How widely the search looks. The results of a stored model rest on this, so a model carries it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Breadth:
    """Margins are in nats of a candidate's score. All but `stride` are of regions, which have many more rivals."""

    poses: int
    """How many poses are rated. The best sixth are tried flatter and taller too."""
    nudges: int
    """How many poses round each of the best are averaged."""
    stride: int
    """A wide strip is read at every so many nodes, as its networks learned it."""
    guess_margin: float = 0.6
    """A guess this far behind the best is not worth a strip."""
    finalist_margin: float = 0.4
    """A candidate this far behind is not worth a second wide strip."""
    narrow_strips: int = 1
    """How many of the finalists get one."""
