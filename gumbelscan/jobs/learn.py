"""`learn`: from a folder of traced scans to a model file."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gumbelscan.batch.atomic import write_file
from gumbelscan.batch.progress import progress_bar
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError, UsageError
from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Contour, Shape
from gumbelscan.core.window import Framing
from gumbelscan.io.models.file import model_bytes, read_model
from gumbelscan.io.tracings.pairing import Pairing
from gumbelscan.jobs.scans import list_scans
from gumbelscan.jobs.traced import Place, traced_set
from gumbelscan.learning.model import Model
from gumbelscan.learning.train.examples import Example
from gumbelscan.learning.train.fit import learn_model
from gumbelscan.window.upright import prepare


@dataclass(frozen=True, eq=False)
class LearnSummary:
    model: Model
    examples: int
    pairing: Pairing
    failures: list[tuple[str, str]]
    """The image and the cause, for each file that could not be opened."""


def learn(
    settings: Settings,
    contours: str | Path,
    output: str | Path,
    shape: Shape = "region",
    seed: int = 0,
    show_progress: bool = False,
) -> LearnSummary:
    """The window and flips in `settings` are applied to the scans, and kept in the model for `run`."""
    output = Path(output)
    if output.exists():
        try:
            read_model(output)
        except InputError:
            raise UsageError(
                f"{output} exists and is not a model, so it will not be replaced. Choose another name."
            ) from None

    with traced_set(settings, list_scans(settings.input), contours, shape, show_progress) as traced:
        examples = [example for _, example in traced.map(partial(_example, settings.framing))]
    # A model from some of the tracings would pass for one from all of them.
    if lost := [
        f"{place.source.image}: {traced.failures[place]}" for place in traced.places if place in traced.failures
    ]:
        raise InputError("\n".join(lost))

    with progress_bar(1, show_progress, "step") as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        model = replace(learn_model(examples, seed, traced.pool.size, progress), framing=settings.framing)
    write_file(output, model_bytes(model))
    return LearnSummary(model, len(examples), traced.pairing, traced.listed_failures())


def _example(framing: Framing, place: Place, frame: Frame, contours: tuple[Contour, ...]) -> Example:
    scan = prepare(frame, framing)
    return Example(place.name, scan.image, scan.window, scan.flip.contours(contours))
