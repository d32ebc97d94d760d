"""CVAT XML, for images and for video. It counts from pixel corners, and its frames from 0."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException, ElementTree
from numpy.typing import NDArray

from gumbelscan.core.errors import Refusal
from gumbelscan.io.files import decoding, open_file, typed
from gumbelscan.io.tracings.marks import MAX_TRACING_BYTES, Count, Line, Mark, NoTracing, Patch, Sheet, stated_size
from gumbelscan.io.tracings.shapes import ellipse, from_corners, rectangle, vertices

_CLOSED = {"polygon": True, "polyline": False, "points": None}
_VIDEO_FRAME = re.compile(r"frame_(\d{6})(\.\w+)?")
_MAX_DEPTH = 32


def read_cvat(path: Path) -> list[Sheet]:
    root = _parsed(path)
    video = (root.findtext("meta//source") or "").strip()
    sheets = []
    for image in root.iterfind("image"):
        name = image.get("name", "")
        marks = _marks((shape.get("label", ""), shape) for shape in image)
        size = stated_size(image.get("height"), image.get("width"))
        frame = _VIDEO_FRAME.fullmatch(name)
        if frame and (video or not frame[2]):
            sheets.append(Sheet(marks, video, int(frame[1]) + 1, size))
        else:
            sheets.append(Sheet(marks, name, size=size))

    shapes: dict[int, list[tuple[str, Element]]] = defaultdict(list)
    for track in root.iterfind("track"):
        for shape in track.iterfind("*[@frame]"):
            shapes[typed(shape.get("frame"), int) + 1].append((track.get("label", ""), shape))
    size = stated_size(root.findtext("meta//original_size/height"), root.findtext("meta//original_size/width"))
    return sheets + [Sheet(_marks(labelled), video, frame, size) for frame, labelled in shapes.items()]


def _parsed(path: Path) -> Element:
    depth = 0
    with open_file(path, MAX_TRACING_BYTES) as file, decoding("xml", ElementTree.ParseError, LookupError, ValueError):
        try:
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                if not depth and element.tag != "annotations":
                    raise NoTracing("is not CVAT XML, which starts with <annotations>")
                depth += 1 if event == "start" else -1
                if depth > _MAX_DEPTH:
                    raise Refusal(f"is nested deeper than the limit of {_MAX_DEPTH} levels")
        except DefusedXmlException as error:
            raise Refusal("defines XML entities, which CVAT files do not") from error
    return element


def _marks(labelled: Iterable[tuple[str, Element]]) -> tuple[Mark, ...]:
    """Tags, skeletons and cuboids are no boundaries. A shape that is `outside` has left the picture."""
    marks: list[Mark] = []
    for name, shape in labelled:
        if shape.get("outside") == "1":
            continue
        if shape.tag in _CLOSED:
            points = [point.split(",") for point in shape.get("points", "").replace(" ", "").split(";") if point]
            marks.append(Line(name, from_corners(typed(points, list[tuple[float, float]])), _CLOSED[shape.tag]))
        elif shape.tag == "box":
            corners = from_corners(_numbers(shape, "xtl", "ytl", "xbr", "ybr"))
            marks.append(Line(name, _rotated(rectangle(corners), shape), True))
        elif shape.tag == "ellipse":
            outline = ellipse(from_corners(_numbers(shape, "cx", "cy"))[0], _numbers(shape, "rx", "ry"))
            marks.append(Line(name, _rotated(outline, shape), True))
        elif shape.tag == "mask":
            left, top, rows, columns = typed(_numbers(shape, "left", "top", "height", "width"), list[Count])
            runs = np.array(typed(shape.get("rle", "").replace(" ", "").split(","), list[Count]))
            marks.append(Patch(name, runs, (rows, columns), left=left, top=top))
    return tuple(marks)


def _rotated(xy: NDArray[np.float64], shape: Element) -> NDArray[np.float64]:
    """Clockwise on the screen, about the shape's centre."""
    angle, centre = np.radians(typed(shape.get("rotation", 0), float)), xy.mean(axis=0)
    return vertices(centre + (xy - centre) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _numbers(shape: Element, *keys: str) -> list[float]:
    return typed([shape.get(key) for key in keys], list[float])
