from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gumbelscan.core.errors import InputError
from gumbelscan.core.geometry import Contour
from gumbelscan.learning.train.examples import MAX_STRUCTURES, MAX_TRACINGS, Example, left_to_right, survey_tracings
from gumbelscan.learning.train.fit import deal_folds
from tests.learning.drawings import line, oval, whole

IMAGE = np.zeros((100, 100), np.uint8)
TOP, BOTTOM = line("top", (0, 20), (99, 25)), line("bottom", (99, 70), (0, 60))
EYE = oval("eye", (50, 45), (20, 10))


def examples(*tracings):
    return [Example(f"scan{index}", IMAGE, whole(IMAGE), tuple(each)) for index, each in enumerate(tracings)]


def test_layers_are_ordered_by_where_they_overlap_and_not_by_mean_depth():
    steep, flat = line("steep", (0, 10), (99, 90)), line("flat", (0, 30), (15, 30))
    assert survey_tracings(examples(*[[flat, steep]] * 3)).layers == ("steep", "flat")


def test_structures_need_not_be_traced_together():
    survey = survey_tracings(examples(*[[BOTTOM]] * 3, *[[EYE, TOP]] * 3))
    assert (survey.layers, survey.regions, survey.transposed) == (("top", "bottom"), ("eye",), False)


def test_scans_are_mirrored_unless_a_structure_keeps_to_one_side():
    left, right = oval("eye", (25, 50), (9, 9)), oval("eye", (75, 50), (9, 9))
    assert survey_tracings(examples([left], [right], [left], [right])).mirror
    assert not survey_tracings(examples([left], [left], [left])).mirror


def test_a_layer_drawn_backwards_with_a_wobble_becomes_a_function():
    drawn = np.array([[9.0, 0], [5, 1], [6, 2], [2, 3], [2, 4], [0, 5]])
    assert left_to_right(drawn).tolist() == [[0, 5], [2, 4], [6, 2], [9, 0]]


@pytest.mark.parametrize(
    ("third", "message"),
    [
        ([], "at least 3 traced images.*found 2"),
        ([TOP, BOTTOM, EYE], "'eye' is traced in only 1 of 3 images \\(scan2\\)"),
        ([TOP, TOP], r"'top' has several objects on 1 of 3 images \(scan2\)"),
        ([replace(EYE, name="top"), BOTTOM], "scan2: the tracing of 'top' is a closed region, but an open layer"),
        ([replace(TOP, name="bottom"), replace(BOTTOM, name="top")], "'bottom' is above 'top' in scan2"),
        ([line("top", (50, 0), (51, 99)), BOTTOM], "scan2: the layer 'top' does not run steadily across"),
        ([Contour("top", EYE.xy, closed=False), BOTTOM], "scan2: the layer 'top' does not run steadily"),
        ([line("top", (5, 5), (6, 5))], "scan2: the tracing of 'top' is less than 3 pixels long"),
        ([replace(TOP, closed=True)], "encloses no area"),
        ([replace(TOP, xy=TOP.xy + np.array([0, 100]))], "outside the scan window"),
        ([replace(TOP, xy=TOP.xy * np.nan)], "not a number"),
        ([replace(TOP, name="")], "must have a name"),
    ],
)
def test_inconsistent_tracings_are_refused_by_name(third, message):
    with pytest.raises(InputError, match=message):
        survey_tracings(examples([TOP, BOTTOM], [TOP, BOTTOM], third))


def ribs(count):
    names = ["rib"] if count == 1 else [f"rib{number + 1}" for number in range(count)]
    return [TOP, *(replace(oval(name, (20 + 30 * at, 50), (8, 8)), label="rib") for at, name in enumerate(names))]


@pytest.mark.parametrize("counts", [(1, 1, 1, 2, 3), (2, 2, 2, 3), (1, 1, 1, 2, 2, 2)])
def test_a_class_with_now_more_objects_and_now_fewer_gets_one_message(counts):
    with pytest.raises(InputError, match=r"^'rib' has several objects on \d of \d images[^\n]*--structures$"):
        survey_tracings(examples(*map(ribs, counts)))


def test_objects_that_every_scan_has_are_learned_by_their_numbers():
    assert survey_tracings(examples(*[ribs(2)] * 3)).regions == ("rib1", "rib2")


def test_the_limits_are_stated():
    with pytest.raises(InputError, match=f"at most {MAX_STRUCTURES}"):
        survey_tracings(examples(*[[replace(EYE, name=str(index)) for index in range(MAX_STRUCTURES + 1)]] * 3))
    with pytest.raises(InputError, match=f"at most {MAX_TRACINGS}"):
        survey_tracings(examples(*[[EYE]] * (MAX_TRACINGS + 1)))


@given(st.lists(st.sets(st.integers(0, 11), min_size=3), min_size=1, max_size=MAX_STRUCTURES))
def test_no_fold_holds_all_the_tracings_of_a_structure(traced_in):
    images = sorted(set().union(*traced_in))
    tracings = [[replace(EYE, name=str(k)) for k, where in enumerate(traced_in) if image in where] for image in images]
    folds = dict(zip(images, deal_folds(examples(*tracings), np.random.default_rng(0)), strict=True))
    assert all(len({folds[image] for image in where}) > 1 for where in traced_in)
