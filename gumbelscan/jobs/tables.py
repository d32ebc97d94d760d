"""The tables of an output folder, which `run`, `measure` and a correction all write."""

from collections.abc import Sequence

from gumbelscan import __version__
from gumbelscan.batch.folder import OutputFolder
from gumbelscan.config.files import described_settings
from gumbelscan.config.settings import Settings
from gumbelscan.io.run_folder.rows import FrameResult, measured_columns
from gumbelscan.io.run_folder.study import KEY, clip_records, repeatability_records, subject_records, with_subjects
from gumbelscan.io.run_folder.write import UNCORRECTED, measurement_cells, summary_csv
from gumbelscan.io.tables.own import csv_bytes
from gumbelscan.io.tables.workbook import Cells, workbook_bytes
from gumbelscan.jobs.scans import Scans

EVALUATION, REPORT = "evaluation", "report"
"""The folders below OUT that `evaluate` and `report` write."""
REQUESTS = "requests"
"""The store that keeps what those two were last asked, so that they can be repeated."""
LEFT_OUT = "left-out.csv"
_STUDY = {"subjects": subject_records, "clips": clip_records, "repeatability": repeatability_records}
_MEASURED = (f"{UNCORRECTED}/measurements.csv", "measurements.csv", "measurements.xlsx", *(f"{n}.csv" for n in _STUDY))
TABLES = ("summary.csv", *_MEASURED, LEFT_OUT)
DERIVED = (*TABLES, f"{EVALUATION}/", f"{REPORT}/")
"""What is out of date once any frame has changed."""


def write_measurements(
    folder: OutputFolder, settings: Settings, own: Sequence[FrameResult], reviewed: Sequence[FrameResult]
) -> list[FrameResult]:
    """Returns the rows with their subjects. `own` are those before anyone corrected, accepted or excluded them."""
    columns, rows = measured_columns([*own, *reviewed]), with_subjects(reviewed, settings.subject)
    changed = [before for before, after in zip(own, reviewed, strict=True) if before is not after]
    # The model's rows are set aside first, or an interruption could leave a corrected row to pass for one.
    files = {f"{UNCORRECTED}/measurements.csv": csv_bytes(*measurement_cells(changed, columns))} if changed else {}
    files["measurements.csv"] = csv_bytes(*measurement_cells(rows, columns, bool(settings.subject)))

    sheets: dict[str, Cells] = {"frames": measurement_cells(rows, columns, bool(settings.subject))}
    sheets["subjects"] = ["subject"], [["There are none. --subject says which scans belong together."]]
    for name, summed_up in _STUDY.items():
        if records := summed_up(rows):
            sheets[name] = list(records[0]), [list(each.values()) for each in records]
            files[f"{name}.csv"] = csv_bytes(*sheets[name])
    sheets["settings"] = ["setting", "value"], [("version", __version__), *described_settings(settings).items()]
    sheets["key"] = ["column", "meaning"], KEY.items()
    files["measurements.xlsx"] = workbook_bytes(sheets, "subjects" if "subjects.csv" in files else "frames")

    folder.require_own(files)
    for name, data in files.items():
        folder.write(name, data)
    folder.delete(name for name in _MEASURED if name not in files)
    return rows


def write_summary(folder: OutputFolder, scans: Scans, rows: Sequence[FrameResult]) -> None:
    """Last of all, because other commands take summary.csv as the sign of a finished run."""
    if scans.left_out:
        folder.write(LEFT_OUT, scans.left_out_csv())
    else:
        folder.remove(LEFT_OUT)
    folder.write("summary.csv", summary_csv(rows))
