import numpy as np
import pytest

from gumbelscan.learning.train.descent import descend, layer_of, warm_rates

WIDTHS = np.array([3, 8, 5, 2])


def logits(flat, features):
    for depth in range(3):
        layer = layer_of(flat, WIDTHS, depth).astype(float)
        features = (np.maximum(features, 0) if depth else features) @ layer[:-1] + layer[-1]
    return features


def start(rng):
    state = np.zeros((4, (WIDTHS[:-1] + 1) @ WIDTHS[1:]), np.float32)
    state[0] = rng.normal(0, 0.5, state.shape[1])
    return state


def test_the_gradient_is_that_of_the_cross_entropy_of_the_known_targets():
    rng = np.random.default_rng(0)
    state, features, targets = start(rng), rng.normal(size=(16, 3)).astype("f4"), rng.random((16, 2), "f4")
    targets[::3, 1] = np.nan

    def loss(flat):
        z = logits(flat, features)
        return np.nansum(np.logaddexp(0, z) - targets * z) / len(z)

    nudges = 1e-3 * np.eye(state.shape[1], dtype="f4")
    expected = [(loss(state[0] + nudge) - loss(state[0] - nudge)) / 2e-3 for nudge in nudges]
    descend(state, WIDTHS, features, targets, np.arange(16)[None], np.zeros(1, "f4"), np.float32(0))
    assert 10 * state[1] == pytest.approx(expected, abs=2e-3)


def test_it_learns_what_no_straight_line_tells():
    rng = np.random.default_rng(1)
    state, features = start(rng), rng.normal(size=(500, 3)).astype("f4")
    targets = np.column_stack([features[:, 0] * features[:, 1] > 0, abs(features[:, 2]) > 0.7]).astype("f4")
    descend(state, WIDTHS, features, targets, rng.integers(500, size=(2000, 64)), warm_rates(0.01, 2000), np.float32(0))
    assert np.mean((logits(state[0], features) > 0) == targets) > 0.95
