"""Measure a ruler's marks to a fraction of a pixel, with those that touch something else and so are not spots."""

import numpy as np

from gumbelscan.core.geometry import Grey
from gumbelscan.measurements.ruler.lattice import Lattice
from gumbelscan.measurements.ruler.spots import Spots, quantile, rows_around

_FOOT = 0.25  # of a mark's peak; lower down, its outline is lost in noise and ringing
_THIN = 0.6  # of its peak, which a mark falls below on both sides and a numeral or a focus mark does not
_WEAKEST = 0.4  # of the contrast of the fainter spots; what is weaker is too noisy to measure
_LONGEST_GAP = 2  # pitches; what lies farther past an end is not part of the ruler
_FEWEST_MARKS = 4  # three things are evenly spaced by chance on most screens
_OUTLIER = 0.7  # of the slack, which is between two marks, whereas a miss is from the fitted line


def measure_marks(relief: Grey, spots: Spots, lattice: Lattice, parts: int, slack: float) -> Lattice | None:
    """Refit `lattice`, cut into `parts`, to the thin peaks at its places and beyond its ends. None if they are few."""
    pitch, typical = lattice.pitch / parts, spots.typical
    profile = relief[:, typical.column]
    places = np.arange(-int((lattice.first + 1) / pitch), int((len(relief) - lattice.first) / pitch) + 1)
    expected = lattice.first + pitch * places
    reach = int(min(spots.height.max() / 2 + slack + 1, pitch / 2 + 0.5))
    rows = rows_around(expected, reach, relief)
    levels = profile[rows].astype(float)
    levels[:, 1:][rows[:, 1:] == rows[:, :-1]] = 0  # a row at the border is repeated, and must count once
    peak = levels.max(axis=1)
    weights = np.maximum(levels - _FOOT * peak[:, None], 1e-6)
    y = (weights * rows).sum(axis=1) / weights.sum(axis=1)
    thin = np.maximum(levels[:, 0], levels[:, -1]) < _THIN * peak
    shown = thin & (peak >= _WEAKEST * quantile(spots.contrast, 0.25)) & (np.abs(y - expected) <= 1.5 * slack)

    run = np.cumsum(np.diff(places[shown], prepend=places[0]) > max(_LONGEST_GAP, parts))
    inside = (places[shown] >= 0) & (places[shown] <= parts * lattice.places[-1])
    kept = np.flatnonzero(shown)[np.isin(run, run[inside])]
    while len(kept) >= _FEWEST_MARKS:
        fitted = Lattice.fit(y[kept], places[kept])
        misses = fitted.distance(fitted.y)
        if misses.max() <= _OUTLIER * slack:
            return fitted
        kept = np.delete(kept, misses.argmax())
    return None
