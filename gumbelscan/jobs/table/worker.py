"""The workers' side of `table`: every method on one traced frame."""

import zlib

import numpy as np

from gumbelscan.config.settings import Settings
from gumbelscan.core.frame import Frame, pane_of
from gumbelscan.core.geometry import XY, Contour
from gumbelscan.detectors.baselines import gradient_points, intensity_points, random_points
from gumbelscan.detectors.gumbel import gumbel_points
from gumbelscan.detectors.paper import paper_points
from gumbelscan.io.inputs import Place
from gumbelscan.metrics.points import PointScores, TracedPixels, score_points
from gumbelscan.report.drawing.column import FittedColumn, fit_column
from gumbelscan.report.drawing.panels import panels_png
from gumbelscan.window.upright import Upright, prepare

_TOP_SHARE = 0.13
_CAPTIONS = {
    "paper": "Gumbel fitting (paper)",
    "intensity-equal": "Intensity, equal number",
    "gradient-equal": "Gradient, equal number",
    "intensity-13": "Intensity, top 13%",
    "gradient-13": "Gradient, top 13%",
}


def score_methods(
    settings: Settings, place: Place, frame: Frame, tracing: tuple[Contour, ...]
) -> dict[str, PointScores]:
    traced = TracedPixels(tracing, frame.size)
    scan = prepare(pane_of(frame, tracing), settings.framing)
    found = _papers_methods(scan)
    # Seeded by the pixels: each scan has a draw of its own, whatever its name and its place in the batch.
    chance = random_points(scan.image, scan.window, len(found["paper"]), seed=zlib.crc32(scan.image.data))
    found["random-equal"] = scan.flip.xy(chance.xy)
    found["gumbel"] = scan.flip.xy(gumbel_points(scan.image, scan.window, settings.min_strength, settings.steps).xy)
    return {method: score_points(traced, xy) for method, xy in found.items()}


def figures(settings: Settings, place: Place, frame: Frame, tracing: tuple[Contour, ...]) -> tuple[FittedColumn, bytes]:
    """The column at the middle of the tracing, for Figure 4, and Figure 5 as a PNG file."""
    scan = prepare(pane_of(frame, tracing), settings.framing)
    window = scan.flip.window(scan.window)
    traced_x = np.concatenate([contour.xy[:, 0] for contour in tracing])
    x = np.clip((traced_x.min() + traced_x.max()) / 2, window.box.x, window.box.x + window.box.width - 1)
    points_xy = {_CAPTIONS[method]: xy for method, xy in _papers_methods(scan).items()}
    return fit_column(scan, int(x)), panels_png(frame.pixels, window, tracing, points_xy)


def _papers_methods(scan: Upright) -> dict[str, XY]:
    found = {"paper": paper_points(scan.image, scan.window)}
    for label, count in (
        ("equal", len(found["paper"])),
        ("13", round(_TOP_SHARE * np.count_nonzero(scan.window.mask))),
    ):
        found[f"intensity-{label}"] = intensity_points(scan.image, scan.window, count)
        found[f"gradient-{label}"] = gradient_points(scan.image, scan.window, count)
    return {method: scan.flip.xy(points.xy) for method, points in found.items()}
