"""How well measured values agree with reference values. Differences are measured minus reference."""

from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

_NORMAL_975 = 1.96


@dataclass(frozen=True)
class Agreement:
    """All but `n` and `icc` are in the measurement's unit. A figure that needs more pairs than there are is NaN."""

    n: int
    bias: float = nan
    mean_absolute_error: float = nan
    sep: float = nan
    """The standard error of prediction: the SD of the differences about the bias, on n - 1 degrees of freedom."""
    lower_limit: float = nan
    upper_limit: float = nan
    """Bland and Altman's 95% limits of agreement."""
    icc: float = nan
    """ICC(A,1): two-way, absolute agreement, single measurement."""


def agreement(reference: NDArray[np.float64], measured: NDArray[np.float64]) -> Agreement:
    """Compare two (subjects,) arrays."""
    n, difference = len(reference), measured - reference
    if not n:
        return Agreement(0)
    bias, error = float(difference.mean()), float(np.abs(difference).mean())
    if n == 1:
        return Agreement(1, bias, error)
    sep = float(difference.std(ddof=1))

    # With two methods, the mean squares of the two-way table follow from the pairs' sums and differences.
    subjects, methods, residual = float((measured + reference).var(ddof=1)) / 2, n * bias**2 / 2, sep**2 / 2
    total = subjects + residual + 2 * (methods - residual) / n
    icc = (subjects - residual) / total if total > 0 else nan
    return Agreement(n, bias, error, sep, bias - _NORMAL_975 * sep, bias + _NORMAL_975 * sep, icc)
