"""Which scale holds for what was found in a frame."""

from collections.abc import Sequence

from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Contour, GivenSpacing, Spacing

_PLAUSIBLE_MM = (0.001, 5)
"""Per pixel: from a high-frequency probe on a mouse, to a thumbnail of a cow."""
_OVERHANG_SHARE = 0.03
"""Of a region's size. Hands and models both run a little past the edge of a scan."""


def scale_of(frame: Frame, given: GivenSpacing | None, contours: Sequence[Contour]) -> tuple[Spacing | None, list[str]]:
    """The scale, and any doubts about it. One that the user gave overrides the file's own."""
    spacing, region = given.on(frame.aspect) if given else frame.spacing, frame.region
    if spacing and region and not given:
        reach_px = _OVERHANG_SHARE * max(region.width, region.height)
        if any(region.overhang_px(contour.xy).max() > reach_px for contour in contours):
            return None, [
                "a contour leaves the part of the screen that the file's scale is for, so this row is in pixels"
            ]
    if spacing and not _PLAUSIBLE_MM[0] <= min(spacing[:2]) <= max(spacing[:2]) <= _PLAUSIBLE_MM[1]:
        return spacing, [f"no scanner has pixels of {spacing.y_mm:g} mm, so the scale may be in another unit"]
    return spacing, []
