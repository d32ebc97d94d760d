"""The paper's method on one core, beside a plain NumPy EM: time, component counts and likelihood."""

import runpy
import time
from pathlib import Path

import numpy as np

import gumbelscan
from benchmarks.common import cpu_seconds, parser, print_table, use_one_core
from gumbelscan.core.geometry import Box
from gumbelscan.core.window import Window
from gumbelscan.detectors.paper import fit_columns
from gumbelscan.io.inputs import find_inputs


def compare(plain, image):
    """Seconds for each, columns whose counts differ, and our mean gain in log-likelihood."""
    scans = image.astype(float)
    lit = scans.any(axis=0)
    started = time.process_time()
    counts = plain["component_counts"](scans)
    groups = {count: np.flatnonzero((counts == count) & lit) for count in np.unique(counts[lit])}
    theirs = {count: np.array(plain["fit"](scans[:, columns], count)) for count, columns in groups.items()}
    plain_s = time.process_time() - started

    ours_s = cpu_seconds(lambda each: gumbelscan.detect(each, method="paper", window="full"), [image])
    fitted = fit_columns(image, Window.of_box(Box(0, 0, *image.shape[::-1])))
    ours = np.array([fitted.mode, fitted.spread, fitted.weight], float)
    gains = [
        plain["log_likelihood"](scans[:, x], *ours[:, x, : fitted.count[x]])
        - plain["log_likelihood"](scans[:, x], *theirs[count][:, :, i])
        for count, columns in groups.items()
        for i, x in enumerate(columns)
    ]
    return plain_s, ours_s, (fitted.count != counts)[lit].sum(), np.mean(gains)


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--plain",
        type=Path,
        default=Path("../shared/plain_em.py"),
        help="the peer: a file that defines component_counts, fit and log_likelihood",
    )
    options = arguments.parse_args()
    if not options.plain.exists():
        print(f"The kernel's comparison is skipped: its peer, {options.plain}, is not here.\n")
        return
    use_one_core()
    plain = runpy.run_path(str(options.plain))
    images = [next(gumbelscan.read_frames(each.path)).pixels for each in find_inputs(options.data / "images")]
    images = [image for image in images if image.shape == images[0].shape]
    images = [images[0][:, ::16].copy()] if options.quick else images[:: max(len(images) // 6, 1)][:6]
    plain_s, ours_s, differing, gain = np.transpose([compare(plain, image) for image in images])
    print_table(
        ["Images", "Plain EM", "gumbelscan", "Ratio", "Counts that differ", "Log-likelihood gain, mean", "worst image"],
        [
            [
                f"{len(images)} of {images[0].shape[1]} × {images[0].shape[0]}",
                f"{plain_s.mean():.1f} s",
                f"{ours_s.mean() * 1000:.1f} ms",
                f"{plain_s.mean() / ours_s.mean():.0f} ×",
                int(differing.sum()),
                f"{gain.mean():+.4f} nats",
                f"{gain.min():+.4f} nats",
            ]
        ],
    )


if __name__ == "__main__":
    main()
