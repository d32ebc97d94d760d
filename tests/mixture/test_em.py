import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import brentq
from scipy.stats import gumbel_r

from gumbelscan.mixture.em import Stage, fit_mixtures
from gumbelscan.mixture.model import Mixtures

DEPTH = np.arange(301.0)
TRUTH = {"mode": [50, 130, 220], "spread": [4, 9, 6], "weight": [0.2, 0.5, 0.3]}


def mixture(mode, spread, weight):
    return Mixtures(*(np.array([values], float) for values in (mode, spread, weight)), np.array([len(mode)]))


def components(mode, spread, weight):
    return np.array([w * gumbel_r.pdf(DEPTH, m, s) for m, s, w in zip(mode, spread, weight, strict=True)])


def log_likelihood(scan, fitted):
    return scan @ np.log(components(fitted.mode[0], fitted.spread[0], fitted.weight[0]).sum(0)) / scan.sum()


def naive_em(scan, mode, spread, weight):
    """Textbook EM, whose M-step solves the Gumbel likelihood equations exactly."""
    mode, spread, weight = np.array(mode, float), np.array(spread, float), np.array(weight, float)
    for _ in range(150):
        density = components(mode, spread, weight)
        for k, share in enumerate(density / (density.sum(0) + 1e-300) * scan / scan.sum()):
            centre = np.average(DEPTH, weights=share)

            def tilt(beta, share=share, centre=centre):
                return share * np.exp((centre - DEPTH) / beta)

            spread[k] = brentq(lambda b, t=tilt, c=centre: b - c + np.average(DEPTH, weights=t(b)), 1, 300)
            weight[k] = share.sum()
            mode[k] = centre - spread[k] * np.log(tilt(spread[k]).sum() / weight[k])
    return mode, spread, weight


def speckled(seed):
    return components(**TRUTH).sum(0) * np.random.default_rng(seed).rayleigh(size=len(DEPTH))


START = {"mode": [40, 150, 200], "spread": [20, 20, 20], "weight": [1 / 3] * 3}


def test_density_is_scipys_gumbel_r():
    assert mixture(**TRUTH).densities(0, DEPTH) == pytest.approx(components(**TRUTH))


@pytest.mark.parametrize("stages", [[Stage(1, 200)], [Stage(4, 50), Stage(1, 30)]])
def test_recovers_a_known_mixture(stages):
    scans = components(**TRUTH).sum(0)[None]
    fit = fit_mixtures(scans, mixture(**START), stages=stages)
    unhurried = fit_mixtures(scans, mixture(**START), stages=[*stages[:-1], Stage(1, 10_000)])
    assert np.array_equal(fit.mode, unhurried.mode)  # it met its tolerance, and did not run out of steps
    assert fit.mode[0] == pytest.approx(TRUTH["mode"], abs=0.05)
    assert fit.spread[0] == pytest.approx(TRUTH["spread"], rel=0.01)
    assert fit.weight[0] == pytest.approx(TRUTH["weight"], abs=0.002)


def test_recovers_a_mixture_on_a_background():
    background = np.exp(-DEPTH / 200)
    scan = 0.4 * components(**TRUTH).sum(0) + 0.6 * background / background.sum()
    start = mixture([48, 135, 218], [8, 8, 8], [0.1] * 3)
    fitted = fit_mixtures(scan[None], start, 7 * background[None], stages=[Stage(1, 300, 1e-8)])
    assert fitted.mode[0] == pytest.approx(TRUTH["mode"], abs=0.1)
    assert fitted.weight[0] == pytest.approx(0.4 * np.array(TRUTH["weight"]), abs=0.003)


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_naive_em(seed):
    scan = speckled(seed)
    fitted = fit_mixtures(scan[None], mixture(**START))
    mode, spread, weight = naive_em(scan, **START)
    assert fitted.mode[0] == pytest.approx(mode, abs=0.05)
    assert fitted.spread[0] == pytest.approx(spread, rel=0.01)
    assert fitted.weight[0] == pytest.approx(weight, abs=0.002)


@pytest.mark.parametrize("seed", range(3))
def test_likelihood_does_not_fall(seed):
    scan = speckled(seed) + 0.001
    fits = [fit_mixtures(scan[None], mixture(**START), stages=[Stage(1, steps, 0)]) for steps in range(40)]
    likelihoods = [log_likelihood(scan, fit) for fit in fits]
    assert np.diff(likelihoods).min() > -5e-5  # the kernel leaves out that much of each tail
    assert likelihoods[-1] > likelihoods[0] + 0.05


def test_mass_far_down_the_tail_is_not_lost():
    scan = components([20], [2], [1])[0]
    scan[280] = 0.02
    fitted = fit_mixtures(scan[None], mixture([20], [2], [1]))
    assert fitted.spread[0, 0] > 6  # the far mass alone adds 0.02 × 260 px


def test_scans_are_fitted_independently_with_their_own_counts():
    scans = np.array([speckled(0), np.zeros(len(DEPTH)), speckled(1), speckled(2)])
    one = mixture(**START)
    start = Mixtures(*(np.repeat(a, 4, axis=0) for a in (one.mode, one.spread, one.weight)), np.array([2, 3, 0, 3]))
    fitted = fit_mixtures(scans, start)
    assert fitted.count.tolist() == [2, 0, 0, 3]
    assert fitted.weight.sum(axis=1) == pytest.approx([1, 0, 0, 1], abs=1e-5)
    assert np.array_equal(fitted.mode[3], fit_mixtures(scans[3:], one).mode[0])


@given(arrays(np.uint8, st.tuples(st.just(1), st.integers(1, 70))), st.integers(1, 18), st.integers(1, 5))
def test_any_scan_gives_finite_parameters_within_the_limits(scan, count, binning):
    start = mixture(np.linspace(-5, 80, count), [3] * count, [1 / count] * count)
    fitted = fit_mixtures(scan, start, stages=[Stage(binning, 30), Stage(1, 30)])
    assert np.isfinite([fitted.mode, fitted.spread, fitted.weight]).all()
    assert (fitted.spread[fitted.used] >= 1).all()
    assert fitted.weight.sum() == pytest.approx(float(scan.any()), abs=1e-4)
