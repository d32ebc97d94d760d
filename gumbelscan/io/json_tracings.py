"""LabelMe and COCO files. Both count from pixel corners."""

import base64
import io
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gumbelscan.io.files import Refusal, check_size, open_file
from gumbelscan.io.marks import MAX_TRACING_BYTES, Line, Mark, NoTracing, Patch, Sheet, stated_size
from gumbelscan.io.shapes import ellipse, from_corners, outer_rings, rectangle

_LABELME_CLOSED = {"polygon": True, "oriented_rectangle": True, "line": False, "linestrip": False, "points": None}


def read_json(path: Path) -> list[Sheet]:
    with open_file(path, MAX_TRACING_BYTES) as file:
        document = json.load(file)
    if isinstance(document, dict) and "shapes" in document:
        return [_labelme(document)]
    if isinstance(document, dict) and "annotations" in document and "images" in document:
        return _coco(document)
    raise NoTracing("is neither LabelMe JSON (with shapes) nor COCO JSON (with images and annotations)")


def _labelme(document: dict[str, Any]) -> Sheet:
    marks = [_labelme_mark(shape) for shape in document["shapes"] if shape.get("shape_type") != "point"]
    size = stated_size(document.get("imageHeight"), document.get("imageWidth"))
    return Sheet(tuple(marks), str(document.get("imagePath") or ""), size=size)


def _labelme_mark(shape: dict[str, Any]) -> Mark:
    name, kind, xy = _text(shape.get("label")), shape.get("shape_type") or "polygon", from_corners(shape["points"])
    if kind in _LABELME_CLOSED:
        return Line(name, xy, _LABELME_CLOSED[kind])
    if kind == "rectangle":
        return Line(name, rectangle(xy) if len(xy) == 2 else xy, True)
    if kind == "circle":
        return Line(name, ellipse(xy[0], [np.hypot(*(xy[1] - xy[0]))] * 2), True)
    if kind != "mask":
        raise Refusal(f"has a shape of the unknown type {str(kind)[:40]!r}")
    with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as picture:
        check_size(picture.height, picture.width)
        mask = np.asarray(picture.convert("L")) > 0
    changes = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
    left, top = (xy[0] + 0.5).astype(int).tolist()
    return Patch(name, np.diff(changes, prepend=0, append=mask.size), mask.shape, left=left, top=top)


def _coco(document: dict[str, Any]) -> list[Sheet]:
    names = {str(category["id"]): _text(category["name"]) for category in document.get("categories") or ()}
    images = {str(image["id"]): image for image in document["images"]}
    if len(images) < len(document["images"]):
        raise Refusal("gives the same id to two images")
    marks: dict[str, list[Mark]] = defaultdict(list)
    for annotation in document["annotations"]:
        image_id = str(annotation["image_id"])
        if image_id not in images:
            raise Refusal(f"has an annotation for the image id {image_id[:40]}, which is not among its images")
        marks[image_id] += _coco_marks(annotation, names.get(str(annotation.get("category_id")), ""))
    return [
        Sheet(
            tuple(marks[image_id]), str(image["file_name"]), size=stated_size(image.get("height"), image.get("width"))
        )
        for image_id, image in images.items()
    ]


def _coco_marks(annotation: dict[str, Any], name: str) -> list[Mark]:
    outline = annotation.get("segmentation")
    if isinstance(outline, dict):
        counts, (rows, columns) = outline["counts"], outline["size"]
        runs = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
        return [Patch(name, runs, (int(rows), int(columns)), by_columns=True)]
    if outline:
        rings = outline if isinstance(outline[0], list) else [outline]
        return [Line(name, ring, True) for ring in outer_rings([from_corners(ring) for ring in rings])]
    if not annotation.get("bbox") or annotation.get("keypoints"):
        return []
    left, top, width, height = map(float, annotation["bbox"])
    return [Line(name, rectangle(from_corners([left, top, left + width, top + height])), True)]


def _unpacked(packed: str) -> list[int]:
    """COCO's packed runs: signed numbers in groups of five bits, from the fourth on relative to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for code in packed.encode():
        group = code - 48
        value |= (group & 0b11111) << shift
        shift += 5
        if not 0 <= group < 64 or shift > 40:
            raise Refusal("has a packed mask that is damaged")
        if not group & 0b100000:
            value -= (group >> 4 & 1) << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _text(label: object) -> str:
    return "" if label is None else str(label)
