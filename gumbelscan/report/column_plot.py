"""The paper's Figure 4. Importing this module imports Matplotlib, which is slow."""

import warnings
from io import BytesIO

from matplotlib import style
from matplotlib.figure import Figure

from gumbelscan.report.figures import FittedColumn
from gumbelscan.report.tables import printable

MAKER = "gumbelscan column figure"
"""In the figure's metadata, by which `column` knows a file that it may replace."""
FORMATS: dict[str, dict[str, str | None]] = {
    "png": {"Software": MAKER},
    "pdf": {"Creator": MAKER, "CreationDate": None},
    "svg": {"Creator": MAKER, "Date": None},
}

# Neither a user's matplotlibrc nor chance may change the file.
_STYLE = {"svg.hashsalt": "gumbelscan", "svg.fonttype": "none", "text.parse_math": False}


def column_figure(name: str, column: FittedColumn, file_format: str = "png") -> bytes:
    """The scan with the column marked, beside the column's intensity and its components."""
    file = BytesIO()
    with warnings.catch_warnings(), style.context(["default", _STYLE]):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _figure(name, column).savefig(file, format=file_format, metadata=FORMATS[file_format])
    return file.getvalue()


def _figure(name: str, column: FittedColumn) -> Figure:
    figure = Figure(figsize=(11, 4), dpi=130)
    title = f"{printable(name)}, column {column.x}: Gumbel components ({len(column.modes)}) and their modes"
    figure.text(0.01, 0.94, title, fontsize=11)
    scan, plot = figure.add_axes((0.01, 0.04, 0.3, 0.86)), figure.add_axes((0.38, 0.13, 0.6, 0.77))

    rows, box = column.rows, column.box
    left, top = box.x - 0.5, box.y - 0.5
    scan.imshow(column.picture, cmap="gray", vmin=0, vmax=255, extent=(left, left + box.width, top + box.height, top))
    scan.plot([column.x] * 2, rows[[0, -1]], color="white", linewidth=0.7)
    scan.set_axis_off()

    plot.fill_between(rows, column.intensity, color="0.86", edgecolor="0.6", linewidth=0.6, label="A-mode scan")
    plot.plot(rows, column.components.sum(axis=0), color="black", linewidth=1.2, label="Sum of the components")
    for i, (component, mode) in enumerate(zip(column.components, column.modes, strict=True)):
        plot.plot(rows, component, color=f"C{i}", linewidth=1.1)
        plot.plot(mode, component.max(), "o", color=f"C{i}", markersize=4)
        scan.plot(column.x, mode, "o", color=f"C{i}", markersize=4)
    plot.margins(x=0, y=0.15)
    plot.set(xlabel="Row (px), deeper to the right", ylabel="Intensity", ylim=(0, None))
    plot.xaxis.set_inverted(bool(rows[0] > rows[-1]))
    plot.spines[["top", "right"]].set_visible(False)
    plot.legend(frameon=False, loc="upper right", ncols=2)
    return figure
