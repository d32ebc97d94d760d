"""Steps that do not close, such as the walls of a vessel along its length, and bright walls along the beam.

The echoes' own search for paths finds them, on one grid that holds the tissue as it is and turned on its side. Each
path is then judged whole, by its mean profile. There must be a plateau on both sides, so that a slow fade and the flank
of an echo count for nothing.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.detectors.contrast import quantile
from gumbelscan.detectors.paths import Paths, trace_paths
from gumbelscan.detectors.rays import SCAN_PITCH, Floats, Grid
from gumbelscan.detectors.steps.tissue import BRIGHTNESS, EVENNESS, INSIDE, SHADOW_SHARE, Arc, Curve, Places, TissueGrid

NEAR, FAR, WALL_FLANK = 2, 6, 4
"""Cells from a step to the two pairs of levels that it is measured by, and from a wall to its flanks."""
CLEAR_MEDIANS = 4.0
"""A clear step is this many times the window's median one, plus these least steps."""
LEAST_GREY, LEAST_EVENNESS = 3.0, 0.3
ROUNDS = 2
"""Of the search for paths. Later ones find nothing that would pass."""

PROFILE = np.array([-7, -5, -3, -1.5, 0, 1.5, 3, 5, 7])
"""Cells out from a path, which is at index 4."""
PASS_MARKS = np.array([17.0, 20.0, 18.0])
"""The height over the speckle, times the root of the length, of a step in brightness, one in texture, and a wall."""
TEXTURE_GREYS, TEXTURE_STEP_SHARE = (10, 200), 0.3
"""Texture changes with brightness, and where that clips. So it counts between these levels, without such a step."""
GAP_RADIUS, GAP_SHARE = 2, 0.4
"""The mark fades where the path has less than this share of its mean height nearby."""
CONTINUING_CELLS, CONTINUING_BONUS = 6.0, 1.3
"""An edge that ends this near the end of an echo goes on from it, and has its mark raised."""
BRIGHTWARD_CELLS = 0.3
"""From the middle of a step to its edge, since the beam spreads bright tissue into dark."""


def find_edges(tissue: TissueGrid, arcs: list[Arc], taken: NDArray[np.bool_], least_mark: float) -> list[Curve]:
    """Those that reach `least_mark` somewhere, the best first. They keep off the cells that are `taken`."""
    if min(tissue.planes.shape[:2]) <= 2 * FAR:
        return []
    paths, places, along_beam = _trace(tissue, taken)
    if not len(places):
        return []
    places, mark = _judge(tissue, paths, places, along_beam)
    tips = np.array([arc.places[[0, -1]] for arc in arcs if arc.mark >= 1]).reshape(-1, 1, 1)
    ends = places[np.array([paths.starts, paths.starts + paths.lengths - 1])]
    continuing = (np.abs(tips - ends) < CONTINUING_CELLS).any(axis=(0, 1))
    mark *= np.where(continuing, CONTINUING_BONUS, 1)[paths.path]
    best = np.maximum.reduceat(mark, paths.starts)
    return [
        Curve(places[paths.path == path], mark[paths.path == path])
        for path in np.argsort(-best, kind="stable")
        if best[path] >= least_mark
    ]


def _trace(tissue: TissueGrid, taken: NDArray[np.bool_]) -> tuple[Paths, Places, NDArray[np.bool_]]:
    """The paths, their places, and which of them were sought along the beam."""
    (height, width), planes = taken.shape, tissue.planes.copy()
    planes[..., INSIDE] *= ~taken
    across, along = _evidence(np.asarray(cv2.transpose(planes)), walls=False), _evidence(planes, walls=True)
    both = np.full((max(len(across), len(along)), height + width), -1, np.float32)
    both[: len(across), :height], both[: len(along), height:] = across, along
    paths = trace_paths(both, both >= 0, ROUNDS)
    offset, on_side = paths.smooth_depths(paths.smooth_depths(paths.depth, 2), 1), paths.depth >= height
    position = (paths.scan + 0.5) * np.where(on_side, height / len(along), width / len(across)) - 0.5
    return paths, np.where(on_side, offset - height + 1j * position, position + 1j * offset), on_side[paths.starts]


