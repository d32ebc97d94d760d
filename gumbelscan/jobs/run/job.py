"""`run`: every frame below a folder, to points, contours and measurements. It resumes where it was stopped."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gumbelscan import __version__
from gumbelscan.batch.cluster import ClusterPool
from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.journal import Journal
from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.progress import progress_bar
from gumbelscan.batch.tasks import Pool
from gumbelscan.config.files import plain_settings, record_yaml
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import UsageError
from gumbelscan.io.files import file_sha256
from gumbelscan.io.run_folder import write as outputs
from gumbelscan.jobs.run.batch import Batch
from gumbelscan.jobs.run.worker import Recipe, load_model
from gumbelscan.jobs.scans import list_scans, output_folder, with_spacings
from gumbelscan.jobs.tally import Tally, tally
from gumbelscan.pipeline import settings_for

_RESULTS = ("points/", "overlays/", "contours/", "rois/")
_TABLES = ("summary.csv", "measurements.csv")
_DERIVED = (*_TABLES, "evaluation/", "report/")


@dataclass(frozen=True)
class RunSummary:
    output: Path
    tally: Tally
    reused: int
    """Frames that an earlier run had done."""
    replaced: bool
    """Whether the folder held results from other settings."""
    settings: Settings
    """As they were used, with those that the model brought."""


def run(settings: Settings, show_progress: bool = False) -> RunSummary:
    output = output_folder(settings)
    inputs = list_scans(settings.input, output)
    if any(inputs[0].root.resolve().is_relative_to(output.resolve() / each) for each in _RESULTS + _DERIVED):
        raise UsageError(f"{settings.input} is where this run would write. Choose another output folder.")

    with ExitStack() as stack:
        pool: Pool
        if settings.scheduler:
            pool = stack.enter_context(ClusterPool(settings.scheduler, settings.timeout))
        else:
            pool = local = stack.enter_context(LocalPool(settings.jobs, settings.timeout))
            local.start(len(inputs), "gumbelscan.jobs.run.worker", "gumbelscan.mixture.kernel")
        inputs, recipe = with_spacings(settings, inputs), _recipe(settings)

        folder = stack.enter_context(OutputFolder(output, "run"))
        if folder.kind in ("measure", "simulate"):  # their files have the same names as a run's
            raise UsageError(f"{folder.path} was written by `gumbelscan {folder.kind}`. Choose another output folder.")
        folder.require_own(["run.yaml", *_TABLES])
        journal = Journal(folder, _RESULTS, _DERIVED)
        replaced = journal.begin(str(settings.input), {each.image for each in inputs}, _fingerprint(recipe))
        folder.write("run.yaml", record_yaml(recipe.settings, recipe.model_sha256))

        batch = Batch(recipe, journal, stack.enter_context(progress_bar(len(inputs), show_progress)))
        batch.work(pool, inputs)
        journal.sweep()

        rows = partial(batch.rows, inputs)
        if settings.model:
            folder.write("measurements.csv", outputs.measurements_csv(rows))
        # Last, because other commands take it as the sign of a finished run.
        folder.write("summary.csv", outputs.summary_csv(rows()))
        return RunSummary(output, tally(rows()), batch.reused, replaced, recipe.settings)


def _recipe(settings: Settings) -> Recipe:
    sha256 = file_sha256(settings.model) if settings.model else None
    return Recipe(settings_for(load_model(settings.model, sha256), settings), sha256)


def _fingerprint(recipe: Recipe) -> dict[str, Any]:
    """What decides the results of every frame. A file counts by its content, and spacing counts input by input."""
    settings = plain_settings(recipe.settings) | {"input": None, "spacing": None, "model": recipe.model_sha256}
    return settings | {"measurements": str(settings["measurements"]), "version": __version__}
