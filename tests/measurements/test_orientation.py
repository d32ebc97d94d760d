import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import read_examples
from benchmarks.fascicles import outcome, traced_angle
from gumbelscan import read_frames
from gumbelscan.core.geometry import Contour, resample
from gumbelscan.measurements.orientation import Orientation, fascicle_orientation
from tests.muscles import simulate_muscle, simulate_transverse
from tests.tissues import random_speckle


def layer(*xy):
    return Contour("layer", np.array(xy, float), closed=False)


def level(y, left=0, right=511):
    return layer((left, y), (right, y))


def assert_clear(found, angle_deg, within_deg=1.5):
    assert found.clear
    assert found.angle_deg == pytest.approx(angle_deg, abs=within_deg)


@pytest.fixture(scope="module")
def muscle():
    return simulate_muscle(0, [20])


@pytest.mark.parametrize(("seed", "angle_deg"), list(enumerate([0, 3, -8, 15, -25, 35, -45, 60, -60])))
def test_finds_the_angle_of_either_slant(seed, angle_deg):
    assert_clear(fascicle_orientation(*simulate_muscle(seed, [angle_deg])), angle_deg)


@pytest.mark.parametrize("aspect", [0.5, 2])
@pytest.mark.parametrize("angle_deg", [-15, 58])
def test_the_angle_is_true_on_pixels_that_are_not_square(aspect, angle_deg):
    muscle = simulate_muscle(1, [angle_deg], (round(400 / aspect), 512), aspect)
    assert_clear(fascicle_orientation(*muscle, aspect), angle_deg)


@pytest.mark.parametrize("zoom", [0.4, 6])
def test_the_size_of_the_image_hardly_matters(muscle, zoom):
    image = cv2.resize(muscle.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    assert_clear(fascicle_orientation(image, *(layer(*each.xy * zoom) for each in muscle[1:])), 20)


def test_a_mirror_negates_the_angle(muscle):
    mirrored = [layer(*each.xy * [-1, 1] + [511, 0]) for each in muscle[1:]]
    found = fascicle_orientation(muscle.image[:, ::-1], *mirrored)
    assert_clear(found, -fascicle_orientation(*muscle).angle_deg, 0.01)


def test_the_order_and_number_of_vertices_do_not_matter(muscle):
    found = fascicle_orientation(muscle.image, layer(*muscle.upper.xy[::-1]), layer(*resample(muscle.lower, 0.52)))
    assert_clear(found, fascicle_orientation(*muscle).angle_deg, 0.05)


def test_only_the_columns_under_both_layers_count(muscle):
    image = muscle.image.copy()
    image[:, 200:] = image[:, :199:-1]
    assert_clear(fascicle_orientation(image, level(80, -30, 200), level(220, 10, 600)), 20)


@pytest.mark.parametrize("grey", [0, 55])
def test_layers_may_reach_into_the_surround_and_out_of_the_image(muscle, grey):
    image = np.pad(muscle.image[90:210], ((0, 0), (150, 150)), constant_values=grey)
    assert_clear(fascicle_orientation(image, level(-5, -20, 830), level(125, -20, 830)), 20)


def test_a_steep_aponeurosis_is_not_taken_for_the_fascicles():
    assert_clear(fascicle_orientation(*simulate_muscle(2, [-12], tilt_deg=15)), -12)


def test_a_reverberation_is_not_taken_for_the_fascicles(muscle):
    image = muscle.image.copy()
    image[130:133] = cv2.add(image[130:133], 25)
    assert_clear(fascicle_orientation(image, *muscle[1:]), 20)


@pytest.mark.parametrize("seed", range(4))
def test_speckle_and_transverse_sections_have_no_direction(seed):
    assert not fascicle_orientation(*simulate_muscle(seed, [])).clear
    assert not fascicle_orientation(*simulate_transverse(seed)).clear


@pytest.mark.parametrize("seed", range(30))
def test_speckle_of_any_size_and_grain_has_no_direction(seed):
    image, _ = random_speckle(seed)
    assert not fascicle_orientation(image, level(0.15 * len(image)), level(0.6 * len(image))).clear


@pytest.mark.parametrize("angles_deg", [(-20, 20), (10, 35)])
def test_two_directions_are_not_clear(angles_deg):
    assert not fascicle_orientation(*simulate_muscle(0, angles_deg)).clear


def test_streaks_in_one_half_only_are_not_clear(muscle):
    image = muscle.image.copy()
    image[:160] = simulate_muscle(0, []).image[:160]
    found = fascicle_orientation(image, level(80), level(220))
    assert found.angle_deg == pytest.approx(20, abs=1.5)
    assert not found.clear


def test_streaks_that_are_too_steep_are_not_clear():
    assert not fascicle_orientation(*simulate_muscle(0, [75])).clear


@pytest.mark.parametrize("grey", [0, 90, 255])
def test_a_blank_belly_is_not_clear(grey):
    image = np.full((400, 512), grey, np.uint8)
    assert fascicle_orientation(image, level(80), level(220)) == Orientation(0, clear=False)


def test_shading_alone_is_not_clear():
    image = np.repeat(np.linspace(200, 20, 400).astype(np.uint8)[:, None], 512, axis=1)
    assert not fascicle_orientation(image, level(80), level(220)).clear


@pytest.mark.parametrize("layers", [(level(140), level(160)), (level(80, 200, 230), level(220))])
def test_a_thin_or_narrow_belly_is_not_clear(muscle, layers):
    assert not fascicle_orientation(muscle.image, *layers).clear


@pytest.mark.parametrize(
    "layers",
    [
        (level(80, 0, 200), level(220, 300, 511)),
        (level(220), level(80)),
        (level(80), level(83)),
        (level(450), level(600)),
        (level(80, 600, 900), level(220, 600, 900)),
    ],
    ids=["side by side", "swapped", "touching", "below the image", "beside the image"],
)
def test_without_a_belly_there_is_no_result(muscle, layers):
    assert fascicle_orientation(muscle.image, *layers) is None


vertices = st.lists(st.tuples(st.floats(-50, 550), st.floats(-50, 450)), min_size=2, max_size=6)


@given(vertices, vertices, st.floats(0.2, 5))
def test_any_layers_give_an_angle_or_nothing(muscle, upper, lower, aspect):
    found = fascicle_orientation(muscle.image, layer(*upper), layer(*lower), aspect)
    assert found is None or abs(found.angle_deg) < 90


def test_agrees_with_traced_fascicles(shared, tmp_path):
    folder = shared / "data/fascicles/test"
    for part in ("images", "contours"):
        (tmp_path / part).mkdir()
        for path in sorted((folder / part).iterdir())[::12]:
            (tmp_path / part / path.name).write_bytes(path.read_bytes())
    outcomes = []
    for example in read_examples(tmp_path, "layers"):
        mask = next(read_frames(next((folder / "fascicles").glob(f"{example.name}*")))).pixels > 127
        layers = example.contours[:2]
        outcomes.append(outcome((example.image, *layers), traced_angle(mask, *layers)))
    errors_deg, clear = np.transpose(outcomes)
    assert len(outcomes) == 9
    assert errors_deg.mean() < 1.1
    assert clear.all()
