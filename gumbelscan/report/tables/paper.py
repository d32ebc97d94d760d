"""Table 1 of Booth and Li (2007) from the scores of each method on each image."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gumbelscan.metrics.averages import average, paired_interval
from gumbelscan.metrics.points import DEFAULT_TOLERANCE, PointScores
from gumbelscan.report.tables.scores import POINT_FIGURES, tolerance_note
from gumbelscan.report.tables.text import Table, number

Record = dict[str, Any]

_PAPERS_FIGURES = ("mean_px", "sd_px", "max_px", "outliers_percent")
_COMPARED = (*_PAPERS_FIGURES, "f")
_LEGEND = (
    "paper is the Gumbel fitting as published, and gumbel is gumbelscan's default detector. The -equal rows have as "
    "many points as paper, and the -13 rows 13% of the pixels.",
    "Outliers are the points that are nearest to no traced pixel. The distances favour points that are spread evenly, "
    "even random ones; F does not.",
)

# Booth and Li's Table 1: the mean and the SD over 304 images of each of their four figures.
_PUBLISHED = {
    "paper": ((10.661, 2.329), (7.356, 1.916), (34.668, 8.661), (87.768, 2.185)),
    "intensity-equal": ((29.268, 8.844), (27.823, 7.792), (98.226, 23.406), (87.270, 2.262)),
    "gradient-equal": ((16.168, 5.964), (15.374, 6.699), (62.001, 23.034), (88.837, 2.205)),
    "intensity-13": ((3.922, 2.002), (6.210, 3.235), (28.209, 12.441), (97.172, 0.252)),
    "gradient-13": ((1.795, 0.581), (2.155, 0.945), (11.904, 4.891), (97.350, 0.224)),
}


def method_records(scores: Sequence[Mapping[str, PointScores]]) -> list[Record]:
    """A row of table.csv for each method, from each image's scores by method."""

    def column(method: str, key: str) -> Any:
        return np.array([getattr(image[method], key) for image in scores], float)

    records = []
    for method in scores[0]:
        averages = {key: average(column(method, key)) for key in POINT_FIGURES}
        record: Record = {"method": method} | {key: each.mean for key, each in averages.items()}
        record |= {"images": len(scores), "images_without_points": len(scores) - averages["mean_px"].n}
        record |= {f"{key}_sd": each.sd for key, each in averages.items()}
        for key in _COMPARED:
            interval = paired_interval(column("paper", key), column(method, key)) if method != "paper" else [None] * 3
            record |= dict(zip((f"{key}_diff", f"{key}_diff_low", f"{key}_diff_high"), interval, strict=True))
        records.append(record)
    return records


def paper_tables(records: Sequence[Record], notes: Sequence[str]) -> list[Table]:
    """The regenerated table with `notes` below it, the differences from the paper's method, and the published table."""

    def spread(record: Record, key: str) -> str:
        mean, sd = (number(record[column], POINT_FIGURES[key][1]) for column in (key, f"{key}_sd"))
        return f"{mean} ± {sd}" if key in _COMPARED and sd != "-" else mean

    def interval(record: Record, key: str) -> str:
        mean, low, high = (number(record[f"{key}_diff{end}"], POINT_FIGURES[key][1]) for end in ("", "_low", "_high"))
        return mean if low == "-" else f"{mean} [{low}, {high}]"

    def header(keys: Sequence[str]) -> list[str]:
        return ["Method", *(POINT_FIGURES[key][0] for key in keys)]

    notes = [*_LEGEND, tolerance_note(str(DEFAULT_TOLERANCE)), *notes]
    if empty := [f"{each['method']} {count}" for each in records if (count := each["images_without_points"])]:
        notes.append(f"Images without points count with F = 0, and have no distances: {', '.join(empty)}.")
    return [
        Table(
            f"Table 1 on these scans, mean ± SD over images (n = {records[0]['images']:,})",
            header(list(POINT_FIGURES)),
            [[record["method"], *(spread(record, key) for key in POINT_FIGURES)] for record in records],
            notes,
        ),
        Table(
            "Each method minus the paper's, with the paired 95% interval",
            header(_COMPARED),
            [[record["method"], *(interval(record, key) for key in _COMPARED)] for record in records[1:]],
            ["Lower is better for the distances and the outliers, and higher for F."],
        ),
        Table(
            "Published by Booth and Li (2007), on other images: 304 pork loins that are not public",
            header(_PAPERS_FIGURES),
            [[method, *(f"{mean:.3f} ± {sd:.3f}" for mean, sd in cells)] for method, cells in _PUBLISHED.items()],
        ),
    ]
