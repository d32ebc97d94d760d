"""Small perceptrons as plain arrays, so that using a model needs no learning library."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from gumbelscan.learning.features.scan import Floats

LOGIT_LIMIT = 8.0
"""Twenty tracings justify no greater certainty, and one overconfident member must not outvote the rest."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Perceptrons of one layout, with rectifiers between their layers.

    A layer's weights are (members, outputs, inputs) and its biases (members, outputs).
    """

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def member(self, index: int) -> "Ensemble":
        chosen = slice(index, index + 1)
        return Ensemble(tuple(array[chosen] for array in self.weights), tuple(array[chosen] for array in self.biases))

    def logits(self, features: Floats) -> Floats:
        """(features, ...) to (members, outputs, ...)."""
        values = features.reshape(len(features), -1)
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            if depth:
                np.maximum(values, np.zeros(values.shape[-1], np.float32), out=values)
            values = weights @ values
            values += biases[..., None]
        return values.clip(-LOGIT_LIMIT, LOGIT_LIMIT).reshape(*values.shape[:2], *features.shape[1:])


def probability(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-logits))


def one_thread() -> AbstractContextManager:
    """The last bits of a matrix product can depend on how many threads share it, and these are too small to share."""
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg.cython_blas  # noqa: F401 - compiled loops use SciPy's own BLAS, and only a loaded one is found

    return ThreadpoolController()
