"""PNG, JPEG, BMP and their kin, through imageio."""

import struct
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import imagecodecs
import imageio.v3 as iio
from imageio.core.request import InitializationError
from numpy.typing import NDArray
from PIL import Image

from gumbelscan.core.errors import NotAScan, Refusal
from gumbelscan.core.palette import OWN_PICTURE, PALETTE
from gumbelscan.io.files import MAX_PIXELS, check_size, decoding, open_file
from gumbelscan.io.images.stored import Layout, Stored, aspect_of

_HEADER_BYTES = 4096
_OWN_COMMENT = struct.pack(">2H", 0xFFFE, 2 + len(OWN_PICTURE)) + OWN_PICTURE.encode()
"""As a segment of a JPEG file."""


def layout(path: Path) -> Layout:
    with _opened(path) as (_, frame_count), path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if _OWN_COMMENT in header or PALETTE.tobytes() in header:
        raise NotAScan("is a picture of results that gumbelscan drew")
    return Layout(frame_count)


def frames(path: Path, start: int, stop: int) -> Generator[Stored]:
    with _opened(path) as (picture, frame_count):
        for index in range(start, min(stop, frame_count)):
            about = picture.metadata(index=index, exclude_applied=False)
            pixels = _deep_colour_png(path)
            if pixels is None:
                pixels = picture.read(index=index, mode=plain_mode(about["mode"]))
            # Pixels per unit across and down, in a ratio of their own or as a printer resolution.
            density = about.get("aspect") or about.get("jfif_density") or about.get("dpi") or (1, 1)
            yield Stored(pixels, orientation=about.get("Orientation"), aspect=aspect_of(*density))


def plain_mode(mode: str) -> str | None:
    """The Pillow mode to convert to, so as to get grey or RGB first in each pixel. None keeps the file's own."""
    if mode in ("L", "RGB", "RGBA", "F") or mode.startswith("I"):
        return None
    return "L" if mode in ("1", "LA") else "RGB"


@contextmanager
def pillow_decoding() -> Iterator[None]:
    try:
        with decoding("PIL", OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error):
            yield
    except Image.DecompressionBombError as error:
        raise Refusal(f"is over the limit of {MAX_PIXELS // 1_000_000} megapixels") from error
    except InitializationError as error:
        raise Refusal("has a damaged header, or a kind of pixel that cannot be read") from error


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, int]]:
    """The picture, once its header has passed the size limit, and its number of frames."""
    with open_file(path) as file, pillow_decoding():
        # The further pictures of a JPEG are previews or depth maps.
        start = file.read(3)
        still = start.startswith(b"\xff\xd8")
        file.seek(-1, 2)
        if start == b"GIF" and file.read() != b";":  # it states no number of frames, so only its end can tell
            raise Refusal("is cut short")
        file.seek(0)
        try:
            picture: Any = iio.imopen(file, "r", plugin="pillow")
        except OSError as error:  # imageio hides whatever its plugin raises behind this
            raise error.__cause__ or error from None
        with picture:
            check_size(*picture.properties(index=0).shape[:2])
            yield picture, 1 if still else picture.properties(index=...).n_images or 1


def _deep_colour_png(path: Path) -> NDArray | None:
    """Colour at 16 bits a channel. Pillow keeps only the high byte, which is nearly empty if 12 bits are in use."""
    with path.open("rb") as file:
        header = file.read(26)
    if header[1:4] != b"PNG" or header[24] != 16 or header[25] == 0:
        return None
    with decoding("imagecodecs", imagecodecs.PngError):
        return imagecodecs.png_decode(path.read_bytes())
