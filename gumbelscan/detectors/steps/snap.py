"""Move loops along their normals onto the best step, by dynamic programming round each.

A vertex gains from two things: the rise in brightness where it lands, and each cell that it passes on its way out which
looks more like the loop's interior than like what is outside there. The second finds a change of texture too.
"""

from typing import NamedTuple

import numpy as np

from gumbelscan.core.compiled import kernel
from gumbelscan.detectors.rays import Grid
from gumbelscan.detectors.steps.loops import VERTICES, Surroundings, mean_nearby, surroundings
from gumbelscan.detectors.steps.tissue import BRIGHTNESS, EVENNESS, INSIDE, Places, TissueGrid

MOVES = np.arange(-12, 13, dtype=np.float32)
LEAST_CONTRAST_GREY = 2.0
LIKENESS_GAIN = 0.07
"""For each cell, where a clear step gains about 0.7."""
PLANE_WEIGHTS = np.array([1, 2], np.float32)
"""Of the brightness and the evenness, in likeness. The brightness has its say in the rise as well."""
LEAST_DIFFERENCE = 0.1
"""Where the outside differs less than this from the interior, in squared deviations, likeness fades."""
NEARBY = 6
"""Vertices each way over which the outside is averaged."""


class Search(NamedTuple):
    reach: float
    """A vertex may move this far times the square root of its distance from the middle, in cells."""
    gap: float
    """Cells from a step to the two levels that it is the difference of."""
    scales: bool = False
    """Whether the reach is also times the square root of the loop's radius, and so in proportion to its size."""
    bend_cost: float = 0.04
    """For one move more than the last vertex made; four times that for two."""
    rise: int = 1
    """-1 for the outer face of a bright wall."""


def snap(tissue: TissueGrid, loops: Places, search: Search) -> Places:
    near = surroundings(tissue, loops)
    radius = np.abs(near.spoke) + 0.5
    pitch = np.sqrt(radius * radius.sum(axis=1, keepdims=True) / VERTICES if search.scales else radius) * (
        search.reach / MOVES[-1]
    )
    stride = near.normal * pitch
    strips = tissue.at(loops[..., None] + stride[..., None] * MOVES)
    rise = (near.outer[..., BRIGHTNESS] - near.inner[..., BRIGHTNESS]).sum(axis=1) / VERTICES
    contrast = search.rise * np.maximum(search.rise * rise, LEAST_CONTRAST_GREY)
    slopes, midway = _likeness(near)
    score = np.full((3 * VERTICES // 2 + 1, len(MOVES) + 4), -1e9, np.float32)
    gains, moves = np.empty((VERTICES, len(MOVES)), np.float32), np.empty(loops.shape, np.float32)
    worth = pitch * (LIKENESS_GAIN * (search.rise > 0))
    _best_moves(strips, pitch, contrast, slopes, midway, worth, search.gap, search.bend_cost, gains, score, moves)
    return loops + stride * moves


def _likeness(near: Surroundings) -> tuple[Grid, Grid]:
    """Fisher's discriminant at each vertex: `midway - slopes · planes` is 1 for the interior and -1 for the outside."""
    seen = near.seen[..., None]
    change = mean_nearby((near.outer - near.interior) * seen, NEARBY) / (mean_nearby(seen, NEARBY) + 1e-3)
    np.maximum(change[..., BRIGHTNESS], 0, out=change[..., BRIGHTNESS])
    slopes, both = change * (PLANE_WEIGHTS / near.deviation**2), np.ones(2, np.float32)
    slopes /= ((slopes * change) @ both / 2 + LEAST_DIFFERENCE)[..., None]
    return slopes, (slopes * (near.interior + change / 2)) @ both


@kernel
def _best_moves(
    strips: Grid,
    pitch: Grid,
    contrast: Grid,
    slopes: Grid,
    midway: Grid,
    worth: Grid,
    gap: float,
    bend_cost: float,
    gains: Grid,
    score: Grid,
    moves: Grid,
) -> None:
    """A path goes one and a half times round and its middle is kept, so that its two ends all but always meet."""
    count, one, bend = gains.shape[1], np.float32(1), np.float32(bend_cost)
    for loop in range(len(strips)):
        for vertex in range(VERTICES):
            strip, apart = strips[loop, vertex], max(int(gap / pitch[loop, vertex] + 0.5), 1)
            unit, passed = np.float32(gap / (apart * pitch[loop, vertex] * contrast[loop])), np.float32(0)
            by_brightness, by_evenness = slopes[loop, vertex, BRIGHTNESS], slopes[loop, vertex, EVENNESS]
            middle, cell = midway[loop, vertex], worth[loop, vertex]
            for at in range(count):
                rise = unit * (strip[min(at + apart, count - 1), BRIGHTNESS] - strip[max(at - apart, 0), BRIGHTNESS])
                likeness = middle - by_brightness * strip[at, BRIGHTNESS] - by_evenness * strip[at, EVENNESS]
                likeness = min(max(likeness, -one), one) * cell * strip[at, INSIDE]
                # The rise saturates, so that one bright streak cannot pull a loop. Beyond the window the gain is least.
                gains[vertex, at] = (
                    (rise / np.sqrt(one + rise * rise) + one) * strip[at, INSIDE] + passed + likeness * np.float32(0.5)
                )
                passed += likeness

        for at in range(count):
            score[0, at + 2] = 0
        for step in range(len(score) - 1):
            before, after, gain = score[step], score[step + 1], gains[step % VERTICES]
            for at in range(count):
                near, far = max(before[at + 1], before[at + 3]), max(before[at], before[at + 4])
                after[at + 2] = gain[at] + max(before[at + 2], max(near - bend, far - np.float32(4) * bend))

        at = 2
        for other in range(2, count + 2):
            at = other if score[-1, other] > score[-1, at] else at
        for step in range(len(score) - 2, VERTICES // 4 - 1, -1):
            moves[loop, step % VERTICES] = at - 2 - count // 2
            here, best = at, score[step, at]
            for other in range(here - 2, here + 3):
                value = score[step, other] - bend * np.float32((other - here) * (other - here))
                if value > best:
                    at, best = other, value
