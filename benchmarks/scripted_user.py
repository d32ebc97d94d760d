"""A scripted user who follows a tracing with exact clicks, until the contour is within 2 px of it on average."""

import numpy as np
from scipy.spatial.distance import cdist

from gumbelscan.core.geometry import Contour, resample
from gumbelscan.metrics.pixels import nearest
from gumbelscan.snapping.follow import Click

NEAR_ENOUGH_PX = 2
TAKES_PX = 8  # as in the editor, at a zoom of 1
MOST_CLICKS = 100
MOST_MENDS = 5
FAR_OFF_PX = 10


def polygon(clicks, closed, base=None):
    """The plain polygon tool. Any tool is a function like this, from clicks to vertices."""
    return np.array([click[:2] for click in clicks])


class ScriptedUser:
    """Each method returns the clicks that it took, and the vertices that they gave."""

    def __init__(self, tracing, tool):
        self.closed, self.tool = tracing.closed, tool
        self.truth = resample(tracing)

    def error_px(self, xy):
        """The mean distance, both ways, as `evaluate` takes it: beyond the ends of a traced layer there is no truth."""
        drawn = resample(Contour("", xy, self.closed)) if len(xy) > 1 else xy
        back_px = nearest(drawn, self.truth)[0]
        if not self.closed:
            along = np.ptp(self.truth, axis=0).argmax()
            first, last = self.truth[:, along].min(), self.truth[:, along].max()
            back_px = back_px[(drawn[:, along] >= first) & (drawn[:, along] <= last)]
        return np.r_[nearest(self.truth, drawn)[0], back_px].mean()

    def by_points(self):
        """The fewest clicks, in order along the tracing, that are either evenly spaced or where it strays most."""
        count = len(self.truth)
        widest = np.unravel_index(cdist(self.truth[::4], self.truth[::4]).argmax(), [-(-count // 4)] * 2)
        corners = [4 * int(each) for each in widest] if self.closed else [0, count - 1]
        while True:
            steps = np.linspace(0, count - (not self.closed), len(corners), endpoint=not self.closed).astype(int)
            for chosen in ((corners[0] + steps) % count, sorted(corners)):
                xy = self.tool([Click(*self.truth[each]) for each in chosen], self.closed)
                if self.error_px(xy) <= NEAR_ENOUGH_PX or len(corners) == MOST_CLICKS:
                    return len(corners), xy
            corners.append(self._worst(xy))

    def by_hand(self):
        """A layer starts with a click in its middle, if the preview shows a curve there that is most of it."""
        click = Click(*self.truth[len(self.truth) // 2], takes_px=TAKES_PX)
        preview = self.tool([click], self.closed)
        if self.closed or np.median(nearest(self.truth, preview)[0]) > 2 * NEAR_ENOUGH_PX:
            return self.by_points()
        return self._mend([click], None, preview, self.by_points)

    def from_proposal(self, xy):
        """One that is absent, or far off, is drawn anew."""
        if xy is None or self.error_px(xy) > FAR_OFF_PX:
            return self.by_hand()
        return self._mend([], xy, xy, self.by_hand)

    def _mend(self, clicks, base, xy, anew):
        """Click where it is worst. If a few such clicks do not do it, they are lost, and it is drawn anew."""
        while self.error_px(xy) > NEAR_ENOUGH_PX:
            if len(clicks) == MOST_MENDS:
                more, xy = anew()
                return len(clicks) + more, xy
            clicks = [*clicks, Click(*self.truth[self._worst(xy)])]
            xy = self.tool(clicks, self.closed, base)
        return len(clicks), xy

    def _worst(self, xy):
        return int(nearest(self.truth, resample(Contour("", xy, self.closed)))[0].argmax())
