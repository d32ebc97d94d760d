"""What happens to one frame."""

from dataclasses import dataclass, field

from gumbelscan.contours.find import find_contours
from gumbelscan.contours.measure import measure
from gumbelscan.contours.model import Model
from gumbelscan.detectors.baselines import gradient_points, intensity_points
from gumbelscan.detectors.gumbel import gumbel_points
from gumbelscan.detectors.paper import paper_points
from gumbelscan.geometry import Contour, Spacing
from gumbelscan.io.frames import Frame
from gumbelscan.points import DEFAULT_MIN_STRENGTH, Points
from gumbelscan.settings import Settings
from gumbelscan.upright import Upright, prepare
from gumbelscan.window import Window


@dataclass(frozen=True, eq=False)
class Analysis:
    """All that was found in a frame, in the coordinates of its file. Without a model there are no contours."""

    window: Window
    points: Points
    spacing: Spacing | None
    contours: tuple[Contour, ...] = ()
    calipers: tuple[Contour, ...] = ()
    measurements: dict[str, float] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()
    """Why the contours should be checked; empty when they are graded ok."""


def analyse_frame(frame: Frame, settings: Settings, model: Model | None, spacing: Spacing | None) -> Analysis:
    """A given `spacing` overrides the frame's own calibration."""
    scan = prepare(frame, settings)
    points = _detect(scan, settings)
    flip, spacing = scan.flip, spacing or frame.spacing
    if model is None:
        return Analysis(flip.window(scan.window), flip.points(points), spacing)

    # The model learned from the default detector's points, whichever points are reported.
    as_learned = settings.method == "gumbel" and settings.min_strength == DEFAULT_MIN_STRENGTH
    evidence = points if as_learned else gumbel_points(scan.image, scan.window)
    found = find_contours(model, scan.image, scan.window, evidence)
    measured = measure(found.contours, settings.measurements, spacing)
    return Analysis(
        flip.window(scan.window),
        flip.points(points),
        spacing,
        flip.contours(found.contours),
        flip.contours(measured.calipers),
        measured.values,
        found.doubts + measured.problems,
    )


def _detect(scan: Upright, settings: Settings) -> Points:
    if settings.method == "gumbel":
        return gumbel_points(scan.image, scan.window, settings.min_strength)
    if settings.method == "paper":
        return paper_points(scan.image, scan.window)
    if settings.top_percent is None:
        count = len(paper_points(scan.image, scan.window))
    else:
        count = round(int(scan.window.mask.sum()) * settings.top_percent / 100)
    baseline = intensity_points if settings.method == "intensity" else gradient_points
    return baseline(scan.image, scan.window, count)
