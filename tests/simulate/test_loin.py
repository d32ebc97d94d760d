from itertools import pairwise

import cv2
import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from gumbelscan.core.errors import UsageError
from gumbelscan.core.geometry import fill
from gumbelscan.simulate.acoustics import FieldOfView
from gumbelscan.simulate.anatomy import Difficulty, grow
from gumbelscan.simulate.loin import simulate_loin
from gumbelscan.simulate.tissues import medium_of


@pytest.fixture(scope="module")
def phantoms():
    return [simulate_loin(seed, difficulty=0) for seed in range(12)]


@pytest.fixture(scope="module")
def hard():
    return [simulate_loin(seed, difficulty=1) for seed in range(12)]


def inside(phantom, margin_mm=0):
    """The loin, grown by a margin or, if that is negative, shrunk."""
    loin = fill(phantom.contours[-1].xy, phantom.image.shape)
    return (distance_transform_edt(~loin) - distance_transform_edt(loin)) * phantom.spacing_mm < margin_mm


def area_cm2(phantom):
    return fill(phantom.contours[-1].xy, phantom.image.shape).sum() * phantom.spacing_mm**2 / 100


def test_a_seed_gives_one_picture(phantoms):
    assert np.array_equal(simulate_loin(0, difficulty=0).image, phantoms[0].image)
    assert not np.array_equal(phantoms[0].image, phantoms[1].image)


@pytest.mark.parametrize("size", [(213, 309), (1080, 1920), (500, 300)])
def test_every_size_shows_the_same_whole_animal(phantoms, size):
    phantom = simulate_loin(3, size, difficulty=0)
    assert (phantom.image.shape, phantom.image.dtype) == (size, np.uint8)
    names = [(contour.name, contour.closed) for contour in phantom.contours]
    assert names == [("skin", False), ("fat1", False), ("fat2", False), ("loin", True)]
    assert all(((c.xy >= 0) & (c.xy <= np.subtract(size[::-1], 1))).all() for c in phantom.contours)
    assert area_cm2(phantom) == pytest.approx(area_cm2(phantoms[3]), rel=0.005)


@pytest.mark.parametrize("size", [(0, 100), (31, 100), (5000, 5000), (100, 500)])
def test_sizes_past_the_limits_are_refused(size):
    with pytest.raises(UsageError, match=f"{size[1]}x{size[0]}"):
        simulate_loin(0, size)


@pytest.mark.parametrize(
    ("level", "thinnest_mm", "thickest_mm", "least_cm2", "most_cm2"), [(0, 11, 30, 34, 57), (1, 9, 15, 25, 37)]
)
def test_animals_vary_and_their_layers_never_cross(level, thinnest_mm, thickest_mm, least_cm2, most_cm2):
    backfat_mm, area_mm2 = [], []
    for seed in range(200):
        animal = grow(np.random.default_rng(seed), Difficulty(level))
        x, y = animal.loin.xy.T
        depths = [np.interp(x, *layer.xy.T) for layer in (animal.skin, animal.fat1, animal.fat2)] + [y]
        assert all((lower - upper).min() > 1.5 for upper, lower in pairwise(depths))
        assert np.abs(x).max() < 63
        backfat_mm.append((y - depths[0]).min())
        area_mm2.append(cv2.contourArea(animal.loin.xy.astype(np.float32)))
    assert (min(backfat_mm), max(backfat_mm)) == pytest.approx((thinnest_mm, thickest_mm), rel=0.15)
    assert (min(area_mm2) / 100, max(area_mm2) / 100) == pytest.approx((least_cm2, most_cm2), rel=0.12)


@pytest.mark.parametrize("index", range(4), ids=["skin", "fat1", "fat2", "loin"])
def test_echoes_peak_on_the_contours(phantoms, index):
    offsets = np.linspace(-4, 4, 33, dtype=np.float32)
    profile = np.zeros(len(offsets))
    for phantom in phantoms:
        x, y = phantom.contours[index].xy.astype(np.float32).T
        profile += cv2.remap(phantom.image, x + 0 * offsets[:, None], y + offsets[:, None], cv2.INTER_LINEAR).mean(1)
    assert abs(offsets[profile.argmax()]) <= 0.5
    assert profile.max() > 1.25 * max(profile[0], profile[-1])


