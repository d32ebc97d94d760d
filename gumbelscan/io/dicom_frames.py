"""Compressed DICOM frames: where each one lies in the file, and its pixels."""

import struct
from typing import BinaryIO

from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, parse_basic_offsets, parse_fragments
from pydicom.pixels import as_pixel_options, get_decoder

from gumbelscan.io.files import Refusal

# One decoder for each syntax, so that the pixels do not depend on what else is installed.
DECODERS = {
    **dict.fromkeys((uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEG2000Lossless, uid.JPEG2000), "pillow"),
    **dict.fromkeys((uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEGLSNearLossless), "gdcm"),
    uid.RLELossless: "pydicom",
}

_STARTS_OF_PICTURES = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\x00\x00\x00\x0cjP")
_START_OF_FRAME = (0xC3, 0xF7)  # lossless JPEG and JPEG-LS
_START_OF_SCAN = 0xDA
_TABLES_AND_NOTES = frozenset({0xC4, 0xDB, 0xDD, 0xF8, 0xFE, *range(0xE0, 0xF0)})

Fragments = list[tuple[int, int]]
"""The position and length of each piece of one frame."""


def locate_frames(file: BinaryIO, frame_count: int) -> list[Fragments]:
    """From the start of the pixel data. Many files have no table, and pydicom would search anew for each frame."""
    parse_basic_offsets(file)
    fragment_count, positions = parse_fragments(file)
    frames: list[Fragments] = []
    for position in positions:
        file.seek(position + 4)
        length = int.from_bytes(file.read(4), "little")
        starts = frame_count > 1 and (fragment_count == frame_count or file.read(6).startswith(_STARTS_OF_PICTURES))
        if starts or not frames:
            frames.append([])
        frames[-1].append((position + 8, length))
    if len(frames) < frame_count:
        raise Refusal(f"is cut short: it holds {len(frames)} of its {frame_count} frames")
    return frames


def decode_frame(file: BinaryIO, fragments: Fragments, tags: Dataset) -> NDArray:
    data = bytearray()
    for position, length in fragments:
        file.seek(position)
        data += file.read(length)
    if len(data) < sum(length for _, length in fragments):
        raise Refusal("is cut short")
    syntax = tags.file_meta.TransferSyntaxUID
    if DECODERS[syntax] == "gdcm" and not _is_sound_lossless(data, tags):
        raise Refusal("has a compressed frame that is damaged, or is not the image that its header describes")
    options = as_pixel_options(tags, number_of_frames=1, extended_offsets=None)
    return get_decoder(syntax).as_array(
        encapsulate([bytes(data)]), index=0, decoding_plugin=DECODERS[syntax], **options
    )[0]


def _is_sound_lossless(data: bytearray, tags: Dataset) -> bool:
    """Whether the segments follow each other to the scan and describe this image.

    Where they do not, GDCM raises nothing but aborts the whole process.
    """
    at, described = 2, False
    while data[:2] == b"\xff\xd8" and data[at : at + 1] == b"\xff" and len(data) > at + 10:
        marker, length, precision, *layout = struct.unpack_from(">BHBHHB", data, at + 1)
        if marker == _START_OF_SCAN:
            return described and 8 <= tags.BitsStored <= tags.BitsAllocated
        if marker in _START_OF_FRAME:
            described = (
                layout == [tags.Rows, tags.Columns, tags.SamplesPerPixel] and 2 <= precision <= tags.BitsAllocated
            )
        elif marker not in _TABLES_AND_NOTES and marker != 0xFF:
            break
        at += 1 if marker == 0xFF else 2 + length  # a further FF is padding
    return False
