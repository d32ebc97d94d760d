"""Fit ensembles of perceptrons with scikit-learn."""

import warnings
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

# scikit-learn answers Ctrl-C with this warning and carries on. As an error, it gives the interruption back.
warnings.filterwarnings("error", "Training interrupted by user")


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
        networks = [_Network(samples, centre, scale, hidden, rng) for rng in self.rng.spawn(int(self.folds.max()) + 1)]

        def fit(chances: Sequence[NDArray[Any]], steps: float) -> Ensemble:
            batches = max(round(steps / _ROUNDS), 1)
            members = self.mapper(lambda k: networks[k].train(chances[k], batches), range(len(chances)))
            arrays = [np.stack(parts) for parts in zip(*members, strict=True)]
            return Ensemble(tuple(arrays[: len(hidden) + 1]), tuple(arrays[len(hidden) + 1 :]))

        blind = fit([folds != fold for fold in range(len(networks))], steps)
        return Trained(blind, fit([_emphasis(blind, samples, folds)] * _FINAL_MEMBERS, 1.5 * steps))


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
    """One network in training."""

    def __init__(
        self, samples: Samples, centre: Floats, scale: Floats, hidden: tuple[int, int], rng: np.random.Generator
    ) -> None:
        from sklearn.neural_network import MLPClassifier  # slow to load, and no other step needs it

        self.samples, self.centre, self.scale, self.rng = samples, centre, scale, rng
        state = np.random.RandomState(rng.integers(2**32))
        self.network = MLPClassifier(
            hidden, alpha=0.1, batch_size=_BATCH, learning_rate_init=3e-3, shuffle=False, random_state=state
        )

    def train(self, chances: NDArray[Any], batches: int) -> list[Floats]:
        """The weights, then the biases, averaged over the later rounds, which generalises better than the last."""
        states = []
        for chosen in self.rng.choice(len(chances), (_ROUNDS, batches * _BATCH), p=chances / chances.sum()):
            self._learn(self.samples.features[chosen], self.samples.targets[chosen])
            states.append([array.T.copy() for array in (*self.network.coefs_, *self.network.intercepts_)])
        arrays = [np.mean(versions, axis=0) for versions in zip(*states[-_AVERAGED_ROUNDS:], strict=True)]
        # The first layer absorbs the standardisation.
        arrays[0] /= self.scale
        arrays[len(arrays) // 2] -= arrays[0] @ self.centre
        return arrays

    def _learn(self, features: Floats, targets: Floats) -> None:
        features -= self.centre
        features /= self.scale
        outputs, unknown = targets.shape[1], np.isnan(targets)
        if unknown.any():
            # Labels drawn from the network's own belief pull it nowhere on average, which is how to ignore an output.
            started = hasattr(self.network, "coefs_")
            targets = np.where(unknown, self.network.predict_proba(features)[:, -outputs:] if started else 0.5, targets)
        labels = self.rng.random(targets.shape) < targets
        try:
            self.network.partial_fit(features, labels if outputs > 1 else labels[:, 0], classes=range(max(outputs, 2)))
        except UserWarning as warning:
            raise warning.__context__ or warning from None
