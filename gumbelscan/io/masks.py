"""Contours from a binary mask: filled regions, thin outlines or bands."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.geometry import Box, Shape
from gumbelscan.io.edges import boundary
from gumbelscan.io.files import Refusal
from gumbelscan.io.marks import area_px2
from gumbelscan.io.outlines import enclosed_curves

_MAX_PIECES = 10_000
_MAX_BOX_COVER = 30
"""How many times over the boxes of the pieces may cover the image. Hatching would take memory without end."""

_SPECK_AREA_SHARE = 0.02
_SPECK_LENGTH_SHARE = 0.15
_PEN_WIDTH_PX = 6.5
_LINE_WIDTH_PX = 3.5

Curve = NDArray[np.float64]


class _Piece(NamedTuple):
    """A connected part of a mask, cut to its box."""

    box: Box
    mask: NDArray[np.bool_]
    area_px2: int


def mask_curves(mask: NDArray[np.bool_], shape: Shape) -> list[Curve]:
    """Closed curves for `region`, open ones for `layers`. Specks give none."""
    pieces = _pieces(mask)
    if not pieces:
        return []
    return _regions(pieces, mask.shape) if shape == "region" else _layers(pieces)


def _pieces(mask: NDArray[np.bool_]) -> list[_Piece]:
    pixels = np.ascontiguousarray(mask).view(np.uint8)
    extent = Box(*cv2.boundingRect(pixels))
    if not extent.width:
        return []
    count, labels, stats, _ = cv2.connectedComponentsWithStats(pixels[extent.slices])
    if count > _MAX_PIECES or (stats[1:, 2] * stats[1:, 3]).sum() > _MAX_BOX_COVER * mask.size:
        raise Refusal(f"is in {count - 1:,} separate pieces, too many for a tracing")
    return [
        _Piece(Box(extent.x + x, extent.y + y, width, height), labels[y : y + height, x : x + width] == label, area)
        for label, (x, y, width, height, area) in enumerate(stats[1:].tolist(), 1)
    ]


def _regions(pieces: list[_Piece], size: tuple[int, ...]) -> list[Curve]:
    strokes = np.zeros(size, bool)
    widths = []
    for piece in pieces:
        width_px, is_ring = _stroke_width_px(piece)
        widths.append(width_px)
        if width_px <= _PEN_WIDTH_PX or is_ring:
            strokes[piece.box.slices] |= piece.mask
    curves, unused = enclosed_curves(strokes)
    largest = max([abs(area_px2(curve)) for curve in curves] + [piece.area_px2 for piece in pieces])
    longest = max(max(piece.mask.shape) for piece in pieces)
    for piece, width_px in zip(pieces, widths, strict=True):
        if (strokes[piece.box.slices] & piece.mask & ~unused[piece.box.slices]).any():
            continue
        length_px = max(piece.mask.shape)
        if width_px <= _LINE_WIDTH_PX and length_px > max(15 * width_px, 20, longest / 2):
            raise Refusal("has a line that does not close; close it, or read it as a layer with --shape layers")
        if piece.area_px2 >= _SPECK_AREA_SHARE * largest:
            curves.append(boundary(piece.mask) + np.array(piece.box[:2]))
    return [curve for curve in curves if abs(area_px2(curve)) >= _SPECK_AREA_SHARE * largest]


def _stroke_width_px(piece: _Piece) -> tuple[float, bool]:
    """The piece's width if it were a stroke of a pen, and whether it is a ring around much more than its own area."""
    borders = cv2.findContours(piece.mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    length_px = sum(cv2.arcLength(border, True) for border in borders) / 2 + 2
    return piece.area_px2 / length_px, max(map(cv2.contourArea, borders)) > 3 * piece.area_px2


def _layers(pieces: list[_Piece]) -> list[Curve]:
    """Centre lines across the image, or down it if that is how the bands run."""
    down = sum(piece.box.height for piece in pieces) > 1.5 * sum(piece.box.width for piece in pieces)
    lines = _joined([_centre_line(piece, down) for piece in pieces])
    shortest = max(_SPECK_LENGTH_SHARE * max(map(len, lines)), 2)
    return [line[:, ::-1] if down else line for line in lines if len(line) >= shortest]


def _centre_line(piece: _Piece, down: bool) -> tuple[Curve, float]:
    """The mean depth of each column of a band as (along, depth), and the band's thickness."""
    band, origin = (piece.mask.T, piece.box[1::-1]) if down else (piece.mask, piece.box[:2])
    thickness = band.sum(axis=0)
    span = len(band) - band.argmax(axis=0) - band[::-1].argmax(axis=0)
    if band.shape[1] > 20 and np.mean(span > 2 * thickness) > 0.75:
        raise Refusal("has a closed outline or bands that touch; part the bands, or use --shape region")
    depth = np.einsum("r,rc->c", np.arange(len(band), dtype=np.float64), band) / thickness
    return np.column_stack([np.arange(len(depth)), depth]) + origin, float(np.median(thickness))


def _joined(parts: list[tuple[Curve, float]]) -> list[Curve]:
    """One line for a band that the pen left in pieces: each starts about where another ends."""
    longest_gap = 0.05 * (max(line[-1, 0] for line, _ in parts) - min(line[0, 0] for line, _ in parts)) + 2
    chains: list[list[Curve]] = []
    ends = np.zeros((len(parts), 3))
    for line, thickness in sorted(parts, key=lambda part: part[0][0, 0]):
        gap, step = (line[0] - ends[: len(chains), :2]).T
        miss = np.where((gap > 0) & (gap <= longest_gap), abs(step) - gap / 2, np.inf)
        chain = int(miss.argmin()) if chains else 0
        if not chains or miss[chain] > min(thickness, ends[chain, 2]) + 1:
            chain = len(chains)
            chains.append([])
        chains[chain].append(line)
        ends[chain] = *line[-1], thickness
    return [np.vstack(chain) for chain in chains]
