"""One name means one structure on every image of a set."""

import numpy as np
import pytest

from gumbelscan.io.tracings.load import Part, Tracing
from gumbelscan.io.tracings.naming import name_structures
from tests.io.samples import SQUARE, box, labelme, png, vertex_table, write

UPPER, LOWER = np.s_[5:20, 10:40], np.s_[35:50, 10:40]
RED, WHITE = (255, 0, 0), (255, 255, 255)


def names(tmp_path, suffix, contents, shape="region"):
    """For each file, the names from the top. One that is in doubt ends in a question mark."""
    files = {f"{number}{suffix}": content for number, content in enumerate(contents)}
    write(tmp_path, files)
    drawings = name_structures({file: Tracing("a.png", (Part(tmp_path / file),)).read(shape) for file in files})
    return [" ".join(line.name + "?" * bool(line.doubts) for line in each.lines) for each in drawings.values()]


def mask(*patches):
    pixels = np.zeros((100, 80, 3), np.uint8)
    for where, value in patches:
        pixels[where] = value
    return png(pixels)


@pytest.mark.parametrize(
    ("upper", "lower", "expected"),
    [(1, 2, "label1 label2"), (128, 255, "label128 label255"), (RED, WHITE, "label_ff0000 label_ffffff")],
)
def test_a_label_is_the_same_alone_as_beside_another(tmp_path, upper, lower, expected):
    masks = [mask((UPPER, upper), (LOWER, lower)), mask((UPPER, upper)), mask((LOWER, lower))]
    assert names(tmp_path, ".png", masks) == [expected, *expected.split()]


def test_plain_masks_are_one_region_whatever_their_value(tmp_path):
    assert names(tmp_path, ".png", [mask((UPPER, 1)), mask((LOWER, 255))]) == ["region", "region"]


@pytest.mark.parametrize(
    ("depths", "expected"),
    [
        ([88], "layer3"),
        ([21, 89], "layer1 layer3"),
        ([49, 91], "layer2 layer3"),
        ([65], "layer2?"),
        ([20, 50, 90, 97], "layer1 layer2 layer3 layer4"),
        ([20, 50, 70, 90], "layer1? layer2? layer3? layer4?"),
        ([5, 20, 50, 90], "layer1? layer2? layer3? layer4?"),
    ],
)
def test_a_band_is_numbered_by_where_the_others_lie(tmp_path, depths, expected):
    masks = [mask(*((np.s_[y - 1 : y + 2], 255) for y in each)) for each in ([20, 50, 90], [22, 48, 89], depths)]
    assert names(tmp_path, ".png", masks, "layers") == ["layer1 layer2 layer3"] * 2 + [expected]


@pytest.mark.parametrize(
    ("corners", "expected"),
    [
        ([[(10, 5), (10, 40)], [(12, 7), (9, 41)], [(10, 39)]], ["rib1 rib2", "rib1 rib2", "rib2"]),
        ([[(10, 20), (50, 22)], [(10, 22), (50, 20)]], ["rib1 rib2", "rib2 rib1"]),
        ([[(10, 22), (50, 20)], [(10, 23), (50, 20)]], ["rib1 rib2", "rib1 rib2"]),
    ],
    ids=["one is missing", "from the left", "from the top where that is steady"],
)
def test_regions_keep_their_numbers(tmp_path, corners, expected):
    shapes = [[{"label": "rib", "points": box(x, y, 10, 10).tolist()} for x, y in each] for each in corners]
    assert names(tmp_path, ".json", [labelme(*each) for each in shapes]) == expected


def test_blocks_of_one_name_stay_apart_and_the_commonest_spelling_holds(tmp_path):
    blocks = vertex_table(("rib", SQUARE), ("loin", SQUARE + 10), ("rib", SQUARE + 20))
    tables = [blocks, vertex_table(("Loin", SQUARE)), vertex_table(("loin", SQUARE))]
    assert names(tmp_path, ".csv", tables) == ["rib1 loin rib2", "loin", "loin"]
