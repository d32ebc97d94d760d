"""`column`: the paper's Figure 4, for any image and column."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gumbelscan.batch.folder import write_file
from gumbelscan.detectors.paper import fit_columns
from gumbelscan.errors import UsageError
from gumbelscan.io.frames import count_frames, read_frames
from gumbelscan.report.figures import FORMATS, MAKER, column_figure
from gumbelscan.settings import Settings
from gumbelscan.upright import Upright, prepare

_SIGNED_BYTES = 1_000_000


@dataclass(frozen=True)
class Column:
    x: int
    components: list[tuple[float, float, float]]
    """The mode (a row of the file), the spread in pixels and the weight of each, the shallowest first."""
    figure: bytes


def column(image: Path, x: int | None, output: Path, settings: Settings, frame: int = 1) -> Column:
    """Draw column `x`, or else the window's middle one, in the format that `output` ends with."""
    file_format = output.suffix[1:].lower()
    if file_format not in FORMATS:
        raise UsageError(f"{output}: end the name with one of {', '.join(f'.{each}' for each in FORMATS)}.")
    if output.exists() and not _is_own_figure(output):
        raise UsageError(f"{output} exists and is not gumbelscan's, so it will not be replaced. Choose another name.")
    for chosen in read_frames(image, frame - 1, frame):
        drawn = draw_column(image.name, prepare(chosen, settings), x, file_format)
        write_file(output, drawn.figure)
        return drawn
    raise UsageError(f"{image} has no frame {frame}; its last is {count_frames(image)}.")


def draw_column(name: str, scan: Upright, x: int | None, file_format: str = "png") -> Column:
    """`x` and the rows of the result are those of the file, whatever is flipped."""
    box, in_file = scan.window.box, scan.flip.box(scan.window.box)
    x = in_file.x + in_file.width // 2 if x is None else x
    if not in_file.x <= x < in_file.x + in_file.width:
        raise UsageError(
            f"Column {x} lies outside the scan window of {name}, which spans columns {in_file.x} to "
            f"{in_file.x + in_file.width - 1}."
        )
    upright_x = int(scan.flip.xy(np.array([x, 0]))[0])
    at = upright_x - box.x

    def file_rows(depth: np.ndarray) -> np.ndarray:
        return scan.flip.xy(np.column_stack([0 * depth, box.y + depth]))[:, 1]

    # All columns are fitted, as in a run, so that these modes are exactly the run's points.
    mixtures = fit_columns(scan.image, scan.window)
    depth = np.arange(box.height)
    intensity = scan.image[box.slices][:, at] * scan.window.mask[:, at]
    order = np.argsort(mixtures.mode[at, : mixtures.count[at]])
    modes = file_rows(mixtures.mode[at, order].astype(float))
    curves = mixtures.densities(at, depth)[order] * intensity.sum()
    figure = column_figure(
        name, scan.flip.image(scan.image), x, file_rows(depth), intensity, curves, modes, file_format
    )
    components = zip(
        modes.tolist(), mixtures.spread[at, order].tolist(), mixtures.weight[at, order].tolist(), strict=True
    )
    return Column(x, list(components), figure)


def _is_own_figure(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return MAKER.encode() in file.read(_SIGNED_BYTES)
    except OSError:
        return False
