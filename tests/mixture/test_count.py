import numpy as np
import pytest

from gumbelscan.mixture.count import component_counts


def naive_count(scan):
    x = np.linspace(-1, 1, len(scan))
    errors = [np.abs(scan - np.polynomial.Legendre.fit(x, scan, degree)(x)).mean() for degree in range(1, 21)]
    return -(-(np.argmin(errors) + 1) // 2)


def test_agrees_with_fitting_each_degree_on_its_own():
    scans = np.random.default_rng(0).exponential(30, (40, 90)).round()
    expected = [naive_count(scan) for scan in scans]
    assert len(set(expected)) > 2
    assert component_counts(scans).tolist() == expected


@pytest.mark.parametrize(("degree", "count"), [(0, 1), (1, 1), (2, 1), (3, 2), (4, 2), (5, 3)])
def test_a_tie_goes_to_the_lowest_degree(degree, count):
    assert component_counts(np.arange(25.0)[None] ** degree).tolist() == [count]


def test_a_scan_shorter_than_the_degrees():
    assert component_counts(np.array([[9], [0]])).tolist() == [1, 1]
    assert component_counts(np.array([[0, 9, 0, 9]])).tolist() == [2]
