"""Muscle architecture: the error of the fascicle angle and of the inner faces, and the time beside Canny's."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import canny

from benchmarks.common import cpu_seconds, parser, print_table, read_examples, use_one_core
from gumbelscan import make_settings, read_frames
from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Contour
from gumbelscan.core.window import Framing
from gumbelscan.measurements.definitions import Definition
from gumbelscan.measurements.orientation import fascicle_orientation
from gumbelscan.measurements.take import measure
from gumbelscan.window.upright import prepare
from tests.muscles import simulate_muscle, simulate_transverse
from tests.tissues import random_speckle

PRESET = Path(__file__).parents[1] / "configs/muscle-architecture.yaml"
LAYERS = ("layer1", "layer2")
FIRST_SEED = 100_000  # the tests and the choice of settings use small seeds
SHORTEST_PIECE_PX = 15  # the pixel grid decides the angle of a shorter one
FEWEST_PIECES = 5
ERROR_COLUMNS = ["Scans", "Mean error, °", "Median, °", "Worst, °", "Clear", "Worst of the clear, °"]


def traced_angle(mask, upper, lower):
    """The mean angle of the long axes of the pieces between two layers, weighted by length; None if they are few."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    layers = [layer.xy[layer.xy[:, 0].argsort()].T for layer in (upper, lower)]
    angles_deg, lengths_px = [], []
    for outline in outlines:
        dx, dy, x, y = cv2.fitLine(outline, cv2.DIST_L2, 0, 0.01, 0.01).ravel()
        length_px = np.ptp(outline[:, 0] @ [dx, dy])
        top, bottom = (np.interp(x, *layer) for layer in layers)
        if length_px >= SHORTEST_PIECE_PX and top < y < bottom:
            angles_deg.append((np.degrees(np.arctan2(dy, dx)) + 90) % 180 - 90)
            lengths_px.append(length_px)
    return np.average(angles_deg, weights=lengths_px) if len(angles_deg) >= FEWEST_PIECES else None


def outcome(muscle, angle_deg, aspect=1.0):
    """The error, in which the wrong slant counts, and whether the direction was clear. No result counts as level."""
    found = fascicle_orientation(*muscle, aspect)
    return (abs(found.angle_deg - angle_deg), found.clear) if found else (abs(angle_deg), False)


def error_row(name, outcomes):
    errors, clear = np.transpose(outcomes)
    figures = [f"{figure(errors):.2f}" for figure in (np.mean, np.median, np.max)]
    return [name, len(errors), *figures, f"{clear.mean():.0%}", f"{(errors * clear).max():.2f}"]


def report_real(folder):
    masks = {path.stem: path for path in (folder / "fascicles").iterdir()}
    outcomes = []
    for example in read_examples(folder, "layers"):
        layers = [contour for contour in example.contours if contour.name in LAYERS]
        path = masks.get(example.name)
        if path and len(layers) == 2:
            angle_deg = traced_angle(next(read_frames(path)).pixels > 127, *layers)
            if angle_deg is not None:
                outcomes.append(outcome((example.image, *layers), angle_deg))
    if not outcomes:
        raise SystemExit(f"{folder} holds no scan with two layers and {FEWEST_PIECES} traced fascicles between them")
    print_table(["Real scans", *ERROR_COLUMNS], [error_row("Traced layers", outcomes)])


def report_simulated(seeds):
    rows = []
    for low, high, aspect in [(0, 5, 1), (5, 15, 1), (15, 30, 1), (30, 60, 1), (0, 60, 0.5), (0, 60, 2)]:
        angles_deg = np.linspace(low, high, len(seeds)) * np.resize([1, -1], len(seeds))
        outcomes = [
            outcome(simulate_muscle(seed, [angle], (round(400 / aspect), 512), aspect), angle, aspect)
            for seed, angle in zip(seeds, angles_deg, strict=True)
        ]
        rows.append(error_row(f"{low}° to {high}°, aspect {aspect}", outcomes))
    print_table(["Simulated muscles", *ERROR_COLUMNS], rows)


def any_speckle(seed):
    image, _ = random_speckle(seed)
    layers = (np.array([[0, depth], [1, depth]]) * image.shape[::-1] for depth in (0.15, 0.6))
    return image, *(Contour("layer", xy, closed=False) for xy in layers)


def report_directionless(seeds):
    kinds = {
        "Speckle": lambda seed: simulate_muscle(seed, []),
        "Speckle of any size and grain": any_speckle,
        "Transverse": simulate_transverse,
        "Both 10° and 35°": lambda seed: simulate_muscle(seed, [10, 35]),
        "Both -20° and 20°": lambda seed: simulate_muscle(seed, [-20, 20]),
    }
    rows = [
        [name, len(seeds), f"{np.mean([fascicle_orientation(*make(seed)).clear for seed in seeds]):.0%}"]
        for name, make in kinds.items()
    ]
    print_table(["Simulated, without one direction", "Scans", "Called clear"], rows)


def report_faces(folder):
    """The faces that are found in the picture, beside those of the traced bands."""
    definitions = [Definition(faces, "thickness", between=LAYERS, faces=faces) for faces in ("centre", "inner")]
    rows = []
    for example in read_examples(folder, "layers"):
        scan = prepare(Frame(example.image), Framing())
        lines = [replace(each, band_px=None) for each in example.contours]
        traced, found = (measure(each, definitions, None, scan).values for each in (example.contours, lines))
        if len(traced) == len(found) == 2:
            rows.append([traced["centre_px"] / traced["inner_px"], found["inner_px"] / traced["inner_px"]])
    centre, inner = np.transpose(rows) - 1
    figures = [len(rows), f"{centre.mean():+.1%}", f"{inner.mean():+.1%}", f"{np.abs(inner).mean():.1%}"]
    print_table(["Scans", "Centre to centre, bias", "Faces from the picture, bias", "Their mean error"], [figures])


def report_speed(seeds, sizes):
    preset = make_settings(PRESET).measurements
    sets = [preset, (*preset, Definition("texture", "texture", between=LAYERS))]
    rows = []
    for size in sizes:
        scans = []
        for image, *layers in (simulate_muscle(seed, [20], size) for seed in seeds):
            named = [replace(each, name=name) for each, name in zip(layers, LAYERS, strict=True)]
            scans.append((named, prepare(Frame(image), Framing("full"))))
        peer = cpu_seconds(lambda each: canny(each[1].image, 3), scans)
        ours = [cpu_seconds(lambda each, own=own: measure(each[0], own, None, each[1]), scans) for own in sets]
        rows.append([f"{size[1]} × {size[0]}", *(f"{each * 1000:.1f} ms ({each / peer:.2f})" for each in ours)])
    print_table(["Simulated muscle (share of canny, sigma=3)", PRESET.name, "With texture too"], rows)


def main():
    arguments = parser(__doc__, "a folder with images/, contours/ and fascicles/").parse_args()
    use_one_core()
    if arguments.data and not arguments.quick:
        report_real(arguments.data)
        report_faces(arguments.data)
    seeds = range(FIRST_SEED, FIRST_SEED + (3 if arguments.quick else 100))
    report_simulated(seeds)
    report_directionless(seeds)
    report_speed(seeds[:5], [(512, 512)] if arguments.quick else [(213, 309), (512, 512), (1080, 1920)])


if __name__ == "__main__":
    main()
