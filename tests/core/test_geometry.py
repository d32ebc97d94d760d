import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from gumbelscan.core.geometry import Box, Contour, fill, resample
from gumbelscan.core.window import Window


def test_a_square_on_pixel_edges_has_its_area():
    window = Window.of_box(Box(10, 10, 20, 20))
    assert window.box == (10, 10, 20, 20)
    assert fill(window.outline, (40, 50)).sum() == 400


@given(st.integers(0, 10_000), st.integers(3, 9))
def test_fill_agrees_with_a_point_in_polygon_test(seed, vertices):
    polygon = np.random.default_rng(seed).uniform(-8, 30, (vertices, 2))
    centres = np.indices((17, 23)).reshape(2, -1)[::-1].T
    assert np.array_equal(fill(polygon, (17, 23)).ravel(), Path(polygon).contains_points(centres))


@pytest.mark.parametrize(("closed", "count"), [(False, 8), (True, 12)])
def test_resample_steps_evenly(closed, count):
    xy = resample(Contour("", np.array([[0.0, 0], [3, 0], [3, 4]]), closed))
    assert len(xy) == count
    assert np.hypot(*np.diff(xy, axis=0).T) == pytest.approx(1)
