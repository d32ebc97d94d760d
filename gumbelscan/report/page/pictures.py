"""An image's files for the review page. From outside the scan window, they hold only a ruler's marks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cv2
import imageio.v3 as iio
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Contour
from gumbelscan.core.palette import OWN_PICTURE, PALETTE
from gumbelscan.core.window import Window
from gumbelscan.report.drawing.overlay import cut_out, draw

_SCAN_BOUNDS_PX = (1400, 1100)
_THUMBNAIL_BOUNDS_PX = (360, 270)
_JPEG: dict[str, Any] = {"plugin": "pillow", "extension": ".jpg", "quality": 80, "subsampling": "4:4:4"}
_JPEG["comment"] = OWN_PICTURE
_SIMPLIFIED_PX = 0.3


def picture_files(
    number: int,
    picture: NDArray[Any],
    windows: Sequence[Window],
    points_xy: NDArray[np.float64],
    lines: Mapping[str, Sequence[Contour]],
    rings: Sequence[Contour] = (),
) -> dict[str, bytes]:
    """The scan, its thumbnail and its marks, cut to what lies inside every one of `windows` or a ruler's `rings`.

    `lines` holds the contours, the calipers and the tracing. `picture` is a grey scan, or else an overlay as
    (rows, columns, RGB), which has its marks on it already.
    """
    scan, (left, top, width, height), inside = cut_out(picture, windows, rings)

    # Points outside go too: on burned-in text, they would spell it out.
    x, y = np.clip(np.rint(points_xy), 0, np.array(inside.shape[::-1]) - 1).astype(np.intp).T
    points_xy = points_xy[inside[y, x]] - [left, top]
    lines = {layer: [replace(each, xy=each.xy - [left, top]) for each in group] for layer, group in lines.items()}

    thumbnail = _fitted(scan, _THUMBNAIL_BOUNDS_PX)
    if scan.ndim == 2:
        zoom = np.array(thumbnail.shape[::-1]) / [width, height]
        small = {layer: [replace(c, xy=(c.xy + 0.5) * zoom - 0.5) for c in group] for layer, group in lines.items()}
        thumbnail = PALETTE.take(draw(thumbnail, None, (points_xy + 0.5) * zoom - 0.5, **small), axis=0)

    marks: dict[str, Any] = {"size": [width, height], "points": points_xy.round(1).ravel().tolist()}
    marks |= {layer: [polyline(each) for each in group] for layer, group in lines.items()}
    return {
        f"scans/{number}.jpg": iio.imwrite("<bytes>", _fitted(scan, _SCAN_BOUNDS_PX), **_JPEG),
        f"thumbnails/{number}.jpg": iio.imwrite("<bytes>", thumbnail, **_JPEG),
        f"marks/{number}.js": f"receiveMarks({number},{json.dumps(marks, separators=(',', ':'))});\n".encode(),
    }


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
