"""Contours and pictures whose measurements can be worked out by hand."""

from dataclasses import replace

import numpy as np

from gumbelscan import make_settings
from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Contour
from gumbelscan.io.images.frames import as_frame
from gumbelscan.io.images.stored import Stored
from gumbelscan.pipeline import measure_frame

BLANK = np.full((300, 400), 60, np.uint8)


def line(name, *xy, **more):
    return Contour(name, np.array(xy, float), closed=False, **more)


def region(name, *xy):
    return Contour(name, np.array(xy, float), closed=True)


def rectangle(name, left, top, right, bottom):
    return region(name, (left, top), (right, top), (right, bottom), (left, bottom))


def turned(contour, degrees, centre=(200, 150)):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return replace(contour, xy=(contour.xy - centre) @ [[cos, sin], [-sin, cos]] + centre)


def taken(contours, picture=BLANK, settings=None, **definitions):
    """What `measure` finds, for definitions as a config gives them."""
    frame = picture if isinstance(picture, Frame) else as_frame(Stored(picture))
    checked = make_settings(**{"window": "full", "measurements": definitions} | (settings or {}))
    return measure_frame(frame, tuple(contours), checked, checked.given_spacing)
