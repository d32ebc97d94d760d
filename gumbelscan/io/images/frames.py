"""The frames of any scan file, as 8-bit grey."""

from collections.abc import Generator, Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from gumbelscan.core.errors import Refusal
from gumbelscan.core.frame import Frame
from gumbelscan.io.files import MAX_FRAMES, check_frame_count, reading
from gumbelscan.io.kinds import kind_of

_MODULES = {"picture": "stills", "tiff": "tiff", "dicom": "dicom"}


class _Format(Protocol):
    def count(self, path: Path) -> int: ...

    def frames(self, path: Path, start: int, stop: int) -> Generator[Frame]: ...


def count_frames(path: Path) -> int:
    """How many frames `read_frames` gives, found without decoding any."""
    reader, private = _reader(path)
    with reading(path.name, private=private):
        return check_frame_count(reader.count(path))


def read_frames(path: str | Path, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
    """Frames `start` to `stop - 1`, one at a time. Like a slice, it ends early where the file has fewer."""
    path = Path(path)
    reader, private = _reader(path)
    with closing(reader.frames(path, start, MAX_FRAMES if stop is None else stop)) as frames:
        while True:
            # Entered for each frame, so that the caller's own warnings and errors stay the caller's.
            with reading(path.name, private=private):
                frame = next(frames, None)
            if frame is None:
                return
            yield frame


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
