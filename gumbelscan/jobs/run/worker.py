"""The workers' side of `run`. Workers write nothing: they return bytes, and the process that holds the folder does."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from gumbelscan.batch.tasks import Failure, attempt
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError
from gumbelscan.core.frame import Frame
from gumbelscan.io.files import file_sha256
from gumbelscan.io.images.frames import count_frames, read_frames
from gumbelscan.io.inputs import Input
from gumbelscan.io.models.file import read_model
from gumbelscan.io.run_folder import write as outputs
from gumbelscan.io.tracings.imagej import roi_zip_bytes
from gumbelscan.learning.model import Model
from gumbelscan.pipeline import analyse_frame
from gumbelscan.report.drawing.overlay import overlay_png


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    model_sha256: str | None


@dataclass(frozen=True)
class Opening:
    """The first task for an input. `known_sha256` is its content when it was last done."""

    source: Input
    known_sha256: str | None


@dataclass(frozen=True)
class Stretch:
    """Some of the frames of an input that has `frames` in all."""

    source: Input
    frames: int
    indices: range


@dataclass(frozen=True)
class Done:
    index: int
    files: dict[str, bytes]
    row: outputs.Row


@dataclass(frozen=True)
class Opened:
    sha256: str
    frames: int
    first: list[Done] | Failure
    """The first frame. The rest of a clip is shared out among the workers."""


def open_input(recipe: Recipe, task: Opening) -> Opened | None:
    """None if the content is the known one."""
    # Counting reads the header alone, so a file past the limits is refused before all of it is read.
    frames = count_frames(task.source.path)
    sha256 = file_sha256(task.source.path)
    if sha256 == task.known_sha256:
        return None
    first = attempt(partial(do_stretch, recipe), Stretch(task.source, frames, range(1)))
    return Opened(sha256, frames, first)


def do_stretch(recipe: Recipe, task: Stretch) -> list[Done]:
    frames = read_frames(task.source.path, task.indices.start, task.indices.stop)
    done = [_do_frame(recipe, task, frame) for frame in frames]
    if len(done) < len(task.indices):
        raise InputError(f"{task.source.path}: the file ends before frame {task.indices[len(done)] + 1}")
    return done


@lru_cache(maxsize=1)
def load_model(path: Path | None, sha256: str | None) -> Model | None:
    if path is None:
        return None
    model = read_model(path)
    if file_sha256(path) != sha256:
        raise InputError(f"{path}: the model was changed during the run")
    return model


def _do_frame(recipe: Recipe, task: Stretch, frame: Frame) -> Done:
    model = load_model(recipe.settings.model, recipe.model_sha256)
    found = analyse_frame(frame, recipe.settings, model, task.source.spacing)
    name = outputs.frame_name(task.source.name, frame.index, task.frames)

    files = {f"points/{name}.csv": outputs.points_csv(found.points)}
    if recipe.settings.overlays:
        picture = overlay_png(frame.pixels, found.window, found.points, found.contours, found.calipers)
        files[f"overlays/{name}.png"] = picture
    if model:
        files[f"contours/{name}.csv"] = outputs.contours_csv(found.contours)
        files[f"rois/{name}.zip"] = roi_zip_bytes(found.contours)

    cells = {
        **outputs.frame_cells(frame),
        "points": len(found.points),
        **outputs.window_cells(found.window),
        **outputs.spacing_cells(found.spacing),
        **(outputs.grade_cells(found.doubts) if model else {}),
    }
    return Done(frame.index, files, outputs.Row(cells, outputs.measurement_cells(found.measurements)))
