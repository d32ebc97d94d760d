"""Write a folder of simulated loins, laid out like a traced set of real scans."""

from pathlib import Path

import imageio.v3 as iio

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.progress import progress_bar
from gumbelscan.errors import UsageError
from gumbelscan.io.outputs import contours_csv
from gumbelscan.io.tables import csv_bytes
from gumbelscan.simulate.acoustics import View
from gumbelscan.simulate.loin import DEFAULT_SIZE, simulate_loin

# Far more than a folder holds, so that a training set and a test set of different seeds share no animal.
_ANIMALS_PER_SEED = 1_000_000


def simulate(out: Path, count: int, seed: int = 0, size: tuple[int, int] | None = None, progress: bool = False) -> None:
    """`size` is (rows, columns). Scans that an earlier call left in `out` are replaced or removed."""
    size = size or DEFAULT_SIZE
    spacing_mm = View(*size).spacing_mm
    names = [f"simulated-{seed}-{index:0{max(len(str(count - 1)), 3)}d}" for index in range(count)]
    files = {file for name in names for file in (f"images/{name}.png", f"contours/{name}.csv")} | {"spacing.csv"}
    with OutputFolder(out, "simulate") as folder:
        if folder.kind != "simulate":
            raise UsageError(f"{out} holds the results of `gumbelscan {folder.kind}`. Choose another folder.")
        folder.require_own(sorted(files))
        earlier = [*folder.written("images/simulated-"), *folder.written("contours/simulated-")]
        folder.delete(file for file in earlier if file not in files)
        with progress_bar(count, progress, unit="scan") as bar:
            for index, name in enumerate(names):
                phantom = simulate_loin(seed * _ANIMALS_PER_SEED + index, size)
                png = iio.imwrite("<bytes>", phantom.image, plugin="pillow", extension=".png")
                folder.write(f"images/{name}.png", png)
                folder.write(f"contours/{name}.csv", contours_csv(phantom.contours))
                bar.update()
        folder.write(
            "spacing.csv", csv_bytes(["image", "mm_per_pixel"], ([f"{name}.png", spacing_mm] for name in names))
        )
