"""What the settings ask a job to work on: the scans, their spacing and the output folder."""

from pathlib import Path

from gumbelscan.batch.tasks import Failure
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import UsageError
from gumbelscan.core.geometry import Spacing
from gumbelscan.io.inputs import Input, find_inputs
from gumbelscan.io.tables.per_image import read_spacings


def output_folder(settings: Settings) -> Path:
    if settings.output is None:
        raise UsageError("Say where the results go: give -o OUT, or `output:` in the config.")
    return settings.output


def list_scans(root: Path | None, output: Path | None = None) -> list[Input]:
    """At least one scan, and none from the output folder."""
    if root is None:
        raise UsageError("Say which scans to use: give INPUT, or `input:` in the config.")
    if output is not None and root.resolve() == output.resolve():
        raise UsageError(f"{output} is the input. Choose another output folder; a subfolder of it will do.")
    inputs = find_inputs(root, [output] if output else [])
    if not inputs:
        raise UsageError(f"{root} holds no PNG, JPEG, BMP, TIFF, DICOM, AVI or MP4 scans.")
    return inputs


def cause(source: Input, failure: Failure) -> str:
    """The message without the file's name in front, for a row that has the name already."""
    return failure.message.removeprefix(f"{source.path}: ").removeprefix(f"{source.path.name}: ")


def with_spacings(settings: Settings, inputs: list[Input]) -> list[Input]:
    """An input that a table leaves out keeps its own calibration, if it has one."""
    if not isinstance(settings.spacing, Path):
        return [each._replace(spacing=settings.spacing and Spacing(*settings.spacing, "setting")) for each in inputs]
    spacings = read_spacings(settings.spacing).lookup((each.image, each.name) for each in inputs)
    if not spacings:
        raise UsageError(f"{settings.spacing} names none of the images, such as {inputs[0].image}")
    return [each._replace(spacing=spacings.get(each.name)) for each in inputs]
