"""An image's files for the review page. They hold nothing from outside the scan window."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.geometry import Box, Contour, fill
from gumbelscan.report.overlay import PALETTE, draw
from gumbelscan.window import Window

_SCAN_BOUNDS_PX = (1400, 1100)
_THUMBNAIL_BOUNDS_PX = (360, 270)
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 80, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
_BLUE_GREEN_RED = np.pad(PALETTE[:, ::-1], [(0, 256 - len(PALETTE)), (0, 0)])[:, None]
_SIMPLIFIED_PX = 0.3


def picture_files(
    number: int,
    picture: NDArray[Any],
    windows: Sequence[Window],
    points_xy: NDArray[np.float64],
    lines: Mapping[str, Sequence[Contour]],
) -> dict[str, bytes]:
    """The scan, its thumbnail and its marks, cut to what lies inside every one of `windows`.

    `lines` holds the contours, the calipers and the tracing. `picture` is a grey scan, or else an overlay as
    (rows, columns, blue green red), which has its marks on it already.
    """
    scan, (left, top, width, height), inside = cut_out(picture, windows)

    # Points outside go too: on burned-in text, they would spell it out.
    x, y = np.clip(np.rint(points_xy), 0, np.array(inside.shape[::-1]) - 1).astype(np.intp).T
    points_xy = points_xy[inside[y, x]] - [left, top]
    lines = {layer: [replace(each, xy=each.xy - [left, top]) for each in group] for layer, group in lines.items()}

    thumbnail = _fitted(scan, _THUMBNAIL_BOUNDS_PX)
    if scan.ndim == 2:
        zoom = np.array(thumbnail.shape[::-1]) / [width, height]
        small = {layer: [replace(c, xy=(c.xy + 0.5) * zoom - 0.5) for c in group] for layer, group in lines.items()}
        indices = draw(thumbnail, None, (points_xy + 0.5) * zoom - 0.5, **small)
        thumbnail = cv2.applyColorMap(indices, _BLUE_GREEN_RED)

    marks: dict[str, Any] = {"size": [width, height], "points": points_xy.round(1).ravel().tolist()}
    marks |= {layer: [polyline(each) for each in group] for layer, group in lines.items()}
    return {
        f"scans/{number}.jpg": cv2.imencode(".jpg", _fitted(scan, _SCAN_BOUNDS_PX), _JPEG)[1].tobytes(),
        f"thumbnails/{number}.jpg": cv2.imencode(".jpg", thumbnail, _JPEG)[1].tobytes(),
        f"marks/{number}.js": f"receiveMarks({number},{json.dumps(marks, separators=(',', ':'))});\n".encode(),
    }


def cut_out(picture: NDArray[Any], windows: Sequence[Window]) -> tuple[NDArray[Any], Box, NDArray[np.bool_]]:
    """What lies inside every one of `windows`, on black; the box that this was cut from; and the pixels kept."""
    inside = np.logical_and.reduce([fill(each.outline, (picture.shape[0], picture.shape[1])) for each in windows])
    box = Box(*cv2.boundingRect(inside.view(np.uint8))) if inside.any() else Box(0, 0, 1, 1)
    return cv2.copyTo(picture[box.slices], inside[box.slices].view(np.uint8)), box, inside


def polyline(contour: Contour) -> list[float]:
    """x, y, x, y and so on, without the vertices that make no visible difference. A closed one returns to its start."""
    xy = cv2.approxPolyDP(contour.xy.astype(np.float32), _SIMPLIFIED_PX, contour.closed).reshape(-1, 2)
    return np.vstack([xy, xy[: int(contour.closed)]]).astype(float).round(1).ravel().tolist()


def _fitted(picture: NDArray[Any], bounds_px: tuple[int, int]) -> NDArray[Any]:
    size = np.array(picture.shape[1::-1])
    zoom = float(min(bounds_px / size))
    if zoom >= 1:
        return picture
    return cv2.resize(picture, np.maximum(np.rint(size * zoom), 1).astype(int).tolist(), interpolation=cv2.INTER_AREA)
