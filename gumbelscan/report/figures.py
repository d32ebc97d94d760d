"""The paper's Figures 4 and 5, drawn from the user's scans."""

import warnings
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from gumbelscan.geometry import Contour, Grey
from gumbelscan.report.overlay import PALETTE, draw, encode
from gumbelscan.report.tables import printable

MAKER = "gumbelscan column figure"
"""In the metadata of Figure 4, by which `column` knows a file that it may replace."""
FORMATS: dict[str, dict[str, str | None]] = {
    "png": {"Software": MAKER},
    "pdf": {"Creator": MAKER, "CreationDate": None},
    "svg": {"Creator": MAKER, "Date": None},
}

_PANELS_ACROSS = 3
_LEAST_PANEL_PX = 400


def column_figure(
    name: str,
    image: Grey,
    x: int,
    rows: NDArray[np.intp],
    intensity: NDArray[np.uint8],
    components: NDArray[np.float64],
    modes: NDArray[np.float64],
    file_format: str = "png",
) -> bytes:
    """Figure 4: the `intensity` of column `x` at `rows`, the shallowest first, with its (components, rows) alike."""
    from matplotlib import rc_context  # slow to import, and only this figure needs it
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), dpi=130)
    scan, plot = figure.add_axes((0.01, 0.04, 0.3, 0.86)), figure.add_axes((0.38, 0.13, 0.6, 0.77))
    scan.imshow(image, cmap="gray", vmin=0, vmax=255)
    scan.plot([x, x], rows[[0, -1]], color="white", linewidth=0.7)
    scan.set_axis_off()

    plot.fill_between(rows, intensity, color="0.86", edgecolor="0.6", linewidth=0.6, label="A-mode scan")
    plot.plot(rows, components.sum(axis=0), color="black", linewidth=1.2, label="Sum of the components")
    for i, (component, mode) in enumerate(zip(components, modes, strict=True)):
        plot.plot(rows, component, color=f"C{i}", linewidth=1.1)
        plot.plot(mode, component.max(), "o", color=f"C{i}", markersize=4)
        scan.plot(x, mode, "o", color=f"C{i}", markersize=4)
    plot.set(xlabel="Row (px), deeper to the right", ylabel="Intensity", ylim=(0, None))
    plot.margins(x=0)
    plot.xaxis.set_inverted(bool(rows[0] > rows[-1]))
    plot.spines[["top", "right"]].set_visible(False)
    plot.legend(frameon=False, loc="upper right")
    title = f"{printable(name)}, column {x}: {len(modes)} Gumbel components and their modes"
    figure.text(0.01, 0.94, title, fontsize=11, parse_math=False)

    file = BytesIO()
    with warnings.catch_warnings(), rc_context({"svg.hashsalt": "gumbelscan", "svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format=file_format, metadata=FORMATS[file_format])
    return file.getvalue()


def panels_png(image: Grey, tracing: Sequence[Contour], points_xy: Mapping[str, NDArray[np.float64]]) -> bytes:
    """Figure 5: the scan with its tracing, then a captioned panel for each set of points.

    Panels are only ever enlarged by a whole number, since resampling would lose points of one pixel.
    """
    panels = {"Scan and tracing": draw(image, tracing=tracing)}
    panels |= {caption: draw(image, points_xy=xy, tracing=tracing) for caption, xy in points_xy.items()}
    zoom = max(1, -(-_LEAST_PANEL_PX // max(image.shape)))
    height, width = (side * zoom for side in image.shape)
    text_px = max(width, _LEAST_PANEL_PX) // 26
    across, down = max(width, _LEAST_PANEL_PX) + text_px, height + 3 * text_px
    black, white = 0, PALETTE.tolist().index([255, 255, 255])

    sheet = Image.new(
        "L", (_PANELS_ACROSS * across + text_px, -(-len(panels) // _PANELS_ACROSS) * down + text_px), white
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(text_px)
    for i, (caption, panel) in enumerate(panels.items()):
        left, top = text_px + i % _PANELS_ACROSS * across, text_px + i // _PANELS_ACROSS * down
        sheet.paste(Image.fromarray(panel.repeat(zoom, axis=0).repeat(zoom, axis=1)), (left, top))
        pen.text((left, top + height + text_px // 2), f"({'abcdefghi'[i]}) {caption}", black, font)
    return encode(np.asarray(sheet))
