"""`column`: the paper's Figure 4, for any image and column."""

from pathlib import Path

from gumbelscan.batch.atomic import write_file
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import UsageError
from gumbelscan.io.images.frames import read_frames, read_layout
from gumbelscan.report.drawing.column import FittedColumn, column_figure, fit_column
from gumbelscan.report.drawing.figure import FORMATS, MAKER
from gumbelscan.window.upright import prepare

_SIGNED_BYTES = 10_000_000


def column(image: Path, x: int | None, output: Path, settings: Settings, frame: int = 1) -> FittedColumn:
    """Draw column `x`, or else the window's middle one, in the format that `output` ends with."""
    file_format = output.suffix[1:].lower()
    if file_format not in FORMATS:
        raise UsageError(f"{output}: end the name with one of {', '.join(f'.{each}' for each in FORMATS)}.")
    if output.exists() and not _holds(output, MAKER):
        raise UsageError(f"{output} exists and is not gumbelscan's, so it will not be replaced. Choose another name.")
    for chosen in read_frames(image, frame - 1, frame):
        fitted = fit_column(prepare(chosen, settings.framing), x)
        write_file(output, column_figure(image.name, fitted, file_format))
        return fitted
    raise UsageError(f"{image} has no frame {frame}; its last is {read_layout(image).frames}.")


def _holds(path: Path, text: str) -> bool:
    try:
        with path.open("rb") as file:
            return text.encode() in file.read(_SIGNED_BYTES)
    except OSError:
        return False
