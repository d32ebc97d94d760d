"""Fit ensembles of perceptrons."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gumbelscan.learning.ensemble import Ensemble, probability
from gumbelscan.learning.features.scan import Doubles, Floats

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""`map`, or a pool's version of it."""

_FINAL_MEMBERS = 2
_BATCH = 256
_ROUNDS = 16
_AVERAGED_ROUNDS = 6
_MOST_EMPHASIS = 3.0

_RATE, _DECAY = 3e-3, np.float32(4e-4)


class Samples(NamedTuple):
    """`features` is (samples, features), and `targets` (samples, outputs) from 0 to 1, or NaN where unknown."""

    features: Floats
    targets: Floats
    images: NDArray[np.intp]


class Trained(NamedTuple):
    """Member k of `blind` has seen no image of fold k. The members of `final` have seen all images."""

    blind: Ensemble
    final: Ensemble

    def without(self, fold: int | None) -> Ensemble:
        return self.final if fold is None else self.blind.member(fold)


@dataclass(frozen=True, eq=False)
class Trainer:
    """What all training for one model shares. `folds` holds the fold of each image."""

    folds: NDArray[np.intp]
    rng: np.random.Generator
    mapper: Mapper

    def train(self, parts: Iterable[Samples], hidden: tuple[int, int], steps: float) -> Trained:
        """Train a network without each fold, then carry on with some of them on all images."""
        samples = Samples(*(np.ascontiguousarray(np.concatenate(arrays)) for arrays in zip(*parts, strict=True)))
        some = samples.features[:: max(len(samples.features) // 20_000, 1)]
        centre, scale = some.mean(axis=0), some.std(axis=0) + np.float32(0.02)
        folds = self.folds[samples.images]
        np.subtract(samples.features, centre, out=samples.features)
        np.divide(samples.features, scale, out=samples.features)
        networks = [_Network(samples, hidden, rng) for rng in self.rng.spawn(int(self.folds.max()) + 1)]

        def fit(chances: Sequence[NDArray[Any]], steps: float) -> Ensemble:
            batches = max(round(steps / _ROUNDS), 1)
            members = self.mapper(lambda k: networks[k].train(chances[k], batches), range(len(chances)))
            arrays = [np.stack(parts) for parts in zip(*members, strict=True)]
            return Ensemble(tuple(arrays[: len(hidden) + 1]), tuple(arrays[len(hidden) + 1 :]))

        blind = fit([folds != fold for fold in range(len(networks))], steps)
        final = fit([_emphasis(blind, samples, folds)] * _FINAL_MEMBERS, 1.5 * steps)
        return Trained(_for_raw(blind, centre, scale), _for_raw(final, centre, scale))


def _for_raw(ensemble: Ensemble, centre: Floats, scale: Floats) -> Ensemble:
    """The first layer absorbs the standardisation."""
    first = ensemble.weights[0] / scale
    return Ensemble((first, *ensemble.weights[1:]), (ensemble.biases[0] - first @ centre, *ensemble.biases[1:]))


def _emphasis(blind: Ensemble, samples: Samples, folds: NDArray[np.intp]) -> Doubles:
    """A weight for each sample: more for images that the others did not explain, since their kind is rare."""
    errors = np.zeros(len(folds))
    for fold in np.unique(folds):
        rows = folds == fold
        beliefs = probability(blind.member(fold).logits(samples.features[rows].T)[0])
        errors[rows] = np.nanmean((beliefs.T - samples.targets[rows]) ** 2, axis=1)
    by_image = np.bincount(samples.images, errors)[samples.images] / np.bincount(samples.images)[samples.images]
    return np.clip(by_image / (np.median(by_image) + 1e-9), 1, _MOST_EMPHASIS)


class _Network:
    """One network in training, on standardised samples."""

    def __init__(self, samples: Samples, hidden: tuple[int, int], rng: np.random.Generator) -> None:
        self.samples, self.rng = samples, rng
        self.widths = np.array([samples.features.shape[1], *hidden, samples.targets.shape[1]])
        sizes = zip(self.widths[:-1], self.widths[1:], strict=True)
        start = np.concatenate([rng.uniform(-1, 1, (a + 1) * b) * np.sqrt(6 / (a + b)) for a, b in sizes])
        self.state = np.zeros((4, len(start)), np.float32)
        self.state[0], self.steps = start, 0

    def train(self, chances: NDArray[Any], batches: int) -> list[Floats]:
        """The weights, then the biases, averaged over the later rounds, which generalises better than the last."""
        from gumbelscan.learning.train.descent import descend, layer_of, warm_rates  # numba is slow to load

        drawn = np.repeat(
            np.arange(len(chances)), self.rng.multinomial(_ROUNDS * batches * _BATCH, chances / chances.sum())
        )
        self.rng.shuffle(drawn)
        rates = warm_rates(_RATE, self.steps + _ROUNDS * batches)[self.steps :].reshape(_ROUNDS, batches)
        self.steps += rates.size
        states = []
        for chosen, rate in zip(drawn.reshape(_ROUNDS, batches, _BATCH), rates, strict=True):
            descend(self.state, self.widths, self.samples.features, self.samples.targets, chosen, rate, _DECAY)
            states.append(self.state[0].copy())
        mean = np.mean(states[-_AVERAGED_ROUNDS:], axis=0)
        layers = [layer_of(mean, self.widths, depth) for depth in range(3)]
        return [*(layer[:-1].T for layer in layers), *(layer[-1] for layer in layers)]
