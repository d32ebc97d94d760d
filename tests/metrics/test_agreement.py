from dataclasses import astuple
from math import nan

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy.stats import ttest_rel

from gumbelscan.metrics.agreement import agreement
from gumbelscan.metrics.averages import average, paired_interval


def test_agreement_by_hand():
    # Differences -1, 1, 3. Mean squares: subjects 242, methods 1.5, residual 2.
    result = agreement(np.array([10.0, 20, 30]), np.array([9.0, 21, 33]))
    assert astuple(result) == pytest.approx((3, 1, 5 / 3, 2, -2.92, 4.92, 240 / (244 - 1 / 3)))


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside pingouin
def test_icc_is_pingouins_agreement_form():
    random = np.random.default_rng(0)
    reference = random.normal(20, 4, 30)
    measured = 0.9 * reference + random.normal(5, 2, 30)
    long = pd.DataFrame({"animal": [*range(30)] * 2, "by": ["a"] * 30 + ["b"] * 30, "mm": [*reference, *measured]})
    table = pingouin.intraclass_corr(long, "animal", "by", "mm").set_index("Type")
    assert agreement(reference, measured).icc == pytest.approx(table.loc["ICC(A,1)", "ICC"])


def test_too_few_or_constant_values_give_nan_and_no_warning():
    assert agreement(np.empty(0), np.empty(0)).n == 0
    assert astuple(agreement(np.ones(1), np.zeros(1))) == pytest.approx((1, -1, 1, nan, nan, nan, nan), nan_ok=True)
    assert np.isnan(agreement(np.ones(4), np.ones(4)).icc)


def test_averages_leave_out_undefined_scores():
    assert average([1, nan, 2, 6]) == pytest.approx((3, 7**0.5, 2, 3))
    assert average([nan]).n == 0


def test_paired_interval_is_scipys():
    baseline, other = np.random.default_rng(0).normal(size=(2, 12))
    expected = ttest_rel(other[1:], baseline[1:]).confidence_interval()
    baseline[0] = nan
    assert paired_interval(baseline, other)[1:] == pytest.approx(expected)
    assert paired_interval(np.ones(1), np.zeros(1)) == pytest.approx((-1, nan, nan), nan_ok=True)
