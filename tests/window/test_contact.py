import numpy as np
import pytest

from gumbelscan.core.geometry import Box, Contour
from gumbelscan.core.window import Apex, Window
from gumbelscan.simulate.loin import simulate_loin
from gumbelscan.simulate.speckle import simulate_speckle
from gumbelscan.window.contact import trim_to_tissue

WHOLE = Window.of_box(Box(0, 0, 400, 300))
TISSUE = simulate_speckle(0, (300, 400))
LAYER = Contour("layer", np.array([[0.0, 100], [200, 120], [399, 100]]), closed=False)


def in_air(columns, haze=0):
    image = TISSUE.copy()
    image[:, columns] = 0
    image[:45, columns] = 120 + 60 * np.cos(np.arange(45))[:, None]
    image[200:, columns] = haze
    return image


@pytest.mark.parametrize(("black", "haze"), [(0, 0), (16, 0), (0, 25)])
def test_layers_end_where_the_tissue_does(black, haze):
    image = np.maximum(in_air(np.r_[:40, 320:400], haze), black)
    in_stripe = Contour("skin", np.array([[399.0, 20], [0, 20]]), closed=False)
    layer, skin = trim_to_tissue((LAYER, in_stripe), image, WHOLE)
    assert (layer.name, layer.closed) == ("layer", False)
    assert layer.xy == pytest.approx(np.array([[40, 104], [200, 120], [320, 108]]), abs=5)
    assert skin.xy[:, 0] == pytest.approx([320, 40], abs=5)


def test_a_fan_is_cut_along_a_ray():
    window = Window("trapezoid", np.array([[130.0, 0], [270, 0], [399, 299], [0, 299]]), Apex(200, -160))
    y, x = np.indices(TISSUE.shape)
    image = TISSUE * (x - 200 < 0.2 * (y + 160))
    layers = tuple(Contour("layer", np.array([[120.0, y], [x, y]]), closed=False) for x, y in ((300, 90), (370, 240)))
    assert [layer.xy[-1, 0] for layer in trim_to_tissue(layers, image, window)] == pytest.approx([250, 280], abs=5)


def test_regions_and_layers_that_run_down_the_image_are_kept():
    contours = (
        Contour("region", LAYER.xy, closed=True),
        Contour("in tissue", np.array([[100.0, 0], [110, 299]]), closed=False),
        Contour("in air", np.array([[380.0, 0], [380, 299]]), closed=False),
    )
    assert trim_to_tissue(contours, in_air(np.s_[320:]), WHOLE) is contours


@pytest.mark.parametrize(
    "black",
    [np.s_[:, 150:220], np.s_[60:, 320:], np.s_[:220, 320:], np.s_[50:], np.s_[:]],
    ids=["gap", "shallow bone", "fluid", "black depths", "blank"],
)
def test_other_black_areas_cut_nothing(black):
    image, contours = TISSUE.copy(), (LAYER,)
    image[black] = 0
    assert trim_to_tissue(contours, image, WHOLE) is contours


@pytest.mark.parametrize("seed", range(4))
def test_simulated_loins_are_kept(seed):
    loin = simulate_loin(seed)
    assert trim_to_tissue(loin.contours, loin.image, Window.of_box(Box(0, 0, *loin.image.shape[::-1]))) is loin.contours


def test_a_window_of_one_pixel_cuts_nothing():
    assert trim_to_tissue((LAYER,), TISSUE, Window.of_box(Box(5, 5, 1, 1))) == (LAYER,)
