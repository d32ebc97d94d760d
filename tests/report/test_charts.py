import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gumbelscan.report import charts
from gumbelscan.report.svg import BLUE, ORANGE, Chart, ticks

VALUES = st.lists(st.floats(-1e7, 1e7).map(lambda value: round(value, 3)), min_size=1, max_size=12).map(np.array)


def marks(svg, **attributes):
    return [each.get("d") for each in ElementTree.fromstring(svg) if attributes.items() <= each.attrib.items()]


def test_ticks_are_round():
    assert ticks([0, 1]).tolist() == [0, 0.2, 0.4, 0.6, 0.8, 1]
    assert ticks([13, np.nan, 38]).tolist() == [10, 15, 20, 25, 30, 35, 40]


@given(VALUES)
def test_any_values_give_sound_charts(values):
    axis, flagged = ticks(values), np.arange(len(values)) % 3 == 1
    assert axis[0] <= values.min() <= values.max() <= axis[-1]
    assert 2 <= len(axis) <= 9
    for svg in (
        charts.histogram("a", values, flagged),
        charts.bland_altman("a", "b", values, values[::-1], flagged, only_ok=False),
        charts.over_time("clip", "a", "Frame", np.arange(len(values), dtype=float), values, flagged),
    ):
        assert ElementTree.fromstring(svg).tag.endswith("svg")
        assert not re.search(rb"\b(nan|inf)\b", svg)


def test_marks_lie_where_the_axes_say_and_a_line_breaks_at_gaps():
    chart = Chart("", "", "", "", [0, 10], [0, 10])
    chart.line([0, 2, 5, 10], [0, np.nan, 5, 10])
    assert marks(chart.to_bytes(), stroke=BLUE) == ["M62.0 274.0h0M262.0 164.0h0L462.0 54.0h0"]


def test_a_histogram_counts_every_value_and_stacks_the_flagged():
    svg = charts.histogram("a", np.array([1.0, 1, 1, 9]), np.array([False, False, True, False]))

    def heights(colour):
        return [np.subtract(*map(float, re.search(r" (.+?)V(.+?)H", d).groups())) for d in marks(svg, fill=colour) if d]

    one = heights(ORANGE)[0]
    assert heights(BLUE) == pytest.approx([2 * one, one])


def test_names_stay_text():
    svg = charts.histogram("<b>&豚\x07", np.ones(1), np.zeros(1, bool))
    assert "<b>&豚\ufffd" in [each.text for each in ElementTree.fromstring(svg)]
