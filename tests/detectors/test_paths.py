import numpy as np
import pytest

from gumbelscan.detectors.path_search import EDGE_CLEARANCE, trace_paths
from gumbelscan.detectors.paths import Paths

SCAN = np.arange(100)


def traced(ridge):
    return trace_paths(ridge, np.ones(ridge.shape, bool))


def ridges(*depths):
    return sum(2 * np.exp(-((np.arange(200) - depth[:, None]) ** 2) / 4) for depth in depths).astype(np.float32)


@pytest.mark.parametrize("depth", [60 + 0 * SCAN, 20 + 1.3 * SCAN, 40 + (SCAN - 50) ** 2 / 30])
def test_a_path_follows_its_ridge(depth):
    paths = traced(ridges(depth))
    assert paths.lengths.tolist() == [100]
    assert np.abs(paths.depth - depth).max() <= 1.5


@pytest.mark.parametrize(("gap", "lengths"), [(8, [100]), (70, [15, 15])])
def test_a_gap_is_bridged_only_if_what_lies_beyond_repays_it(gap, lengths):
    ridge = ridges(60 + 0 * SCAN)
    ridge[50 - gap // 2 : 50 + gap // 2] = 0
    assert traced(ridge).lengths.tolist() == lengths


def test_a_faint_ridge_beside_a_bright_one_keeps_its_own_path():
    paths = traced(ridges(60 + 0 * SCAN) + 0.3 * ridges(68 + 0 * SCAN))
    assert paths.lengths.tolist() == [100, 100]
    assert paths.mean(paths.depth).tolist() == [60, 68]


def test_a_bright_speck_is_no_path():
    ridge = np.zeros((100, 200), np.float32)
    ridge[50:53, 80:83] = 1000
    assert len(traced(ridge).path) == 0


def test_paths_keep_clear_of_the_edge():
    assert traced(ridges(2 + 0 * SCAN)).depth.min() >= EDGE_CLEARANCE


def test_a_very_long_path_does_not_overflow():
    assert traced(ridges(np.full(700, 60))).lengths.tolist() == [700]


def test_smoothing_stays_within_each_path():
    paths = Paths(np.array([0, 0, 0, 1, 1]), np.array([0, 1, 2, 0, 1]), np.array([0, 3, 9, 20, 30]))
    assert paths.smooth(paths.depth, 1).tolist() == [1.5, 4, 6, 25, 25]
    assert paths.smooth_depths(paths.depth, 1).tolist() == [0, 4, 9, 20, 30]
