"""DICOM stills and cine loops. Only pixels, timing and calibration leave this module, never a tag's text."""

import math
import struct
import zlib
from collections.abc import Generator, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, pixel_array

from gumbelscan.core.errors import Refusal
from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Box, Grey, Spacing
from gumbelscan.io.files import MEGABYTE, check_frame_count, check_size, decoding, open_file, per_file_version, typed
from gumbelscan.io.images.dicom_frames import DECODERS, Fragments, decode_frame, locate_frames
from gumbelscan.io.images.grey import to_grey

MAX_UNSTREAMED_BYTES = 250 * MEGABYTE
"""Deflated files, and old ones without a file header, can only be read whole."""

_TWO_DIMENSIONAL, _TISSUE, _CENTIMETRES = 1, 1, 3
_OVERHANG_PX = 2
# pydicom parses a tag when it is first used, and raises AttributeError for one that is missing.
_BAD_DATA = (
    *(InvalidDicomError, BytesLengthException, struct.error, zlib.error),
    *(
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        ArithmeticError,
        OSError,
        EOFError,
        RuntimeError,
        StopIteration,
    ),
)


class _Header(NamedTuple):
    tags: Dataset
    frames: int
    streamed: bool
    compressed: list[Fragments] | None


@decoding("pydicom", *_BAD_DATA)
def count(path: Path) -> int:
    return _header(path).frames


def frames(path: Path, start: int, stop: int) -> Generator[Frame]:
    with open_file(path) as file, decoding("pydicom", *_BAD_DATA):
        tags, frame_count, streamed, compressed = _header(path)
        region, spacing = _calibration(tags)
        times_s = _times_s(tags, frame_count)
        source = file if streamed or compressed else _with_syntax(dcmread(file, force=True))
        for index in range(start, min(stop, frame_count)):
            pixels = decode_frame(file, compressed[index], tags) if compressed else pixel_array(source, index=index)
            yield Frame(_as_shown(pixels, tags), index, times_s[index] if times_s else None, region, spacing)


@per_file_version
def _header(path: Path) -> _Header:
    with open_file(path) as file:
        streamed = _can_stream(file, path.stat().st_size)
        file.seek(0)
        tags = _with_syntax(dcmread(file, stop_before_pixels=True, force=True))
        if "Rows" not in tags or "Columns" not in tags:
            raise Refusal("is a DICOM file without an image, or is cut short")
        layout = [tags.Rows, tags.Columns, tags.get("NumberOfFrames") or 1, tags.SamplesPerPixel, tags.BitsStored]
        rows, columns, frame_count, samples, _ = typed([str(value) for value in layout], list[int])
        check_size(rows, columns)
        check_frame_count(frame_count)
        if tags.BitsAllocated not in (1, 8, 16, 32):
            raise Refusal("has pixels of a size that cannot be read")
        syntax = uid.UID(str(tags.file_meta.TransferSyntaxUID))
        if syntax not in DECODERS and syntax not in uid.UncompressedTransferSyntaxes:
            known = f" ({syntax.name})" if syntax in uid.AllTransferSyntaxes else ""
            raise Refusal(f"has a DICOM compression that cannot be read{known}; export it uncompressed")
        # The pixel element's own header is longer where it names its type.
        pixels_at = file.seek(4 if file.read(8)[4:6] in (b"OB", b"OW") else 0, 1)
        if syntax in DECODERS:
            return _Header(tags, frame_count, streamed, locate_frames(file, frame_count))
    held = path.stat().st_size - pixels_at if streamed else MAX_UNSTREAMED_BYTES
    samples = 2 if tags.PhotometricInterpretation == "YBR_FULL_422" else samples
    if frame_count * rows * columns * samples * tags.BitsAllocated > 8 * held:
        raise Refusal("is cut short: it holds fewer pixels than its header says")
    return _Header(tags, frame_count, streamed, None)


def _can_stream(file: BinaryIO, size: int) -> bool:
    """Whether frames can be read one at a time. A file that must be read whole has to pass the limit."""
    has_preamble = read_preamble(file, force=True) is not None
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    syntax = meta.get("TransferSyntaxUID")
    deflated = syntax == uid.DeflatedExplicitVRLittleEndian
    if has_preamble and syntax and not deflated:
        return True
    if any(total > MAX_UNSTREAMED_BYTES for total in (accumulate(_inflated_sizes(file)) if deflated else [size])):
        raise Refusal(f"is over the limit of {MAX_UNSTREAMED_BYTES // MEGABYTE} MB for deflated or headerless DICOM")
    return False


def _inflated_sizes(file: BinaryIO) -> Iterator[int]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    while not inflater.eof and (chunk := file.read(8192)):
        yield len(inflater.decompress(chunk))


