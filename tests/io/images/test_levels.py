"""A file's depth and range are decided once, and by the bulk of its pixels."""

import numpy as np
import pytest
import tifffile

from gumbelscan.io.images.frames import read_frames
from tests.io.samples import CINE, scan

STORED = {
    "8 bits in 16": lambda pixels: pixels.astype(np.uint16),
    "12 bits": lambda pixels: pixels.astype(np.uint16) * 16 + scan(9) % 16,
    "signed": lambda pixels: pixels.astype(np.int16),
    "0 to 1": lambda pixels: pixels / np.float32(255),
    "0 to 255": lambda pixels: pixels.astype(np.float32),
}


@pytest.mark.parametrize(
    ("kind", "strays"),
    [
        ("8 bits in 16", [256, 300, 65535]),
        ("12 bits", [4096, 65535]),
        ("signed", [-1, -32768]),
        ("0 to 1", [1.02, 255, -1, np.nan, np.inf]),
        ("0 to 255", [260, 1e6]),
    ],
)
def test_one_stray_pixel_changes_no_other(tmp_path, kind, strays):
    for number, stray in enumerate(strays):
        (stored := STORED[kind](scan()))[0, 0] = stray
        tifffile.imwrite(tmp_path / f"{number}.tif", stored)
        (frame,) = read_frames(tmp_path / f"{number}.tif")
        np.testing.assert_array_equal(frame.pixels.flat[1:], scan().flat[1:], str(stray))


@pytest.mark.parametrize("kind", STORED)
def test_a_dark_frame_stays_dark_even_if_it_is_read_alone(tmp_path, kind):
    clip = CINE // np.array([200, 20, 1, 5], np.uint8)[:, None, None]
    tifffile.imwrite(tmp_path / "a.tif", STORED[kind](clip), photometric="minisblack")
    for index, expected in enumerate(clip):
        (frame,) = read_frames(tmp_path / "a.tif", index, index + 1)
        np.testing.assert_array_equal(frame.pixels, expected)
