from pathlib import Path

import numpy as np
import pytest

from gumbelscan.app.trace.learner import has_levelled_off
from gumbelscan.app.trace.variety import covering_order
from gumbelscan.core.text import command_line


def test_one_scan_of_each_kind_comes_before_a_second_and_before_a_stray():
    kinds = np.repeat([0, 1, 2, 3], [10, 10, 10, 1])
    sketches = np.array([[0, 0], [10, 0], [0, 10], [30, 30]])[kinds] + np.random.default_rng(0).normal(0, 0.3, (31, 2))
    order = covering_order(sketches, [False] * 31)
    assert sorted(order) == list(range(31))
    assert (sorted(kinds[order[:3]]), kinds[order[3]]) == ([0, 1, 2], 3)
    assert 0 not in kinds[covering_order(sketches, np.arange(31) == 4)[1:4]]


@pytest.mark.parametrize(
    ("errors", "levelled"),
    [
        ([2] * 5, False),
        ([20 / count for count in range(3, 16)], False),
        ([20 / count for count in range(3, 15)] + [9], False),
        ([9, 5, 3, *[2] * 10], True),
    ],
    ids=["too few", "falling", "one hard scan", "flat"],
)
def test_more_tracings_no_longer_help_once_the_error_is_flat(errors, levelled):
    assert has_levelled_off(dict(enumerate(errors, 3))) == levelled


def test_a_path_stays_one_word_in_the_command():
    words = ["run", Path("R&D scans"), "-o", Path("$it's")]
    assert command_line(words, windows=False) == """gumbelscan run 'R&D scans' -o '$it'"'"'s'"""
    assert command_line(words, windows=True) == """gumbelscan run "R&D scans" -o '$it''s'"""
