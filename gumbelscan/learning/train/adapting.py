"""Starting from an earlier model: which of its structures is which, and how much of its priors is kept."""

from dataclasses import replace

import numpy as np

from gumbelscan.core.errors import InputError
from gumbelscan.learning.ensemble import Ensemble
from gumbelscan.learning.features.shapes import MODES, ShapePrior
from gumbelscan.learning.features.strips import NODES
from gumbelscan.learning.model import Model
from gumbelscan.learning.search.candidates import Finder
from gumbelscan.learning.train.examples import Survey

_WORTH_TRACINGS = 5
"""The earlier model's shapes and poses count as much as this many new tracings."""


def check_start(start: Model, survey: Survey) -> None:
    """Structures are paired in order, so they may have new names, but must not swap their old ones."""
    old = list(start.closed)
    swapped = any(name in old and old.index(name) != at for at, name in enumerate(survey.names))
    if tuple(start.closed.values()) != survey.closed or swapped or start.transposed != survey.transposed:

        def listed(closed: dict[str, bool], transposed: bool) -> str:
            kinds = ("upright layer" if transposed else "layer", "region")
            return ", ".join(f"{name} ({kinds[shut]})" for name, shut in closed.items())

        raise InputError(
            f"The model to start from has {listed(start.closed, start.transposed)}, and the tracings have "
            f"{listed(dict(zip(survey.names, survey.closed, strict=True)), survey.transposed)}. "
            "Trace the model's structures, choose among yours with --structures, or leave out --from."
        )


def blended(new: Finder, old: Finder, tracings: int) -> Finder:
    """The new finder, with the mean and spread that its priors would have had with the old one's tracings too."""
    share = tracings / (tracings + _WORTH_TRACINGS)
    modes = np.vstack([share**0.5 * new.shape.modes, (1 - share) ** 0.5 * old.shape.modes]).reshape(-1, 2 * NODES)
    _, sizes, directions = np.linalg.svd(modes, full_matrices=False)
    shape = ShapePrior(
        share * new.shape.mean + (1 - share) * old.shape.mean,
        (sizes[:, None] * directions)[:MODES].reshape(MODES, NODES, 2),
    )
    ours, theirs = new.pose_prior, old.pose_prior
    apart = ours.mean - theirs.mean
    spread = np.sqrt(share * ours.spread**2 + (1 - share) * (theirs.spread**2 + share * apart**2))
    return replace(new, shape=shape, pose_prior=replace(ours, mean=theirs.mean + share * apart, spread=spread))


def joined(new: Ensemble, old: Ensemble) -> Ensemble:
    """The new maps vote with as many of the old ones, since a few scans would make a network forget the rest."""
    pairs = zip((*new.weights, *new.biases), (*old.weights, *old.biases), strict=True)
    arrays = tuple(np.concatenate([ours, theirs[: len(ours)]]) for ours, theirs in pairs)
    return Ensemble(arrays[: len(new.weights)], arrays[len(new.weights) :])


def inheriting(model: Model, start: Model) -> Model:
    """With the earlier model's credit, and its measurements under the new names."""
    names = dict(zip(start.closed, model.closed, strict=True))
    return replace(model, measurements=tuple(each.renamed(names) for each in start.measurements), credit=start.credit)
