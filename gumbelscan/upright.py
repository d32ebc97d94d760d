"""A frame made ready for any detector or measurement: turned upright, with its window."""

from dataclasses import dataclass, replace

import numpy as np

from gumbelscan.detectors.scan_window import find_window
from gumbelscan.errors import InputError
from gumbelscan.geometry import Box, Grey
from gumbelscan.io.flips import Flip
from gumbelscan.io.frames import Frame
from gumbelscan.settings import Settings
from gumbelscan.window import Apex, Window


@dataclass(frozen=True, eq=False)
class Upright:
    """`flip` carries anything between these coordinates and the file's."""

    image: Grey
    window: Window
    flip: Flip


def prepare(frame: Frame, settings: Settings) -> Upright:
    flip = Flip.of(frame.pixels, settings)
    image = flip.image(frame.pixels)
    if settings.window == "auto":
        window = find_window(image, frame.region and flip.box(frame.region))
    else:
        window = flip.window(_given_window(settings, *flip.size))
    if isinstance(settings.apex, Apex):
        apex = Apex(*flip.xy(np.array(settings.apex)).tolist())
        if apex.y > window.box.y + window.box.height / 2:
            raise InputError(
                "the apex must lie on the probe's side of the window; for scans stored upside down, set flip_vertical"
            )
        window = replace(window, apex=apex)
    elif settings.apex == "none":
        window = replace(window, apex=None)
    return Upright(image, window, flip)


def _given_window(settings: Settings, rows: int, columns: int) -> Window:
    if isinstance(settings.window, str):
        return Window.of_box(Box(0, 0, columns, rows))
    if isinstance(settings.window, Box):
        window = Window.of_box(settings.window)
    else:
        window = Window("polygon", np.array(settings.window, float))
    x, y, width, height = window.box
    if min(x, y) < 0 or x + width > columns or y + height > rows:
        raise InputError(f"the window {x},{y},{width},{height} reaches outside this image of {columns} × {rows} pixels")
    if not window.mask.any():
        raise InputError("the window's polygon encloses no pixel")
    return window
