"""TIFF files and stacks. Pillow is called directly, because imageio hides the tags that tell pages apart."""

import io
import re
from collections.abc import Generator
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import TiffImagePlugin
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from gumbelscan.geometry import Grey, Spacing
from gumbelscan.io.files import Refusal, check_frame_count, check_size, open_file, per_file_version
from gumbelscan.io.frame import Frame
from gumbelscan.io.grey import to_grey
from gumbelscan.io.pictures import deep_colour, plain_mode

# Pillow can unpack doubles, which MATLAB and NumPy users save, but does not list them as a kind of TIFF.
TiffImagePlugin.OPEN_INFO.setdefault((b"II", 1, (3,), 1, (64,), ()), ("F", "F;64F"))

# Not inches: ImageJ takes those from a printer resolution, which says nothing about tissue.
_UNITS_MM = {"mm": 1.0, "cm": 10.0, "micron": 0.001, "um": 0.001, "\\u00B5m": 0.001}


def count(path: Path) -> int:
    return len(_index(path)[0])


def frames(path: Path, start: int, stop: int) -> Generator[Frame]:
    pages, offsets = _index(path)
    with open_file(path) as file, TiffImageFile(file) as tiff:
        notes = _imagej_notes(tiff)
        spacing = _spacing(tiff, notes)
    interval_s = _interval_s(notes) if len(pages) > 1 else None
    for index in range(start, min(stop, len(pages))):
        pixels = reduce(np.maximum, (_read_page(path, page, offsets[page]) for page in pages[index]))
        yield Frame(pixels, index, None if interval_s is None else index * interval_s, spacing=spacing)


class _StartingAt(io.BufferedReader):
    """A TIFF file as if its first page were the one at `offset`. Pillow would walk there from page to page."""

    def __init__(self, path: Path, offset: int) -> None:
        super().__init__(io.FileIO(path))
        header = self.peek(8)
        width = 8 if b"+" in header[2:4] else 4  # BigTIFF
        self._header = header[:width] + offset.to_bytes(width, "little" if header[:2] == b"II" else "big")

    def read(self, size: int | None = -1) -> bytes:
        at, data = self.tell(), super().read(size)
        own = self._header[at : at + len(data)]
        return own + data[len(own) :]


@per_file_version
def _index(path: Path) -> tuple[list[list[int]], list[int]]:
    """The pages of each frame, and where each page starts.

    Thumbnails are no frames, and ImageJ stores each colour channel of a frame as a page.
    """
    with open_file(path) as file, TiffImageFile(file) as tiff:
        notes = _imagej_notes(tiff)
        pages, offsets = [], []
        for page in range(check_frame_count(tiff.n_frames)):
            tiff.seek(page)
            offsets.append(tiff.tag_v2.offset or 0)
            check_size(tiff.height, tiff.width)
            if not (page and tiff.tag_v2.get(Tag.NewSubfileType, 0) & 0b101):
                pages.append(page)
        if tiff.tag_v2.next != 0:  # Pillow takes a page that it cannot read to the end for the last one
            raise Refusal("is cut short, or its list of pages is damaged")
    if int(notes.get("images", 0)) > len(pages):
        raise Refusal(f"lists only {len(pages)} of its {notes['images']} pages: it is cut short, or a stack over 4 GB")
    channels = max(int(notes.get("channels", 1)), 1)
    return [pages[first : first + channels] for first in range(0, len(pages), channels)], offsets


def _read_page(path: Path, page: int, offset: int) -> Grey:
    with _StartingAt(path, offset) as file, TiffImageFile(file) as tiff:
        tags = tiff.tag_v2
        if tiff.mode in ("RGB", "RGBA") and tags[Tag.BitsPerSample][0] > 8:
            return to_grey(deep_colour(path, page))
        mode = plain_mode(tiff.mode)
        pixels: NDArray = np.asarray(tiff.convert(mode) if mode else tiff)
    if tiff.mode == "I" and tags.get(Tag.SampleFormat, (1,))[0] == 1:
        pixels = pixels.view(np.uint32)
    # Pillow inverts white-is-zero pages only up to 8 bits.
    inverted = tags.get(Tag.PhotometricInterpretation) == 0 and pixels.itemsize > 1
    return ~to_grey(pixels) if inverted else to_grey(pixels)


def _imagej_notes(tiff: TiffImageFile) -> dict[str, str]:
    description = str(tiff.tag_v2.get(Tag.ImageDescription, ""))
    return dict(re.findall(r"^(\w+)=(.*)$", description, re.MULTILINE)) if description.startswith("ImageJ=") else {}


def _spacing(tiff: TiffImageFile, notes: dict[str, str]) -> Spacing | None:
    """The scale that ImageJ's Set Scale stores, as pixels per unit."""
    unit_mm = _UNITS_MM.get(notes.get("unit", ""))
    across, down = (float(tiff.tag_v2.get(tag, 0)) for tag in (Tag.XResolution, Tag.YResolution))
    return Spacing(unit_mm / across, unit_mm / down, "imagej") if unit_mm and across > 0 and down > 0 else None


def _interval_s(notes: dict[str, str]) -> float | None:
    unit_s = {"sec": 1.0, "s": 1.0, "ms": 0.001, "msec": 0.001, "min": 60.0}.get(notes.get("tunit", "sec"), 0.0)
    return float(notes.get("finterval", 0)) * unit_s or None
