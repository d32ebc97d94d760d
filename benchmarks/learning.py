"""Learned contours: accuracy by the number of tracings, the grade, other scanners, adapting, and absent structures."""

from collections import Counter
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

import gumbelscan
from benchmarks.common import example_of, print_table, read_examples, sets_parser, traced_sets, use_one_core
from gumbelscan.detectors.gumbel import search_echoes
from gumbelscan.learning.predict import find_contours
from gumbelscan.learning.train.fit import learn_model
from gumbelscan.learning.train.validation import compare
from gumbelscan.measurements.definitions import usual_definitions
from gumbelscan.measurements.take import measure
from gumbelscan.simulate.speckle import simulate_speckle

FIRST_TEST_SEED = 600_000  # no setting was chosen on these
SEEDS = range(3)


def loins(seeds):
    """Two in five lack the third layer of fat."""
    phantoms = {seed: gumbelscan.simulate_loin(seed, third_fat_layer=seed % 5 > 1) for seed in seeds}
    return [example_of(f"{seed:06}", each.image, each.contours) for seed, each in phantoms.items()]


def find(model, example):
    return find_contours(model, example.image, example.window, search_echoes(example.image, example.window).evidence())


def is_ok(contours):
    return not any(contour.doubts for contour in contours)


def score(found, example):
    """One image's figures as `evaluate` gives them, whether they make a gross miss, and whether it is graded ok."""
    errors = [compare(contour, example) for contour in found]
    figures = {"distance_px": np.mean([each.distance_px for each in errors]), "ok": is_ok(found)}
    if found[0].closed:
        return figures | {"dice": np.mean([each.dice for each in errors]), "gross": any(each.gross for each in errors)}
    thickness = usual_definitions(found)[:1]
    ours, traced = (sum(measure(contours, thickness).values.values()) for contours in (found, example.contours))
    return figures | {"thickness_error_px": abs(ours - traced), "gross": abs(ours - traced) > 0.05 * traced}


def scores_of(model, examples):
    scores = [score(find(model, example), example) for example in examples]
    return {key: np.array([each[key] for each in scores]) for key in scores[0]}


def pooled(runs):
    return {key: np.concatenate([run[key] for run in runs]) for key in runs[0]}


def grade_cells(scores):
    ok, gross = scores["ok"], scores["gross"]
    return [f"{gross.mean():.1%}", f"{(ok & gross).mean():.1%}", f"{ok[~gross].mean():.1%}"]


def learn_some(train, count, seed, start=None):
    chosen = np.random.default_rng(seed).permutation(len(train))[:count]
    return learn_model([train[index] for index in chosen], seed, start=start)


def each_seed(function, *arguments, **keywords):
    return Parallel(-1)(delayed(function)(*arguments, seed=seed, **keywords) for seed in SEEDS)


def real_scans(sets, counts, others):
    """Returns the models from the most tracings, by set."""
    tests = {name: read_examples(folder / "test", shape) for name, (folder, shape) in sets.items()}
    accuracy, grading, models = [], [], {}
    for name, (folder, shape) in sets.items():
        train, columns = read_examples(folder / "train", shape), []
        for count in counts:
            models[name] = each_seed(learn_some, train, count)
            columns.append(pooled(Parallel(-1)(delayed(scores_of)(model, tests[name]) for model in models[name])))
        for figure in [key for key in columns[0] if key not in ("ok", "gross")]:
            accuracy.append([f"{name}, {figure}", *(f"{each[figure].mean():.3f}" for each in columns)])
        foreign = others + [example for other in tests if other != name for example in tests[other][::4]]
        passed = [is_ok(find(model, example)) for model in models[name] for example in foreign]
        grading.append([name, *grade_cells(columns[-1]), f"{sum(passed)} of {len(passed)}"])
    print_table(["Mean over test images and seeds", *(f"{count} tracings" for count in counts)], accuracy)
    print_table(["Set", "Gross misses", "Gross and ok", "Right results that are ok", "Other anatomy ok"], grading)
    return models


