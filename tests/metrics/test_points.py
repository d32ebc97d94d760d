from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric.binary import asd
from scipy.spatial.distance import cdist

from gumbelscan.core.errors import InputError, UsageError
from gumbelscan.core.geometry import Contour, fill
from gumbelscan.metrics.pixels import pixel_chains
from gumbelscan.metrics.points import STRENGTHS, Tolerance, TracedPixels, f_score, score_by_strength, score_points

SIZE = (100, 120)
TURN = np.linspace(0, 2 * np.pi, 200, endpoint=False)
ELLIPSE = Contour("ellipse", np.column_stack([60 + 40 * np.cos(TURN), 50 + 30 * np.sin(TURN)]), closed=True)


def line(*xy):
    return Contour("line", np.array(xy, float), closed=False)


def grid(xs, ys):
    return np.array([(x, y) for x in xs for y in ys], float)


def test_the_papers_figures_by_hand():
    # Traced pixels x = 10..14 lie 0, 1, 2, 1 and 0 px from the first two points; the other two are nearest to none.
    traced = TracedPixels([line((10, 20), (14, 20))], SIZE, Tolerance(1))
    scores = score_points(traced, np.array([[10, 20], [14, 20], [50, 50], [12, 23]], float))
    assert astuple(scores) == pytest.approx((0.8, 0.56**0.5, 2, 50, 2 / 4, 4 / 5, 8 / 13, 4))


def test_no_points_is_a_miss():
    scores = score_points(TracedPixels([ELLIPSE], SIZE), np.empty((0, 2)))
    assert (scores.precision, scores.recall, scores.f) == (0, 0, 0)
    assert np.isnan(scores.mean_px)


def test_only_far_points():
    scores = score_points(TracedPixels([line((10, 20), (14, 20))], SIZE), grid(range(10, 15), [90]))
    assert (scores.mean_px, scores.outliers_percent, scores.f) == (70, 0, 0)


def test_the_default_tolerance_follows_the_diagonal():
    assert TracedPixels([ELLIPSE], (600, 800)).tolerance_px == pytest.approx(7.5)


def test_a_tolerance_is_pixels_or_a_percentage():
    assert [Tolerance.parse(text).px((600, 800)) for text in ("4", "4px", "2%", "2 %")] == [4, 4, 20, 20]
    for text in ("0.0075", "-1", "nan", "inf", "wide", ""):
        with pytest.raises(UsageError, match="tolerance"):
            Tolerance.parse(text)


@pytest.mark.parametrize("axes", [[0, 1], [1, 0]], ids=["level", "upright"])
def test_a_blob_earns_no_more_than_a_line(axes):
    traced = TracedPixels([line(*np.array([(10, 20), (59, 20)])[:, axes])], SIZE, Tolerance(3))
    assert score_points(traced, grid(range(10, 60), [22])[:, axes]).f == 1
    blob = score_points(traced, grid(range(10, 60), range(18, 23))[:, axes])
    assert (blob.precision, blob.recall) == (1 / 5, 1)


def test_jitter_within_the_tolerance_costs_nothing_on_a_slope():
    x = np.arange(10, 91.0)
    y = 10 + (x - 10) * 0.75 + np.random.default_rng(0).uniform(-3, 3, len(x))
    assert score_points(TracedPixels([line((10, 10), (90, 70))], SIZE, Tolerance(4)), np.column_stack([x, y])).f == 1


def test_close_layers_are_each_credited():
    traced = TracedPixels([line((10, 20), (59, 20)), line((10, 23), (59, 23))], SIZE, Tolerance(5))
    assert score_points(traced, grid(range(10, 60), [20, 23])).precision == 1


def test_a_regions_own_border_is_perfect():
    traced = TracedPixels([ELLIPSE], SIZE)
    assert astuple(score_points(traced, traced.xy))[:7] == (0, 0, 0, 0, 1, 1, 1)


def test_a_line_has_the_same_pixels_however_finely_it_was_traced():
    coarse = line((3, 5), (43, 25))
    for other in (line(*np.linspace(*coarse.xy, 777)), line(*np.linspace(*coarse.xy, 7))):
        assert pixel_chains(other, SIZE)[0] == pytest.approx(pixel_chains(coarse, SIZE)[0])


def test_a_tracing_outside_the_image_has_no_pixels():
    with pytest.raises(InputError, match="no pixel"):
        TracedPixels([line((-30, 5), (-2, 5))], SIZE)
    assert len(TracedPixels([line((-30, 5), (2, 5))], SIZE)) == 3


def test_mean_distance_is_medpys():
    xy = grid(range(3, 120, 9), range(2, 100, 13))
    dots = np.zeros(SIZE, bool)
    dots[xy[:, 1].astype(int), xy[:, 0].astype(int)] = True
    assert score_points(TracedPixels([ELLIPSE], SIZE), xy).mean_px == pytest.approx(asd(fill(ELLIPSE.xy, SIZE), dots))


@given(seed=st.integers(0, 1000), count=st.integers(1, 400), tolerance_px=st.floats(0.5, 20))
def test_the_shortcuts_change_nothing(seed, count, tolerance_px):
    random = np.random.default_rng(seed)
    xy, strength = random.uniform(0, 100, (count, 2)), random.integers(0, 11, count) / 10
    traced = TracedPixels([ELLIPSE, line((0, 4), (110, 15))], SIZE, Tolerance(tolerance_px))
    distances = cdist(traced.xy, xy)
    nearest_px = distances.min(axis=1)
    outliers = 100 * (1 - len(set(distances.argmin(axis=1))) / count)
    scores = score_points(traced, xy)
    assert astuple(scores)[:4] == pytest.approx((nearest_px.mean(), nearest_px.std(), nearest_px.max(), outliers))
    assert scores.recall == pytest.approx((nearest_px <= tolerance_px).mean())

    precision, recall = score_by_strength(traced, xy, strength)
    for i in (0, 6, 19):
        kept = score_points(traced, xy[strength >= STRENGTHS[i]])
        assert (recall[i], f_score(precision, recall)[i]) == pytest.approx((kept.recall, kept.f))
