"""Use a model on one image."""

import numpy as np

from gumbelscan.core.geometry import Contour, Grey
from gumbelscan.core.points import Points
from gumbelscan.core.window import Window
from gumbelscan.learning.ensemble import one_thread
from gumbelscan.learning.features.maps import cell_grid, map_logits
from gumbelscan.learning.features.scan import prepare_scan
from gumbelscan.learning.grading import doubt_about
from gumbelscan.learning.model import Model
from gumbelscan.learning.novelty import traits_of
from gumbelscan.learning.search.candidates import search


def find_contours(model: Model, image: Grey, window: Window, points: Points) -> tuple[Contour, ...]:
    """Each of the model's structures, with its doubts. `points` are the default detector's, as in learning."""
    with one_thread():
        scan = prepare_scan(image, window, points, model.planes, model.transposed)
        grid = cell_grid(scan)
        maps = map_logits(model.rounds, grid)
        candidates = search([structure.finder for structure in model.structures], scan, grid, maps)
        novel = model.novelty.of(traits_of(scan, grid)) > model.novelty.limit

    contours = []
    for structure, candidate in zip(model.structures, candidates, strict=True):
        xy = np.clip(scan.to_pixels(candidate.curve), -0.5, np.array(image.shape[::-1]) - 0.5)
        doubts = [
            "the image is unlike the training images" if novel else None,
            doubt_about(candidate, structure.limits, structure.closed),
        ]
        contours.append(Contour(structure.name, xy, structure.closed, "model", tuple(filter(None, doubts))))
    return tuple(contours)
