"""The workers' side of `run`. Workers write nothing: they return bytes, and the process that holds the folder does."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from gumbelscan.batch.folder import checksum_of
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
from gumbelscan.io.run_folder.read import read_contours, read_points
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.io.run_folder.write import points_csv
from gumbelscan.io.tracings.imagej import roi_zip_bytes
from gumbelscan.jobs.results import Files, frame_files, frame_result
from gumbelscan.jobs.scans import frames_at, output_folder
from gumbelscan.learning.model import Model
from gumbelscan.pipeline import Found, analyse_frame

AFTER_SEARCH = ("ruler", "probe_width", "units", "measurements", "overlays")
"""With the spacing, the settings that leave points and contours as they are."""


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    model_sha256: str | None

    def terms(self, source: Input) -> str:
        """A digest of what decides an input's results, and has no say in the search."""
        return checksum_of(repr([source.spacing, *(getattr(self.settings, name) for name in AFTER_SEARCH)]).encode())


@dataclass(frozen=True)
class Opening:
    """The first task for an input. `known_sha256` is its content when it was last done."""

    source: Input
    known_sha256: str | None


class Stretch(NamedTuple):
    """Some frames of one input, in order."""

    places: list[Place]
    searched: dict[Place, float | None]
    """Those whose points and contours are in the output folder already, each with its expected error."""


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
    return Opened(sha256, layout, attempt(partial(do_stretch, recipe), Stretch([first], {})))


def do_stretch(recipe: Recipe, stretch: Stretch) -> list[Done]:
    return [_do_frame(recipe, place, frame, stretch.searched) for place, frame in frames_at(stretch.places)]


@lru_cache(maxsize=1)
def load_model(path: Path | None, sha256: str | None) -> Model | None:
    if path is None:
        return None
    model = read_model(path)
    if file_sha256(model_path(path)) != sha256:
        raise InputError(f"{path}: the model was changed during the run")
    return model


def _do_frame(recipe: Recipe, place: Place, frame: Frame, searched: dict[Place, float | None]) -> Done:
    settings, output, points = recipe.settings, output_folder(recipe.settings), f"points/{place.name}.csv"
    model = load_model(settings.model, recipe.model_sha256)
    earlier = None
    if place in searched:
        contours = read_contours(output, place.name) if model else ()
        contours = tuple(replace(each, expected_error_px=searched[place]) for each in contours)
        earlier = Found(read_points(output, place.name), contours)
    found = analyse_frame(frame, settings, model, place.source.spacing, earlier)
    files = {points: (output / points).read_bytes() if earlier else points_csv(found.points)}
    files |= frame_files(place, frame, found, settings)
    if model:
        files[f"rois/{place.name}.zip"] = roi_zip_bytes(found.contours, frame.checksum)
    return Done(place, structs.replace(frame_result(place, frame, found), points=len(found.points)), files)
