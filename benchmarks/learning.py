"""Accuracy and grading of learned contours, by the number of tracings and with and without the Gumbel points."""

import runpy
import time
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

import gumbelscan
from benchmarks.common import parser, print_table, use_one_core
from gumbelscan.core.points import Points
from gumbelscan.detectors.gumbel import gumbel_points
from gumbelscan.io.inputs import find_inputs
from gumbelscan.io.tracings.pairing import pair_tracings
from gumbelscan.learning.predict import find_contours
from gumbelscan.learning.train.examples import Example
from gumbelscan.learning.train.fit import learn_model
from gumbelscan.learning.train.validation import compare
from gumbelscan.simulate.speckle import simulate_speckle
from gumbelscan.window.search import find_window

SETS = {"muscle": "layers", "fetal-head": "region", "breast": "region"}
FIGURES = {"layers": ("distance_px", "thickness_error_px"), "region": ("dice",)}
FIRST_TEST_SEED = 600_000  # no setting was chosen on these


class Run(NamedTuple):
    scores: list[dict]
    flagged: np.ndarray
    model: object
    learning_s: float


def no_points(image, window):
    return Points(*np.zeros((5, 0)), np.zeros(0, np.int64))


def example_of(name, image, contours=()):
    return Example(name, image, find_window(image), contours)


def read_examples(folder, shape):
    inputs = find_inputs(folder / "images")
    tracings = pair_tracings(folder / "contours", [(each.image, each.name) for each in inputs]).matched
    images = {each.name: next(gumbelscan.read_frames(each.path)).pixels for each in inputs}
    return [example_of(name, image, tracings[name].load(image.shape, shape)) for name, image in images.items()]


def loins(seeds):
    return [example_of(f"{seed:06}", (p := gumbelscan.simulate_loin(seed)).image, p.contours) for seed in seeds]


def find(model, example, detector=gumbel_points):
    return find_contours(model, example.image, example.window, detector(example.image, example.window))


def score(scorer, shape, contours, mask):
    """The independent scorer's figures for one image, and whether they make a gross miss."""
    if shape == "region":
        scores = scorer["score_region"](scorer["fill"](contours[0].xy, mask.shape), mask)
        return {**scores, "gross": scores["dice"] < 0.9}
    scores = scorer["score_layers"]([contour.xy for contour in contours], mask)
    upper, lower = scorer["centre_lines"](mask)
    return {**scores, "gross": scores["thickness_error_px"] > 0.05 * (lower[:, 1].mean() - upper[:, 1].mean())}


def run_set(folder, shape, scorer, seeds):
    """Runs by column heading, a run for each seed."""
    train, test = (read_examples(folder / part, shape) for part in ("train", "test"))
    masks = {image.stem: mask for image, mask in scorer["cases"](folder / "test")}

    def run(stride, detector, seed):
        started = time.process_time()
        model = learn_model(train[seed % stride :: stride], seed, detector=detector)
        learning_s = time.process_time() - started
        found = [find(model, example, detector) for example in test]
        scores = [score(scorer, shape, f.contours, masks[e.name]) for f, e in zip(found, test, strict=True)]
        return Run(scores, np.array([bool(each.doubts) for each in found]), model, learning_s)

    plans = {f"{len(train[::stride])} tracings": (stride, gumbel_points) for stride in (4, 2, 1)}
    plans[f"{len(train)}, no Gumbel points"] = (1, no_points)
    runs = iter(Parallel(-1)(delayed(run)(*plan, seed) for plan in plans.values() for seed in range(seeds)))
    return test, {heading: [next(runs) for _ in range(seeds)] for heading in plans}


def by_seed(values, form):
    return " / ".join(format(value, form) for value in values)


def real_scans(data, seeds, others):
    scorer = runpy.run_path(str(data.parent / "score.py"))
    results = {name: run_set(data / name, shape, scorer, seeds) for name, shape in SETS.items()}
    accuracy, grading = [], []
    for name, (test, columns) in results.items():
        for figure in FIGURES[SETS[name]]:
            means = [[np.mean([s[figure] for s in run.scores]) for run in runs] for runs in columns.values()]
            accuracy.append([f"{name}, {figure}", *(by_seed(m, ".3f" if figure == "dice" else ".2f") for m in means)])
        foreign = others + [example for other in results if other != name for example in results[other][0]]
        for seed, run in enumerate(list(columns.values())[2]):
            gross = np.array([scores["gross"] for scores in run.scores])
            passed = sum(not find(run.model, example).doubts for example in foreign)
            grading.append(
                [
                    name,
                    seed,
                    f"{run.flagged.sum()} of {len(test)} ({run.flagged.mean():.0%})",
                    f"{(gross & run.flagged).sum()} of {gross.sum()}",
                    f"{passed} of {len(foreign)}",
                    f"{run.learning_s:.0f}",
                ]
            )
    print_table(["Mean over test images, by seed", *columns], accuracy)
    print_table(["Set", "Seed", "Flagged", "Gross misses flagged", "Other images ok", "Learning, CPU s"], grading)


def simulated_loins(train, test, effort):
    model = learn_model(train, effort=effort)
    found = [find(model, example) for example in test]
    rows = []
    for index, structure in enumerate(model.structures):
        errors = [compare(each.contours[index], example) for each, example in zip(found, test, strict=True)]
        distance_px = np.mean([error.distance_px for error in errors])
        dice = f"{np.mean([error.dice for error in errors]):.3f}" if structure.closed else ""
        rows.append([structure.name, f"{structure.validation.distance_px:.2f}", f"{distance_px:.2f}", dice])
    print_table(["Simulated loins", "Cross-validated distance, px", "Test distance, px", "Test Dice"], rows)
    print(f"Flagged: {sum(bool(each.doubts) for each in found)} of {len(test)}")


def main():
    arguments = parser(__doc__, data_help="the folder of the three sets, beside score.py")
    arguments.add_argument("--seeds", type=int, default=1, help="how many models to learn for each figure")
    options = arguments.parse_args()
    use_one_core()
    trained, tested = (3, 2) if options.quick else (20, 40)
    test = loins(range(FIRST_TEST_SEED, FIRST_TEST_SEED + tested))
    if options.data and not options.quick:
        empty = [simulate_speckle(seed, (512, 512)) for seed in range(8)]
        empty += [np.full((512, 512), level, np.uint8) for level in (0, 128)]
        real_scans(options.data.resolve(), options.seeds, test + [example_of("empty", image) for image in empty])
    simulated_loins(loins(range(trained)), test, 0.02 if options.quick else 1)


if __name__ == "__main__":
    main()
