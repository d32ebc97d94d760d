"""Accuracy and grading of learned contours, by the number of tracings and with and without the Gumbel points."""

import time
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

import gumbelscan
from benchmarks.common import example_of, print_table, read_examples, sets_parser, traced_sets, use_one_core
from gumbelscan.detectors.gumbel import search_echoes
from gumbelscan.learning.features.planes import DEFAULT_PLANES, REQUIRED_PLANES
from gumbelscan.learning.predict import find_contours
from gumbelscan.learning.train.fit import learn_model
from gumbelscan.learning.train.validation import compare
from gumbelscan.measurements.definitions import usual_definitions
from gumbelscan.measurements.take import measure
from gumbelscan.simulate.speckle import simulate_speckle

FIRST_TEST_SEED = 600_000  # no setting was chosen on these


class Run(NamedTuple):
    scores: list[dict]
    flagged: np.ndarray
    model: object
    learning_s: float


def loins(seeds):
    return [example_of(f"{seed:06}", (p := gumbelscan.simulate_loin(seed)).image, p.contours) for seed in seeds]


def find(model, example):
    return find_contours(model, example.image, example.window, search_echoes(example.image, example.window).evidence())


def is_flagged(contours):
    return any(contour.doubts for contour in contours)


def score(found, example):
    """One image's figures as `evaluate` gives them, and whether they make a gross miss."""
    errors = [compare(contour, example) for contour in found]
    figures = {"distance_px": np.mean([error.distance_px for error in errors])}
    if found[0].closed:
        return figures | {"dice": np.mean([each.dice for each in errors]), "gross": any(each.gross for each in errors)}
    thickness = usual_definitions(found)[:1]
    ours, traced = (sum(measure(contours, thickness).values.values()) for contours in (found, example.contours))
    return figures | {"thickness_error_px": abs(ours - traced), "gross": abs(ours - traced) > 0.05 * traced}


def run_set(folder, shape, seeds):
    """Runs by column heading, a run for each seed."""
    train, test = (read_examples(folder / part, shape) for part in ("train", "test"))

    def run(stride, planes, seed):
        started = time.process_time()
        model = learn_model(train[seed % stride :: stride], seed, planes=planes)
        learning_s = time.process_time() - started
        found = [find(model, example) for example in test]
        scores = [score(each, example) for each, example in zip(found, test, strict=True)]
        return Run(scores, np.array([is_flagged(each) for each in found]), model, learning_s)

    plans = {f"{len(train[::stride])} tracings": (stride, DEFAULT_PLANES) for stride in (4, 2, 1)}
    plans[f"{len(train)}, no Gumbel points"] = (1, REQUIRED_PLANES)
    runs = iter(Parallel(-1)(delayed(run)(*plan, seed) for plan in plans.values() for seed in range(seeds)))
    return test, {heading: [next(runs) for _ in range(seeds)] for heading in plans}


def by_seed(values, form):
    return " / ".join(format(value, form) for value in values)


def real_scans(sets, seeds, others):
    results = {name: run_set(folder, shape, seeds) for name, (folder, shape) in sets.items()}
    accuracy, grading = [], []
    for name, (test, columns) in results.items():
        for figure in [key for key in next(iter(columns.values()))[0].scores[0] if key != "gross"]:
            means = [[np.mean([s[figure] for s in run.scores]) for run in runs] for runs in columns.values()]
            accuracy.append([f"{name}, {figure}", *(by_seed(m, ".3f" if figure == "dice" else ".2f") for m in means)])
        foreign = others + [example for other in results if other != name for example in results[other][0]]
        for seed, run in enumerate(list(columns.values())[2]):
            gross = np.array([scores["gross"] for scores in run.scores])
            passed = sum(not is_flagged(find(run.model, example)) for example in foreign)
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
        errors = [compare(each[index], example) for each, example in zip(found, test, strict=True)]
        distance_px = np.mean([error.distance_px for error in errors])
        dice = f"{np.mean([error.dice for error in errors]):.3f}" if structure.closed else ""
        rows.append([structure.name, f"{structure.validation.distance_px:.2f}", f"{distance_px:.2f}", dice])
    print_table(["Simulated loins", "Cross-validated distance, px", "Test distance, px", "Test Dice"], rows)
    print(f"Flagged: {sum(is_flagged(each) for each in found)} of {len(test)}")


def main():
    arguments = sets_parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=1, help="how many models to learn for each figure")
    options = arguments.parse_args()
    use_one_core()
    trained, tested = (3, 2) if options.quick else (20, 40)
    test = loins(range(FIRST_TEST_SEED, FIRST_TEST_SEED + tested))
    if options.data and not options.quick:
        empty = [simulate_speckle(seed, (512, 512)) for seed in range(8)]
        empty += [np.full((512, 512), level, np.uint8) for level in (0, 128)]
        real_scans(traced_sets(options), options.seeds, test + [example_of("empty", image) for image in empty])
    simulated_loins(loins(range(trained)), test, 0.02 if options.quick else 1)


if __name__ == "__main__":
    main()
