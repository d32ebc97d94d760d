"""What the benchmarks share."""

import argparse
import time
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits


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
