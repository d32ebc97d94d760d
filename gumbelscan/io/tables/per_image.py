"""Users' tables of a value or more per image: spacings and reference values."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from gumbelscan.core.errors import InputError, Refusal
from gumbelscan.core.geometry import Spacing
from gumbelscan.io.files import reading
from gumbelscan.io.names import ScanIndex
from gumbelscan.io.tables.cells import IMAGE_COLUMNS, UserTable, read_table
from gumbelscan.io.tables.own import unescape

T = TypeVar("T")

_NAME_COLUMNS = (*IMAGE_COLUMNS, "name", "image_id", "id")
_SPACING = re.compile(
    r"(?:([xy])_)?(?:mm_per_(?:pixel|px)|mm_px|(?:pixel_)?spacing|pixel_size|mm)(?:_([xy]))?(?:_mm(?:_per_p\w+)?)?(?:_([xy]))?"
)


class Entry(NamedTuple, Generic[T]):
    line: int
    image: str
    frame: int | None
    value: T


@dataclass(frozen=True)
class ImageTable(Generic[T]):
    """A user's table with a value per image. `columns` are the headings of the numbers in it."""

    path: Path
    columns: tuple[str, ...]
    rows: tuple[Entry[T], ...]

    def lookup(self, images: Iterable[tuple[str, str]]) -> dict[str, T]:
        """The value for each (image, name) that has one, by name. A row for a whole clip serves all its frames.

        It takes all the images at once, because only they can tell whether a row without a folder or a suffix is
        ambiguous. Such a row, and rows that disagree, raise InputError.
        """
        index = ScanIndex(images)
        best: dict[str, tuple[tuple[bool, bool], Entry[T]]] = {}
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


def _image_table(path: Path, table: UserTable, columns: list[int], values: Sequence[T | None]) -> ImageTable[T]:
    images = table.texts(table.column(_NAME_COLUMNS) or 0)
    rows = tuple(
        Entry(line, unescape(image), frame, value)
        for line, image, frame, value in zip(table.lines, images, table.frames(), values, strict=True)
        if image and value is not None
    )
    if not rows:
        raise Refusal("has no row with both an image and a value")
    return ImageTable(path, tuple(table.keys[at] for at in columns), rows)
