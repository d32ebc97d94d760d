"""How far held-out results lie from their tracings, by the metric of `evaluate`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gumbelscan.core.geometry import Contour
from gumbelscan.learning.model import Validation
from gumbelscan.learning.train.examples import Example
from gumbelscan.metrics.contours import score_contour

_MISSED_DICE = 0.9
_MISSED_SHARE_OF_WINDOW = 0.01


class HeldOutError(NamedTuple):
    image: str
    distance_px: float
    dice: float | None
    gross: bool


def compare(found: Contour, example: Example) -> HeldOutError:
    tracing = next(contour for contour in example.contours if contour.name == found.name)
    scores = score_contour(tracing, found, example.image.shape)
    # A contour that has collapsed to no pixel has no distance, and counts as being a window away.
    side_px = (example.window.box.width * example.window.box.height) ** 0.5
    distance_px = float(np.nan_to_num(scores.distance_px, nan=side_px))
    if found.closed:
        return HeldOutError(example.name, distance_px, scores.dice, scores.dice < _MISSED_DICE)
    return HeldOutError(example.name, distance_px, None, distance_px > _MISSED_SHARE_OF_WINDOW * side_px)


def summarise(errors: Sequence[HeldOutError]) -> Validation:
    distances = [error.distance_px for error in errors]
    overlaps = [error.dice for error in errors if error.dice is not None]
    return Validation(
        tracings=len(errors),
        distance_px=float(np.mean(distances)),
        median_distance_px=float(np.median(distances)),
        worst_distance_px=max(distances),
        worst_image=errors[int(np.argmax(distances))].image,
        dice=float(np.mean(overlaps)) if overlaps else None,
    )