def test_the_sides_of_the_loin_reflect_less_than_its_top_and_bottom(phantoms):
    for phantom in phantoms:
        xy = phantom.contours[-1].xy
        run, rise = np.abs(np.gradient(xy, axis=0)).T
        grey = phantom.image[tuple(np.rint(xy).astype(int).T[::-1])]
        assert grey[rise > 2 * run].mean() < 0.7 * grey[rise < 0.3 * run].mean()


def test_the_rib_casts_a_shadow(phantoms):
    for phantom in phantoms:
        top = int(phantom.contours[-1].xy[:, 1].max() + 14 / phantom.spacing_mm)
        under_loin = cv2.blur(phantom.image[top : top + 20, 60:-60], (31, 19))[10]
        assert under_loin.min() < 0.4 * under_loin.max()


def test_seeds_span_the_range_and_the_traits_that_they_report_give_the_same_scan():
    drawn = [simulate_loin(seed, (100, 106)) for seed in range(10)]
    assert min(each.difficulty for each in drawn) < 0.2 and max(each.difficulty for each in drawn) == 1
    again = simulate_loin(9, (100, 106), drawn[9].difficulty, drawn[9].marbling_percent)
    assert np.array_equal(again.image, drawn[9].image)


def test_a_hard_loin_is_wide_and_shallow_under_thin_arched_fat_and_over_blackness(hard):
    for phantom in hard:
        rows, skin, loin = len(phantom.image), phantom.contours[0].xy[:, 1], phantom.contours[-1].xy
        width, depth = np.ptp(loin, axis=0)
        assert 2 < width / depth < 3.2
        assert loin[:, 1].max() < 0.56 * rows
        assert 0.07 < (loin[:, 1].min() - skin.min()) / rows < 0.14
        assert np.ptp(skin) > 0.12 * rows
        assert phantom.image[int(0.7 * rows) :].mean() < 20


def test_the_pad_is_dark_but_for_level_lines(hard):
    for phantom in hard:
        wedge = phantom.image[10:35, :20].mean(axis=1)
        assert wedge.mean() < 40 and wedge.max() > 1.5 * wedge.min()


def test_streaks_in_a_hard_loin_are_as_bright_as_its_boundary(hard):
    for phantom in hard:
        boundary = phantom.image[tuple(np.rint(phantom.contours[-1].xy).astype(int).T[::-1])]
        assert np.percentile(phantom.image[inside(phantom, -3)], 97) > np.percentile(boundary, 60)


def test_the_bottom_of_a_hard_loin_is_a_step_and_its_ends_a_change_of_texture(hard):
    steps, levels, roughnesses = [], [], []
    for phantom in hard:
        (x, y), (rows, columns) = phantom.contours[-1].xy.T, np.indices(phantom.image.shape)
        within, without = inside(phantom, -1) & ~inside(phantom, -8), inside(phantom, 8) & ~inside(phantom, 1)
        aside = np.abs(columns - x.mean()) / np.ptp(x)
        bottom = (rows > y.mean()) & (aside < 0.25)
        ends = (aside > 0.42) & (rows > np.interp(columns, *phantom.contours[2].xy.T) + 25) & (rows < y.max() - 30)
        patches = cv2.blur(phantom.image, (7, 3))
        steps.append(patches[without & bottom].mean() / patches[within & bottom].mean())
        levels.append(patches[without & ends].mean() / patches[within & ends].mean())
        roughnesses.append(patches[without & ends].std() / patches[within & ends].std())
    assert np.mean(steps) > 1.3
    assert np.mean(levels) == pytest.approx(1, abs=0.15)
    assert np.mean(roughnesses) < 0.8


@pytest.mark.parametrize("percent", [0, 8, 25])
def test_marbling_is_the_share_of_the_loin_that_streaks_take_up(percent):
    view, rng = FieldOfView(400, 424), np.random.default_rng
    animal = grow(rng(0), Difficulty(1))
    lean, marbled = (medium_of(animal, view, Difficulty(1), each, rng(1)).scatter_db for each in (0, percent))
    loin = fill(view.to_pixels(animal.loin.xy, view.grid_shape), view.grid_shape)
    added_db = (marbled - lean)[loin]
    assert 100 * np.mean(added_db > np.median(added_db) + 0.01) == pytest.approx(percent, abs=2)
