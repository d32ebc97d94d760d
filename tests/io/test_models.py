import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gumbelscan
from gumbelscan.errors import InputError
from gumbelscan.geometry import fill
from gumbelscan.io.models import MAX_BYTES, model_bytes, read_model
from tests.contours.drawings import distance_px, find

VERSION_1 = Path(__file__).with_name("version-1.model")
"""The skin and loin of the simulated loins 0 to 11. Users keep such files, so this one is never made anew."""

DATA = VERSION_1.read_bytes()
DESCRIPTION, ARRAYS = DATA.split(b"\n", 4)[3:]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "some.model"

    def read(data):
        path.write_bytes(data)
        return read_model(path)

    return read


@pytest.fixture(scope="module")
def phantom():
    return gumbelscan.simulate_loin(100)


def signed(description=DESCRIPTION, arrays=ARRAYS):
    body = description + b"\n" + arrays
    return b"gumbelscan model\n1\n" + hashlib.sha256(body).hexdigest().encode() + b"\n" + body


def test_a_model_of_version_1_still_measures(phantom):
    analysis = gumbelscan.analyse(phantom.image, VERSION_1)
    (skin, loin), truth = analysis.contours, {contour.name: contour for contour in phantom.contours}
    assert not analysis.doubts
    assert distance_px(skin, truth["skin"]) < 1
    true_area = fill(truth["loin"].xy, phantom.image.shape).sum()
    assert analysis.measurements["loin_area_px2"] == pytest.approx(true_area, rel=0.02)
    assert loin.closed


def test_reading_and_writing_changes_no_byte():
    assert model_bytes(read_model(VERSION_1)) == DATA == signed()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a gumbelscan model"),
        (pickle.dumps({"weights": [1]}), "not a gumbelscan model"),
        (b"gumbelscan model\n2\nanything", "format version 2.*upgrade"),
        (b"gumbelscan model", "damaged"),
        (DATA[:-1], "damaged.*checksum"),
        (DATA.replace(b"\n", b"\r\n"), "damaged"),
        (DATA + bytes(MAX_BYTES), "larger than 16 MB"),
        (signed(b"[" * 100_000), "damaged"),
        (signed(arrays=ARRAYS[:-8]), "damaged.*size"),
        (signed(arrays=b"\xff" * len(ARRAYS)), "damaged.*out of range"),
        (signed(DESCRIPTION.replace(b'"skin"', b'"loin"')), "damaged.*distinct"),
        (signed(DESCRIPTION.replace(b'"skin"', rb'"\ud800"')), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_with_the_cause(read, data, message):
    with pytest.raises(InputError, match=f"some.model: .*{message}"):
        read(data)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.model: cannot read"):
        read_model(tmp_path / "gone.model")


def works_or_is_refused(read, data, image):
    try:
        model = read(data)
    except InputError:
        return
    assert all(np.isfinite(contour.xy).all() for contour in find(model, image).contours)


def places(value):
    """Every (container, key) of a JSON value."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@given(st.integers(0, 10**6), st.sampled_from([None, True, -1, 0, 1, 10**30, 1e300, -1e300, "x", [], [1], {}]))
def test_an_altered_description_with_a_right_checksum_is_safe(read, phantom, place, value):
    description = json.loads(DESCRIPTION)
    found = list(places(description))
    container, key = found[place % len(found)]
    container[key] = value
    works_or_is_refused(read, signed(json.dumps(description).encode()), phantom.image)


def arrays_of(value):
    if isinstance(value, np.ndarray):
        yield value
    for item in value if isinstance(value, tuple) else getattr(value, "__dict__", {}).values():
        yield from arrays_of(item)


@settings(max_examples=40)
@given(st.integers(0, 2**32 - 1))
def test_altered_numbers_with_a_right_checksum_are_safe(read, phantom, seed):
    rng, model = np.random.default_rng(seed), read_model(VERSION_1)
    arrays = list(arrays_of(model))
    for index in rng.choice(len(arrays), 3):
        arrays[index][...] = rng.choice([0, 0.01, 1, 3, 20, 100, 1e4]) * rng.choice(
            [[1], [-1, 1]][rng.integers(2)], arrays[index].shape
        )
    works_or_is_refused(read, model_bytes(model), phantom.image)