def _evidence(planes: Grid, walls: bool) -> Grid:
    """For paths that run down the rows: about 1 on a clear edge, and -1 beyond the window. Two rows become one."""
    rows, columns = round(len(planes) / SCAN_PITCH), planes.shape[1]
    smooth = cv2.blur(cv2.resize(planes, (columns, rows)), (3, 3))
    brightness, evenness, inside, _ = map(
        np.asarray, cv2.split(cv2.copyMakeBorder(smooth, 0, 0, FAR, FAR, cv2.BORDER_REPLICATE))
    )

    def at(plane: Grid, offset: int) -> Grid:
        return plane[:, FAR + offset : FAR + offset + columns]

    def steps(plane: Grid, least: float) -> tuple[Grid, float]:
        near, far = at(plane, NEAR) - at(plane, -NEAR), at(plane, FAR) - at(plane, -FAR)
        unit = CLEAR_MEDIANS * quantile(np.abs(near[::2, ::3]).ravel(), 0.5) + least
        return np.maximum(np.minimum(near, far), -np.maximum(near, far)) / unit, unit

    evidence, unit = steps(brightness, LEAST_GREY)
    if walls:
        flank = np.maximum(at(brightness, WALL_FLANK), at(brightness, -WALL_FLANK))
        evidence = np.maximum(evidence, (at(brightness, 0) - flank) * (1.3 / unit))
    # Any edge in brightness upsets the evenness on both its sides.
    around, upset = (np.ones((1, 2 * reach + 1), np.uint8) for reach in (WALL_FLANK, FAR + 1))
    evidence = np.maximum(np.maximum(evidence, 1e-3), steps(evenness, LEAST_EVENNESS)[0] - cv2.dilate(evidence, upset))
    # The search saturates, and would cut corners on the broad top of a strong step. So each peak is sharpened.
    peak = np.asarray(cv2.dilate(evidence, around))
    evidence = np.minimum(peak, 1.5) * (evidence / peak) ** 2
    evidence[np.minimum(at(inside, -NEAR), at(inside, NEAR)) < 0.9] = -1
    return evidence


def _judge(tissue: TissueGrid, paths: Paths, places: Places, along_beam: NDArray[np.bool_]) -> tuple[Places, Floats]:
    """The places, moved onto the edge, and the mark of each as whichever kind of edge suits its path best."""
    before, after = np.minimum(paths.room, 1)
    here = np.arange(len(places))
    heading = (places[here + after] - places[here - before]) / (before + after)
    normal = -1j * heading / np.abs(heading)
    values = tissue.at(places + normal * PROFILE[:, None])
    # Both are (profile, crossings), and their means (profile, paths).
    brightness, evenness = values[..., BRIGHTNESS], values[..., EVENNESS]
    level, even = (paths.total(each.T).T / paths.lengths for each in (brightness, evenness))
    beside = np.abs(PROFILE) >= 3
    rest = (brightness - level[:, paths.path])[beside]
    speckle = paths.mean(np.abs(rest[[1, 2, 4, 5]] - rest[[0, 1, 3, 4]]).mean(axis=0)) + 1
    patchiness = paths.mean(np.abs(evenness - even[:, paths.path])[beside].mean(axis=0)) + 0.1

    (step, way), (texture, _), top = _plateau_step(level, 1.5), _plateau_step(even, 3), level.max(axis=0)
    brightward = normal * way[paths.path]
    step *= paths.mean(tissue.brightest_below(places - 4 * brightward)) > SHADOW_SHARE * top
    low = level.min(axis=0)
    texture *= (top - low < TEXTURE_STEP_SHARE * top) & (low > TEXTURE_GREYS[0]) & (top < TEXTURE_GREYS[1])
    wall = (level[4] - level[beside].max(axis=0)) * along_beam
    grains = paths.total(np.abs(heading)) / np.sqrt(tissue.grain)
    marks = np.array([step / speckle, texture / patchiness, wall / speckle]) * np.sqrt(grains) / PASS_MARKS[:, None]

    kind = marks.argmax(axis=0)[paths.path]
    heights = (
        brightness[5] - brightness[3],
        evenness[6] - evenness[2],
        brightness[4] - (brightness[2] + brightness[6]) / 2,
    )
    height = np.choose(kind, heights)
    shown = paths.smooth(height, GAP_RADIUS) / (paths.mean(height)[paths.path] + 1e-6)
    mark = marks.max(axis=0)[paths.path] * np.clip(shown / GAP_SHARE, 0, 1)
    # A sharp step is as high over several cells, so a path may lie a cell off. The area under the profile centres it.
    risen = np.clip((level[2:7] - low) / (top - low + 1e-6), 0, 1)
    shift = 3 - np.trapezoid(risen, PROFILE[2:7], axis=0) + BRIGHTWARD_CELLS
    return places + shift[paths.path] * brightward * (kind == 0), mark


def _plateau_step(profile: Floats, blur_cells: float) -> tuple[Floats, Floats]:
    """The gap between the two sides of (profile, paths), less their own slopes, and 1 or -1 for the higher side."""
    way = np.sign(np.sign(PROFILE) @ profile)
    low, high = (way * profile[side * PROFILE >= blur_cells] for side in (-1, 1))
    slopes = np.ptp(low[:-1], axis=0) + np.ptp(high[1:], axis=0)
    return high.min(axis=0) - low.max(axis=0) - slopes, way
