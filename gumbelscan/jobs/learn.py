"""`learn`: from a folder of traced scans to a model file."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gumbelscan.batch.folder import write_file
from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.progress import progress_bar
from gumbelscan.batch.tasks import Failure
from gumbelscan.errors import InputError, UsageError
from gumbelscan.geometry import Shape
from gumbelscan.io.tracings import Pairing
from gumbelscan.jobs.scans import cause, list_scans
from gumbelscan.jobs.traced import Traced, traced_frames
from gumbelscan.settings import Settings

if TYPE_CHECKING:
    from gumbelscan.contours.examples import Example
    from gumbelscan.contours.model import Model


@dataclass(frozen=True, eq=False)
class LearnSummary:
    model: "Model"
    examples: int
    pairing: Pairing
    failures: tuple[tuple[str, str], ...]
    """The image and the cause, for each file that could not be opened."""


def learn(
    settings: Settings,
    contours: str | Path,
    output: str | Path,
    shape: Shape = "region",
    seed: int = 0,
    show_progress: bool = False,
) -> LearnSummary:
    """The window and flips in `settings` are applied to the scans, as `run` will apply them."""
    from gumbelscan.contours.learn import learn_model
    from gumbelscan.io.models import model_bytes, read_model

    output = Path(output)
    if output.exists():
        try:
            read_model(output)
        except InputError:
            raise UsageError(
                f"{output} exists and is not a model, so it will not be replaced. Choose another name."
            ) from None

    inputs = list_scans(settings.input)
    with LocalPool(settings.jobs, settings.timeout) as pool:
        traced = traced_frames(inputs, Path(contours), pool)
        outcomes = {task.name: outcome for task, outcome in pool.map(partial(_example, settings, shape), traced.frames)}
    examples, failures = [], [(source.image, why) for source, why in traced.unreadable]
    for task in traced.frames:
        outcome = outcomes[task.name]
        if isinstance(outcome, Failure):
            # A model from some of the tracings would pass for one from all of them.
            raise InputError(f"{task.source.image}: {cause(task.source, outcome)}")
        examples.append(outcome)

    with progress_bar(1, show_progress, "step") as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        model = learn_model(examples, seed, pool.size, progress)
    write_file(output, model_bytes(model))
    return LearnSummary(model, len(examples), traced.pairing, tuple(failures))


def _example(settings: Settings, shape: Shape, task: Traced) -> "Example":
    from gumbelscan.contours.examples import Example
    from gumbelscan.upright import prepare

    frame, contours = task.load(shape)
    scan = prepare(frame, settings)
    return Example(task.name, scan.image, scan.window, scan.flip.contours(contours))
