"""The paper's method as one would first write it in NumPy: the peer of the compiled kernel.

It is float64, runs a fixed number of iterations, and works on all scans of one component count at once. Scans are
(scans, depth), and parameters (scans, components).
"""

import numpy as np
from numpy.polynomial import legendre
from scipy.special import logsumexp
from scipy.stats import gumbel_r

ITERATIONS = 200


def component_counts(scans):
    """Half the polynomial degree, from 1 to 20, with the least mean absolute error."""
    along = np.linspace(-1, 1, scans.shape[1])
    fits = (legendre.legval(along, legendre.legfit(along, scans.T, degree)) for degree in range(1, 21))
    degrees = 1 + np.argmin([np.abs(scans - fit).mean(axis=1) for fit in fits], axis=0)
    return np.ceil(degrees / 2).astype(int)


def fit(scans, count):
    """The modes, spreads and weights, from equal components at equally spaced quantiles."""
    histogram, y = scans / scans.sum(axis=1, keepdims=True), np.arange(float(scans.shape[1]))
    levels = np.linspace(0, 1, 2 * count + 1)[1::2]
    mu = np.array([np.searchsorted(running, levels) for running in histogram.cumsum(axis=1)], float)
    beta, w = np.full(mu.shape, len(y) / (3 * count)), np.full(mu.shape, 1 / count)
    for _ in range(ITERATIONS):
        # E-step: the intensity that each component answers for. Far above a mode, exp(-z) would overflow.
        z = ((y - mu[..., None]) / beta[..., None]).clip(-4, None)
        e = np.exp(-z)
        joint = (w / beta)[..., None] * e * np.exp(-e)
        r = joint * (histogram / joint.sum(axis=1).clip(1e-30, None))[:, None]
        # M-step: with the mode profiled out, the rate t = old β / new β maximises log t - t E[z] - log E[exp(-t z)].
        w = r.sum(axis=2).clip(1e-20, None)
        re = r * e
        m0 = re.sum(axis=2).clip(1e-20, None)
        m1, m2 = np.vecdot(re, z) / m0, np.vecdot(re, z * z) / m0
        slope, curvature = 1 - np.vecdot(r, z) / w + m1, 1 + m2 - m1**2
        t = np.minimum(1 + (slope / curvature).clip(-0.5, 0.5), beta)
        beta = beta / t
        mu = mu - beta * (np.log(m0 / w) - (t - 1) * m1 + (t - 1) ** 2 * (curvature - 1) / 2)
    return mu, beta, w


def log_likelihood(scan, mu, beta, w):
    """The mean over a scan's intensity, in nats."""
    with np.errstate(over="ignore"):
        terms = gumbel_r.logpdf(np.arange(len(scan))[:, None], mu, beta)
    return np.average(logsumexp(terms, axis=1, b=w / w.sum()).clip(-700, None), weights=scan)
