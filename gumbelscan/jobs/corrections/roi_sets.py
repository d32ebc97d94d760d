"""Saving what was drawn in the editor, without losing what was drawn elsewhere."""

from collections.abc import Sequence

from gumbelscan.batch.atomic import patiently, write_file
from gumbelscan.batch.folder import STATE, OutputFolder
from gumbelscan.core.geometry import Contour
from gumbelscan.io.tracings.imagej import editor_zip_bytes, is_from_editor

REPLACED = f"{STATE}/replaced"


def replace_roi_set(folder: OutputFolder, file: str, contours: Sequence[Contour] | None, scan: str) -> None:
    """None deletes it. A set from ImageJ may hold more than contours, so a copy of it is kept."""
    path = folder.path / file
    with folder.writing(file):
        if (checksum := folder.theirs(file)) and not is_from_editor(path):
            write_file(folder.path / REPLACED / f"{file.removesuffix('.zip')}-{checksum[:8]}.zip", path.read_bytes())
        if contours is None:
            patiently(path.unlink, missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            folder.write_for_user(file, editor_zip_bytes(contours, scan))
