"""The workers' side of `report`: the pictures of some frames of one file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError
from gumbelscan.core.frame import Frame, pane_of
from gumbelscan.core.geometry import Contour
from gumbelscan.core.palette import PALETTE
from gumbelscan.io.files import file_sha256, per_file_version
from gumbelscan.io.images.frames import read_frames
from gumbelscan.io.run_folder.read import read_contours, read_points
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.jobs.remeasure import measure_again
from gumbelscan.report.drawing.overlay import read_overlay, ruler_rings
from gumbelscan.report.page.pictures import picture_files
from gumbelscan.window.upright import prepare

MOVED = "its scan is no longer where the run read it"
CHANGED = "its scan has changed since the run"

_sha256 = per_file_version(file_sha256)


class Wanted(NamedTuple):
    number: int
    frame: FrameResult
    tracing_line: str | None
    """The frame's line in the evaluation's tracings.jsonl."""


@dataclass(frozen=True)
class PictureTask:
    """Frames of one file, in order. `sha256` is the file's content when the run read it."""

    path: Path
    sha256: str | None
    wanted: list[Wanted]


class Pictured(NamedTuple):
    number: int
    files: dict[str, bytes]
    remark: str | None


def draw_pictures(folder: Path, settings: Settings, structures: list[str], task: PictureTask) -> list[Pictured]:
    """The order of the `structures` gives each its colour."""
    if not task.path.exists():
        return [_from_overlay(folder, settings, each, MOVED) for each in task.wanted]
    if task.sha256 and _sha256(task.path) != task.sha256:
        return [_from_overlay(folder, settings, each, CHANGED) for each in task.wanted]
    return list(_from_scans(folder, settings, structures, task))


def _from_scans(folder: Path, settings: Settings, structures: list[str], task: PictureTask) -> Iterator[Pictured]:
    wanted = defaultdict(list)
    for each in task.wanted:
        wanted[each.frame.frame - 1].append(each)
    for scan in read_frames(task.path, min(wanted), max(wanted) + 1):
        for each in wanted[scan.index]:
            if not task.sha256 and not each.frame.is_of(scan):
                yield _from_overlay(folder, settings, each, CHANGED)
                continue
            try:
                yield Pictured(each.number, _files(folder, settings, structures, each, scan), None)
            except InputError as error:
                yield Pictured(each.number, {}, str(error))


def _files(folder: Path, settings: Settings, structures: list[str], wanted: Wanted, scan: Frame) -> dict[str, bytes]:
    frame = wanted.frame
    windows = [frame.scan_window]
    if settings.window != "auto":
        # A window that was given may take in the text around the scan.
        framing = settings.framing._replace(window="auto", apex="auto")
        found = prepare(pane_of(scan, [frame.scan_window.contour]), framing)
        windows.append(found.flip.window(found.window))
    contours = read_contours(folder, frame.name) if frame.source else ()
    rings = ruler_rings(frame.ruler_xy)
    calipers = measure_again(frame, contours, settings, lambda: scan).calipers + rings
    points_xy = np.empty((0, 2)) if frame.points is None else read_points(folder, frame.name).xy
    lines = {"contours": contours, "calipers": calipers, "tracing": tracing_in(wanted.tracing_line)}
    return picture_files(wanted.number, scan.pixels, windows, points_xy, lines, rings, structures)


def _from_overlay(folder: Path, settings: Settings, wanted: Wanted, why: str) -> Pictured:
    """The run's overlay stands in for the scan, but only if the run's own window keeps the text out."""
    frame = wanted.frame
    canvas = read_overlay(folder / "overlays" / f"{frame.name}.png") if settings.window == "auto" else None
    if canvas is not None and canvas.shape == frame.size:
        lines = {"contours": (), "calipers": (), "tracing": tracing_in(wanted.tracing_line)}
        files = picture_files(wanted.number, PALETTE[canvas], [frame.scan_window], np.empty((0, 2)), lines)
        return Pictured(wanted.number, files, why)
    return Pictured(wanted.number, {}, why)


def tracing_in(line: str | None) -> tuple[Contour, ...]:
    paths = json.loads(line)[1] if line else []
    return tuple(Contour("", np.reshape(path, (-1, 2)), closed=False) for path in paths)
