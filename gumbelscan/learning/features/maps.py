"""Coarse maps of where each structure lies, from two rounds of classifying the cells of a grid.

Every structure has two maps: "inside" (for a layer, below it) and "on the boundary". The first round sees the image
around a cell. The second also sees the first round's maps around it, which is how the structures inform each other.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gumbelscan.learning.ensemble import Ensemble, probability
from gumbelscan.learning.features.scan import Curve, Floats, Scan, blur, sample

CELL = 8
"""The side of a grid cell, in units."""

_AROUND = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4])
_UP_AND_DOWN = _AROUND[2::4]
_SIGNS_IN_A_MIRROR = np.array([1, 1, 1, 1, 1, -1, 1], np.float32)[:, None, None]


@dataclass(frozen=True, eq=False)
class CellGrid:
    """Summaries of each cell as (channels, rows, columns), and the centre of the first cell in units.

    The channels are grey level, edges, ridges, grain, how level and how slanted the edges run, and the share of the
    cell that is inside the window. Gumbel points are left out: here they would draw the search to bright rivals.
    """

    channels: Floats
    origin: Curve

    @property
    def centres(self) -> Curve:
        """(rows, columns, 2) in units."""
        return np.indices(self.channels.shape[:0:-1]).T * CELL + self.origin


def cell_grid(scan: Scan) -> CellGrid:
    """Summarise the scan on a grid that covers it."""
    counts = np.ceil(scan.size / CELL)
    x, y = ((np.arange(n) - (n - 1) / 2) * CELL + (side - 1) / 2 for side, n in zip(scan.size, counts, strict=True))
    centres = np.dstack(np.meshgrid(x, y))
    rows, columns = centres.shape[:2]
    # Four samples a cell in each direction. The border lets them reach the outer halves of the outer cells.
    bordered = np.pad(centres / 2, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd").astype(np.float32)
    positions = cv2.resize(bordered, None, fx=4, fy=4)[4:-4, 4:-4]
    grey, _, inside = scan.standardise(sample(scan.pyramid[1], positions, cv2.BORDER_CONSTANT))

    def pool(plane: Floats) -> Floats:
        return np.asarray(cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA))

    smooth = blur(grey, 1.2)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, *order, scale=0.5) for order in ((1, 0), (0, 1)))
    xx, yy, xy = pool(across * across), pool(down * down), pool(across * down)
    edges = np.sqrt(xx + yy + np.float32(1e-4))
    ridges = np.maximum(smooth - blur(smooth, 3), 0)
    grain = pool(np.abs(grey - smooth))
    channels = [pool(grey), edges, pool(ridges), grain, (yy - xx) / edges, 2 * xy / edges, pool(inside)]
    return CellGrid(np.stack(channels), centres[0, 0])


def image_features(grid: CellGrid) -> tuple[Floats, Floats]:
    """(features, rows, columns): the cell, its place, its surroundings near and far, and what lies along the beam.

    Second come those that the second round sees too: the cell, its place and its near surroundings.
    """
    grey, edges, ridges, grain, level, slant, inside = grid.channels
    rows, columns = grey.shape
    y, x = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
    planes = [*grid.channels, x, y, np.abs(x)]
    planes += [blur(channel, sigma) for channel in grid.channels for sigma in (1.5, 4)]
    planes += [blur(channel, 8, 0) for channel in (grey, ridges)]
    planes += _rings(grey, (1, 2, 4))
    near = len(planes)
    planes += _rings(grey, (7, 12, 20))
    planes += _rings(edges, (3, 8))
    planes += _rings(ridges, (2, 5, 12))
    for channel in (grain, level / edges, slant / edges):
        planes += _rings(blur(channel, 2, 0), (2, 5), _UP_AND_DOWN)
    for channel in (grey, ridges):
        planes += _sweeps(blur(channel, 1), np.maximum)
    planes += [total / 32 for total in _sweeps(blur(grey * inside, 1.5, 0), np.add)]
    features = np.array(planes, dtype=np.float32)
    return features, features[:near]


def context_features(near: Floats, logits: Floats) -> Floats:
    """The near image features, and the first round's (maps, rows, columns) around each cell."""
    planes = list(near)
    for inside, boundary in probability(logits).reshape(-1, 2, *logits.shape[1:]):
        for plane in (inside, boundary):
            smooth = blur(plane, 1.5)
            planes += [plane, smooth, blur(plane, 6, 0), smooth - smooth.max(), *_sweeps(smooth, np.maximum)]
        planes += _rings(inside, (2, 5, 11))
        planes += _rings(boundary, (3,))
    return np.array(planes, dtype=np.float32)


def map_logits(rounds: tuple[Ensemble, Ensemble], grid: CellGrid, mirror_axis: int | None = None) -> Floats:
    """(views, structures, 2, rows, columns). A second view is of the grid mirrored along the axis, -1 or -2."""
    features, near = image_features(grid)
    first = rounds[0].logits(features).mean(axis=0)
    second = rounds[1].logits(context_features(near, first)).mean(axis=0)
    maps = second.reshape(1, -1, 2, *second.shape[1:])
    if mirror_axis is None:
        return maps
    mirrored = CellGrid(np.flip(grid.channels, mirror_axis) * _SIGNS_IN_A_MIRROR, grid.origin)
    return np.concatenate([maps, np.flip(map_logits(rounds, mirrored), mirror_axis)])


def _rings(plane: Floats, radii: tuple[int, ...], directions: Curve = _AROUND) -> Iterator[Floats]:
    """The plane as seen at each radius in each direction, more blurred the further away."""
    rows, columns = plane.shape
    for radius in radii:
        padded = cv2.copyMakeBorder(blur(plane, (radius - 1) / 3), *[radius] * 4, cv2.BORDER_REPLICATE)
        for x, y in np.rint(radius * (directions + 1)).astype(int).tolist():
            yield np.asarray(padded[y : y + rows, x : x + columns])


def _sweeps(plane: Floats, operation: np.ufunc) -> Iterator[Floats]:
    """The running maximum or sum from each of the four sides."""
    for axis in (0, 1):
        yield operation.accumulate(plane, axis)
        yield np.flip(operation.accumulate(np.flip(plane, axis), axis), axis)
