"""How every chart is drawn and saved: with Matplotlib, which takes as long to load as fifty images do to score."""

import warnings
from collections.abc import Callable
from io import BytesIO
from typing import Any

MAKER = "gumbelscan column figure"
"""In a figure's metadata, by which `column` knows a file that it may replace."""
FORMATS: dict[str, dict[str, str | None]] = {
    "png": {"Software": MAKER},
    "pdf": {"Creator": MAKER, "CreationDate": None},
    "svg": {"Creator": MAKER, "Date": None},
}

# Neither a user's matplotlibrc nor chance may change the file. Text stays text, which a browser sets in any script.
_STYLE = {"svg.hashsalt": "gumbelscan", "svg.fonttype": "none", "text.parse_math": False}


def render(
    draw: Callable[[Any], None], size_in: tuple[float, float], file_format: str, style: dict | None = None
) -> bytes:
    """The file of a figure that `draw` has filled."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with warnings.catch_warnings(), matplotlib.style.context(["default", _STYLE, style or {}]):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(figure := Figure(size_in, dpi=130))
        figure.savefig(file := BytesIO(), format=file_format, metadata=FORMATS[file_format])
    return file.getvalue()
