"""The workers' side of `run`. Workers write nothing: they return bytes, and the process that holds the folder does."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gumbelscan.batch.tasks import Failure, attempt
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError
from gumbelscan.core.frame import Frame
from gumbelscan.io.files import file_sha256
from gumbelscan.io.images.frames import read_layout
from gumbelscan.io.images.stored import Layout
from gumbelscan.io.inputs import Input, Place
from gumbelscan.io.models.file import read_model
from gumbelscan.io.models.ready_made import model_path
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.io.run_folder.write import points_csv
from gumbelscan.io.tracings.imagej import roi_zip_bytes
from gumbelscan.jobs.results import Files, frame_files, frame_result
from gumbelscan.jobs.scans import frames_at
from gumbelscan.learning.model import Model
from gumbelscan.pipeline import analyse_frame


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    model_sha256: str | None


@dataclass(frozen=True)
class Opening:
    """The first task for an input. `known_sha256` is its content when it was last done."""

    source: Input
    known_sha256: str | None


class Done(NamedTuple):
    place: Place
    row: FrameResult
    files: Files


@dataclass(frozen=True)
class Opened:
    sha256: str
    layout: Layout
    first: list[Done] | Failure
    """The first frame. The rest of a clip is shared out among the workers."""


def open_input(recipe: Recipe, task: Opening) -> Opened | None:
    """None if the content is the known one."""
    # The layout comes from the header alone, so a file past the limits is refused before all of it is read.
    layout = read_layout(task.source.path)
    sha256 = file_sha256(task.source.path)
    if sha256 == task.known_sha256:
        return None
    if recipe.settings.window != "auto":  # it names one pane
        layout = layout._replace(panes=())
    first = Place(task.source, 0, layout.frames, min(len(layout.panes), 1))
    return Opened(sha256, layout, attempt(partial(do_stretch, recipe), [first]))


def do_stretch(recipe: Recipe, places: list[Place]) -> list[Done]:
    """Some frames of one input, in order."""
    return [_do_frame(recipe, place, frame) for place, frame in frames_at(places)]


@lru_cache(maxsize=1)
def load_model(path: Path | None, sha256: str | None) -> Model | None:
    if path is None:
        return None
    model = read_model(path)
    if file_sha256(model_path(path)) != sha256:
        raise InputError(f"{path}: the model was changed during the run")
    return model


def _do_frame(recipe: Recipe, place: Place, frame: Frame) -> Done:
    model = load_model(recipe.settings.model, recipe.model_sha256)
    found = analyse_frame(frame, recipe.settings, model, place.source.spacing)
    files = {f"points/{place.name}.csv": points_csv(found.points)} | frame_files(place, frame, found, recipe.settings)
    if model:
        files[f"rois/{place.name}.zip"] = roi_zip_bytes(found.contours, frame.checksum)
    return Done(place, replace(frame_result(place, frame, found), points=len(found.points)), files)
