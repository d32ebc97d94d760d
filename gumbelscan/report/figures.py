"""What the paper's Figures 4 and 5 show, from the user's scans. Both keep to the scan window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from gumbelscan.geometry import Box, Contour, Grey
from gumbelscan.report.overlay import INDEX, draw, encode
from gumbelscan.report.pictures import cut_out
from gumbelscan.window import Window

_PANELS_ACROSS = 3
_LEAST_PANEL_PX = 400


@dataclass(frozen=True, eq=False)
class FittedColumn:
    """Figure 4's data. `picture` is the part `box` of the image. Rows and components run from shallow to deep."""

    picture: Grey
    box: Box
    x: int
    rows: NDArray[np.float64]
    intensity: NDArray[np.uint8]
    components: NDArray[np.float64]
    """(components, rows), in grey levels."""
    modes: NDArray[np.float64]
    spreads_px: NDArray[np.float64]
    weights: NDArray[np.float64]


def panels_png(
    image: Grey, window: Window, tracing: Sequence[Contour], points_xy: Mapping[str, NDArray[np.float64]]
) -> bytes:
    """Figure 5: the scan with its tracing, then a captioned panel for each set of points, white on a dimmed scan.

    Panels are only ever enlarged by a whole number, since resampling would lose points of one pixel.
    """
    image, box, _ = cut_out(image, [window])
    tracing = [replace(contour, xy=contour.xy - box[:2]) for contour in tracing]
    panels = {"Scan and tracing": draw(image, tracing=tracing)}
    for caption, xy in points_xy.items():
        panel = draw(image // 2, points_xy=xy - box[:2], tracing=tracing)
        panels[caption] = np.where(panel == INDEX["points"], np.uint8(INDEX["white"]), panel)
    zoom = max(1, -(-_LEAST_PANEL_PX // max(image.shape)))
    height, width = (side * zoom for side in image.shape)
    text_px = max(width, _LEAST_PANEL_PX) // 26
    across, down = max(width, _LEAST_PANEL_PX) + text_px, height + 3 * text_px

    sheet = Image.new(
        "L", (_PANELS_ACROSS * across + text_px, -(-len(panels) // _PANELS_ACROSS) * down + text_px), INDEX["white"]
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(text_px)
    for i, (caption, panel) in enumerate(panels.items()):
        left, top = text_px + i % _PANELS_ACROSS * across, text_px + i // _PANELS_ACROSS * down
        sheet.paste(Image.fromarray(panel.repeat(zoom, axis=0).repeat(zoom, axis=1)), (left, top))
        pen.text((left, top + height + text_px // 2), f"({'abcdefghi'[i]}) {caption}", INDEX["black"], font)
    return encode(np.asarray(sheet))
