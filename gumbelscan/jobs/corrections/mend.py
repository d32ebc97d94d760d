"""Contours from the editor, saved as the edited ROI set of a frame. From there on they are as any other correction."""

from collections.abc import Sequence
from dataclasses import replace

from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import UsageError
from gumbelscan.core.geometry import Contour
from gumbelscan.io.run_folder.read import read_contours
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.jobs.corrections.origin import is_unmoved
from gumbelscan.jobs.corrections.roi_sets import replace_roi_set
from gumbelscan.jobs.finished_run import FinishedRun


def mend(finished: FinishedRun, row: FrameResult, contours: Sequence[Contour] | None) -> None:
    """Without `contours`, go back to the model's. Those that were not moved keep their source and their doubts."""
    if row.failure or row.points is None:
        raise UsageError(f"{row.name} has no contours of a model to mend.")
    folder, file = finished.folder, f"rois/{row.name}.zip"
    drawn = read_contours(folder.path, row.name, uncorrected=True)
    known = (*read_contours(folder.path, row.name), *drawn)

    def attribute(contour: Contour) -> Contour:
        same = (each for each in known if each.name == contour.name and is_unmoved(contour, each))
        return next(same, replace(contour, source="corrected"))

    mended = drawn if contours is None else tuple(map(attribute, contours))
    # Measuring puts the model's own set back where the user's has gone.
    untouched = [(each.name, each.source) for each in mended] == [(each.name, "model") for each in drawn]
    if not untouched or folder.theirs(file):
        replace_roi_set(folder, file, None if untouched else mended, row.checksum)
    if contours is None and finished.reviews[row.name].accepted is not None:
        finished.reviews.update(row.name, accepted=None)
    finished.look_again(Settings())
    if why := dict(finished.reviews.failures).get(file):
        raise UsageError(f"Its ROI set is saved, but was not measured: {why}")
