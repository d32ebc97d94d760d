"""The charts of `evaluate` and of the review page, each as an SVG file."""

import numpy as np
from numpy.typing import NDArray

from gumbelscan.metrics.agreement import agreement
from gumbelscan.report.svg import ORANGE, Chart, ticks
from gumbelscan.report.tables import number

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_LABEL_GAP = 0.09


def precision_recall(strength: Floats, precision: Floats, recall: Floats, f: Floats) -> bytes:
    """The curve that the least strength traces. Precision is NaN where no image has a point left."""
    best = int(np.argmax(f))
    subtitle = f"Least strength from {strength[0]:.2f} up. The best F is {f[best]:.3f}, at {strength[best]:.2f}"
    chart = Chart("Precision and recall over strength", subtitle, "Recall", "Precision", [0, 1], [0, 1])
    shown = np.flatnonzero(~np.isnan(precision))
    chart.line(recall, precision)
    chart.dots(recall[shown], precision[shown])
    labelled: list[int] = []
    for i in sorted(shown.tolist(), key=lambda i: i != best):
        if all(np.hypot(recall[i] - recall[j], precision[i] - precision[j]) > _LABEL_GAP for j in labelled):
            chart.label(recall[i], precision[i], f"{strength[i]:.2f}")
            labelled.append(i)
    if len(shown):
        chart.dots(recall[[best]], precision[[best]], ORANGE)
        chart.key("best F", ORANGE)
    return chart.to_bytes()


def bland_altman(
    measurement: str, against: str, reference: Floats, measured: Floats, flagged: Flags, only_ok: bool
) -> bytes:
    """Each difference against the mean of its pair, with the bias and the 95% limits."""
    result = agreement(reference, measured)
    mean, difference = (reference + measured) / 2, measured - reference
    chart = Chart(
        f"{measurement} against {against}",
        f"Bland-Altman, {'graded ok' if only_ok else 'all images'}, n = {result.n:,}, ICC(A,1) {number(result.icc, 3)}",
        "Mean of the two",
        f"Measured minus {against}",
        mean,
        [*difference, result.lower_limit, result.upper_limit, 0],
    )
    chart.dots(mean[~flagged], difference[~flagged])
    _flag(chart, mean[flagged], difference[flagged])
    chart.rule(result.bias, f"bias {number(result.bias, sign='+')}")
    if result.sep > 0:
        for limit in (result.lower_limit, result.upper_limit):
            chart.rule(limit, number(limit, sign="+"), dashed=True)
    return chart.to_bytes()


def histogram(measurement: str, values: Floats, flagged: Flags) -> bytes:
    """The spread of a measurement, with the flagged images stacked on top."""
    edges = ticks(values, steps=int(np.clip(3 * len(values) ** 0.5, 10, 50)))
    within = np.clip(values, edges[0], edges[-1])
    every, ok = np.histogram(within, edges)[0], np.histogram(within[~flagged], edges)[0]
    subtitle = f"Median {np.median(values):.5g}, from {values.min():.5g} to {values.max():.5g}, n = {len(values):,}"
    chart = Chart(measurement, subtitle, measurement, "Images", edges, [0, max(every.max(), 4)])
    chart.bars(edges, 0 * ok, ok)
    chart.bars(edges, ok, every, ORANGE)
    if flagged.any():
        chart.key("check", ORANGE)
    return chart.to_bytes()


def over_time(clip: str, measurement: str, time_label: str, time: Floats, values: Floats, flagged: Flags) -> bytes:
    """A measurement through a clip. `values` is NaN for a frame without it."""
    chart = Chart(measurement, clip, time_label, measurement, time, values)
    chart.line(time, values)
    doubtful = flagged & ~np.isnan(values)
    _flag(chart, time[doubtful], values[doubtful])
    return chart.to_bytes()


def _flag(chart: Chart, x: Floats, y: Floats) -> None:
    if len(x):
        chart.dots(x, y, ORANGE)
        chart.key("check", ORANGE)
