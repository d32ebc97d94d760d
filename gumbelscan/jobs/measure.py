"""`measure`: measurements from tracings alone, such as a run's ROIs after they were corrected in ImageJ."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.progress import progress_bar
from gumbelscan.batch.tasks import Failure
from gumbelscan.errors import UsageError
from gumbelscan.geometry import Shape, Spacing
from gumbelscan.io import outputs
from gumbelscan.io.flips import Flip
from gumbelscan.io.tracings import Pairing
from gumbelscan.jobs.scans import cause, given_spacings, list_scans, output_folder
from gumbelscan.jobs.tally import Tally, tally
from gumbelscan.jobs.traced import Traced, traced_frames
from gumbelscan.settings import Settings


@dataclass(frozen=True)
class MeasureSummary:
    output: Path
    tally: Tally
    pairing: Pairing


def measure(
    settings: Settings, contours: str | Path, shape: Shape = "region", show_progress: bool = False
) -> MeasureSummary:
    """Write measurements.csv with a row for each traced frame, and overlays."""
    output = output_folder(settings)
    inputs = list_scans(settings.input, output)
    spacings = given_spacings(settings, inputs)
    with LocalPool(settings.jobs, settings.timeout) as pool:
        traced = traced_frames(inputs, Path(contours), pool)
        with OutputFolder(output, "measure") as folder:
            if folder.written("run.yaml"):
                raise UsageError(
                    f"{folder.path} holds a run, which would be overwritten. Choose another output folder."
                )
            folder.require_own(["measurements.csv", *folder.written("overlays/")])
            folder.remove("measurements.csv")
            folder.remove("overlays/")

            rows = [outputs.frame_row(source, 0, 1, why) for source, why in traced.unreadable]
            tasks = ((each, spacings.get(each.source.name)) for each in traced.frames)
            with progress_bar(len(traced.frames), show_progress) as bar:
                for (task, _), outcome in pool.map(partial(_measure_frame, settings, shape), tasks):
                    row, overlay = (cause(task.source, outcome), None) if isinstance(outcome, Failure) else outcome
                    rows.append(outputs.frame_row(task.source, task.index, task.frames, row))
                    if overlay:
                        folder.write(f"overlays/{task.name}.png", overlay)
                    bar.update()
            rows.sort(key=lambda row: (row.cells["image"], row.cells["frame"]))
            folder.write("measurements.csv", outputs.measurements_csv(lambda: rows))
    return MeasureSummary(output, tally(rows), traced.pairing)


def _measure_frame(
    settings: Settings, shape: Shape, task: tuple[Traced, Spacing | None]
) -> tuple[outputs.Row, bytes | None]:
    from gumbelscan.contours.measure import measure as measure_contours
    from gumbelscan.report.overlay import overlay_png

    frame, contours = task[0].load(shape)
    spacing, flip = task[1] or frame.spacing, Flip.of(frame.pixels, settings)
    measured = measure_contours(flip.contours(contours), settings.measurements, spacing)
    problems = measured.problems or (() if measured.values else ("the tracing has neither two layers nor a region",))
    cells = outputs.frame_cells(frame) | outputs.spacing_cells(spacing) | outputs.grade_cells(problems)
    row = outputs.Row(cells, outputs.measurement_cells(measured.values))
    if not settings.overlays:
        return row, None
    return row, overlay_png(frame.pixels, calipers=flip.contours(measured.calipers), tracing=contours)
