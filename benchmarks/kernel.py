"""The paper's method on one core, beside a plain NumPy EM: time, component counts and likelihood."""

import time

import numpy as np

import gumbelscan
from benchmarks import plain_em
from benchmarks.common import cpu_seconds, parser, print_table, use_one_core
from gumbelscan.core.geometry import Box
from gumbelscan.core.window import Window
from gumbelscan.detectors.paper import fit_columns
from gumbelscan.io.inputs import find_inputs


def compare(image):
    """Seconds for each, columns whose counts differ, and our mean gain in log-likelihood."""
    scans = image.T.astype(float, order="C")
    lit = scans.any(axis=1)
    started = time.process_time()
    counts = plain_em.component_counts(scans)
    groups = {count: np.flatnonzero((counts == count) & lit) for count in np.unique(counts[lit])}
    theirs = {count: np.array(plain_em.fit(scans[columns], count)) for count, columns in groups.items()}
    plain_s = time.process_time() - started

    ours_s = cpu_seconds(lambda each: gumbelscan.detect(each, method="paper", window="full"), [image])
    fitted = fit_columns(image, Window.of_box(Box(0, 0, *image.shape[::-1])))
    ours = np.array([fitted.mode, fitted.spread, fitted.weight], float)
    gains = [
        plain_em.log_likelihood(scans[x], *ours[:, x, : fitted.count[x]])
        - plain_em.log_likelihood(scans[x], *theirs[count][:, i])
        for count, columns in groups.items()
        for i, x in enumerate(columns)
    ]
    return plain_s, ours_s, (fitted.count != counts)[lit].sum(), np.mean(gains)


def main():
    options = parser(__doc__).parse_args()
    use_one_core()
    images = [next(gumbelscan.read_frames(each.path)).pixels for each in find_inputs(options.data / "images")]
    images = [image for image in images if image.shape == images[0].shape]
    images = [images[0][:, ::16].copy()] if options.quick else images[:: max(len(images) // 6, 1)][:6]
    plain_s, ours_s, differing, gain = np.transpose([compare(image) for image in images])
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
