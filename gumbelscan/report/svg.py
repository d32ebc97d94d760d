"""Axes and marks for small SVG charts.

`evaluate` and `report` draw with this because importing Matplotlib takes longer than scoring fifty images, and because
a browser sets names in any script.
"""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gumbelscan.report.tables import printable

BLUE, ORANGE, INK, GREY, _GRID = "#2563b8", "#d9640a", "#1c2430", "#66707e", "#e6e9ee"

_WIDTH, _HEIGHT = 480, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 462, 54, 274
_TITLE_CHARACTERS = 56


class Chart:
    """A chart whose axes hold all of `x` and `y`. Marks are given in the units of those axes."""

    def __init__(self, title: str, subtitle: str, x_label: str, y_label: str, x: ArrayLike, y: ArrayLike) -> None:
        self._x_ticks, self._y_ticks = ticks(x), ticks(y)
        size = {"width": str(_WIDTH), "height": str(_HEIGHT), "viewBox": f"0 0 {_WIDTH} {_HEIGHT}"}
        font = {"font-family": "system-ui, Helvetica, Arial, sans-serif", "font-size": "11"}
        self._svg = Element("svg", size | font, xmlns="http://www.w3.org/2000/svg")
        self._add("rect", width=_WIDTH, height=_HEIGHT, fill="white")
        self._add("title").text = printable(title)
        shortened = title if len(title) <= _TITLE_CHARACTERS else title[: _TITLE_CHARACTERS - 1] + "…"
        self._text(shortened, 14, 22, fill=INK, font_size=14, font_weight=600)
        self._text(subtitle, 14, 39)
        for tick, at in zip(self._x_ticks, self._x(self._x_ticks), strict=True):
            self._add("path", d=f"M{at} {_TOP}V{_BOTTOM}", stroke=_GRID)
            self._text(f"{tick:.8g}", at, _BOTTOM + 15, text_anchor="middle")
        for tick, at in zip(self._y_ticks, self._y(self._y_ticks), strict=True):
            self._add("path", d=f"M{_LEFT} {at}H{_RIGHT}", stroke=_GRID)
            self._text(f"{tick:.8g}", _LEFT - 6, at + 4, text_anchor="end")
        self._text(x_label, (_LEFT + _RIGHT) / 2, _HEIGHT - 12, text_anchor="middle", fill=INK)
        self._text(y_label, -(_TOP + _BOTTOM) / 2, 16, text_anchor="middle", fill=INK, transform="rotate(-90)")

    def line(self, x: ArrayLike, y: ArrayLike) -> None:
        """Broken wherever `y` is NaN."""
        steps, pen = [], "M"
        for across, down in zip(self._x(x), self._y(y), strict=True):
            if not np.isnan(down):
                # The step of no length shows a value that stands alone between two breaks.
                steps.append(f"{pen}{across} {down}h0")
            pen = "M" if np.isnan(down) else "L"
        self._stroke(steps, BLUE, 1.8)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str = BLUE) -> None:
        steps = [f"M{across} {down}h0" for across, down in zip(self._x(x), self._y(y), strict=True)]
        self._stroke(steps, colour, 6 if len(steps) < 500 else 3, stroke_opacity=0.8)

    def bars(self, edges: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str = BLUE) -> None:
        """A bar of any height stays visible, since the lone outlier is what a reader looks for."""
        sides, feet = self._x(edges), self._y(low)
        tops = np.minimum(self._y(high), feet - 4)
        for i in np.flatnonzero(np.greater(high, low)):
            self._add(
                "path", d=f"M{sides[i]} {feet[i]}V{tops[i]}H{sides[i + 1]}V{feet[i]}z", fill=colour, stroke="white"
            )

    def rule(self, y: float, label: str, dashed: bool = False) -> None:
        """A labelled line across the chart."""
        at = float(self._y(y))
        self._add("path", d=f"M{_LEFT} {at}H{_RIGHT}", stroke=INK, stroke_dasharray="5 4" if dashed else "none")
        self._text(
            label, _RIGHT - 2, at - 4, text_anchor="end", fill=INK, stroke="white", stroke_width=3, paint_order="stroke"
        )

    def label(self, x: float, y: float, text: str) -> None:
        across = float(self._x(x))
        beside = (-7, "end") if across > _RIGHT - 40 else (7, "start")
        down = float(self._y(y))
        self._text(text, across + beside[0], down + (15 if down < _TOP + 30 else -5), text_anchor=beside[1])

    def key(self, text: str, colour: str) -> None:
        self._text(f"● {text}", _RIGHT, 39, text_anchor="end", fill=colour)

    def to_bytes(self) -> bytes:
        return tostring(self._svg, encoding="unicode").encode()

    def _x(self, values: ArrayLike) -> NDArray[np.float64]:
        return np.round(np.interp(np.asarray(values, float), self._x_ticks[[0, -1]], [_LEFT, _RIGHT]), 1)

    def _y(self, values: ArrayLike) -> NDArray[np.float64]:
        return np.round(np.interp(np.asarray(values, float), self._y_ticks[[0, -1]], [_BOTTOM, _TOP]), 1)

    def _stroke(self, steps: Iterable[str], colour: str, width: float, **style: object) -> None:
        ends = {"stroke_linecap": "round", "stroke_linejoin": "round"}
        self._add("path", d="".join(steps), fill="none", stroke=colour, stroke_width=width, **ends, **style)

    def _text(self, text: str, x: float, y: float, fill: str = GREY, **style: object) -> None:
        self._add("text", x=round(x, 1), y=round(y, 1), fill=fill, **style).text = printable(text)

    def _add(self, tag: str, **attributes: object) -> Element:
        return SubElement(self._svg, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})


def ticks(values: ArrayLike, steps: int = 6) -> NDArray[np.float64]:
    """Round numbers, about `steps` steps of them, from below the least value to above the greatest."""
    low, high = float(np.nanmin(np.asarray(values, float))), float(np.nanmax(np.asarray(values, float)))
    if high - low <= 1e-6 * max(abs(high), 1e-3):
        room = 0.05 * abs(high) if abs(high) > 1e-6 else 1
        low, high = low - room, high + room
    least = (high - low) / steps
    step = next(step for step in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least)) if step >= least)
    return np.round(np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step, 12) + 0.0
