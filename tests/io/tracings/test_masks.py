import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from gumbelscan.core.errors import InputError
from gumbelscan.core.geometry import fill, signed_area
from gumbelscan.core.masks.curves import mask_bands, mask_regions
from gumbelscan.core.masks.edges import boundary
from gumbelscan.io.inputs import find_inputs
from gumbelscan.io.tracings.pairing import pair_tracings
from tests.io.samples import SIZE, contours_of, load, save, save_stack, scan, square_mask, with_palette

Y, X = np.mgrid[:200, :240]
MASK = square_mask()
WHITE, BLACK = np.full(SIZE, 255, np.uint8), np.zeros(SIZE, np.uint8)


def radius(x=120.3, y=99.6):
    return np.hypot(X - x, Y - y)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


@given(st.integers(0, 10_000), st.floats(0.3, 3))
def test_filling_a_boundary_gives_back_the_mask(seed, blur):
    labels, _ = ndimage.label(ndimage.gaussian_filter(scan(seed) - 130.0, blur) > 0, np.ones((3, 3)))
    mask = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    np.testing.assert_array_equal(fill(boundary(mask), SIZE), ndimage.binary_fill_holes(mask))


def test_a_filled_disc_gives_its_circle_and_no_staircase():
    (xy,) = mask_regions(radius() <= 70)
    error = abs(np.hypot(*(xy - [120.3, 99.6]).T) - 70)
    assert error.mean() < 0.1 and np.quantile(error, 0.95) < 0.25
    assert np.hypot(*(xy - np.roll(xy, 1, axis=0)).T).sum() == pytest.approx(2 * np.pi * 70, rel=0.005)
    assert signed_area(xy) == pytest.approx(np.pi * 70**2, rel=0.002)


@pytest.mark.parametrize("pen_px", [1, 2, 3, 5, 12])
def test_an_outline_gives_the_middle_of_the_pen(pen_px):
    (xy,) = mask_regions(abs(radius() - 70) <= pen_px / 2)
    assert abs(np.hypot(*(xy - [120.3, 99.6]).T) - 70).mean() < 0.2


@pytest.mark.parametrize(
    ("centre", "gaps"),
    [
        ((120, 100), abs(X - 120) < 2),
        ((120, 100), abs(Y - 90) < 8),
        ((120, 100), np.arctan2(Y - 100, X - 120) % 0.2 < 0.07),
        ((120, 40), X < 0),
        ((45, 150), X < 0),
        ((120, 40), abs(X - 120) < 3),
    ],
    ids=["small gaps", "wide gaps", "dashed", "clipped", "clipped at a corner", "clipped with a gap"],
)
def test_a_broken_or_clipped_outline_is_closed(centre, gaps):
    (xy,) = mask_regions((abs(radius(*centre) - 70) <= 1) & ~gaps)
    assert dice(fill(xy, X.shape), radius(*centre) <= 70) > 0.99


def test_a_thick_outline_with_a_gap_is_no_filled_region_but_two_bands_are():
    (xy,) = mask_regions((abs(radius() - 70) <= 5) & ((abs(Y - 100) > 3) | (X < 120)))
    assert dice(fill(xy, X.shape), radius() <= 70) > 0.99
    assert [signed_area(xy) for xy in mask_regions(abs(abs(Y - 100) - 30) < 5)] == [9 * 240] * 2


