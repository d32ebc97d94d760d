from itertools import pairwise

import cv2
import numpy as np
import pytest

from gumbelscan.core.errors import UsageError
from gumbelscan.core.geometry import fill
from gumbelscan.simulate.anatomy import grow
from gumbelscan.simulate.loin import simulate_loin


@pytest.fixture(scope="module")
def phantoms():
    return [simulate_loin(seed) for seed in range(12)]


def area_cm2(phantom):
    return fill(phantom.contours[-1].xy, phantom.image.shape).sum() * phantom.spacing_mm**2 / 100


def test_a_seed_gives_one_picture(phantoms):
    assert np.array_equal(simulate_loin(0).image, phantoms[0].image)
    assert not np.array_equal(phantoms[0].image, phantoms[1].image)


@pytest.mark.parametrize("size", [(213, 309), (1080, 1920), (500, 300)])
def test_every_size_shows_the_same_whole_animal(phantoms, size):
    phantom = simulate_loin(3, size)
    assert (phantom.image.shape, phantom.image.dtype) == (size, np.uint8)
    names = [(contour.name, contour.closed) for contour in phantom.contours]
    assert names == [("skin", False), ("fat1", False), ("fat2", False), ("loin", True)]
    assert all(((c.xy >= 0) & (c.xy <= np.subtract(size[::-1], 1))).all() for c in phantom.contours)
    assert area_cm2(phantom) == pytest.approx(area_cm2(phantoms[3]), rel=0.005)


@pytest.mark.parametrize("size", [(0, 100), (31, 100), (5000, 5000), (100, 500)])
def test_sizes_past_the_limits_are_refused(size):
    with pytest.raises(UsageError, match=f"{size[1]}x{size[0]}"):
        simulate_loin(0, size)


def test_animals_vary_and_their_layers_never_cross():
    backfat_mm, area_mm2 = [], []
    for seed in range(200):
        animal = grow(np.random.default_rng(seed))
        x, y = animal.loin.xy.T
        depths = [np.interp(x, *layer.xy.T) for layer in (animal.skin, animal.fat1, animal.fat2)] + [y]
        assert all((lower - upper).min() > 1.5 for upper, lower in pairwise(depths))
        assert np.abs(x).max() < 63
        backfat_mm.append((y - depths[0]).min())
        area_mm2.append(cv2.contourArea(animal.loin.xy.astype(np.float32)))
    assert 9 < min(backfat_mm) < 13 and 26 < max(backfat_mm) < 33
    assert 3000 < min(area_mm2) < 3800 and 5200 < max(area_mm2) < 6200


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
