from dataclasses import astuple, replace
from math import nan

import numpy as np
import pytest
from medpy.metric import binary

from gumbelscan.core.geometry import Contour, fill
from gumbelscan.metrics.contours import pair_contours, score_contour

SIZE = (90, 110)


def layer(name, y, start=0, stop=100):
    return Contour(name, np.array([[start, y], [stop, y]], float), closed=False)


def square(left):
    return Contour("square", np.array([[0, 0], [20, 0], [20, 20], [0, 20]]) + np.array([left, 9]) + 0.5, closed=True)


def blob(seed):
    turn = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    radius = np.random.default_rng(seed).uniform(10, 55, len(turn))
    return Contour("blob", np.column_stack([55 + radius * np.cos(turn), 45 + radius * np.sin(turn)]), closed=True)


def test_dice_of_shifted_squares():
    assert score_contour(square(10), square(15), SIZE).dice == 0.75


@pytest.mark.parametrize("seed", range(5))
def test_regions_score_as_in_medpy(seed):
    traced, found = blob(seed), blob(seed + 100)
    masks = fill(found.xy, SIZE), fill(traced.xy, SIZE)
    expected = binary.assd(*masks), binary.hd95(*masks), binary.dc(*masks)
    assert astuple(score_contour(traced, found, SIZE)) == pytest.approx(expected)


@pytest.mark.parametrize("axes", [[0, 1], [1, 0]], ids=["level", "upright"])
def test_a_layer_is_judged_where_it_was_traced(axes):
    traced, found = (replace(each, xy=each.xy[:, axes]) for each in (layer("a", 20, 30, 60), layer("a", 23)))
    scores = score_contour(traced, found, SIZE)
    assert astuple(scores) == pytest.approx((3, 3, nan), nan_ok=True)


def test_a_layer_that_stops_short_pays_for_it():
    # The last 50 traced pixels are 1 to 50 px away; 101 traced and 51 found pixels are pooled.
    assert score_contour(layer("a", 20), layer("a", 20, 0, 50), SIZE).distance_px == pytest.approx(1275 / 152)


@pytest.mark.parametrize("found", [None, square(500)])
def test_nothing_found_is_a_miss(found):
    assert astuple(score_contour(square(10), found, SIZE)) == pytest.approx((nan, nan, 0), nan_ok=True)


def test_names_pair_before_nearness():
    skin, fat = layer("skin", 40), layer("fat", 10)
    assert pair_contours([layer("skin", 10), layer("fat", 40)], [fat, skin]) == [skin, fat]


def test_other_names_pair_by_nearness_within_their_kind():
    upper, lower = layer("a", 12), layer("b", 50)
    tracing = [layer("1", 48), square(10), layer("2", 80), layer("3", 10)]
    assert pair_contours(tracing, [upper, lower]) == [lower, None, None, upper]
