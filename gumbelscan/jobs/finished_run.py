"""What the commands that come after a run share: its folder, up to date, and the scans that it was made from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.config.settings import Settings
from gumbelscan.io.run_folder.read import Run, read_run, require_run
from gumbelscan.jobs.corrections.reviews import Reviews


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


@contextmanager
def finished_run(path: Path, moved_to: Path | None = None) -> Iterator[FinishedRun]:
    """The run is read under the folder's lock, so that no other command changes it meanwhile."""
    require_run(path)
    with OutputFolder(path) as folder:
        run = read_run(path)
        root = moved_to or run.settings.input or Path()
        is_file = root.name == run.frames[0].image and not root.is_dir()
        yield FinishedRun(folder, run, root.parent if is_file else root, Reviews(folder))
