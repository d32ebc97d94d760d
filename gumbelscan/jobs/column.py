"""`column`: the paper's Figure 4, for any image and column."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gumbelscan.batch.folder import write_file
from gumbelscan.detectors.paper import fit_columns
from gumbelscan.errors import UsageError
from gumbelscan.io.frames import count_frames, read_frames
from gumbelscan.report.figures import FittedColumn
from gumbelscan.report.pictures import cut_out
from gumbelscan.settings import Settings
from gumbelscan.upright import Upright, prepare

_SIGNED_BYTES = 10_000_000


def column(image: Path, x: int | None, output: Path, settings: Settings, frame: int = 1) -> FittedColumn:
    """Draw column `x`, or else the window's middle one, in the format that `output` ends with."""
    from gumbelscan.report.column_plot import FORMATS, MAKER, column_figure

    file_format = output.suffix[1:].lower()
    if file_format not in FORMATS:
        raise UsageError(f"{output}: end the name with one of {', '.join(f'.{each}' for each in FORMATS)}.")
    if output.exists() and not _holds(output, MAKER):
        raise UsageError(f"{output} exists and is not gumbelscan's, so it will not be replaced. Choose another name.")
    for chosen in read_frames(image, frame - 1, frame):
        fitted = fit_column(prepare(chosen, settings), x)
        write_file(output, column_figure(image.name, fitted, file_format))
        return fitted
    raise UsageError(f"{image} has no frame {frame}; its last is {count_frames(image)}.")


def fit_column(scan: Upright, x: int | None) -> FittedColumn:
    """`x` and the rows of the result are those of the file, whatever is flipped."""
    flip, box = scan.flip, scan.window.box
    left, _, width, _ = flip.box(box)
    x = left + width // 2 if x is None else x
    if not left <= x < left + width:
        raise UsageError(f"Column {x} lies outside the scan window, which spans columns {left} to {left + width - 1}.")
    at = int(flip.xy(np.array([x, 0]))[0]) - box.x

    def file_rows(depth: NDArray[np.floating]) -> NDArray[np.float64]:
        return flip.xy(np.column_stack([np.zeros(len(depth)), box.y + depth]))[:, 1]

    # All columns are fitted, as in a run, so that these modes are exactly the run's points.
    mixtures = fit_columns(scan.image, scan.window)
    order = np.argsort(mixtures.mode[at, : mixtures.count[at]])
    depth = np.arange(float(box.height))
    intensity = scan.image[box.slices][:, at] * scan.window.mask[:, at]
    picture, picture_box, _ = cut_out(flip.image(scan.image), [flip.window(scan.window)])
    return FittedColumn(
        picture=picture,
        box=picture_box,
        x=x,
        rows=file_rows(depth),
        intensity=intensity,
        components=mixtures.densities(at, depth)[order] * intensity.sum(),
        modes=file_rows(mixtures.mode[at, order]),
        spreads_px=mixtures.spread[at, order].astype(float),
        weights=mixtures.weight[at, order].astype(float),
    )


def _holds(path: Path, text: str) -> bool:
    try:
        with path.open("rb") as file:
            return text.encode() in file.read(_SIGNED_BYTES)
    except OSError:
        return False
