"""The files of a run, as bytes."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from operator import attrgetter

import numpy as np

from gumbelscan.core.geometry import DECIMALS, Contour
from gumbelscan.core.points import ECHO, STEP, Points
from gumbelscan.io.run_folder.rows import MEASUREMENT_COLUMNS, SUMMARY_COLUMNS, FrameResult
from gumbelscan.io.tables.own import csv_bytes
from gumbelscan.io.tables.workbook import Cells
from gumbelscan.io.tracings.stamps import stamp_of

UNCORRECTED = "uncorrected"
"""The folder that keeps the model's own contours and rows for the frames that someone has reviewed."""


def points_csv(points: Points) -> bytes:
    table = np.column_stack([points.x, points.y, points.spread, points.weight, points.strength, points.curve])
    # One format operation for the whole table is several times quicker than a CSV writer.
    lines = {kind: f"%.2f,%.2f,%.2f,%.4f,%.4f,%d,{kind}\n".encode() for kind in (ECHO, STEP)}
    body = b"".join(map(lines.__getitem__, points.kind.tolist())) % tuple(table.ravel().tolist())
    return b"x,y,spread,weight,strength,curve,kind\n" + body


def contours_csv(contours: Sequence[Contour], scan: str | None = None) -> bytes:
    """With the checksum of their `scan`, the first row of each contour says where it came from."""
    header = ["contour", "x", "y", "closed"]
    header += [] if scan is None else ["origin", *["band_px"] * any(each.band_px is not None for each in contours)]
    rows = (
        [each.name, x, y, int(each.closed), "" if vertex else stamp_of(each, scan or ""), band_px][: len(header)]
        for each in contours
        for vertex, ((x, y), band_px) in enumerate(
            zip_longest(each.xy.round(DECIMALS).tolist(), [] if each.band_px is None else each.band_px.tolist())
        )
    )
    return csv_bytes(header, rows)


def summary_csv(rows: Iterable[FrameResult]) -> bytes:
    return csv_bytes(SUMMARY_COLUMNS, map(attrgetter(*SUMMARY_COLUMNS), rows))


def measurement_cells(rows: Iterable[FrameResult], columns: Sequence[str], subjects: bool = False) -> Cells:
    fixed = [name for name in MEASUREMENT_COLUMNS if subjects or name != "subject"]
    return [*fixed, *columns], ([*attrgetter(*fixed)(row), *map(row.values.get, columns)] for row in rows)
