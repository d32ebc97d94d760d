import numpy as np
import pandas as pd
import pingouin
import pytest

from gumbelscan.metrics.repeatability import repeatability


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside pingouin
def test_the_icc_is_pingouins():
    rng = np.random.default_rng(0)
    values = rng.normal(20, 3, (12, 1)) + rng.normal(0, 1, (12, 3))
    table = pd.DataFrame(values).reset_index().melt("index")
    expected = pingouin.intraclass_corr(table, "index", "variable", "value").ICC[0]
    assert repeatability(values.tolist()).icc == pytest.approx(expected)


def test_unequal_numbers_of_scans_worked_by_hand():
    # Within: (2 + 8) / 3. Between: (2 × 25 + 3 × 4 + 16) / 2 = 39, about a mean of 7, with n0 = (6 - 14 / 6) / 2.
    within, figures = 10 / 3, repeatability([[1, 3], [7, 9, 11], [11]])
    assert figures[:2] == (3, 6)
    assert figures.icc == pytest.approx((39 - within) / (39 + (11 / 6 - 1) * within))
    assert figures[3:] == pytest.approx(within**0.5 * np.array([1, 100 / 7, 2.772]), rel=0.001)


@pytest.mark.parametrize("subjects", [[], [[1], [2]], [[1, 2]], [[0.1] * 3, [0.1] * 2]])
def test_too_little_gives_no_icc(subjects):
    assert np.isnan(repeatability(subjects).icc)
