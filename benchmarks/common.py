"""What the benchmarks share."""

import argparse
import time
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from gumbelscan import read_frames
from gumbelscan.io.inputs import find_inputs
from gumbelscan.io.tracings.naming import name_structures
from gumbelscan.io.tracings.pairing import pair_tracings
from gumbelscan.learning.train.examples import Example
from gumbelscan.window.search import find_window


def parser(description, data_help="a set: a folder with images/ and contours/"):
    """Every benchmark takes a data folder, and has a pass that only shows that it still runs."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, nargs="?", help=data_help)
    arguments.add_argument("--quick", action="store_true", help="a few small inputs; the figures mean little")
    return arguments


def use_one_core():
    cv2.setNumThreads(1)
    threadpool_limits(1)


def cpu_seconds(function, inputs, repeats=3):
    """Per input, the best of `repeats` passes after one call to warm up."""
    function(inputs[0])
    passes = []
    for _ in range(repeats):
        started = time.process_time()
        for each in inputs:
            function(each)
        passes.append((time.process_time() - started) / len(inputs))
    return min(passes)


def print_table(header, rows):
    print(*("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]), "", sep="\n")


def sets_parser(description):
    """For the accuracy benchmarks, which take a folder of traced sets."""
    arguments = parser(description, "a folder of sets, each with train/ and test/, and in those images/ and contours/")
    arguments.add_argument("--layers", nargs="+", default=[], metavar="SET", help="the sets traced as open layers")
    return arguments


def traced_sets(options):
    """The folder and the shape of each set, by name."""
    folders = sorted(train.parent for train in options.data.glob("*/train")) if options.data else []
    if options.data and not folders:
        raise SystemExit(f"{options.data} holds no SET/train folder")
    return {each.name: (each, "layers" if each.name in options.layers else "region") for each in folders}


def read_examples(folder, shape):
    inputs = find_inputs(folder / "images")
    tracings = pair_tracings(folder / "contours", [(each.image, each.name) for each in inputs]).matched
    images = {each.name: next(read_frames(each.path)).pixels for each in inputs if each.name in tracings}
    drawings = name_structures({name: tracing.read(shape) for name, tracing in tracings.items()})
    return [example_of(name, image, drawings[name].on(image.shape)) for name, image in images.items()]


def example_of(name, image, contours=()):
    return Example(name, image, find_window(image), contours)
