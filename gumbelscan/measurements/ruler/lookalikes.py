"""Tell a ruler from the other evenly spaced things on a screen."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Box, Grey
from gumbelscan.measurements.ruler.lattice import Lattice
from gumbelscan.measurements.ruler.spots import RINGING_PX, Spots, letter_px, quantile, rows_around


@dataclass(frozen=True, eq=False)
class Suspect:
    """Evenly spaced spots, with the screen on which they are bright, its relief and the box of its scan."""

    spots: Spots
    lattice: Lattice
    image: Grey
    relief: Grey
    scan: Box

    def band(self, start: int, stop: int) -> NDArray[Any]:
        """Per row, the highest relief in these columns, less what speckle there would explain."""
        part = self.relief[:, max(start, 0) : max(stop, 0)]
        if not part.size:
            return np.zeros(len(part))
        highest = cv2.reduce(part, 1, cv2.REDUCE_MAX)[:, 0]
        return highest - 2.5 * quantile(highest[self.rows], 0.15)

    @property
    def rows(self) -> slice:
        return slice(int(self.spots.y[0]), int(self.spots.y[-1]))


def is_lookalike(suspect: Suspect) -> bool:
    return any(test(suspect) for test in _TESTS)


def _is_speckle(suspect: Suspect) -> bool:
    """Little lies between a ruler's marks, and the fewer they are, the more they must stand out."""
    typical, lattice = suspect.spots.typical, suspect.lattice
    rows = np.arange(suspect.rows.start, suspect.rows.stop)
    between = rows[lattice.distance(rows) >= min(typical.height / 2 + 1.5, lattice.pitch / 2 - 0.6)]
    clutter = quantile(suspect.relief[between, typical.column], 0.65)
    return typical.contrast < (3 + 16 / len(suspect.spots)) * clutter


def _is_scraps(suspect: Suspect) -> bool:
    """A stroke of a letter has more ink just above or below it."""
    spots, typical = suspect.spots, suspect.spots.typical
    ink = suspect.band(typical.left - 2, typical.right + 2)
    reach = np.minimum(spots.height / 2 + 1.5, suspect.lattice.pitch / 2)
    beside = np.maximum(*(ink[rows_around(spots.y + way * reach, 0, ink)[:, 0]] for way in (-1, 1)))
    return np.count_nonzero(beside > 0.35 * spots.contrast) >= len(spots) / 2


def _is_crooked(suspect: Suspect) -> bool:
    """Marks share a left edge, a right edge or a middle. The knobs of a TGC curve and specks of tissue do not."""
    spots = suspect.spots
    edges = np.array([spots.left, spots.right, spots.x])
    lined_up = np.abs(edges - np.sort(edges)[:, len(spots) // 2, None]) <= 1
    return bool(lined_up.sum(axis=1).max() < 0.7 * len(spots))


def _is_ghost(suspect: Suspect) -> bool:
    """JPEG repeats faint ripples along any strong edge."""
    typical = suspect.spots.typical
    columns = slice(max(typical.column - RINGING_PX, 0), typical.column + RINGING_PX + 1)
    patches = suspect.image[rows_around(suspect.spots.y, RINGING_PX, suspect.image), columns]
    return typical.contrast < 0.16 * quantile(np.ptp(patches, axis=(1, 2)))


def _is_dashed_line(suspect: Suspect) -> bool:
    """The dashes of a line are long and close, and the gaps in it are of the colour that lies on both sides."""
    spots, typical, image = suspect.spots, suspect.spots.typical, suspect.image
    width, pitch = typical.right - typical.left, suspect.lattice.pitch
    profile = suspect.relief[suspect.rows, typical.column]
    duty = np.count_nonzero(profile > typical.contrast / 2) / len(profile)
    if duty > (0.55 if width > 1.5 * duty * pitch else 0.36) or typical.height > width + 1:
        return True
    columns = np.clip([spots.left - 3, spots.right + 2, spots.x.astype(int)], 0, image.shape[1] - 1)
    left, right, middle = image[np.rint(spots.y).astype(int), columns].astype(int)
    return quantile((middle - np.minimum(left, right)) / spots.contrast) < 0.4


def _is_grey_bar(suspect: Suspect) -> bool:
    """The ground changes by a like step at each mark."""
    lattice = suspect.lattice
    ground = suspect.image[(lattice.rows[:-1] + lattice.pitch / 2).astype(int), suspect.spots.typical.column]
    steps = np.diff(ground.astype(int))
    step = quantile(steps)
    return len(steps) >= 3 and abs(step) * len(ground) > 40 and quantile(np.abs(steps - step), 0.7) < abs(step) / 2


def _is_amid_scan(suspect: Suspect) -> bool:
    """Callipers, guide lines and the tail of a reverberation lie in the middle, or have tissue on both sides."""
    spots, typical, scan, width = suspect.spots, suspect.spots.typical, suspect.scan, suspect.image.shape[1]
    x = typical.column
    inset = min((x - scan.x) / scan.width, (scan.x + scan.width - x) / scan.width, x / width, 1 - x / width)
    if inset < 0.1:
        return False
    widths = spots.right - spots.left
    dotted = suspect.lattice.pitch < 1.2 * letter_px(suspect.image) and quantile(widths, 0.9) <= typical.height + 1
    near, far = scan.width // 25, scan.width // 11 + 1
    sides = (suspect.relief[suspect.rows, x + way * near : x + way * far : way][::4] for way in (-1, 1))
    speckled = all(quantile(side, 0.6) >= 1 + typical.contrast / 60 for side in sides)
    return inset > 0.4 or dotted or speckled


def _is_text(suspect: Suspect) -> bool:
    """Hyphens and points have lettering beside them, in step. So have numbered marks, but short and on one side."""
    typical, lattice, letter = suspect.spots.typical, suspect.lattice, letter_px(suspect.image)
    rows = rows_around(suspect.spots.y, int(min(lattice.pitch / 2 + 1, 2 * letter)), suspect.image)

    def lettering_px(way: int, near: int, far: int) -> int:
        columns = (typical.right + near, typical.right + far) if way > 0 else (typical.left - far, typical.left - near)
        inked = (suspect.band(*columns)[rows] > 0.4 * typical.contrast).sum(axis=0) / len(rows)
        height = np.count_nonzero(inked >= 0.7)
        return int(height) if inked.min() <= 0.3 and height >= max(4, typical.height + 2) else 0

    left, right = (lettering_px(way, 1, 3 * letter // 2) for way in (-1, 1))
    height = max(left, right)
    if not height:
        return False
    if (left and right) or lattice.pitch < 2.8 * height or lattice.span < 0.35 * len(suspect.image):
        return True
    return lettering_px(1 if right else -1, 7 * height // 2, 5 * height) > 0


_TESTS = (_is_speckle, _is_scraps, _is_crooked, _is_ghost, _is_dashed_line, _is_grey_bar, _is_amid_scan, _is_text)
