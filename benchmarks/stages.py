"""The Python API on one core, stage by stage and at several sizes, beside scikit-image's filters."""

import tempfile
import tracemalloc
from pathlib import Path

import imageio.v3 as iio
from skimage.feature import canny
from skimage.filters import sato

import gumbelscan
from benchmarks.common import cpu_seconds, parser, print_table, use_one_core
from gumbelscan.io.inputs import find_inputs
from gumbelscan.io.run_folder.write import points_csv
from gumbelscan.learning.train.examples import Example
from gumbelscan.learning.train.fit import learn_model
from gumbelscan.report.drawing.overlay import overlay_png
from gumbelscan.window.search import find_window

SIZES = [(213, 309), (512, 512), (1080, 1920), (1620, 1620)]
FIRST_SEED = 500_000  # no setting was chosen on these


def loin_model(effort):
    """Two structures, as in the pig-loin preset."""
    examples = []
    for seed in range(8):
        phantom = gumbelscan.simulate_loin(seed)
        wanted = tuple(contour for contour in phantom.contours if contour.name in ("skin", "loin"))
        examples.append(Example(str(seed), phantom.image, find_window(phantom.image), wanted))
    return learn_model(examples, jobs=2, effort=effort)


def peak_megabytes(function, image):
    tracemalloc.start()
    function(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(label, paths, model, repeats):
    images = [next(gumbelscan.read_frames(path)).pixels for path in paths]
    found = {path: gumbelscan.analyse(image) for path, image in zip(paths, images, strict=True)}

    def files(path):
        points_csv(found[path].points)
        overlay_png(next(gumbelscan.read_frames(path)).pixels, found[path].window, found[path].points)

    def milliseconds(function, inputs=images):
        return 1000 * cpu_seconds(function, inputs, repeats)

    def beside(time_ms, peer_ms):
        return f"{time_ms:.1f} ({time_ms / peer_ms:.2f})"

    canny_ms = milliseconds(lambda image: canny(image, sigma=3))
    sato_ms = milliseconds(lambda image: sato(image, sigmas=(2, 4), black_ridges=False))
    return [
        label,
        f"{canny_ms:.1f}",
        beside(milliseconds(gumbelscan.detect), canny_ms),
        beside(milliseconds(files, paths), canny_ms),
        f"{milliseconds(lambda image: gumbelscan.detect(image, method='paper')):.1f}",
        f"{sato_ms:.1f}",
        beside(milliseconds(lambda image: gumbelscan.analyse(image, model)), sato_ms),
        f"{peak_megabytes(lambda image: gumbelscan.analyse(image, model), images[0]):.0f}",
    ]


def main():
    options = parser(__doc__).parse_args()
    use_one_core()
    count, repeats = (1, 1) if options.quick else (6, 3)
    model = loin_model(0.02 if options.quick else 0.3)
    paths = [each.path for each in find_inputs(options.data / "images")]
    rows = [measure("The given set", paths[:: max(len(paths) // (2 * count), 1)], model, repeats)]
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES[:1] if options.quick else SIZES:
            paths = [Path(folder, f"{index}.png") for index in range(count)]
            for seed, path in enumerate(paths, FIRST_SEED):
                iio.imwrite(path, gumbelscan.simulate_loin(seed, size).image, plugin="pillow")
            rows.append(measure(f"Simulated, {size[1]} × {size[0]}", paths, model, repeats))
    print("Milliseconds per image on one core, with the ratio to the peer on its left.\n")
    header = ["Images", "Canny", "`detect`", "Read, CSV, overlay", "`detect`, paper", "Sato", "`analyse`, model"]
    print_table([*header, "Its arrays, MB"], rows)


if __name__ == "__main__":
    main()
