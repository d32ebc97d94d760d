"""What every reader shares: limits, and one way to turn a bad file into a message."""

import stat
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from json import JSONDecodeError
from pathlib import Path
from typing import BinaryIO, TypeVar

from gumbelscan.errors import InputError

MAX_PIXELS = 50_000_000
MAX_FRAMES = 1_000_000
MEGABYTE = 1_000_000

T = TypeVar("T")


class Refusal(Exception):
    """Why a file cannot be used, worded to follow its name. `reading` adds the name."""


@contextmanager
def reading(file: object, *, private: bool = False) -> Iterator[None]:
    """Turn whatever a decoder raises into an InputError that names `file`, and keep its warnings from the user.

    Decoders meet damaged bytes with exceptions of every type, so no shorter list will do. They also quote what
    they could not parse, which `private` withholds for files that identify patients.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Refusal as error:
        raise InputError(f"{file}: {error}") from error
    except UnicodeDecodeError as error:
        cause = "is damaged" if private else 'is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in Excel)'
        raise InputError(f"{file}: {cause}") from (None if private else error)
    except JSONDecodeError as error:
        raise InputError(f"{file}: is not valid JSON, or is cut short ({error})") from error
    except RecursionError:
        raise InputError(f"{file}: is nested too deeply") from None
    except Exception as error:
        if type(error).__module__ == "builtins" and isinstance(error, OSError) and error.filename:
            raise InputError(f"{file}: cannot be opened ({error.strerror})") from error
        if private:
            raise InputError(f"{file}: is damaged or cut short") from None
        detail = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise InputError(f"{file}: is damaged or cut short" + (f" ({detail})" if detail else "")) from error


def open_file(path: Path, max_bytes: int | None = None) -> BinaryIO:
    """Open a file that is not empty, not too large, and not a pipe or a device, on which reading would hang."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise Refusal("is a folder that cannot be read")
    if not stat.S_ISREG(status.st_mode):
        raise Refusal("is not a regular file")
    if not status.st_size:
        raise Refusal("is empty")
    if max_bytes is not None and status.st_size > max_bytes:
        raise Refusal(f"is larger than the limit of {max_bytes // MEGABYTE} MB")
    return path.open("rb")


def per_file_version(index: Callable[[Path], T]) -> Callable[[Path], T]:
    """Remember the index of the last few clips until they change, since a worker reads one clip in many pieces."""
    remembered = lru_cache(maxsize=4)(lambda path, *_version: index(path))

    @wraps(index)
    def current(path: Path) -> T:
        status = path.stat()
        return remembered(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    return current


def check_size(rows: int, columns: int) -> None:
    if rows < 1 or columns < 1:
        raise Refusal("has no pixels")
    if rows * columns > MAX_PIXELS:
        raise Refusal(f"is {columns} × {rows} pixels, over the limit of {MAX_PIXELS // 1_000_000} megapixels")


def check_frame_count(count: int) -> int:
    if count < 1:
        raise Refusal("holds no frames")
    if count > MAX_FRAMES:
        raise Refusal(f"has more than the limit of {MAX_FRAMES:,} frames")
    return count
