"""The run's measurements, paired with the same measurements of the tracings or with reference values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from math import isnan, nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gumbelscan.core.errors import UsageError
from gumbelscan.io.run_folder.read import FrameResult, Run
from gumbelscan.io.tables.cells import column_key
from gumbelscan.io.tables.own import csv_bytes
from gumbelscan.io.tables.per_image import read_references
from gumbelscan.metrics.agreement import agreement
from gumbelscan.report.drawing.charts import bland_altman
from gumbelscan.report.tables.text import as_csv

_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4}


class Pair(NamedTuple):
    """`measured` is NaN where the run has no value."""

    measurement: str
    against: str
    name: str
    flagged: bool
    measured: float
    reference: float


class References(NamedTuple):
    pairs: list[Pair]
    notes: list[str]
    """What was assumed about the table, and what in it went unused."""


def tracing_pairs(run: Run, frame: FrameResult, traced_values: dict[str, float]) -> Iterable[Pair]:
    for column in run.measurements:
        if column in traced_values or frame.failure is not None:
            measured, traced = frame.values.get(column, nan), round(traced_values.get(column, nan), 3)
            yield Pair(column, "tracing", frame.name, frame.flagged, measured, traced)


def reference_pairs(run: Run, path: Path) -> References:
    """A row that stands for a whole clip is one pair: the median of the clip's ok frames, if it has any."""
    if not run.measurements:
        raise UsageError("--reference needs measurements, and this run has none. Run it with --model.")
    table = read_references(path)
    matches = {heading: match for heading in table.columns if (match := _measurement_of(heading, run.measurements))}
    if not matches:
        in_pixels = not any(column.endswith(("_mm", "_mm2")) for column in run.measurements)
        raise UsageError(
            f"{path}: none of its columns ({', '.join(table.columns)}) is one of the run's measurements "
            f"({', '.join(run.measurements)}). Name them alike{', and run with --spacing' if in_pixels else ''}."
        )
    known = table.lookup((frame.image, frame.name) for frame in run.frames)
    if not known:
        raise UsageError(f"{path} names none of the run's images, such as {run.frames[0].image}")

    by_row: dict[tuple[str, int], list[FrameResult]] = defaultdict(list)
    for frame in run.frames:
        if frame.name in known:
            by_row[frame.image, id(known[frame.name])].append(frame)
    pairs, notes = [], []
    for heading, (column, factor) in matches.items():
        if sum(other == column for other, _ in matches.values()) > 1:
            raise UsageError(f"{path}: {heading} is not the only column that gives {column}. Keep one.")
        if column_key(column) != heading and factor == 1:
            notes.append(f"{heading} gives no unit, and was read as {column}.")
        for frames in by_row.values():
            if heading in (row := known[frames[0].name]):
                ok = [frame for frame in frames if not frame.flagged and column in frame.values]
                values = [frame.values[column] for frame in ok or frames if column in frame.values]
                name = frames[0].name if len(frames) == 1 else frames[0].image
                measured = float(np.median(values)) if values else nan
                pairs.append(Pair(column, "reference", name, not ok, measured, round(row[heading] * factor, 6)))

    if unused := [heading for heading in table.columns if heading not in matches]:
        notes.append(f"Reference columns that are no measurement of this run: {', '.join(unused)}.")
    used = {row for _, row in by_row}
    if strays := [row.image for row in table.rows if id(row.value) not in used]:
        notes.append(f"Reference rows that were not used: {len(strays):,}, the first being {strays[0]}.")
    if len(known) < len(run.frames):
        notes.append(f"Images without a reference row: {len(run.frames) - len(known):,}.")
    return References(pairs, notes)


def agreement_files(pairs: Sequence[Pair]) -> tuple[list[dict[str, Any]], dict[str, bytes]]:
    """The figures of each measurement with and without the flagged images, and the files that show them."""
    groups: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    for pair in pairs:
        groups[pair.measurement, pair.against].append(pair)
    records: list[dict[str, Any]] = []
    files: dict[str, bytes] = {}
    for (column, against), group in groups.items():
        for images, chosen in (("all", group), ("ok", [pair for pair in group if not pair.flagged])):
            complete = [pair for pair in chosen if not isnan(pair.measured)]
            reference, measured = np.array([(pair.reference, pair.measured) for pair in complete]).reshape(-1, 2).T
            plot = None
            if complete and (images == "all" or len(complete) < records[-1]["n"]):
                # The number keeps apart names that differ only in what a file name cannot hold.
                label = re.sub(r"[^A-Za-z0-9]+", "_", column)[:60]
                plot = f"bland-altman-{len(files) + 1}-{label}-{against}-{images}.svg"
                flagged = np.array([pair.flagged for pair in complete])
                files[plot] = bland_altman(column, against, reference, measured, flagged, f"{images} images")
            figures = asdict(agreement(reference, measured)) | {"unmeasured": len(chosen) - len(complete), "plot": plot}
            records.append({"measurement": column, "against": against, "images": images} | figures)
    if records:
        files |= {"agreement.csv": as_csv(records), "agreement-pairs.csv": csv_bytes(Pair._fields, pairs)}
    return records, files


def _measurement_of(heading: str, columns: Sequence[str]) -> tuple[str, float] | None:
    """The run's column that a reference heading means, and the factor to its unit. A bare name never means pixels."""
    for column in columns:
        stem, _, unit = column_key(column).rpartition("_")
        power = 2 if unit.endswith("2") else 1
        spellings = {f"{stem}_{unit}": 1.0}
        if unit.startswith("mm"):
            spellings[stem] = 1.0
            spellings |= {f"{stem}_{name}{unit[2:]}": size**power for name, size in _MILLIMETRES.items()}
        if heading in spellings:
            return column, spellings[heading]
    return None
