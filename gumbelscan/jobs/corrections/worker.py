"""Measuring one edited ROI set in place of the model's contours. It needs the scan, and not the model."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError
from gumbelscan.core.flips import Flip
from gumbelscan.io.files import file_sha256
from gumbelscan.io.inputs import Place
from gumbelscan.io.run_folder.read import read_contours, read_points
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.io.run_folder.write import contours_csv
from gumbelscan.io.tracings.imagej import is_from_editor, roi_zip_bytes
from gumbelscan.io.tracings.load import Part, Tracing
from gumbelscan.io.tracings.naming import name_structures
from gumbelscan.jobs.corrections.origin import attributed, on_another_scan, with_added
from gumbelscan.jobs.results import Files, frame_files, frame_result
from gumbelscan.jobs.scans import frame_at
from gumbelscan.pipeline import measure_frame


class Edit(NamedTuple):
    """`own` is the model's row, and `sha256` its scan's. `stale` means that the ROI was edited on an earlier scan."""

    place: Place
    own: FrameResult
    sha256: str | None
    stale: bool


def measure_edit(folder: Path, settings: Settings, edit: Edit) -> tuple[FrameResult | None, Files]:
    """The row and the files. No row means that the model's own stands: the set is gone, or nothing in it was moved."""
    place, roi = edit.place, folder / "rois" / f"{edit.place.name}.zip"
    frame = frame_at(place)
    if frame.checksum != edit.own.checksum and file_sha256(place.source.path) != edit.sha256:
        raise InputError("its scan has changed since the run")
    contours = drawn = read_contours(folder, place.name, uncorrected=True)
    if roi.exists():
        drawing = name_structures({roi: Tracing(place.source.image, (Part(roi),)).read("region")})[roi]
        edited = attributed(drawing.on(frame.size, frame, measured=settings.measurements), folder, edit.own)
        if {(each.name, each.source) for each in edited} != {(each.name, "model") for each in drawn}:
            contours = on_another_scan(edited) if edit.stale else edited

    # The model's structures decide the columns, so that one which was deleted or misnamed is missed.
    # The editor has no names but the model's, so what was added there is a structure that the model did not find.
    upright = Flip.of(frame.size, settings.framing).contours(
        with_added(drawn, contours) if is_from_editor(roi) else drawn
    )
    settings = replace(settings, measurements=settings.definitions(upright))
    found = measure_frame(frame, contours, settings, place.source.spacing)
    files = frame_files(place, frame, replace(found, points=read_points(folder, place.name)), settings)
    if not roi.exists():
        files[f"rois/{place.name}.zip"] = roi_zip_bytes(drawn, frame.checksum)
    if not contours:
        files[f"contours/{place.name}.csv"] = contours_csv((), frame.checksum)
    if contours is drawn:
        return None, files
    row = frame_result(place, frame, found)
    if {each.name for each in contours} != {each.name for each in drawn}:  # taking one away is a correction too
        row = structs.replace(row, source="corrected", message="").graded(found.doubts)
    return row, files