def _with_syntax(tags: Dataset) -> Dataset:
    if not tags.file_meta.get("TransferSyntaxUID"):
        implicit = tags.original_encoding[0]
        tags.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return tags


def _as_shown(pixels: NDArray, tags: Dataset) -> Grey:
    """YBR has been turned into RGB already. Palettes and inversion are left to us."""
    if pixels.shape[:2] != (tags.Rows, tags.Columns):
        raise Refusal("has frames of another size than its header says")
    if tags.PhotometricInterpretation == "PALETTE COLOR":
        entries = np.arange(np.iinfo(pixels.dtype).max + 1 if pixels.itemsize < 4 else 0, dtype=pixels.dtype)
        return to_grey(apply_color_lut(entries[None], tags))[0][pixels]
    # Exporters often claim all 16 bits for a scan that uses 12, so only a smaller claim is believed.
    stored = tags.get("BitsStored", 16)
    grey = to_grey(pixels, stored if 8 <= stored < 16 else None)
    return ~grey if tags.PhotometricInterpretation == "MONOCHROME1" else grey


def _calibration(tags: Dataset) -> tuple[Box | None, Spacing | None]:
    regions = tags.get("SequenceOfUltrasoundRegions")
    if not regions:
        down_mm, across_mm = _numbers(tags.get("PixelSpacing"), 2) or (1.0, 1.0)
        # Converters write 1 mm when they know no better.
        return None, None if down_mm == across_mm == 1 else _spacing(across_mm, down_mm)

    tissue = [
        (box, _region_spacing(region))
        for region in regions
        if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL and region.get("RegionDataType") == _TISSUE
        if (box := _region_box(region))
    ]
    if not tissue:
        return None, None
    box, spacing = max(tissue, key=lambda each: each[0].width * each[0].height)
    for other, other_spacing in tissue:
        if other_spacing != spacing or 2 * _overlap_px2(box, other) < other.width * other.height:
            raise Refusal(f"shows {len(tissue)} tissue regions (a split screen); export each scan on its own")

    over_right, over_bottom = box.x + box.width - tags.Columns, box.y + box.height - tags.Rows
    # Bounds outside the image mean that it was rescaled, unless its width is plainly intact and it was only cropped.
    cropped = abs(over_right) <= _OVERHANG_PX
    width, height = box.width - max(over_right, 0), box.height - max(over_bottom, 0)
    if over_right > _OVERHANG_PX or (over_bottom > _OVERHANG_PX and not cropped) or min(width, height) < 1:
        return None, None
    return Box(box.x, box.y, width, height), spacing


def _region_box(region: Dataset) -> Box | None:
    bounds = [region.get(f"RegionLocation{corner}") for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
    left, top, right, bottom = map(int, _numbers(bounds, 4) or (0, 0, 0, 0))
    return Box(left, top, right - left + 1, bottom - top + 1) if 0 <= left < right and 0 <= top < bottom else None


def _region_spacing(region: Dataset) -> Spacing | None:
    in_cm = region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    deltas = _numbers([region.get("PhysicalDeltaX"), region.get("PhysicalDeltaY")], 2)
    return _spacing(10 * abs(deltas[0]), 10 * abs(deltas[1])) if in_cm and deltas else None


def _spacing(x_mm: float, y_mm: float) -> Spacing | None:
    return Spacing(float(f"{x_mm:.9g}"), float(f"{y_mm:.9g}"), "dicom") if x_mm > 0 and y_mm > 0 else None


def _overlap_px2(a: Box, b: Box) -> int:
    across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    return max(across, 0) * max(min(a.y + a.height, b.y + b.height) - max(a.y, b.y), 0)


def _times_s(tags: Dataset, frame_count: int) -> list[float] | None:
    if frame_count == 1:
        return None
    if steps_ms := _numbers(tags.get("FrameTimeVector"), frame_count):
        return [total / 1000 for total in accumulate(steps_ms[1:], initial=0.0)]
    for keyword in ("FrameTime", "CineRate", "RecommendedDisplayFrameRate"):
        (value,) = _numbers([tags.get(keyword)], 1) or [0.0]
        if value > 0:
            return [index * (value / 1000 if keyword == "FrameTime" else 1 / value) for index in range(frame_count)]
    return None


def _numbers(values: Any, length: int) -> list[float] | None:
    """None unless the tag holds exactly `length` finite numbers. A faulty optional tag must not cost the image."""
    try:
        numbers = [float(value) for value in values]
    except (TypeError, ValueError):
        return None
    return numbers if len(numbers) == length and all(map(math.isfinite, numbers)) else None
