"""Write a folder of simulated loins, laid out like a traced set of real scans."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import imageio.v3 as iio
from joblib import Parallel, delayed

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.progress import progress_bar
from gumbelscan.core.errors import UsageError
from gumbelscan.io.run_folder.write import contours_csv
from gumbelscan.io.tables.own import csv_bytes
from gumbelscan.simulate.acoustics import FieldOfView
from gumbelscan.simulate.loin import DEFAULT_SIZE, Phantom, check_traits, simulate_loin

# Far more than a folder holds, so that a training set and a test set of different seeds share no animal.
_ANIMALS_PER_SEED = 1_000_000


def simulate(
    out: Path,
    count: int,
    seed: int = 0,
    size: tuple[int, int] | None = None,
    progress: bool = False,
    difficulty: float | None = None,
    marbling_percent: float | None = None,
) -> None:
    """`size` is (rows, columns). Scans that an earlier call left in `out` are replaced or removed."""
    size = size or DEFAULT_SIZE
    spacing_mm = FieldOfView(*size).spacing_mm
    check_traits(difficulty, marbling_percent)
    phantom_of = partial(simulate_loin, size=size, difficulty=difficulty, marbling_percent=marbling_percent)
    names = [f"simulated-{seed}-{index:0{max(len(str(count - 1)), 3)}d}" for index in range(count)]
    files = {file for name in names for file in (f"images/{name}.png", f"contours/{name}.csv")}
    files |= {"spacing.csv", "animals.csv"}
    animals = []
    with OutputFolder(out, "simulate") as folder:
        if folder.kind != "simulate":
            raise UsageError(f"{out} holds the results of `gumbelscan {folder.kind}`. Choose another folder.")
        folder.require_own(sorted(files))
        earlier = [*folder.written("images/simulated-"), *folder.written("contours/simulated-")]
        folder.delete(file for file in earlier if file not in files)
        with progress_bar(count, progress, unit="scan") as bar:
            # NumPy and OpenCV let go of the interpreter, so threads share the work and need no time to start.
            scans = (delayed(_files)(phantom_of, seed * _ANIMALS_PER_SEED + index) for index in range(count))
            for name, (png, csv, traits) in zip(names, Parallel(-1, "threading", "generator")(scans), strict=True):
                folder.write(f"images/{name}.png", png)
                folder.write(f"contours/{name}.csv", csv)
                animals.append([f"{name}.png", *traits])
                bar.update()
        folder.write("animals.csv", csv_bytes(["image", "difficulty", "marbling_percent"], animals))
        folder.write(
            "spacing.csv", csv_bytes(["image", "mm_per_pixel"], ([f"{name}.png", spacing_mm] for name in names))
        )


def _files(phantom_of: Callable[[int], Phantom], animal: int) -> tuple[bytes, bytes, list[float]]:
    phantom = phantom_of(animal)
    png = iio.imwrite("<bytes>", phantom.image, plugin="pillow", extension=".png")
    return png, contours_csv(phantom.contours), [phantom.difficulty, round(phantom.marbling_percent, 2)]
