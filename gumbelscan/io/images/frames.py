"""The frames of any scan file, as 8-bit grey."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from gumbelscan.core.errors import InputError, Refusal
from gumbelscan.core.frame import Clip, Frame
from gumbelscan.io.files import MAX_FRAMES, check_frame_count, per_file_version, reading
from gumbelscan.io.images.grey import Levels, grey_and_colour, levels_of, to_bytes, without_alpha
from gumbelscan.io.images.stored import Layout, Stored, upright
from gumbelscan.io.kinds import kind_of

_MODULES = {"picture": "stills", "tiff": "tiff", "dicom": "dicom"}
_SAMPLED_FRAMES = 64
_FRAMES_FOR_WINDOW = 7
_SAMPLES = 4_000_000


class _Format(Protocol):
    def layout(self, path: Path) -> Layout: ...

    def frames(self, path: Path, start: int, stop: int) -> Generator[Stored]: ...


def read_layout(path: Path) -> Layout:
    """How many frames `read_frames` gives, and their panes, found without decoding any."""
    with reading(path.name):
        return _layout(path)


def read_frames(path: str | Path, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
    """Frames `start` to `stop - 1`, one at a time. Like a slice, it ends early where the file has fewer."""
    path = Path(path)
    for frame in _frames(path, start, MAX_FRAMES if stop is None else stop):
        clip = _clip(path) if read_layout(path).frames > 1 else None
        yield replace(frame, clip=clip) if clip and clip.brightest.shape == frame.size else frame


def as_frame(stored: Stored, index: int = 0, levels: Levels | None = None) -> Frame:
    """Without `levels`, the frame's own samples decide them."""
    samples = without_alpha(stored.samples)
    if samples.dtype != np.uint8:
        samples = to_bytes(samples, levels := levels or levels_of(samples, stored.bits))
    pixels, colour = grey_and_colour(upright(~samples if stored.inverted else samples, stored.orientation))
    region, spacing = max(stored.panes, key=lambda pane: np.prod(pane.box[2:]), default=(None, stored.spacing))
    aspect = stored.aspect
    if stored.orientation in (5, 6, 7, 8):
        spacing, aspect = spacing and spacing._replace(x_mm=spacing.y_mm, y_mm=spacing.x_mm), 1 / aspect
    panes = stored.panes if len(stored.panes) > 1 else ()
    turned, stretched = stored.orientation in range(2, 9), bool(levels and levels.stretched)
    return Frame(pixels, index, stored.time_s, region, spacing, panes, aspect, colour, turned, stretched)


@per_file_version
def _layout(path: Path) -> Layout:
    reader, private = _reader(path)
    with reading(path.name, private=private):
        check_frame_count((layout := reader.layout(path)).frames)
    return layout


def _frames(path: Path, start: int, stop: int) -> Iterator[Frame]:
    for index, stored in enumerate(_stored(path, start, stop), start):
        deep = stored.samples.dtype != np.uint8
        yield as_frame(stored, index, _clip_levels(path) if deep else None)


def _stored(path: Path, start: int, stop: int) -> Iterator[Stored]:
    reader, private = _reader(path)
    with closing(reader.frames(path, start, stop)) as frames:
        while True:
            # Entered for each frame, so that the caller's own warnings and errors stay the caller's.
            with reading(path.name, private=private):
                stored = next(frames, None)
            if stored is None:
                return
            yield stored


@per_file_version
def _clip_levels(path: Path) -> Levels | None:
    """One depth for all frames, or a dark frame would come out brighter than its neighbours. None for a still."""
    if len(indices := _spread(path, _SAMPLED_FRAMES)) == 1:
        return None
    samples, bits = [], None
    for index in indices:
        with suppress(InputError):  # a damaged frame fails when its own turn comes
            for stored in _stored(path, index, index + 1):
                flat, bits = without_alpha(stored.samples).ravel(), stored.bits
                samples.append(flat[:: len(flat) * len(indices) // _SAMPLES | 1].copy())
    return levels_of(np.concatenate(samples), bits) if samples else None


@per_file_version
def _clip(path: Path) -> Clip | None:
    """None if the frames differ in size, as the pages of a stack may."""
    brightest = None
    for index in _spread(path, _FRAMES_FOR_WINDOW):
        with suppress(InputError):
            for frame in _frames(path, index, index + 1):
                if brightest is not None and brightest.shape != frame.size:
                    return None
                brightest = frame.pixels if brightest is None else np.maximum(brightest, frame.pixels)
    return None if brightest is None else Clip(brightest)


def _spread(path: Path, most: int) -> list[int]:
    return np.unique(np.linspace(0, read_layout(path).frames - 1, most).round().astype(int)).tolist()


def _reader(path: Path) -> tuple[_Format, bool]:
    """The module that reads this kind of file, imported only now, and whether the file may name a patient."""
    with reading(path.name):
        kind = kind_of(path)
        if kind is None:
            raise Refusal("is not a PNG, JPEG, BMP, TIFF, DICOM or video file, or its start is damaged")
        try:
            module = import_module(f"gumbelscan.io.images.{_MODULES.get(kind, 'video')}")
        except ModuleNotFoundError as error:
            if error.name != "av":
                raise
            raise Refusal("is a video, which needs the video extra: pip install av") from error
    return cast(_Format, module), kind == "dicom"
