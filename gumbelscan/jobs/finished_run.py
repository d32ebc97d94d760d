"""What the commands that come after a run share: its folder, up to date, and the scans that it was made from."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.tasks import Pool
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError
from gumbelscan.io.models.file import read_model
from gumbelscan.io.run_folder.read import Run, read_contours, read_run, require_run
from gumbelscan.jobs.corrections.reviews import Reviews

_SAMPLED_FRAMES = 30


@dataclass
class FinishedRun:
    folder: OutputFolder
    run: Run
    scans: Path
    """The folder from which the frames' `image` paths start."""
    reviews: Reviews

    def apply_reviews(self, workers: Settings) -> None:
        """Let the tables follow the ROIs and the decisions, with the `jobs` and `timeout` of `workers`."""
        if self.reviews.changed and self.run.measurements:
            settings = replace(self.run.settings, jobs=workers.jobs, timeout=workers.timeout)
            self.reviews.apply(
                settings, [self.run.uncorrected.get(row.name, row) for row in self.run.frames], self.scans
            )
            self.run = read_run(self.folder.path)

    def look_again(self, workers: Settings) -> None:
        """As `apply_reviews`, once this command itself has changed a ROI set or a decision."""
        self.reviews = Reviews(self.folder, self.reviews.pool)
        self.apply_reviews(workers)


@contextmanager
def finished_run(path: Path, moved_to: Path | None = None, pool: Pool | None = None) -> Iterator[FinishedRun]:
    """The run is read under the folder's lock, so that no other command changes it meanwhile."""
    require_run(path)
    with OutputFolder(path) as folder:
        run = read_run(path)
        root = moved_to or run.settings.input or Path()
        is_file = root.name == run.frames[0].image and not root.is_dir()
        yield FinishedRun(folder, run, root.parent if is_file else root, Reviews(folder, pool))


def structures_in(folder: Path, run: Run) -> dict[str, bool]:
    """Whether each structure is a region, by name, as the model has them, or else frames from all over the run."""
    with suppress(InputError):
        if run.settings.model:
            return read_model(run.settings.model).closed
    drawn = [frame.name for frame in run.frames if frame.source]
    found = []
    for name in drawn[:: len(drawn) // _SAMPLED_FRAMES + 1]:
        with suppress(InputError):  # it is told when that frame's turn comes
            found.append(read_contours(folder, name, uncorrected=True))
    return {each.name: each.closed for own in sorted(found, key=len, reverse=True) for each in own if len(each.xy) > 1}
