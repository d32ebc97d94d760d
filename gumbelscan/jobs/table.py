"""`table`: the paper's Table 1 and its Figures 4 and 5, from a folder of traced scans."""

from dataclasses import asdict, dataclass
from functools import partial
from math import isnan
from pathlib import Path

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.progress import progress_bar
from gumbelscan.batch.tasks import Failure
from gumbelscan.errors import InputError
from gumbelscan.geometry import Shape
from gumbelscan.io.config import record_yaml
from gumbelscan.io.tracings import Pairing
from gumbelscan.jobs.scans import cause, list_scans, output_folder
from gumbelscan.jobs.traced import Traced, traced_frames
from gumbelscan.metrics.points import PointScores
from gumbelscan.report.figures import FittedColumn
from gumbelscan.report.paper_table import method_records, paper_tables
from gumbelscan.report.tables import Table, as_csv, as_latex, as_markdown
from gumbelscan.settings import Settings

_FILES = ("table.csv", "table.md", "table.tex", "table-images.csv", "table.yaml", "figure4.png", "figure5.png")


@dataclass(frozen=True)
class TableSummary:
    output: Path
    tables: list[Table]
    pairing: Pairing
    failures: list[tuple[str, str]]
    """The image and the cause, for each scan or tracing that could not be used."""


def table(
    settings: Settings, contours: str | Path, shape: Shape = "region", show_progress: bool = False
) -> TableSummary:
    """The window, the flips and `min_strength` in `settings` apply; every method is run, whichever it names."""
    output = output_folder(settings)
    inputs = list_scans(settings.input, output)
    with LocalPool(settings.jobs, settings.timeout) as pool:
        pool.start(len(inputs), "gumbelscan.jobs.table_worker")
        from gumbelscan.report.column_plot import column_figure  # imported while the workers start

        traced = traced_frames(inputs, Path(contours), pool)
        with OutputFolder(output, "table") as folder, progress_bar(len(traced.frames), show_progress) as bar:
            folder.require_own(_FILES)
            outcomes = {}
            for task, outcome in pool.map(partial(_score, settings, shape), traced.frames):
                outcomes[task.name] = outcome
                bar.update()
            failures, scored = [(source.image, why) for source, why in traced.unreadable], []
            for task in traced.frames:
                if isinstance(outcome := outcomes[task.name], Failure):
                    failures.append((task.source.image, cause(task.source, outcome)))
                else:
                    scored.append((task, outcome))
            if not scored:
                raise InputError("No traced image can be scored. {}: {}".format(*failures[-1]))

            case = _median_case(scored)
            notes = [f"Figures 4 and 5 show {case.name}, the median case by the paper's mean distance."]
            if failures:
                notes.append(f"Left out, because the scan or its tracing cannot be used: {len(failures):,}.")
            tables, files = _tables(scored, notes)
            for _, drawn in pool.map(partial(_figures, settings, shape), [case]):
                if isinstance(drawn, Failure):
                    failures.append(("Figures 4 and 5", drawn.message))
                else:
                    files |= {"figure4.png": column_figure(case.name, drawn[0]), "figure5.png": drawn[1]}
            folder.delete(_FILES)
            for name, data in (files | {"table.yaml": record_yaml(settings, None)}).items():
                folder.write(name, data)
    return TableSummary(output, tables, traced.pairing, sorted(failures))


def _median_case(scored: list[tuple[Traced, dict[str, PointScores]]]) -> Traced:
    with_points = [each for each in scored if not isnan(each[1]["paper"].mean_px)] or scored
    return sorted(with_points, key=lambda each: each[1]["paper"].mean_px)[(len(with_points) - 1) // 2][0]


def _tables(
    scored: list[tuple[Traced, dict[str, PointScores]]], notes: list[str]
) -> tuple[list[Table], dict[str, bytes]]:
    records = method_records([scores for _, scores in scored])
    tables = paper_tables(records, notes)
    by_image = [
        {"image": task.source.image, "frame": task.index + 1, "name": task.name, "method": method} | asdict(figures)
        for task, scores in scored
        for method, figures in scores.items()
    ]
    return tables, {
        "table.md": as_markdown(tables).encode(),
        "table.tex": as_latex(tables).encode(),
        "table-images.csv": as_csv(by_image),
        "table.csv": as_csv(records),
    }


# Only the workers import the detectors.


def _score(settings: Settings, shape: Shape, task: Traced) -> dict[str, PointScores]:
    from gumbelscan.jobs.table_worker import score_methods

    return score_methods(settings, shape, task)


def _figures(settings: Settings, shape: Shape, task: Traced) -> tuple[FittedColumn, bytes]:
    from gumbelscan.jobs.table_worker import figures

    return figures(settings, shape, task)
