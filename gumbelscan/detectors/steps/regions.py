"""The outlines of regions that are darker than their surroundings: a lesion, a vessel, a heart chamber, a loin."""

import numpy as np

from gumbelscan.detectors.rays import Reals
from gumbelscan.detectors.steps.hollows import find_hollows
from gumbelscan.detectors.steps.loops import NORMAL, SPOKE, bearings_of, closed_curve, mean_nearby, smoothed
from gumbelscan.detectors.steps.snap import Search, snap
from gumbelscan.detectors.steps.tissue import GREY, Arc, Curve, Places, TissueGrid, strides
from gumbelscan.detectors.steps.traits import hanging, measure_traits, region_mark, wholeness

WIDE, NARROW, FINE = Search(0.75, 1.5, scales=True), Search(0.35, 1.5, scales=True), Search(1.2, 1.0)
# Each pass is the waves that the loop is smoothed to, and the search from there. Going back to an ellipse carries the
# curve of the parts that show over those that do not.
GROWING = ((1, WIDE), (1, WIDE), (3, WIDE), (6, FINE))
RETRYING, RETRIES = ((1, NARROW),), 2
FINISHING = ((6, FINE),)
FINAL_WAVES = 20

HANGING = 0.5
"""From here, a region is under an arch."""
SAME_REGION = 0.3
"""Loops whose boxes share this much are on the same region."""
STRETCHES = np.array([(0, 0, 0), (0.3, 0, 0), (0, 0.3, 0), (0.3, 0.3, 0), (0.15, 0.15, 1)])
"""To the left, to the right and down, as shares of the distance from the middle."""
DECISIVENESS = 6
"""Stretched loops are averaged, with weights of their wholeness to this power."""
RAMP = np.arange(-2, 4.1, 0.5, dtype=np.float32)
EDGE_SHARE, OUTWARD_CELLS = 0.7, (0.5, 3)
"""The edge is this far up the rise over `RAMP`, and this far out from its steepest part."""
GAP_SHARE = 0.25
"""The mark fades where there is less than this share of the mean rise, but not on a region under an arch."""

_TO_RAMP = strides(RAMP)


def find_regions(tissue: TissueGrid, arcs: list[Arc], least_mark: float) -> list[Curve]:
    """Those that reach `least_mark`, the best first. None overlaps a better one."""
    loops = find_hollows(tissue)
    if not len(loops):
        return []
    loops = _fit(tissue, loops, GROWING)
    traits, hang = measure_traits(tissue, loops), hanging(loops, arcs)
    mark = region_mark(tissue, traits, hang)
    if mark.max() < least_mark:
        return []
    together = _overlaps(loops) > SAME_REGION
    regions, free, hangs = [], mark >= least_mark, hang > HANGING
    for best in np.argsort(-mark, kind="stable"):
        if free[best]:
            whole = (wholeness(traits) * together[best]).argmax() if hangs[best] else best
            free &= ~together[best] & ~together[whole]
            loop = smoothed(_stretched(tissue, loops[whole]) if hangs[best] else loops[whole], FINAL_WAVES)
            regions.append(_outline(tissue, loop, mark[best], fades=not hangs[best]))
    return regions


def _fit(tissue: TissueGrid, loops: Places, passes: tuple[tuple[int, Search], ...]) -> Places:
    for waves, search in passes:
        loops = snap(tissue, smoothed(loops, waves), search)
    return loops


def _stretched(tissue: TissueGrid, loop: Places) -> Places:
    """Where a region's ends and bottom are faint, a loop stops short at some streak. Try it again from further out."""
    for _ in range(RETRIES):
        oval = smoothed(loop, 1)
        spoke = bearings_of(oval[None])[SPOKE, 0]
        left, right, down = np.minimum(spoke.real, 0), np.maximum(spoke.real, 0), 1j * np.maximum(spoke.imag, 0)
        shifts = (STRETCHES @ np.array([left, right, down])).astype(np.complex64)
        tries = np.vstack([loop, _fit(tissue, oval + shifts, RETRYING)])
        whole = wholeness(measure_traits(tissue, tries))
        weights = (whole / whole.max()) ** DECISIVENESS
        loop = np.asarray(weights @ tries / weights.sum(), np.complex64)
    return np.asarray(_fit(tissue, loop[None], FINISHING)[0])


def _outline(tissue: TissueGrid, loop: Places, mark: float, fades: bool) -> Curve:
    """The loop, moved out to the edge: the beam spreads bright tissue into dark, and the log scale shows that up."""
    ramp = mean_nearby(tissue.at(_TO_RAMP, (loop, bearings_of(loop[None])[NORMAL, 0]))[..., GREY], 2).T
    risen = np.maximum.accumulate(ramp, axis=1) - ramp[:, :1]
    below = np.clip((EDGE_SHARE - risen / (risen[:, -1:] + 1e-3)) * 10 + 0.5, 0, 1).sum(axis=1)
    outward = np.interp(below - 0.5, np.arange(len(RAMP)), RAMP).clip(*OUTWARD_CELLS).astype(np.float32)
    rise = mean_nearby(ramp[:, RAMP > 1].mean(axis=1) - ramp[:, 0], 1)
    shown = np.clip(rise / (GAP_SHARE * max(float(rise.mean()), 1)), 0, 1) if fades else 1
    return closed_curve(loop, mean_nearby(outward, 2), mark * shown)


def _overlaps(loops: Places) -> Reals:
    """The area that the boxes of each two loops share, over that of the smaller box."""
    xy = np.array([loops.real, loops.imag])
    low, high = xy.min(axis=2)[..., None], xy.max(axis=2)[..., None] + 1e-3
    shared = np.maximum(np.minimum(high, high.mT) - np.maximum(low, low.mT), 0).prod(axis=0)
    area = (high - low).prod(axis=0)
    return np.asarray(shared / np.minimum(area, area.T))
