from pathlib import Path

import numpy as np
import pytest

import gumbelscan

SAMPLE = min((Path(__file__).parents[1] / "sample_data/images").iterdir())


@pytest.fixture(scope="module")
def image():
    return next(gumbelscan.read_frames(str(SAMPLE))).pixels


def test_every_public_name_resolves():
    assert all(getattr(gumbelscan, name) for name in gumbelscan.__all__)
    assert not hasattr(gumbelscan, "nonsense")


@pytest.mark.parametrize(
    "convert",
    [lambda a: a / 255, lambda a: a.astype(np.uint16) * 257, lambda a: np.dstack([a] * 3), np.asfortranarray],
    ids=["float", "16-bit", "rgb", "fortran"],
)
def test_any_kind_of_array_gives_the_same_points(image, convert):
    assert np.array_equal(gumbelscan.detect(convert(image)).xy, gumbelscan.detect(image).xy)


@pytest.mark.parametrize("method", ["gumbel", "paper"])
def test_flipped_scans_give_the_same_points_in_their_own_coordinates(image, method):
    rows, columns = image.shape
    upright = gumbelscan.analyse(image, method=method, window=(10, 5, 300, 350), apex=(150, -400))
    flipped = gumbelscan.analyse(
        image[::-1, ::-1],
        method=method,
        window=(columns - 310, rows - 355, 300, 350),
        apex=(columns - 151, rows + 399),
        flip_vertical=True,
        flip_horizontal=True,
    )
    assert len(upright.points) > 300
    assert flipped.points.xy == pytest.approx([columns - 1, rows - 1] - upright.points.xy)
    assert flipped.window.box == (columns - 310, rows - 355, 300, 350)


@pytest.mark.parametrize("method", ["intensity", "gradient"])
def test_baselines_keep_as_many_points_as_the_paper_or_a_percentage(image, method):
    assert len(gumbelscan.detect(image, method=method)) == len(gumbelscan.detect(image, method="paper"))
    assert len(gumbelscan.detect(image, method=method, top_percent=13, window="full")) == round(0.13 * image.size)


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        (np.zeros(5), {}, "rows, columns"),
        ("scan.png", {}, "read_frames"),
        (np.zeros((0, 4)), {}, "no pixels"),
        (np.zeros((9, 9)), {"window": "0,0,10,9"}, "outside this image"),
        (np.zeros((9, 9)), {"methods": "paper"}, "Did you mean `method`"),
    ],
)
def test_mistakes_are_explained(given, settings, message):
    with pytest.raises(gumbelscan.GumbelscanError, match=message):
        gumbelscan.detect(given, **settings)
