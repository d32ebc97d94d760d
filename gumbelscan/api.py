"""The Python API for one image. Keyword arguments are the settings that `gumbelscan defaults` lists."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gumbelscan.config.files import make_settings
from gumbelscan.core.errors import InputError, UsageError
from gumbelscan.core.frame import Frame
from gumbelscan.core.points import Points
from gumbelscan.io.files import check_size, reading
from gumbelscan.io.images.frames import as_frame
from gumbelscan.io.images.stored import Stored
from gumbelscan.io.models.file import read_model
from gumbelscan.learning.model import Model
from gumbelscan.pipeline import Analysis, analyse_frame, settings_for


def detect(image: ArrayLike | Frame, **settings: Any) -> Points:
    """The boundary points of a grey or colour image, or of a frame from `read_frames`.

    >>> points = gumbelscan.detect(array, method="paper", window="full")
    """
    return analyse(image, **settings).points


def analyse(image: ArrayLike | Frame, model: Model | str | Path | None = None, **settings: Any) -> Analysis:
    """The window and the points and, with a model, the contours, measurements and doubts.

    For many images, pass what `read_model` returned, so that the file is read once.
    """
    checked = make_settings(**settings)
    if isinstance(checked.spacing, Path):
        raise UsageError("spacing: for one image, give a number or (x, y); a table is for a folder")
    model = model or checked.model
    if isinstance(model, str | Path):
        model = read_model(Path(model))
    frame = image if isinstance(image, Frame) else _array_frame(image)
    return analyse_frame(frame, settings_for(model, checked), model, checked.given_spacing)


def _array_frame(image: ArrayLike) -> Frame:
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "buif" or not (
        pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 2, 3, 4))
    ):
        raise InputError(
            f"An image is numbers as (rows, columns) or (rows, columns, channels), not {pixels.dtype} as "
            f"{pixels.shape}. For a file, use gumbelscan.read_frames."
        )
    with reading("The image"):
        check_size(*pixels.shape[:2])
    return as_frame(Stored(pixels))
