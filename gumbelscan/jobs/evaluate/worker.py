"""The workers' side of `evaluate`: one frame against its tracing. The scan itself is read only as a last resort."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError
from gumbelscan.core.flips import Flip
from gumbelscan.core.geometry import Contour, Shape
from gumbelscan.io.images.frames import read_frames
from gumbelscan.io.run_folder.read import FrameResult, read_contours, read_points
from gumbelscan.io.tracings.load import Tracing
from gumbelscan.measurements.definitions import Definition
from gumbelscan.measurements.take import measure, usual_definitions
from gumbelscan.metrics.contours import ContourScores, pair_contours, score_contour
from gumbelscan.metrics.points import STRENGTHS, PointScores, Tolerance, TracedPixels, score_by_strength, score_points
from gumbelscan.report.drawing.overlay import draw, draw_contours, encode, read_overlay
from gumbelscan.report.page.pictures import polyline


@dataclass(frozen=True)
class Scoring:
    """What is the same for every frame."""

    folder: Path
    scans: Path
    settings: Settings
    shape: Shape
    tolerance: Tolerance
    overlays: bool


@dataclass(frozen=True, eq=False)
class Scored:
    """The defaults are those of a frame that failed in the run: a miss."""

    tolerance_px: float | None = None
    points: PointScores = field(default_factory=PointScores)
    by_strength: NDArray[np.float64] = field(
        default_factory=lambda: np.array([[np.nan], [0]]).repeat(len(STRENGTHS), 1)
    )
    contours: tuple[tuple[str, ContourScores], ...] = ()
    traced_values: dict[str, float] = field(default_factory=dict)
    tracing_json: str = "[]"
    problem: str | None = None
    """Why results that the run recorded could not be read. They count as a miss."""


def score_frame(job: Scoring, task: tuple[FrameResult, Tracing]) -> tuple[Scored, bytes | None]:
    """The scores, and the overlay if one is wanted and can be had. A tracing that cannot be used is an error."""
    frame, source = task
    tracing = source.load(frame.size, job.shape)
    traced = TracedPixels(tracing, frame.size, job.tolerance)
    problem = None
    try:
        xy, strength = read_points(job.folder, frame.name)
        found = read_contours(job.folder, frame.name) if job.settings.model else ()
    except InputError as error:
        problem, xy, strength, found = str(error), np.empty((0, 2)), np.empty(0), ()

    scored = Scored(
        traced.tolerance_px,
        score_points(traced, xy),
        score_by_strength(traced, xy, strength),
        tracing_json=json.dumps([polyline(contour) for contour in tracing], separators=(",", ":")),
        problem=problem,
    )
    if job.settings.model:
        partners = pair_contours(tracing, found)
        # The tracing takes the model's names, so that the same definitions measure both.
        named = tuple(replace(own, name=(other or own).name) for own, other in zip(tracing, partners, strict=True))
        scores = [score_contour(own, other, frame.size) for own, other in zip(named, partners, strict=True)]
        flip = Flip.of(frame.size, job.settings.framing)
        definitions: tuple[Definition, ...] = job.settings.measurements or (*usual_definitions(flip.contours(found)),)
        scored = replace(
            scored,
            contours=tuple(zip((contour.name for contour in named), scores, strict=True)),
            traced_values=measure(flip.contours(named), definitions, frame.spacing).values,
        )
    return scored, _overlay(job, frame, xy, found, tracing) if job.overlays else None


def _overlay(
    job: Scoring, frame: FrameResult, xy: NDArray[np.float64], found: tuple[Contour, ...], tracing: tuple[Contour, ...]
) -> bytes | None:
    if (canvas := read_overlay(job.folder / "overlays" / f"{frame.name}.png")) is not None:
        draw_contours(canvas, tracing, "tracing")
        return encode(canvas)
    with suppress(InputError):
        for scan in read_frames(job.scans / frame.image, frame.frame - 1, frame.frame):
            if scan.pixels.shape == frame.size:
                return encode(draw(scan.pixels, frame.window, xy, found, tracing=tracing))
    return None
