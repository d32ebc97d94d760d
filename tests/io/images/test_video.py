import sys

import av
import numpy as np
import pytest

from gumbelscan.core.errors import InputError
from gumbelscan.io.images import video
from gumbelscan.io.images.frames import read_frames, read_layout
from tests.io.samples import count_frames, save_video

OPEN_GOP = {"x264-params": "open-gop=1:keyint=7:bframes=3:b-adapt=0:scenecut=0"}


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "options", "trimmed"),
    [
        ("a.avi", "rawvideo", "bgr24", None, 0),
        ("a.avi", "mjpeg", "yuvj420p", None, 0),
        ("a.avi", "mpeg4", "yuv420p", {"g": "6", "bf": "2"}, 0),
        ("a.AVI", "libx264", "yuv420p", OPEN_GOP, 0),
        ("a.mp4", "libx264", "yuv420p", OPEN_GOP, 0),
        ("a.mp4", "libx264", "yuv420p", {"g": "8"}, 5),
        ("a.mkv", "ffv1", "gray", None, 0),
    ],
)
def test_any_piece_of_a_clip_equals_a_straight_decode(tmp_path, name, codec, pixel_format, options, trimmed):
    path = save_video(tmp_path / name, codec, pixel_format, options, trimmed=trimmed)
    with av.open(str(path)) as container:
        expected = [frame.to_ndarray(format="rgb24").max(axis=2) for frame in container.decode(video=0)]
    assert count_frames(path) == len(expected) == 40 - trimmed
    assert [frame.time_s for frame in read_frames(path)] == pytest.approx(np.arange(len(expected)) / 25)
    for start in range(len(expected)):
        piece = list(read_frames(path, start, start + 2))
        assert piece[0].index == start
        np.testing.assert_array_equal([frame.pixels for frame in piece], expected[start : start + 2])


def test_a_late_piece_is_sought_and_not_decoded_from_the_start(tmp_path, monkeypatch):
    path = save_video(tmp_path / "a.mp4", "libx264", "yuv420p", OPEN_GOP, count=200)
    next(read_frames(path))  # indexes the clip, and samples it for its window
    read, packets = [], video._packets
    monkeypatch.setattr(video, "_packets", lambda stream: (read.append(1) or each for each in packets(stream)))
    assert [frame.index for frame in read_frames(path, 190, 191)] == [190]
    assert 0 < len(read) < 50


@pytest.mark.parametrize(
    ("name", "container"), [("a.avi", None), ("a.mp4", None), ("a.mp4", {"movflags": "faststart"})]
)
def test_a_clip_that_is_cut_short_is_refused(tmp_path, name, container):
    path = save_video(tmp_path / name, "mjpeg", "yuvj420p", container=container)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        count_frames(path)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "ffv1"), ("a.wmv", "wmv2")])
def test_so_is_one_that_states_only_its_length(tmp_path, name, codec):
    path = save_video(tmp_path / name, codec, "yuv420p", count=100)
    assert (count_frames(path), read_layout(path).remark) == (100, "")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="is cut short"):
        count_frames(path)


@pytest.mark.parametrize("declared", [20, 41])
def test_another_number_of_frames_than_declared_is_remarked_on(tmp_path, declared):
    path = save_video(tmp_path / "a.avi", "mjpeg", "yuvj420p")
    data = bytearray(path.read_bytes())
    data[data.index(b"strh") + 40] = declared
    path.write_bytes(data)
    assert len(list(read_frames(path))) == 40
    assert read_layout(path).remark == f"has 40 frames that can be read, but declares {declared}"


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    path = save_video(tmp_path / "a.avi", "mjpeg", "yuvj420p", count=1)
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "gumbelscan.io.images.video")
    with pytest.raises(InputError, match="pip install av"):
        count_frames(path)
