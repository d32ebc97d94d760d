from dataclasses import replace

import cv2
import numpy as np
import pytest

from gumbelscan.io.models.file import model_bytes
from gumbelscan.learning.train.fit import learn_model
from gumbelscan.simulate.loin import simulate_loin
from gumbelscan.simulate.speckle import simulate_speckle
from tests.learning.drawings import distance_px, draw, find, line, mixed, oval, walls

# Ends are placed on the coarse grid. A short layer that ran from side to side would be some 17 px off.
TOLERANCE_PX = {"long": 1, "crescent": 1.2, "short": 2.5}


@pytest.fixture(scope="module")
def model():
    examples = [mixed(seed) for seed in range(10)]
    # Three tracings leave out the short layer, although their images show it.
    examples[:3] = [replace(example, contours=example.contours[::2]) for example in examples[:3]]
    return learn_model(examples, effort=0.4)


def by_name(contours):
    return {contour.name: contour for contour in contours}


def test_layers_come_first_in_order_of_depth(model):
    assert [(each.name, each.closed) for each in model.structures] == [
        ("long", False),
        ("short", False),
        ("crescent", True),
    ]


def test_each_structure_is_validated_on_its_own_tracings(model):
    long, short, crescent = (structure.validation for structure in model.structures)
    assert (long.tracings, short.tracings, crescent.tracings) == (10, 7, 10)
    assert 0 < long.distance_px <= long.worst_distance_px < 1
    assert long.dice is None
    assert 0.9 < crescent.dice < 1


def test_maps_are_coarser_only_where_every_structure_is_large():
    def searcher(*contours):
        rng = np.random.default_rng(0)
        return learn_model([draw(k, (100, 100), contours, rng) for k in range(3)], effort=0.005).searcher

    large, small = oval("large", (50, 55), (35, 25)), oval("small", (50, 55), (8, 6))
    assert searcher(large).maps.pooling == (2, 2)
    assert searcher(large, line("top", (0, 10), (99, 12))).maps.pooling == (2, 1)
    assert searcher(large, small).maps.pooling == (1, 1)


def test_the_file_names_no_image(model):
    worst = model.structures[0].validation.worst_image
    assert worst.startswith("mixed-")
    assert b"mixed-" not in model_bytes(model)


@pytest.mark.parametrize("seed", [100, 101, 102])
def test_new_images_are_traced_and_graded_ok(model, seed):
    example = mixed(seed)
    found = find(model, example.image)
    assert found.doubts == ()
    for tracing in example.contours:
        assert distance_px(by_name(found.contours)[tracing.name], tracing) < TOLERANCE_PX[tracing.name]


def test_an_enlarged_image_gives_the_same_contours(model):
    example = mixed(100)
    found = by_name(find(model, cv2.resize(example.image, None, fx=4, fy=4)).contours)
    for tracing in example.contours:
        assert (
            distance_px(replace(found[tracing.name], xy=(found[tracing.name].xy - 1.5) / 4), tracing)
            < TOLERANCE_PX[tracing.name]
        )


def test_a_region_bridges_a_drop_out(model):
    example = mixed(101)
    crescent, image = example.contours[0], example.image.copy()
    x = int(crescent.xy[:, 0].mean())
    rows = slice(int(crescent.xy[:, 1].min()) - 5, int(crescent.xy[:, 1].max()) + 5)
    image[rows, x + 8 : x + 24] = draw("", image.shape, [], np.random.default_rng(0)).image[rows, x + 8 : x + 24]
    assert distance_px(by_name(find(model, image).contours)["crescent"], crescent) < 1.5


@pytest.mark.parametrize("absent", ["crescent", "short", "long"])
def test_an_image_without_a_structure_names_it(model, absent):
    example = mixed(100)
    rest = [contour for contour in example.contours if contour.name != absent]
    doubts = find(model, draw("", example.image.shape, rest, np.random.default_rng(1)).image).doubts
    assert any(doubt.startswith(f"{absent}: ") for doubt in doubts)


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((200, 200), np.uint8),
        lambda: np.full((90, 700), 255, np.uint8),
        lambda: np.full((1, 1), 9, np.uint8),
        lambda: np.random.default_rng(0).integers(0, 256, (3000, 2), dtype=np.uint8),
        lambda: simulate_speckle(0, (200, 200)),
        lambda: simulate_loin(0, (200, 212)).image,
        lambda: walls(0).image,
    ],
    ids=["black", "white", "one pixel", "sliver", "speckle", "loin", "walls"],
)
def test_other_images_are_never_ok_and_still_give_sound_contours(model, make):
    image = make()
    found = find(model, image)
    assert "the image is unlike the training images" in found.doubts
    for contour in found.contours:
        assert ((contour.xy >= -0.5) & (contour.xy <= np.array(image.shape[::-1]) - 0.5)).all()
    long, short = (contour.xy for contour in found.contours[:2])
    assert (np.interp(short[:, 0], *long.T, left=-1, right=-1) <= short[:, 1] + 1e-9).all()


def test_upright_layers_keep_their_sides():
    model = learn_model([walls(seed) for seed in range(6)], effort=0.06)
    example = walls(100)
    assert model.transposed
    for found, tracing in zip(find(model, example.image).contours, example.contours, strict=True):
        assert found.name == tracing.name
        assert distance_px(found, tracing) < 1


def disc(seed):
    rng = np.random.default_rng(seed)
    return draw(seed, (100, 120), [oval("disc", rng.uniform(45, 60, 2), rng.uniform(18, 28, 2))], rng)


def test_the_seed_alone_decides_the_bytes():
    examples = [disc(seed) for seed in range(3)]
    steps = []
    first = model_bytes(learn_model(examples, 7, 1, lambda *step: steps.append(step), effort=0.01))
    assert model_bytes(learn_model(examples[::-1], seed=7, jobs=3, effort=0.01)) == first
    assert model_bytes(replace(learn_model(examples, seed=8, effort=0.01), seed=7)) != first
    assert steps == [(done, 5) for done in range(6)]
