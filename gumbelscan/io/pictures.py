"""PNG, JPEG, BMP and their kin, through imageio."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import imageio.v3 as imageio
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gumbelscan.io.files import MAX_PIXELS, Refusal, check_size, open_file
from gumbelscan.io.frame import Frame
from gumbelscan.io.grey import to_grey


def count(path: Path) -> int:
    with _opened(path) as (_, frame_count):
        return frame_count


def frames(path: Path, start: int, stop: int) -> Generator[Frame]:
    with _opened(path) as (picture, frame_count):
        for index in range(start, min(stop, frame_count)):
            about = picture.metadata(index=index, exclude_applied=False)
            pixels = deep_colour(path) if _is_deep_colour_png(path) else None
            if pixels is None:
                pixels = picture.read(index=index, mode=plain_mode(about["mode"]))
            yield Frame(to_grey(upright(pixels, about.get("Orientation"))), index)


def plain_mode(mode: str) -> str | None:
    """The Pillow mode to convert to, so as to get grey or RGB first in each pixel. None keeps the file's own."""
    if mode in ("L", "RGB", "RGBA", "F") or mode.startswith("I"):
        return None
    return "L" if mode in ("1", "LA") else "RGB"


def deep_colour(path: Path, page: int = 0) -> NDArray:
    """Colour at 16 bits a channel. Pillow keeps only the high byte, which is nearly empty if 12 bits are in use."""
    done, pages = cv2.imdecodemulti(np.memmap(path, mode="r"), cv2.IMREAD_UNCHANGED, None, (page, page + 1))
    if not done:
        raise Refusal("is damaged or cut short")
    return pages[0]


def upright(pixels: NDArray, orientation: object) -> NDArray:
    """Turned as an EXIF orientation of 1 to 8 tells a viewer to."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


@contextmanager
def pillow_refusals() -> Iterator[None]:
    """Pillow's two refusals of a header in our words. imageio hides them behind an error of its own."""
    try:
        yield
    except (OSError, Image.DecompressionBombError) as error:
        if isinstance(error.__cause__ or error, Image.DecompressionBombError):
            raise Refusal(f"is over the limit of {MAX_PIXELS // 1_000_000} megapixels") from error
        raise Refusal("has a damaged header, or a kind of pixel that cannot be read") from error


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, int]]:
    """The picture, once its header has passed the size limit, and its number of frames."""
    with open_file(path) as file:
        # The further pictures of a JPEG are previews or depth maps.
        still = file.read(2) == b"\xff\xd8"
        file.seek(0)
        with pillow_refusals():
            picture: Any = imageio.imopen(file, "r", plugin="pillow")
        with picture:
            check_size(*picture.properties(index=0).shape[:2])
            yield picture, 1 if still else picture.properties(index=...).n_images or 1


def _is_deep_colour_png(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(26)
    return header[1:4] == b"PNG" and header[24] == 16 and header[25] != 0
