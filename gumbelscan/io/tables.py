"""The CSV files that gumbelscan writes, and the users' tables of a value or more per image."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Generic, NamedTuple, TypeVar

from gumbelscan.errors import InputError
from gumbelscan.geometry import Spacing
from gumbelscan.io.delimited import IMAGE_COLUMNS, Table, read_table
from gumbelscan.io.files import MEGABYTE, Refusal, reading
from gumbelscan.io.names import ScanIndex

T = TypeVar("T")

_FORMULA = re.compile(r"['\s]*[=+\-@]|'*[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")

_NAME_COLUMNS = (*IMAGE_COLUMNS, "name", "image_id", "id")
_SPACING = re.compile(
    r"(?:([xy])_)?(?:mm_per_(?:pixel|px)|mm_px|(?:pixel_)?spacing|pixel_size|mm)(?:_([xy]))?(?:_mm(?:_per_p\w+)?)?(?:_([xy]))?"
)


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A CSV file in which text stays text in Excel. None and NaN give empty cells."""
    return b"".join(csv_chunks(header, rows))


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """The bytes of `csv_bytes` in pieces, taking a row at a time and holding a few megabytes at most.

    Excel needs a byte-order mark to read UTF-8, while scripts trip on it. So only a file that is not ASCII gets one,
    and the rows wait in a temporary file until that is known.
    """
    with SpooledTemporaryFile(4 * MEGABYTE) as spool:
        line, all_ascii = io.StringIO(), True
        writer = csv.writer(line)
        for row in chain([header], rows):
            writer.writerow(map(_cell, row))
            text = line.getvalue()
            all_ascii &= text.isascii()
            # The writer quotes only the line breaks that it ends rows with, so it is left with both.
            spool.write(text[:-2].encode(errors="backslashreplace") + b"\n")
            line.seek(0)
            line.truncate()
        if not all_ascii:
            yield "\ufeff".encode()
        spool.seek(0)
        yield from iter(lambda: spool.read(MEGABYTE), b"")


def read_own_csv(path: Path) -> Iterator[dict[str, str]]:
    """The rows of a file from `csv_bytes`, with each text as it was given."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            header = list(map(unescape, next(reader, [])))
            for row in filter(None, reader):
                if len(row) != len(header):
                    raise Refusal(f"line {reader.line_num} has {len(row)} cells for {len(header)} columns")
                yield dict(zip(header, map(unescape, row), strict=True))
    except (OSError, ValueError, csv.Error, Refusal):
        with reading(path):
            raise


def unescape(cell: str) -> str:
    if cell.startswith("'") and _FORMULA.match(cell, 1):
        cell = cell[1:]
    return _ESCAPED_BYTE.sub(lambda byte: chr(int(byte[1], 16)), cell) if "\\" in cell else cell


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value) else value
    if isinstance(value, bool):
        return int(value)
    return "" if value is None or value != value else str(value)


class Row(NamedTuple, Generic[T]):
    line: int
    image: str
    frame: int | None
    value: T


@dataclass(frozen=True)
class ImageTable(Generic[T]):
    """A user's table with a value per image. `columns` are the headings of the numbers in it."""

    path: Path
    columns: tuple[str, ...]
    rows: tuple[Row[T], ...]

    def lookup(self, images: Iterable[tuple[str, str]]) -> dict[str, T]:
        """The value for each (image, name) that has one, by name. A row for a whole clip serves all its frames.

        It takes all the images at once, because only they can tell whether a row without a folder or a suffix is
        ambiguous. Such a row, and rows that disagree, raise InputError.
        """
        index = ScanIndex(images)
        best: dict[str, tuple[tuple[bool, bool], Row[T]]] = {}
        for row in self.rows:
            scans, frame, loose = index.find(row.image)
            if len(scans) > 1:
                raise InputError(
                    f"{self.path}: line {row.line}: {row.image} may mean {scans[0].image} or {scans[1].image}; "
                    "give its folder and suffix"
                )
            for scan in scans:
                frame = None if None in scan.names else frame or row.frame
                rank = loose, frame is None
                for name in scan.names.values() if frame is None else filter(None, [scan.names.get(frame)]):
                    held_rank, held = best.setdefault(name, (rank, row))
                    if rank < held_rank:
                        best[name] = rank, row
                    elif rank == held_rank and held.value != row.value:
                        raise InputError(f"{self.path}: lines {held.line} and {row.line} disagree about {scan.image}")
        return {name: row.value for name, (_, row) in best.items()}


def read_spacings(path: Path) -> ImageTable[Spacing]:
    """Millimetres per pixel, in one column or in one for each axis. An image with blank cells has no scale."""
    with reading(path):
        table = read_table(
            path,
            lambda keys: _names_images(keys) and any(map(_SPACING.fullmatch, keys)),
            "the columns image and mm_per_pixel (or mm_per_pixel_x and mm_per_pixel_y)",
        )
        axes: dict[str, int] = {}
        for column, found in enumerate(map(_SPACING.fullmatch, table.keys)):
            if found and axes.setdefault(found[1] or found[2] or found[3] or "", column) != column:
                raise Refusal(f"has {table.header[column]} beside another column that gives the same spacing")
        across, down = axes.get("x", axes.get("")), axes.get("y", axes.get(""))
        if across is None or down is None:
            raise Refusal("gives the spacing of one axis only; it needs mm_per_pixel_x and mm_per_pixel_y")
        spacings: list[Spacing | None] = []
        for line, x, y in zip(table.lines, table.numbers(across, "mm"), table.numbers(down, "mm"), strict=True):
            blank = math.isnan(x) and math.isnan(y)
            if not blank and not (x > 0 and y > 0):
                raise Refusal(f"line {line}: the spacing must be above 0 on both axes")
            spacings.append(None if blank else Spacing(x, y, "table"))
        return _image_table(path, table, sorted({across, down}), spacings)


def read_references(path: Path) -> ImageTable[dict[str, float]]:
    """Reference values, such as carcass data, by heading in snake_case. Blank cells and text columns are left out."""
    with reading(path):
        table = read_table(path, lambda keys: _names_images(keys) and len(keys) > 1, "an image column and measurements")
        others = {*_NAME_COLUMNS, "frame", "time_s", ""}
        columns = [at for at, key in enumerate(table.keys) if key not in others and table.is_numeric(at)]
        if not columns:
            raise Refusal("has no column of numbers")
        units = {at: table.keys[at].rpartition("_")[2] for at in columns}
        numbers = {table.keys[at]: table.numbers(at, "" if unit.isdigit() else unit) for at, unit in units.items()}
        if len(numbers) < len(columns):
            raise Refusal("has two columns of numbers with the same heading")
        values = [
            {key: cells[row] for key, cells in numbers.items() if not math.isnan(cells[row])} or None
            for row in range(len(table.rows))
        ]
        return _image_table(path, table, columns, values)


def _names_images(keys: list[str]) -> bool:
    return any(key in _NAME_COLUMNS for key in keys)


def _image_table(path: Path, table: Table, columns: list[int], values: Sequence[T | None]) -> ImageTable[T]:
    images = table.texts(table.column(_NAME_COLUMNS) or 0)
    rows = tuple(
        Row(line, unescape(image), frame, value)
        for line, image, frame, value in zip(table.lines, images, table.frames(), values, strict=True)
        if image and value is not None
    )
    if not rows:
        raise Refusal("has no row with both an image and a value")
    return ImageTable(path, tuple(table.keys[at] for at in columns), rows)
