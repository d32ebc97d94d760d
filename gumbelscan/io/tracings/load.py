"""One image's tracing: where its parts are, and how they become named contours."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from gumbelscan.core.errors import Refusal
from gumbelscan.core.geometry import Contour, Shape, resample
from gumbelscan.core.masks.curves import mask_curves
from gumbelscan.io.files import open_file, parse_json, reading
from gumbelscan.io.images.labels import read_labels
from gumbelscan.io.kinds import PICTURE_SUFFIXES, TABLE_SUFFIXES, suffix_of
from gumbelscan.io.names import ScanIndex, structure_name
from gumbelscan.io.tracings.coco import read_coco
from gumbelscan.io.tracings.cvat import read_cvat
from gumbelscan.io.tracings.imagej import read_roi, read_roi_set
from gumbelscan.io.tracings.labelme import read_labelme
from gumbelscan.io.tracings.marks import MAX_STRUCTURES, MAX_TRACING_BYTES, Line, NoTracing, Patch, Sheet
from gumbelscan.io.tracings.vertex_tables import read_vertex_table


@dataclass(frozen=True, eq=False)
class Part:
    """A file, or with `sheets` or `page` a piece of one. `name` is for the structures that the file leaves unnamed."""

    path: Path
    name: str = ""
    sheets: tuple[Sheet, ...] | None = None
    page: int | None = None


@dataclass(frozen=True, eq=False)
class Tracing:
    """Small enough to send to a worker, which reads the files."""

    image: str
    parts: tuple[Part, ...]

    def load(self, size: tuple[int, int], shape: Shape) -> tuple[Contour, ...]:
        """At least one contour, for an image of (rows, columns): layers from the top, then regions from the top.

        `shape` applies where the file does not say whether a shape is open or closed.
        """
        contours: list[Contour] = []
        for part in self.parts:
            with reading(part.path):
                for line in _lines(part, self.image, (size[0], size[1]), shape):
                    contours += _contour(line, line.name or part.name, size, shape)
        with reading(self.parts[0].path):
            if not contours:
                raise Refusal("is blank: it holds no region or line")
            _check_count(len(contours))
        return _named(sorted(contours, key=_place))


def is_mask(path: Path) -> bool:
    return suffix_of(path.name) in PICTURE_SUFFIXES


def read_sheets(path: Path) -> list[Sheet]:
    """Any tracing file but a mask."""
    if (read := _READERS.get(suffix_of(path.name))) is None:
        raise NoTracing("is not a mask, an x,y CSV, an ImageJ .roi or .zip, LabelMe or COCO JSON, or CVAT XML")
    return read(path)


def _read_json(path: Path) -> list[Sheet]:
    with open_file(path, MAX_TRACING_BYTES) as file:
        data = parse_json(file.read())
    if isinstance(data, dict) and "shapes" in data:
        return read_labelme(data)
    if isinstance(data, dict) and "annotations" in data and "images" in data:
        return read_coco(data)
    raise NoTracing("is neither LabelMe JSON (with shapes) nor COCO JSON (with images and annotations)")


_READERS = {".roi": read_roi, ".zip": read_roi_set, ".json": _read_json, ".xml": read_cvat}
_READERS |= dict.fromkeys(TABLE_SUFFIXES, read_vertex_table)


def _lines(part: Part, image: str, size: tuple[int, int], shape: Shape) -> list[Line]:
    if is_mask(part.path):
        values, names = read_labels(part.path, part.page)
        _check_size(values.shape, size)
        return [line for value, name in names.items() for line in _mask_lines(name, values == value, shape)]

    lines = []
    sheets = _own_sheets(read_sheets(part.path), image) if part.sheets is None else part.sheets
    if len({sheet.frame for sheet in sheets if sheet.frame}) > 1:
        raise Refusal("traces several frames of a stack, but is paired with a single one")
    _check_count(sum(len(sheet.marks) for sheet in sheets))
    for sheet in sheets:
        _check_size(sheet.size or size, size)
        for mark in sheet.marks:
            name = structure_name(mark.name, image)
            if isinstance(mark, Patch):
                _check_size(mark.size if mark.by_columns else size, size)
                lines += _mask_lines(name, mark.mask(size), shape)
            else:
                lines.append(replace(mark, name=name))
    return lines


def _own_sheets(sheets: list[Sheet], image: str) -> list[Sheet]:
    """A file that is called after the image is its own, even if both were renamed, unless it covers several."""
    if len({sheet.image for sheet in sheets}) < 2:
        return sheets
    index = ScanIndex([(image, image)])
    return [sheet for sheet in sheets if index.find(sheet.image).scans]


def _mask_lines(name: str, mask: np.ndarray, shape: Shape) -> list[Line]:
    return [Line(name, curve, shape == "region") for curve in mask_curves(mask, shape)]


def _check_count(structures: int) -> None:
    if structures > MAX_STRUCTURES:
        raise Refusal(f"has {structures} structures on one image, over the limit of {MAX_STRUCTURES}")


def _check_size(traced: tuple[int, ...], size: tuple[int, int]) -> None:
    if traced != size:
        raise Refusal(
            f"was made for an image of {traced[1]} × {traced[0]} pixels, but this one is {size[1]} × {size[0]}"
        )


def _contour(line: Line, name: str, size: tuple[int, int], shape: Shape) -> list[Contour]:
    """Without repeated vertices. A lone point is a landmark and gives no contour."""
    xy = line.xy[np.diff(line.xy, axis=0, prepend=np.nan).any(axis=1)]
    if len(xy) < 2:
        return []
    closed = shape == "region" if line.closed is None else line.closed
    if closed and (xy[0] == xy[-1]).all():
        xy = xy[:-1]
    # A shape may overhang the border. One that lies well beyond it was drawn on a larger image.
    overhang = (np.maximum(-xy, xy + 1 - size[::-1]) / size[::-1]).max(axis=1)
    if overhang.max() > 0.25 or np.mean(overhang > 0.05) > 0.5:
        x, y = xy[overhang.argmax()]
        raise Refusal(f"reaches ({x:.0f}, {y:.0f}), so it was not made for this image of {size[1]} × {size[0]} pixels")
    return [Contour(name, xy, closed and len(xy) > 2)]


def _place(contour: Contour) -> tuple[bool, float]:
    """Layers that run down the image count from the left."""
    width, height = np.ptp(contour.xy, axis=0)
    along = resample(contour, max(width, height) / 100).mean(axis=0)
    return contour.closed, float(along[0] if not contour.closed and height > 1.5 * width else along[1])


def _named(contours: list[Contour]) -> tuple[Contour, ...]:
    """Every name once: those that repeat are numbered, and so are unnamed layers."""
    bases = [contour.name or ("region" if contour.closed else "layer") for contour in contours]
    uses = Counter(bases)
    taken = {contour.name for contour in contours if uses[contour.name] == 1}
    named = []
    for contour, base in zip(contours, bases, strict=True):
        name = base
        if uses[base] > 1 or not (contour.name or contour.closed):
            numbered = (f"{base}_{number}" if base[-1].isdigit() else f"{base}{number}" for number in count(1))
            name = next(name for name in numbered if name not in taken)
            taken.add(name)
        named.append(replace(contour, name=name))
    return tuple(named)
