"""All that the search needs of a model: the networks of the maps, a finder for each structure, and the weights."""

from dataclasses import dataclass

from gumbelscan.learning.ensemble import Ensemble
from gumbelscan.learning.features.maps import CellGrid, map_logits
from gumbelscan.learning.features.scan import Scan
from gumbelscan.learning.search.candidates import Candidate, Finder, search
from gumbelscan.learning.search.weights import Weights


@dataclass(frozen=True, eq=False)
class Searcher:
    rounds: tuple[Ensemble, Ensemble]
    finders: tuple[Finder, ...]
    weights: Weights
    mirrored: bool
    """Whether left and right are alike, so that the mirrored scan gives a second opinion."""

    def search(self, scan: Scan, grid: CellGrid) -> list[Candidate]:
        maps = map_logits(self.rounds, grid, (-2 if scan.transposed else -1) if self.mirrored else None)
        return search(self.finders, scan, grid, maps, self.weights)
