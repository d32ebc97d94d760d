import runpy

import imageio.v3 as iio
import numpy as np
import pytest

from gumbelscan.core.geometry import Box
from gumbelscan.core.window import Window
from gumbelscan.detectors.baselines import gradient_points, intensity_points, random_points
from gumbelscan.detectors.paper import fit_columns, paper_points


def whole(image):
    return Window.of_box(Box(0, 0, *image.shape[::-1]))


def noise(rows=60, columns=40):
    return np.random.default_rng(0).integers(1, 200, (rows, columns), np.uint8)


def test_counts_and_likelihood_match_plain_em_on_a_real_scan(shared):
    plain = runpy.run_path(str(shared / "plain_em.py"))
    image = iio.imread(min((shared / "data/muscle/train/images").iterdir()), plugin="pillow", mode="L")[:, 4::8]
    fitted, counts = fit_columns(image, whole(image)), plain["component_counts"](image.astype(float))
    assert fitted.count.tolist() == counts.tolist()
    gains = []
    for count in set(counts):
        columns = np.flatnonzero(counts == count)
        theirs = np.array(plain["fit"](image[:, columns].astype(float), count))
        for i, x in enumerate(columns):
            ours = np.array([fitted.mode[x], fitted.spread[x], fitted.weight[x]], float)[:, :count]
            scan = image[:, x].astype(float)
            gains.append(plain["log_likelihood"](scan, *ours) - plain["log_likelihood"](scan, *theirs[:, :, i]))
    assert np.mean(gains) > -0.001


def test_black_columns_give_no_points():
    image = noise()
    image[:, 10:30] = 0
    assert set(paper_points(image, whole(image)).x) == {*range(10), *range(30, 40)}


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (3, 3), (50, 20)])
@pytest.mark.parametrize("level", [0, 7, 255])
def test_constant_saturated_and_tiny_images_give_no_nan(size, level):
    image = np.full(size, level, np.uint8)
    points = paper_points(image, whole(image))
    assert len(points) == (size[1] if level else 0)
    assert np.isfinite([points.y, points.spread, points.weight, points.strength]).all()


def test_a_window_gives_the_points_of_the_crop_in_image_coordinates():
    image, box = noise(), Box(5, 8, 20, 40)
    crop = image[box.slices]
    assert paper_points(image, Window.of_box(box)).xy == pytest.approx(paper_points(crop, whole(crop)).xy + box[:2])


@pytest.mark.parametrize(
    "method", [lambda *given: paper_points(*given[:2]), intensity_points, gradient_points, random_points]
)
def test_nothing_outside_the_window_is_fitted_or_counted(method):
    image, window = noise(), Window("polygon", np.array([[20, -0.5], [39.5, 59.5], [-0.5, 59.5]]))
    inside = np.zeros(image.shape, bool)
    inside[window.box.slices] = window.mask
    points = method(image, window, 100)
    assert len(points) >= 100
    assert inside[np.rint(points.y).astype(int), points.x.astype(int)].all()
    assert np.array_equal(method(np.where(inside, image, 255), window, 100).xy, points.xy)


def test_intensity_takes_the_brightest_and_gradient_the_edge():
    image = np.full((20, 10), 10, np.uint8)
    image[12:] = 90
    image[15] = 100
    assert set(intensity_points(image, whole(image), 10).y) == {15}
    assert set(gradient_points(image, whole(image), 20).y) == {11, 12}


def test_ties_favour_no_corner():
    image = np.full((100, 100), 255, np.uint8)
    points = intensity_points(image, whole(image), 1300)
    assert len(np.unique(points.xy, axis=0)) == 1300
    assert points.xy.mean(axis=0) == pytest.approx([49.5, 49.5], abs=3)
