"""The default detector: a Gumbel mixture for each A-mode scan, whose components lie on curves across the image."""

import numpy as np

from gumbelscan.core.geometry import Grey
from gumbelscan.core.points import DEFAULT_MIN_STRENGTH, Points
from gumbelscan.core.window import Window
from gumbelscan.detectors.contrast import measure_contrast
from gumbelscan.detectors.curves import column_points, echo_centres, outer_faces
from gumbelscan.detectors.echoes import fit_echoes, pose_mixtures
from gumbelscan.detectors.paths import trace_paths
from gumbelscan.detectors.rays import cast_rays
from gumbelscan.detectors.strength import prominence, significance, to_strength


def gumbel_points(image: Grey, window: Window, min_strength: float = DEFAULT_MIN_STRENGTH) -> Points:
    """The points on boundaries in `window` whose strength is at least `min_strength`; 0 gives every candidate."""
    rays = cast_rays(image, window)
    contrast = measure_contrast(rays)
    paths = trace_paths(contrast.ridge, rays.inside)
    echoes = fit_echoes(pose_mixtures(contrast, rays.inside, paths))
    depth = outer_faces(rays, paths, echo_centres(paths, echoes), echoes.spread)
    mark = np.minimum(
        prominence(rays, contrast, paths), significance(contrast.ridge, rays.inside, paths, echoes.spread)
    )
    return column_points(rays, window, paths, depth, echoes, to_strength(mark), min_strength)
