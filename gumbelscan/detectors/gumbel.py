"""The default detector: a Gumbel mixture for each A-mode scan, whose components lie on curves across the image."""

from gumbelscan.detectors.contrast import measure_contrast
from gumbelscan.detectors.curves import curve_points
from gumbelscan.detectors.echoes import fit_echoes
from gumbelscan.detectors.paths import trace_paths
from gumbelscan.detectors.rays import cast_rays
from gumbelscan.detectors.strength import curve_strengths
from gumbelscan.geometry import Grey
from gumbelscan.points import DEFAULT_MIN_STRENGTH, Points
from gumbelscan.window import Window


def gumbel_points(image: Grey, window: Window, min_strength: float = DEFAULT_MIN_STRENGTH) -> Points:
    """Points on the boundaries in `window` whose strength is at least `min_strength`; 0 gives every candidate."""
    rays = cast_rays(image, window)
    contrast = measure_contrast(rays)
    paths = trace_paths(contrast.ridge, rays.inside)
    echoes = fit_echoes(contrast, rays.inside, paths)
    strength = curve_strengths(rays, contrast, paths)
    return curve_points(rays, window, paths, echoes, strength, strength >= min_strength)
