"""The default detector: a Gumbel mixture for each A-mode scan, whose components lie on curves across the image, and
then the steps in brightness or texture that those echoes do not explain.
"""

from dataclasses import dataclass, replace

import numpy as np

from gumbelscan.core.geometry import Grey
from gumbelscan.core.points import DEFAULT_MIN_STRENGTH, NO_POINTS, Points
from gumbelscan.core.window import Window
from gumbelscan.detectors.contrast import measure_contrast
from gumbelscan.detectors.curves import EchoCurves, column_points, link_echoes, strong_points
from gumbelscan.detectors.echoes import fit_echoes, pose_mixtures
from gumbelscan.detectors.path_search import trace_paths
from gumbelscan.detectors.rays import cast_rays
from gumbelscan.detectors.steps.points import step_points
from gumbelscan.detectors.strength import prominence, significance

STRAIGHT_MARK, BENT_DEGREES = 1.12, (5, 15)
"""A straight echo is reported from this mark, and one that bends round something from 1: fascicles are straight."""
EVIDENCE_STRENGTH = 0.5


@dataclass(frozen=True, eq=False)
class EchoSearch:
    """The echoes of an image, which serve both the points that are reported and those that a model reads."""

    image: Grey
    window: Window
    echoes: EchoCurves

    def points(self, min_strength: float = DEFAULT_MIN_STRENGTH, steps: bool = True) -> Points:
        pass_mark = np.interp(np.abs(self.echoes.turn_degrees), BENT_DEGREES, [STRAIGHT_MARK, 1])
        echoes = replace(self.echoes, mark=self.echoes.mark / pass_mark[self.echoes.paths.path])
        others = step_points(self.image, echoes, min_strength) if steps else NO_POINTS
        return strong_points(column_points(echoes, min_strength) + others, self.window, min_strength)

    def evidence(self) -> Points:
        """What the plane `echoes` is drawn from. Stored models learned from exactly these, so they never change."""
        return strong_points(column_points(self.echoes, EVIDENCE_STRENGTH), self.window, EVIDENCE_STRENGTH)


def search_echoes(image: Grey, window: Window) -> EchoSearch:
    rays = cast_rays(image, window)
    contrast = measure_contrast(rays)
    paths = trace_paths(contrast.ridge, rays.inside)
    fitted = fit_echoes(pose_mixtures(contrast, rays.inside, paths))
    mark = np.minimum(
        prominence(rays, contrast, paths), significance(contrast.ridge, rays.inside, paths, fitted.spread)
    )
    return EchoSearch(image, window, link_echoes(rays, paths, fitted, mark))


def gumbel_points(
    image: Grey, window: Window, min_strength: float = DEFAULT_MIN_STRENGTH, steps: bool = True
) -> Points:
    """The points on boundaries in `window` whose strength is at least `min_strength`; 0 gives every candidate."""
    return search_echoes(image, window).points(min_strength, steps)
