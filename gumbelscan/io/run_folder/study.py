"""The tables that sum up the rows of measurements.csv: by subject, by clip, and the repeatability.

Only rows that are graded ok count.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from math import nan
from typing import Any

import numpy as np
from msgspec.structs import replace

from gumbelscan.io.names import fold
from gumbelscan.io.run_folder.rows import FrameResult, measured_columns, rounded
from gumbelscan.measurements.subjects import subject_of
from gumbelscan.metrics.repeatability import repeatability

Record = dict[str, Any]

_STATISTICS: dict[str, Callable[[list[float]], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda values: np.std(values, ddof=1) if len(values) > 1 else nan,
    "min": min,
    "max": max,
}

KEY = {
    "grade": "ok, check (see the reason) or excluded. Only ok rows are summed up.",
    "source": "Who answers for the contours: the model, or a person who corrected, accepted or traced them.",
    "scans, rows, ok": "A subject's files, their frames, and how many of those are ok.",
    "…_n, …_mean, …_median, …_sd": "How many ok rows have the measurement, and their mean, median and SD.",
    "…_extended_share": "The share of a fascicle's length that lies beyond the ends of the layers.",
    "icc": "ICC(1,1): the share of the variance that lies between subjects.",
    "within_sd, within_cv_percent": "The SD between scans of one subject, and that as a share of the mean.",
    "coefficient": "The repeatability coefficient: 95% of repeated scans differ by less.",
}
"""What the columns of the workbook mean."""


def with_subjects(rows: Sequence[FrameResult], pattern: str | None) -> list[FrameResult]:
    """Subjects that differ only in letter case are one, in the first spelling."""
    spellings: dict[str, str] = {}
    subjects = (subject_of(row.stem, pattern) if pattern else "" for row in rows)
    return [
        row if row.subject == (subject := spellings.setdefault(fold(own), own)) else replace(row, subject=subject)
        for row, own in zip(rows, subjects, strict=True)
    ]


def subject_records(rows: Sequence[FrameResult]) -> list[Record]:
    columns = _columns(rows)
    return [
        {"subject": own[0].subject, "scans": len({row.image for row in own})} | _summary(own, columns, 3)
        for own in sorted(_grouped(rows, lambda row: row.subject), key=lambda own: _by_number(own[0].subject))
    ]


def clip_records(rows: Sequence[FrameResult]) -> list[Record]:
    """Each pane of a split screen is a clip of its own."""
    clips = [own for own in _grouped(rows, lambda row: (row.image, row.pane)) if own[-1].frame > 1]
    columns, panes = _columns(rows), any(own[0].pane for own in clips)
    names = ["image", *["pane"] * panes, *["subject"] * any(row.subject for row in rows)]
    return [{name: getattr(own[0], name) for name in names} | _summary(own, columns, 5) for own in clips]


def repeatability_records(rows: Sequence[FrameResult]) -> list[Record]:
    """The frames of a clip are no repeated scans, so a clip counts once, with its mean."""
    subjects = [_grouped(own, lambda row: (row.image, row.pane)) for own in _grouped(rows, lambda row: row.subject)]
    records = []
    for column in _columns(rows) if subjects else ():
        means = [[float(np.mean(values)) for scan in own if (values := _usable(scan, column))] for own in subjects]
        figures = repeatability([each for each in means if each])._asdict()
        records.append({"measurement": column} | {name: rounded(value) for name, value in figures.items()})
    return records


def _by_number(subject: str) -> str:
    """Animal 2 comes before animal 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), fold(subject))


def _grouped(rows: Iterable[FrameResult], key: Callable[[FrameResult], Hashable]) -> list[list[FrameResult]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return [own for name, own in groups.items() if name]


def _columns(rows: Sequence[FrameResult]) -> list[str]:
    return measured_columns([row for row in rows if row.grade == "ok"])


def _usable(rows: Iterable[FrameResult], column: str) -> list[float]:
    return [row.values[column] for row in rows if row.grade == "ok" and column in row.values]


def _summary(rows: Sequence[FrameResult], columns: Sequence[str], statistics: int) -> Record:
    """With the first few of the statistics."""
    record: Record = {"rows": len(rows), "ok": sum(row.grade == "ok" for row in rows)}
    for column in columns:
        record[f"{column}_n"] = len(values := _usable(rows, column))
        for name, statistic in list(_STATISTICS.items())[:statistics]:
            record[f"{column}_{name}"] = rounded(float(statistic(values))) if values else nan
    return record