@pytest.mark.parametrize("gap", [False, True])
def test_an_outline_keeps_its_bays(gap):
    bean = (radius() <= 80) & (radius(190, 100) > 50)
    pen = cv2.morphologyEx(bean.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    (xy,) = mask_regions(pen & ~(gap & (abs(Y - 100) < 3)))
    assert dice(fill(xy, X.shape), bean) > 0.99


def test_specks_and_holes_are_no_structures_but_second_regions_are():
    mask = (radius(60, 60) < 40) & (radius(60, 60) > 9) | (abs(radius(170, 130) - 30) < 1)
    mask[5, 200:203] = mask[190:193, 8:11] = True
    areas = sorted(signed_area(xy) for xy in mask_regions(mask))
    assert areas == pytest.approx([np.pi * 30**2, np.pi * 40**2], rel=0.02)


def test_bands_give_centre_lines_across_breaks():
    top, bottom = 40 + X / 10, 150 - X / 8
    mask = ((abs(Y - top) < 4) & (abs(X - 100) > 3)) | ((abs(Y - bottom) < 0.6) & (X > 30))
    mask[100:103, 50:54] = True
    upper, lower = sorted((xy for xy, _ in mask_bands(mask)), key=lambda xy: xy[0, 1])
    assert (upper[0, 0], upper[-1, 0], lower[0, 0]) == (0, 239, 31)
    assert abs(upper[:, 1] - 40 - upper[:, 0] / 10).max() <= 0.5
    assert abs(lower[:, 1] - 150 + lower[:, 0] / 8).max() <= 0.5


def test_bands_that_run_down_the_image_count_from_the_left(tmp_path):
    mask = (abs(X - 50) < 3) & (Y > 40) | (abs(X - 150) < 3)
    first, second = load(save(tmp_path / "a.png", mask), "layers", mask.shape)
    assert (first.name, set(first.xy[:, 0]), second.name, len(second.xy)) == ("layer1", {50}, "layer2", 200)


@pytest.mark.parametrize(
    ("mask", "shape", "cause"),
    [
        (abs(Y - 50 - X / 9) < 1, "region", "--shape layers"),
        ((abs(radius() - 70) < 1) & (X < 150), "region", "does not close"),
        (abs(radius() - 70) < 1, "layers", "--shape region"),
        (X < 0, "region", "is blank"),
        ((X + Y) % 3 == 0, "layers", "too many for a tracing"),
        (scan(size=X.shape), "region", "looks like a scan"),
        (MASK, "region", "made for an image of 80 × 60 pixels, but this one is 240 × 200"),
    ],
)
def test_a_mask_that_cannot_be_meant_is_refused(tmp_path, mask, shape, cause):
    with pytest.raises(InputError, match=rf"a\.png: .*{cause}"):
        load(save(tmp_path / "a.png", mask), shape, X.shape)


@pytest.mark.parametrize(
    ("suffix", "picture"),
    [
        (".png", MASK),
        (".bmp", MASK * 255),
        (".png", MASK > 0),
        (".png", MASK.astype(np.uint16) * 65535),
        (".tif", MASK.astype(np.float32)),
        (".jpg", MASK * 255),
        (".png", 255 - MASK * 255),
        (".png", cv2.blur(MASK * 255, (3, 1))),
        (".png", np.dstack([BLACK, BLACK, MASK * 128])),
        (".png", np.dstack([MASK * 255] * 3 + [WHITE])),
        (".png", np.dstack([WHITE] * 3 + [MASK * 255])),
        (".png", np.dstack([BLACK] * 3 + [MASK * 100])),
        (".png", with_palette(MASK, [0, 0, 0, 128, 0, 0])),
        (".png", with_palette(1 - MASK, [255, 255, 255, 0, 0, 0])),
        (".tif", with_palette(MASK * 255, np.repeat(np.arange(255, -1, -1), 3))),
    ],
)
def test_a_mask_however_it_is_saved(tmp_path, suffix, picture):
    (contour,) = load(save(tmp_path / f"a_mask{suffix}", picture))
    assert (contour.name, contour.closed) == ("region", True)
    np.testing.assert_array_equal(fill(contour.xy, SIZE), MASK > 0)


def test_labels_are_named_by_their_values(tmp_path):
    labels = MASK * 2
    labels[30:50, 10:60] = 1
    colours = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]], np.uint8)
    for picture, expected in [
        (labels, {"label2": 400, "label1": 1000}),
        (with_palette(labels, colours), {"label2": 400, "label1": 1000}),
        (colours[labels], {"label_008000": 400, "label_800000": 1000}),
        (MASK * 2, {"label2": 400}),
    ]:
        assert {each.name: signed_area(each.xy) for each in load(save(tmp_path / "a.png", picture))} == expected


def test_a_stack_of_masks_traces_the_frames_that_are_not_blank(tmp_path):
    path = save_stack(tmp_path / "c_mask.tif", [BLACK, MASK, BLACK])
    frames = [("c.avi", f"c/frame-0000{frame}") for frame in (1, 2, 3)]
    ((name, tracing),) = pair_tracings(tmp_path, frames).matched.items()
    assert (name, signed_area(contours_of(tracing, SIZE, "region")[0].xy)) == ("c/frame-00002", 400)
    assert "a page for each frame" in pair_tracings(tmp_path, frames[:2]).ambiguous[0]
    with pytest.raises(InputError, match="is a stack of masks"):
        load(path)


@pytest.mark.parametrize(
    ("name", "shape", "structures"),
    [("muscle", "layers", ["layer1", "layer2"]), ("fetal-head", "region", ["region"]), ("breast", "region", ["tumor"])],
)
def test_real_masks(shared, name, shape, structures):
    folder = shared / "data" / name / "train"
    pairing = pair_tracings(folder, [(each.image, each.name) for each in find_inputs(folder)], folder)
    assert len(pairing.matched) == 20 and not (pairing.untraced or pairing.orphans or pairing.ambiguous)
    for tracing in pairing.matched.values():
        mask = cv2.imread(str(tracing.parts[0].path), cv2.IMREAD_GRAYSCALE) > 127
        contours = contours_of(tracing, mask.shape, shape)
        assert [contour.name for contour in contours] == structures
        if name == "breast":
            np.testing.assert_array_equal(fill(contours[0].xy, mask.shape), ndimage.binary_fill_holes(mask))
        else:
            x, y = np.vstack([contour.xy for contour in contours]).round().astype(int).T
            assert mask[y.clip(0, len(mask) - 1), x.clip(0, mask.shape[1] - 1)].mean() > 0.85
