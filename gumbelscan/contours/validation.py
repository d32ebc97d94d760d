"""How far held-out results lie from their tracings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from gumbelscan.contours.examples import Example
from gumbelscan.contours.model import Validation
from gumbelscan.geometry import Contour, fill, resample

_MISSED_DICE = 0.9
_MISSED_SHARE_OF_WINDOW = 0.01


class Error(NamedTuple):
    image: str
    distance_px: float
    dice: float | None
    gross: bool


def compare(found: Contour, example: Example) -> Error:
    tracing = next(contour for contour in example.contours if contour.name == found.name)
    truth, guess = resample(tracing), resample(found)
    gaps = KDTree(guess).query(truth)[0]
    if not found.closed:
        # A layer is judged only as far as it was traced.
        side_px = np.sqrt(example.window.box.width * example.window.box.height)
        return Error(example.name, float(gaps.mean()), None, bool(gaps.mean() > _MISSED_SHARE_OF_WINDOW * side_px))
    gaps = np.concatenate([gaps, KDTree(truth).query(guess)[0]])
    one, other = (fill(contour.xy, example.image.shape) for contour in (tracing, found))
    dice = float(2 * (one & other).sum() / max(one.sum() + other.sum(), 1))
    return Error(example.name, float(gaps.mean()), dice, dice < _MISSED_DICE)


def summarise(errors: Sequence[Error]) -> Validation:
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
