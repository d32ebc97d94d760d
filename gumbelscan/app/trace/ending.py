"""The end of `trace`: the model that `learn` makes of all the tracings, and the command that uses it."""

from pathlib import Path
from typing import NamedTuple

from gumbelscan.app.trace.folder import TracingFolder
from gumbelscan.config.settings import Settings
from gumbelscan.core.text import command_line, printable
from gumbelscan.io.models.file import read_model
from gumbelscan.jobs.learn import learn
from gumbelscan.learning.train.examples import MIN_TRACINGS

MODEL = "learned.model"


class Ending(NamedTuple):
    lines: list[str]
    command: str
    """Empty if there is no model."""


def save_model(settings: Settings, folder: TracingFolder, drafts: int, config: Path | None) -> Ending:
    traced, file = len(folder.traced()), folder.path / MODEL
    lines = [f"Tracings in {folder.path}: {traced:,}."]
    lines += [f"Unfinished drafts, which are kept for the next time: {drafts:,}."] * bool(drafts)
    if traced < MIN_TRACINGS:
        return Ending(list(map(printable, [*lines, f"A model needs at least {MIN_TRACINGS}, so none was saved."])), "")
    fits = settings.model and read_model(settings.model).closed == folder.structures
    learned = learn(settings, folder.path, file, folder.shape, start=settings.model if fits else None)
    errors = (f"{each.name} {each.validation.distance_px:.1f} px" for each in learned.model.structures)
    lines += [*learned.scans.notices, f"Model: {file}", f"Its cross-validated error: {', '.join(errors)}."]
    lines += [
        f"{each.name} was NOT learned; see its tracings." for each in learned.model.structures if not each.learned
    ]
    lines.append(
        "For millimetres, add --spacing or --ruler to the command, unless the files have a scale of their own. "
        'For a row per animal, add --subject "{subject}_*" if the files are named like 17_left.png.'
    )
    words = ["run", settings.input, "-o", "results", "--model", file, *(["--config", config] if config else [])]
    return Ending(list(map(printable, lines)), command_line(words))
