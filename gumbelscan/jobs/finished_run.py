"""What `evaluate` and `report` share: the folder of a finished run, and the scans that it was made from."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.io.run_folder.read import Run, read_run, require_run

EVALUATION = "evaluation"
"""The folder below OUT that `evaluate` writes and `report` reads."""


@contextmanager
def finished_run(path: Path) -> Iterator[tuple[OutputFolder, Run]]:
    """The run is read under the folder's lock, so that no other command changes it meanwhile."""
    require_run(path)
    with OutputFolder(path) as folder:
        yield folder, read_run(path)


def scans_folder(run: Run, moved_to: Path | None = None) -> Path:
    """The folder from which the frames' `image` paths start. The run's input may have been one file."""
    root = moved_to or run.settings.input or Path()
    return root.parent if root.name == run.frames[0].image and not root.is_dir() else root
