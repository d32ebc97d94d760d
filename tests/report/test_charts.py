import re
from xml.etree import ElementTree

import numpy as np
import pytest

from gumbelscan.report.drawing import charts


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("values", [[0], [7, 7], [-1e7, 0.001, 1e7], [1e7, 1e7 + 0.001], range(12)], ids=str)
def test_any_values_give_sound_charts(values):
    values = np.array(values, float)
    flagged = np.arange(len(values)) % 3 == 1
    for svg in (
        charts.histogram("a", values, flagged),
        charts.bland_altman("a", "b", values, values[::-1], flagged, "all images"),
        charts.over_time("clip", "a", "Frame", np.arange(len(values), dtype=float), values, flagged),
    ):
        assert ("check" in texts(svg)) == flagged.any()
        assert not re.search(rb"\b(nan|inf)\b", svg)


def test_bland_altman_shows_the_bias_and_its_limits():
    svg = charts.bland_altman("a", "b", np.array([10.0, 20, 30]), np.array([11.0, 22, 33]), np.zeros(3, bool), "all")
    assert {"bias +2.00", "+0.04", "+3.96"} <= set(texts(svg))


def test_names_stay_text():
    assert "<b>&$x^$豚\ufffd" in texts(charts.histogram("<b>&$x^$豚\x07", np.ones(1), np.zeros(1, bool)))
