"""Excel workbooks. Both libraries are slow to load, so each is imported when it is needed."""

import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from gumbelscan.core.errors import Refusal
from gumbelscan.io.files import BAD_ZIP, MEGABYTE, decoding

_MAX_UNPACKED_BYTES = 200 * MEGABYTE
_MAX_ROWS = 1_048_576  # Excel's own
_MAX_COLUMNS = 256

Rows = list[tuple[int, list[str]]]


def read_workbook(file: BinaryIO) -> dict[str, Rows]:
    """The row numbers and cells of each visible sheet, as text. A formula gives the value that was last shown."""
    import openpyxl

    with decoding("zipfile", *BAD_ZIP), zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise Refusal(f"unpacks to more than the limit of {_MAX_UNPACKED_BYTES // MEGABYTE} MB")
    with decoding("openpyxl", *BAD_ZIP, LookupError, TypeError, SyntaxError):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        return {sheet.title: list(_rows(sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, values in enumerate(islice(sheet.iter_rows(values_only=True), _MAX_ROWS), 1):
        if any(value is not None for value in values[:_MAX_COLUMNS]):
            yield number, ["" if value is None else str(value) for value in values[:_MAX_COLUMNS]]