def other_scanners(own, bands, models):
    """`bands` holds scans of the same anatomy as `own`, with more layers. Those of other sizes are other scanners'."""
    train = read_examples(own / "train", "layers")
    sizes, count = {each.image.shape for each in train}, len(train[0].contours)
    examples = [each for each in read_examples(bands, "layers") if len(each.contours) >= count]
    foreign = [replace(each, contours=each.contours[:count]) for each in examples if each.image.shape not in sizes]
    scores = pooled([scores_of(model, foreign) for model in models])
    print_table(
        ["Other scanners' scans", "Gross misses", "Gross and ok", "Right results that are ok"],
        [[len(foreign), *grade_cells(scores)]],
    )

    scanners = [
        [each for each in foreign if each.image.shape == size] for size in {each.image.shape for each in foreign}
    ]
    adapting([scans for scans in scanners if len(scans) >= 10], models)

    examples = [replace(each, contours=each.contours[: count + 1]) for each in examples]
    coming_and_going("Real bands", examples[::3], [each for index, each in enumerate(examples) if index % 3], 1)


def adapting(scanners, models):
    """For each scanner and seed, five scans are set aside to learn from, and the others are scored."""

    def trial(scans, tracings, adapted, seed):
        drawn = [scans[index] for index in np.random.default_rng(seed).permutation(len(scans))]
        model = (
            learn_model(drawn[:tracings], seed, start=models[seed] if adapted else None) if tracings else models[seed]
        )
        return scores_of(model, drawn[5:])

    rows = []
    for tracings, adapted in ((0, True), (3, False), (3, True), (5, False), (5, True)):
        scores = pooled([run for scans in scanners for run in each_seed(trial, scans, tracings, adapted)])
        distances = (f"{average(scores['distance_px']):.2f}" for average in (np.mean, np.median))
        rows.append([tracings, "yes" if adapted else "no", *distances, *grade_cells(scores)])
    print_table(["Tracings", "From the model", "Distance, px", "Median", "Gross", "Gross and ok", "Right and ok"], rows)


def coming_and_going(title, train, test, effort):
    model = learn_model(train, jobs=2, effort=effort)
    found = [{contour.name: contour for contour in find(model, example)} for example in test]
    rows = []
    for name in model.closed:
        outcomes, errors = Counter(), []
        for contours, example in zip(found, test, strict=True):
            contour, traced = contours.get(name), any(each.name == name for each in example.contours)
            errors += [compare(contour, example)] if contour and traced else []
            right = not errors[-1].gross if contour and traced else bool(contour) == traced
            outcomes["check" if contour and contour.doubts else "right" if right else "wrong"] += 1
            outcomes["traced"] += traced
        distance_px = f"{np.mean([each.distance_px for each in errors]):.2f}" if errors else ""
        rows.append([name, distance_px, *(outcomes[key] for key in ("traced", "right", "check", "wrong"))])
    print_table(
        [f"{title}, {len(test)} scans", "Distance, px", "Traced in", "Right and ok", "Check", "Wrong and ok"], rows
    )


def main():
    arguments = sets_parser(__doc__)
    arguments.add_argument("--tracings", type=int, nargs="+", default=[5, 20], help="how many to learn from")
    arguments.add_argument("--bands", nargs=2, metavar=("SET", "OTHER"), help="OTHER has SET's layers on more scanners")
    options = arguments.parse_args()
    use_one_core()
    trained, tested = (5, 2) if options.quick else (20, 50)
    test = loins(range(FIRST_TEST_SEED, FIRST_TEST_SEED + tested))
    if options.data and not options.quick:
        empty = [simulate_speckle(seed, (512, 512)) for seed in range(4)]
        empty += [np.full((512, 512), level, np.uint8) for level in (0, 128)]
        others = test[:10] + [example_of("empty", image) for image in empty]
        models = real_scans(traced_sets(options), options.tracings, others)
        if options.bands:
            own, other = options.bands
            other_scanners(options.data / own, options.data / other / "test", models[own])
    coming_and_going("Simulated loins", loins(range(trained)), test, 0.02 if options.quick else 1)


if __name__ == "__main__":
    main()
