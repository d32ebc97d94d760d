"""Every command from start to exit, with peak memory, beside a scikit-image script over the same folder."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count, cycle
from pathlib import Path

import av
import cv2
import psutil

import gumbelscan
from benchmarks.common import parser, print_table
from gumbelscan.io.inputs import find_inputs

GUMBELSCAN = [sys.executable, "-m", "gumbelscan"]
FIRST_SEED = 500_000  # no setting was chosen on these


def watch(command, environment=None):
    """Seconds, and the peak megabytes of the parent and of its largest child."""
    started, parent, worker, children = time.perf_counter(), 0, 0, []
    with tempfile.TemporaryFile() as printed:
        process = psutil.Popen(list(map(str, command)), stdout=printed, stderr=printed, env=environment)
        for tick in count():
            with suppress(psutil.NoSuchProcess):
                if tick % 10 == 0:  # the watcher shares the cores with what it times
                    children = process.children() if tick % 50 == 0 or tick < 300 else children
                    parent = max(parent, process.memory_info().rss)
                    worker = max([worker, *(child.memory_info().rss for child in children)])
            if process.poll() is not None:
                break
            time.sleep(0.005)
        seconds = time.perf_counter() - started
        if process.returncode:
            printed.seek(0)
            raise subprocess.SubprocessError(f"{command} failed:\n{printed.read().decode()}")
    return seconds, parent / 1e6, worker / 1e6


class Bench:
    """A time that is set beside another is the best of `repeats`."""

    def __init__(self, folder, repeats):
        self.folder, self.repeats = folder, repeats
        self.rows = []
        self._outputs = count()

    def fresh(self):
        return self.folder / f"out{next(self._outputs)}"

    def time(self, label, *words, **options):
        return self._row(label, watch([*GUMBELSCAN, *words]), **options)

    def run(self, label, images, *words, environment=None, repeats=None, **options):
        best = self._best([*GUMBELSCAN, "run", images, *words, "-o"], repeats or self.repeats, environment)
        return self._row(label, best, **options)

    def canny(self, images):
        seconds, _, _ = self._best([sys.executable, "-m", "benchmarks.canny_folder", images], self.repeats)
        return "the Canny script", seconds

    def _best(self, command, repeats, environment=None):
        """The command ends with a folder to write to, which is then deleted."""
        tries = []
        for _ in range(repeats):
            tries.append(watch([*command, out := self.fresh()], environment))
            shutil.rmtree(out)
        return min(tries)

    def _row(self, label, watched, frames=None, peer=None):
        """`peer` is (name, seconds)."""
        seconds, parent, worker = watched
        rate = f"{frames / seconds:.0f}" if frames else ""
        ratio = f"{seconds / peer[1]:.2f} of {peer[0]}" if peer else ""
        self.rows.append([label, f"{seconds:.2f}", rate, ratio, f"{parent:.0f}", f"{worker:.0f}" if worker else ""])
        print(*self.rows[-1], sep="; ", file=sys.stderr)
        return seconds

    def repeated(self, data, total, traced=True):
        """A set of `total` scans, made by linking to those of `data` over and over."""
        target = self.fresh()
        tracings = sorted((data / "contours").iterdir())
        scans = [each.path for each in find_inputs(data / "images")]
        paired = [(scan, [file for file in tracings if file.name.startswith(scan.stem)][:1]) for scan in scans]
        for part in ("images", "contours"):
            (target / part).mkdir(parents=True)
        for index, (scan, tracing) in zip(range(total), cycle(paired)):
            for part, file in [("images", scan), *(("contours", file) for file in tracing if traced)]:
                (target / part / f"{index:05d}{file.suffix}").symlink_to(file.resolve())
        return target


def write_clip(path, data, frames):
    stills = (next(gumbelscan.read_frames(each.path)).pixels for each in find_inputs(data / "images"))
    scans = [cv2.resize(still, (640, 480)) for still in stills]
    with av.open(str(path), "w") as clip:
        stream = clip.add_stream("mpeg4", 30, width=640, height=480, bit_rate=8_000_000)
        for index in range(frames):
            # The scan sways a little, as it does when an animal breathes.
            scan = scans[index // 100 % len(scans)].take(range(index % 8, 480 + index % 8), axis=0, mode="clip")
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(scan, "gray")))
        clip.mux(stream.encode())


def time_run(bench, data, total, larger, quick):
    one = bench.repeated(data, 1) / "images"
    watch([*GUMBELSCAN, "run", one, "-o", bench.fresh()])
    bench.time("`--help`", "--help")
    if not quick:
        cold = os.environ | {"NUMBA_CACHE_DIR": str(bench.fresh())}
        bench.run("`run`, 1 image, first start ever", one, environment=cold, repeats=1)
    bench.run("`run`, 1 image", one, peer=bench.canny(one))
    images = bench.repeated(data, total, traced=False) / "images"
    bench.run(f"`run`, {total} images", images, frames=total, peer=bench.canny(images))
    alone = bench.run("… `--jobs 1`", images, "--jobs", 1, frames=total)
    bench.run("… `--jobs 2`", images, "--jobs", 2, frames=total, peer=("one job", alone))
    for many in larger:
        images = bench.repeated(data, many, traced=False) / "images"
        bench.run(f"`run`, {many:,} images", images, frames=many, repeats=1)


def time_the_paper(bench, data, total, shape):
    traced = bench.repeated(data, total)
    paper = [traced / "images", "--method", "paper"]
    alone = bench.run(f"`run --method paper --jobs 1`, {total}", *paper, "--jobs", 1, frames=total)
    both = bench.run(
        f"`run --method paper --jobs 2`, {total}", *paper, "--jobs", 2, frames=total, peer=("one job", alone)
    )
    words = [traced / "images", "--contours", traced / "contours", "--shape", shape, "-o", bench.fresh(), "--jobs", 2]
    bench.time(f"`table`, {total}", "table", *words, frames=total, peer=("`run --method paper`", both))
    bench.time("`column`", "column", min((traced / "images").iterdir()), "--x", 100, "-o", f"{bench.fresh()}.png")


def time_measuring(bench, data, total, shape, quick):
    traced, model = bench.repeated(data, total), bench.fresh()
    tracings = ["--contours", traced / "contours", "--shape", shape]
    variants = {"`run`": []}
    if not quick:
        twenty = bench.repeated(data, 20)
        bench.time(
            "`learn`, 20", "learn", twenty / "images", "--contours", twenty / "contours", *tracings[2:], "-o", model
        )
        variants["`run --model`"] = ["--model", model]
    for name, words in variants.items():
        out, run = bench.fresh(), ["run", traced / "images", *words, "-o"]
        seconds = bench.time(f"{name}, {total}", *run, out, frames=total)
        bench.time("… again, with nothing to do", *run, out, frames=total, peer=("that run", seconds))
        bench.time(
            "… again, with another spacing", *run, out, "--spacing", 0.1, frames=total, peer=("that run", seconds)
        )
        bench.time("… `evaluate`", "evaluate", out, *tracings, frames=total, peer=("that run", seconds))
        bench.time("… `report`", "report", out, frames=total, peer=("that run", seconds))
    bench.time(f"`measure`, {total}", "measure", traced / "images", *tracings, "-o", bench.fresh(), frames=total)


def time_other_inputs(bench, total, quick):
    for size in ["309x213"] if quick else ["309x213", "1920x1080"]:
        made, label, few = bench.fresh(), size.replace("x", " × "), min(total, 24)
        bench.time(
            f"`simulate`, {few} of {label}",
            "simulate",
            made,
            "--count",
            few,
            "--size",
            size,
            "--seed",
            FIRST_SEED,
            frames=few,
        )
        images = bench.repeated(made, total) / "images"
        bench.run(f"`run`, {total} simulated of {label}", images, frames=total, peer=bench.canny(images))


def time_clips(bench, data, frames):
    write_clip(clip := bench.folder / "clip.mp4", data, frames)
    bench.run(f"`run`, a 640 × 480 MP4 of {frames:,} frames", clip, frames=frames, repeats=1)
    with on_one_core():
        words = ["--model", "muscle", "--spacing", 0.1, "--jobs", 1]
        bench.run("… `--model muscle`, on one core", clip, *words, frames=frames, repeats=1)


@contextmanager
def on_one_core():
    """The parent too, on the systems that can pin a process."""
    cores = getattr(psutil.Process(), "cpu_affinity", lambda *_: [0])
    cores((before := cores())[:1])
    yield
    cores(before)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--shape", default="region", help="how the set's masks are read")
    arguments.add_argument("--huge", action="store_true", help="also 30,400 images, which write about 5 GB")
    options = arguments.parse_args()
    total = 4 if options.quick else 304
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), 1 if options.quick else 3)
        larger = [] if options.quick else [10 * total, *([100 * total] if options.huge else [])]
        time_run(bench, options.data, total, larger, options.quick)
        time_the_paper(bench, options.data, total, options.shape)
        time_measuring(bench, options.data, total, options.shape, options.quick)
        time_other_inputs(bench, total, options.quick)
        time_clips(bench, options.data, 4 * total)
    print_table(["Command", "Seconds", "Frames a second", "Time, as a share", "Parent, MB", "Worker, MB"], bench.rows)


if __name__ == "__main__":
    main()
