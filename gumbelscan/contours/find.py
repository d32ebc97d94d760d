"""Use a model on one image."""

from dataclasses import dataclass

import numpy as np

from gumbelscan.contours.grading import doubt_about
from gumbelscan.contours.maps import map_logits, view_scan
from gumbelscan.contours.model import Model
from gumbelscan.contours.networks import one_thread
from gumbelscan.contours.outlook import traits_of
from gumbelscan.contours.scan import prepare_scan
from gumbelscan.contours.search import search
from gumbelscan.geometry import Contour, Grey
from gumbelscan.points import Points
from gumbelscan.window import Window


@dataclass(frozen=True, eq=False)
class Found:
    """A contour for every structure of the model. Without `doubts` the result is graded ok."""

    contours: tuple[Contour, ...]
    doubts: tuple[str, ...]


def find_contours(model: Model, image: Grey, window: Window, points: Points) -> Found:
    """Find the model's structures. `points` are those of `gumbel_points` at its defaults, as in learning."""
    with one_thread():
        scan = prepare_scan(image, window, points, model.transposed)
        view = view_scan(scan)
        maps = map_logits(model.rounds, view)
        sightings = search([structure.finder for structure in model.structures], scan, view, maps)
        strange = model.outlook.strangeness(traits_of(scan, view)) > model.outlook.limit

    contours, doubts = [], ["the image is unlike the training images"] if strange else []
    for structure, sighting in zip(model.structures, sightings, strict=True):
        xy = np.clip(scan.to_pixels(sighting.curve), -0.5, np.array(image.shape[::-1]) - 0.5)
        contours.append(Contour(structure.name, xy, structure.closed))
        if doubt := doubt_about(sighting, structure.limits, structure.closed):
            doubts.append(f"{structure.name}: {doubt}")
    return Found(tuple(contours), tuple(doubts))
