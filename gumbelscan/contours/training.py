"""Fit a committee of perceptrons with scikit-learn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

from gumbelscan.contours.networks import Committee
from gumbelscan.contours.scan import Floats

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""`map`, or a pool's version of it."""

_BATCH = 256
_ROUNDS = 16
RATE = 3e-3
ALPHA = 0.1
NOISE = 0.0


@dataclass(frozen=True, eq=False)
class Samples:
    """`features` (samples, features); `targets` (samples, outputs), from 0 to 1 or NaN if unknown; a fold for each."""

    features: Floats
    targets: Floats
    folds: NDArray[np.intp]


def train_committee(
    samples: Samples, members: int, hidden: tuple[int, ...], steps: int, rng: np.random.Generator, mapper: Mapper
) -> Committee:
    """Member k never sees the samples of fold k."""
    some = samples.features[:: max(len(samples.features) // 20_000, 1)]
    centre, scale = some.mean(axis=0), some.std(axis=0) + np.float32(0.02)
    train = partial(_train_member, samples, centre, scale, hidden, steps)
    fitted = list(mapper(train, enumerate(rng.spawn(members))))
    arrays = [np.stack(parts).astype(np.float32) for parts in zip(*fitted, strict=True)]
    weights = [np.ascontiguousarray(array.transpose(0, 2, 1)) for array in arrays[: len(hidden) + 1]]
    biases = arrays[len(hidden) + 1 :]
    # The first layer absorbs the standardisation.
    weights[0] /= scale
    biases[0] -= weights[0] @ centre
    return Committee(tuple(weights), tuple(biases))


def _train_member(
    samples: Samples,
    centre: Floats,
    scale: Floats,
    hidden: tuple[int, ...],
    steps: int,
    task: tuple[int, np.random.Generator],
) -> list[Floats]:
    """The weights, then the biases, averaged over the later rounds: the average generalises better than the last."""
    fold, rng = task
    seed = np.random.RandomState(rng.integers(2**32))
    network = MLPClassifier(
        hidden, alpha=ALPHA, batch_size=_BATCH, learning_rate_init=RATE, shuffle=False, random_state=seed
    )
    rows = np.flatnonzero(samples.folds != fold)
    outputs = samples.targets.shape[1]
    kept = []
    grit = NOISE * rng.standard_normal((4096, len(centre)), np.float32)
    for turn in range(_ROUNDS):
        chosen = rng.choice(rows, max(steps // _ROUNDS, 1) * _BATCH)
        features, targets = samples.features[chosen], samples.targets[chosen]
        features -= centre
        features /= scale
        if NOISE:
            features += grit[rng.integers(len(grit), size=len(chosen))]
        unknown = np.isnan(targets)
        if unknown.any():
            # Labels drawn from the network's own belief pull it nowhere on average, which is how an output is ignored.
            belief = network.predict_proba(features)[:, -outputs:] if turn else np.float32(0.5)
            targets = np.where(unknown, belief, targets)
        labels = rng.random(targets.shape) < targets
        network.partial_fit(features, labels if outputs > 1 else labels[:, 0], classes=np.arange(max(outputs, 2)))
        if turn >= _ROUNDS * 5 // 8:
            kept.append([array.copy() for array in (*network.coefs_, *network.intercepts_)])
    return [np.mean(arrays, axis=0) for arrays in zip(*kept, strict=True)]
