"""Video files, through PyAV.

Timestamps cannot number the frames: AVI has none, and other containers skip some. So the packets are numbered in
the order of the file, without decoding them, and each carries its number through the decoder in place of its time.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av

from gumbelscan.core.errors import Refusal
from gumbelscan.io.files import MAX_PIXELS, check_frame_count, check_size, decoding, open_file, per_file_version
from gumbelscan.io.images.stored import Layout, Stored, aspect_of
from gumbelscan.io.kinds import kind_of

_MAX_REORDERED = 16
_LEAST_HELD = 0.95  # of the frames declared; a smaller shortfall is only remarked on
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# Before version 19, PyAV has to be told to let a title pass that is not UTF-8.
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}


class _Key(NamedTuple):
    """A packet at which decoding can start."""

    number: int
    position: int | None
    timestamp: int | None


class _Index(NamedTuple):
    """`hidden` are the packets that an edit has trimmed away, but that the decoder still needs."""

    times_s: list[float | None]
    keys: list[_Key]
    hidden: list[int]
    declared: int | None


def layout(path: Path) -> Layout:
    return Layout(len(_index(path).times_s), declared=_index(path).declared)


def frames(path: Path, start: int, stop: int) -> Generator[Stored]:
    index = _index(path)
    stop = min(stop, len(index.times_s))
    if start >= stop:
        return
    with _opened(path) as stream:
        wanted = start
        for number, picture in _numbered(stream, index, start):
            if number > wanted:
                break
            if number == wanted:
                yield _stored(picture, index.times_s[number], stream.sample_aspect_ratio)
                wanted += 1
            if wanted == stop:
                return
    raise Refusal(f"is damaged: frame {wanted + 1} cannot be decoded")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # Naming the container keeps FFmpeg from taking the file for a playlist and opening what that lists.
    limit = {"max_pixels": str(MAX_PIXELS)}
    with (
        open_file(path) as file,
        decoding("av", av.FFmpegError, OSError),
        av.open(file, "r", kind_of(path), limit, **_ANY_TITLE) as container,
    ):
        stream: Any = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise Refusal("holds no video that can be decoded")
        check_size(stream.codec_context.height, stream.codec_context.width)
        stream.codec_context.options = limit
        stream.codec_context.thread_count = 1  # the cores are shared out between worker processes
        yield stream


@per_file_version
def _index(path: Path) -> _Index:
    keys: list[_Key] = []
    hidden: list[int] = []
    stamps: list[int | None] = []
    if kind_of(path) == "asf" and path.stat().st_size < _asf_bytes(path):
        raise Refusal("is cut short: it is smaller than its header says")
    with _opened(path) as stream:
        is_avi = stream.container.format.name == "avi"
        undecodable = 0
        for packet in _packets(stream):
            number = len(stamps) + len(hidden)
            check_frame_count(number + undecodable + 1)
            if packet.is_corrupt:
                raise Refusal(f"is cut short after {number} frames")
            if packet.is_keyframe:
                keys.append(_Key(number, packet.pos, packet.dts if packet.pts is None or is_avi else packet.pts))
            if keys and packet.is_discard:
                hidden.append(number)
            elif keys:
                stamps.append(packet.dts if is_avi else packet.pts)
            else:  # before the first key frame
                undecodable += not packet.is_discard
        check_frame_count(len(stamps))
        known = sorted(stamp for stamp in stamps if stamp is not None)
        rate = stream.average_rate or stream.guessed_rate
        times_s = [float(number / rate) if rate else None for number in range(len(stamps))]
        if len(known) == len(stamps):
            times_s = [float((stamp - known[0]) * stream.time_base) for stamp in known]
        # Frames that the recorder dropped are declared too; they show as gaps between the times.
        held = undecodable + len(stamps)
        spanned = max(held, undecodable + round((times_s[-1] or 0) * float(rate or 0)) + 1)
        declared = _declared_frames(stream, float(rate or 0), len(hidden)) or held
        if spanned < _LEAST_HELD * declared - 1:
            raise Refusal(f"is cut short: it holds {held} of its {declared} frames")
        return _Index(times_s, keys, hidden, declared if stream.frames or spanned < declared - 1 else held)


def _declared_frames(stream: Any, rate: float, hidden: int) -> int:
    """By the header's count or else its duration. That of the whole file is no use if a sound track may be longer."""
    if stream.frames:
        return int(stream.frames - hidden)
    clock = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    if clock:
        return round((3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) - _start_s(stream)) * rate)
    stated = len(stream.container.streams) == 1 and not stream.container.format.name.startswith(("mpeg", "asf"))
    return round(((stream.container.duration or 0) / av.time_base - _start_s(stream)) * rate) if stated else 0


def _asf_bytes(path: Path) -> int:
    """The size that a WMV file states. Where that is wrong, FFmpeg drops the stated duration without a word."""
    with path.open("rb") as file:
        properties = file.read(65536).partition(_ASF_PROPERTIES)[2]
    return int.from_bytes(properties[24:32], "little")


def _start_s(stream: Any) -> float:
    return float((stream.start_time or 0) * stream.time_base)


def _packets(stream: Any) -> Iterator[Any]:
    return (packet for packet in stream.container.demux(stream) if packet.size)


def _numbered(stream: Any, index: _Index, start: int) -> Iterator[tuple[int, Any]]:
    """Decoded pictures with their frame numbers, from a key frame at or before `start`.

    A key frame's number is that of its packet, plus the later packets that are shown before it. Those rest on the
    previous key frame, so where the codec reorders frames, decoding starts one key frame earlier still.
    """
    shown_before = {key.number: key.number - bisect_left(index.hidden, key.number) for key in index.keys}
    reorders = stream.codec_context.has_b_frames
    nearest = bisect_right(list(shown_before.values()), start - _MAX_REORDERED * reorders) - 1
    first = max(nearest - reorders, 0)
    number = None if first else 0
    recent: list[int] = []
    for picture in _decoded(stream, index.keys, first):
        packet = picture.pts
        if packet in shown_before and (packet > index.keys[first].number or not reorders):
            number = shown_before[packet] + sum(earlier > packet for earlier in recent)
        if number is not None:
            yield number, picture
            number += 1
        recent = [*recent[-_MAX_REORDERED:], packet]


def _decoded(stream: Any, keys: list[_Key], first: int) -> Iterator[Any]:
    """Pictures from key frame `first` on, in the order in which they are shown."""
    packets = _from_key(stream, keys, first)
    for number, packet in enumerate(packets, keys[first].number):
        packet.pts, packet.dts = number, None
        yield from stream.codec_context.decode(packet)
    yield from stream.codec_context.decode(None)


def _from_key(stream: Any, keys: list[_Key], first: int) -> Iterator[Any]:
    key = keys[first]
    if first and key.timestamp is not None:
        stream.container.seek(key.timestamp, stream=stream)
    packets = _packets(stream)
    for packet in packets:
        if packet.is_keyframe and packet.pos == key.position:
            return chain([packet], packets)
    raise Refusal("has a damaged index of its frames")


def _stored(picture: Any, time_s: float | None, width_over_height: Any) -> Stored:
    check_size(picture.height, picture.width)
    grey = "gray16le" if picture.format.components[0].bits > 8 else "gray"
    pixels = picture.to_ndarray(format=grey if picture.format.name.startswith("gray") else "rgb24")
    orientation = (1, 8, 3, 6)[round(picture.rotation / 90) % 4]
    return Stored(pixels, time_s, orientation=orientation, aspect=aspect_of(1, float(width_over_height or 1)))
