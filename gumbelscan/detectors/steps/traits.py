"""How far a loop is to be trusted as the outline of a dark region.

Its mark is a product of traits, each over its value on a region that just passes and raised to a power. They are taken
along the loop's smooth course: a loop through speckle owes its contrast to its swerves, and an outline does not.
"""

from dataclasses import dataclass

import numpy as np

from gumbelscan.detectors.rays import Reals
from gumbelscan.detectors.steps.loops import NORMAL, PLACE, SPOKE, VERTICES, bearings_of, smoothed, surroundings
from gumbelscan.detectors.steps.tissue import BRIGHTNESS, EVENNESS, SHADOW_SHARE, Arc, Places, TissueGrid

COURSE_WAVES = 3
CLEAR_DEVIATIONS = 2.0
"""A rise of this many of the interior's standard deviations counts about in full."""
ARCH_DEGREES, ARCH_CELLS = 30, (-3, 15)
"""An echo that turns this far is an arch, and a loop hangs from it if its top is so far below."""
LEAST_ARCH_MARK, ARCH_SPAN = 0.9, 0.4
"""An arch all but passes as an echo, and the loop is at least this share of its width."""

_EVEN_WEIGHTS = np.full(VERTICES, 1 / VERTICES, np.float32)


@dataclass(frozen=True, eq=False)
class Traits:
    """Every array is (loops,). Lengths are in cells, and a rise counts from 0 for none to 1 for a clear one."""

    radius: Reals
    width: Reals
    rise: Reals
    weakest_rise: Reals
    """Over the third of the loop where it is least."""
    side_rise: Reals
    """On the weaker of the left and the right side. A stretch of a layer has none."""
    darkness: Reals
    """How much darker the interior is than the darkest third of the outside, as a share of the outside."""
    clarity: Reals
    """The rise in grey levels, over the speckle's."""
    streakiness: Reals
    """How much less even the inside is than what is beside it, in standard deviations from 0 to 2."""
    off_oval: Reals
    """The mean distance from an ellipse, as a share of the radius."""
    off_course: Reals
    unseen: Reals
    """The share of the outside that is beyond the window."""
    bottom: Places
    outside: Reals
    """The mean brightness around it."""


def measure_traits(tissue: TissueGrid, loops: Places) -> Traits:
    course = bearings_of(smoothed(loops, COURSE_WAVES))
    near, third, sideways = surroundings(tissue, course), VERTICES // 3, course[NORMAL].real
    outside, step = near.outer[BRIGHTNESS], near.outer - near.inner
    change = step * near.seen / near.deviation[..., None]
    rise = np.tanh(change[BRIGHTNESS] / CLEAR_DEVIATIONS)
    radius, off_oval, off_course = _mean(np.abs([course[SPOKE], loops - smoothed(loops, 1), loops - course[PLACE]]))
    darkest, weakest = np.sort([outside, rise])[..., :third].sum(axis=2) / third
    # The floors keep every trait above 0, and one poor trait from deciding alone.
    radius, mean_rise, level = radius + 0.5, np.maximum(_mean(rise), 0.02), _mean(outside)
    return Traits(
        radius=radius,
        width=np.ptp(loops.real, axis=1) + 1,
        rise=mean_rise,
        weakest_rise=np.maximum(weakest, 0) + mean_rise / 10,
        side_rise=np.maximum(np.minimum(*_weighted(rise, np.maximum([sideways, -sideways], 0))), 0.05),
        darkness=np.maximum((darkest - near.interior[BRIGHTNESS]) / (level + 10), 0) + 0.03,
        clarity=np.maximum(_mean(step[BRIGHTNESS]), 0.1) / (_mean(near.speckle) + 0.5),
        streakiness=np.minimum(np.maximum(_weighted(change[EVENNESS], sideways**2), 0), 2),
        off_oval=off_oval / radius + 0.018,
        off_course=off_course / radius + 0.018,
        unseen=1 - _mean(near.seen),
        bottom=course[PLACE, :, VERTICES // 2],
        outside=level,
    )


def hanging(loops: Places, arcs: list[Arc]) -> Reals:
    """From 0 to 1: how far each loop hangs from an arched echo, as a muscle does from the fat over it."""
    left, right, top = loops.real.min(axis=1), loops.real.max(axis=1), loops.imag.min(axis=1)
    width, best = right - left + 1, np.zeros(len(loops))
    for arc in arcs:
        if arc.mark >= LEAST_ARCH_MARK and arc.turn_degrees > 0:
            x, y = arc.places.real, arc.places.imag
            below = top - np.interp((left + right) / 2, x, y, left=np.inf, right=np.inf)
            covered = (np.minimum(right, x[-1]) - np.maximum(left, x[0])) / width
            share = min(arc.turn_degrees / ARCH_DEGREES, 1) * covered * np.minimum(width / len(x) / ARCH_SPAN, 1)
            best = np.maximum(best, share * ((below > ARCH_CELLS[0]) & (below < ARCH_CELLS[1])))
    return best


def region_mark(tissue: TissueGrid, traits: Traits, hangs: Reals) -> Reals:
    """A loop must close round its region, unless it hangs from an arch: a loin's ends are no step in brightness."""
    size = (traits.radius / 19) ** 0.33 * (tissue.grain / 5) ** -0.17
    contrast = (traits.rise / 0.55) ** 0.2 * (traits.darkness / 0.2) ** 0.1 * 1.03**traits.streakiness
    shape = (traits.off_oval / 0.108) ** -0.1 * np.exp(-15 * traits.unseen)
    closure = (traits.side_rise / 0.7) ** 0.25 * (np.minimum(traits.clarity, 7) / 5) ** 0.3
    # If nothing shows under it, it is just the top of a shadow.
    floored = tissue.brightest_below(traits.bottom + 3j) >= SHADOW_SHARE * traits.outside
    return np.asarray(size * contrast * shape * closure ** (1 - hangs) * 1.57**hangs * floored)


def wholeness(traits: Traits) -> Reals:
    """Among loops on one region: greatest for the one that reaches both its ends and does not spill past them."""
    extent = traits.width**1.4 * traits.radius**0.7 * traits.rise**0.3 * traits.weakest_rise**0.2
    return np.asarray(extent * traits.off_course**-0.6 * np.exp(0.15 * traits.streakiness - 3 * traits.unseen))


def _mean(values: Reals) -> Reals:
    return np.asarray(values @ _EVEN_WEIGHTS)


def _weighted(values: Reals, weights: Reals) -> Reals:
    return np.asarray(_mean(values * weights) / (_mean(weights) + 1e-8))
