"""`measure`: measurements from tracings alone, such as a run's ROIs after they were corrected in ImageJ."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import UsageError
from gumbelscan.core.flips import Flip
from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Contour, Shape
from gumbelscan.io.run_folder import write as outputs
from gumbelscan.io.tracings.pairing import Pairing
from gumbelscan.jobs.scans import list_scans, output_folder, with_spacings
from gumbelscan.jobs.tally import Tally, tally
from gumbelscan.jobs.traced import Place, traced_set
from gumbelscan.measurements.take import measure as measure_contours
from gumbelscan.report.drawing.overlay import overlay_png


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
    inputs = with_spacings(settings, list_scans(settings.input, output))
    with (
        traced_set(settings, inputs, contours, shape, show_progress) as traced,
        OutputFolder(output, "measure") as folder,
    ):
        if folder.written("run.yaml"):
            raise UsageError(f"{folder.path} holds a run, which would be overwritten. Choose another output folder.")
        folder.require_own(["measurements.csv", *folder.written("overlays/")])
        folder.remove("measurements.csv")
        folder.remove("overlays/")
        outcomes: dict[Place, outputs.Row | str] = {}
        for place, (outcomes[place], overlay) in traced.map(partial(_measure_frame, settings)):
            if overlay:
                folder.write(f"overlays/{place.name}.png", overlay)
        outcomes |= traced.failures
        rows = [outputs.frame_row(each.source, each.index, each.frames, outcomes[each]) for each in sorted(outcomes)]
        folder.write("measurements.csv", outputs.measurements_csv(lambda: rows))
    return MeasureSummary(output, tally(rows), traced.pairing)


def _measure_frame(
    settings: Settings, place: Place, frame: Frame, contours: tuple[Contour, ...]
) -> tuple[outputs.Row, bytes | None]:
    spacing, flip = place.source.spacing or frame.spacing, Flip.of(frame.pixels.shape, settings.framing)
    measured = measure_contours(flip.contours(contours), settings.measurements, spacing)
    problems = measured.problems or (() if measured.values else ("the tracing has neither two layers nor a region",))
    cells = outputs.frame_cells(frame) | outputs.spacing_cells(spacing) | outputs.grade_cells(problems)
    row = outputs.Row(cells, outputs.measurement_cells(measured.values))
    if not settings.overlays:
        return row, None
    return row, overlay_png(frame.pixels, calipers=flip.contours(measured.calipers), tracing=contours)
