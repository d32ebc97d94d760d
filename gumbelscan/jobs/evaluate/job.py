"""`evaluate`: a finished run against tracings, reference values or both. It writes OUT/evaluation."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.progress import progress_bar
from gumbelscan.batch.tasks import Failure
from gumbelscan.core.errors import InputError, UsageError
from gumbelscan.core.geometry import Shape
from gumbelscan.io.run_folder.read import FrameResult, Run
from gumbelscan.io.tables.own import csv_bytes
from gumbelscan.io.tracings.pairing import Pairing, pair_tracings
from gumbelscan.jobs.evaluate.agreement import Pair, References, agreement_files, reference_pairs, tracing_pairs
from gumbelscan.jobs.evaluate.worker import Scored, Scoring, score_frame
from gumbelscan.jobs.finished_run import EVALUATION, finished_run, scans_folder
from gumbelscan.metrics.averages import average
from gumbelscan.metrics.contours import ContourScores
from gumbelscan.metrics.points import DEFAULT_TOLERANCE, STRENGTHS, Tolerance, f_score
from gumbelscan.report.drawing.charts import precision_recall
from gumbelscan.report.tables.scores import score_tables
from gumbelscan.report.tables.text import as_csv, as_markdown

Record = dict[str, Any]


@dataclass
class Evaluation:
    output: Path
    summary: Record = field(default_factory=dict)
    """The overall figures, as in summary.json."""
    pairing: Pairing | None = None
    failures: list[tuple[str, str]] = field(default_factory=list)
    """The name and the cause, for each frame whose tracing or results could not be read."""
    undrawn: int = 0
    """Frames for which neither the run's overlay nor the scan was there to draw the tracing on."""


def evaluate(
    output: str | Path,
    contours: str | Path | None = None,
    shape: Shape = "region",
    *,
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    reference: str | Path | None = None,
    overlays: bool | None = None,
    jobs: int | None = None,
    show_progress: bool = False,
) -> Evaluation:
    """Score the run in `output`, in place of any earlier evaluation. Overlays are drawn if the run drew them."""
    if contours is None and reference is None:
        raise UsageError("Say what to compare the run with: give --contours PATH, --reference FILE.csv, or both.")
    output = Path(output)
    result = Evaluation(output / EVALUATION)
    with LocalPool(jobs) as pool, finished_run(output) as (folder, run):
        if contours:
            pool.start(len(run.frames), score_frame.__module__)
            result.pairing = _pair(run, Path(contours))
        references = reference_pairs(run, Path(reference)) if reference else References([], [])
        folder.require_own(folder.written(f"{EVALUATION}/"))
        folder.remove(f"{EVALUATION}/summary")  # first, so that half an evaluation never passes for a whole one
        folder.remove(f"{EVALUATION}/")

        files: dict[str, bytes] = {}
        pairs: list[Pair] = []
        if result.pairing:
            drawing = run.settings.overlays if overlays is None else overlays
            job = Scoring(output, scans_folder(run), run.settings, shape, tolerance, drawing)
            scored = _score(job, run, result.pairing, pool, folder, result, show_progress)
            result.summary |= {"shape": shape, "tolerance": str(tolerance)}
            result.summary |= _unmatched(result.pairing, result.failures, len(scored), files)
            result.summary |= _point_scores(scored, files)
            files |= _strength_curve(scored, run.settings.min_strength if run.settings.method == "gumbel" else 0)
            if run.settings.model:
                result.summary |= _contour_scores(scored, files)
            pairs = [pair for frame, each in scored for pair in tracing_pairs(run, frame, each.traced_values)]

        records, plots = agreement_files(pairs + references.pairs)
        result.summary = _plain(result.summary | {"agreement": records, "reference_notes": references.notes})
        files |= plots | {"summary.md": as_markdown(score_tables(result.summary)).encode()}
        # Last, because the review page takes it as the sign of a finished evaluation.
        files["summary.json"] = json.dumps(result.summary, indent=1).encode()
        for name, data in files.items():
            folder.write(f"{EVALUATION}/{name}", data)
    return result


def _pair(run: Run, contours: Path) -> Pairing:
    pairing = pair_tracings(contours, [(frame.image, frame.name) for frame in run.frames], scans_folder(run))
    if not pairing.matched:
        example = next(iter(pairing.ambiguous), f"name each like its image, such as {run.frames[0].name}")
        raise UsageError(f"No tracing in {contours} pairs with an image of this run: {example}.")
    return pairing


def _score(
    job: Scoring, run: Run, pairing: Pairing, pool: LocalPool, folder: OutputFolder, result: Evaluation, show: bool
) -> list[tuple[FrameResult, Scored]]:
    """In the run's order, whatever the order in which the workers finish."""
    traced = [frame for frame in run.frames if frame.name in pairing.matched]
    scored = {frame.name: Scored() for frame in traced if frame.failure is not None}
    tasks = [(frame, pairing.matched[frame.name]) for frame in traced if frame.failure is None]
    with progress_bar(len(tasks), show) as bar:
        for (frame, _), outcome in pool.map(partial(score_frame, job), tasks):
            bar.update()
            if isinstance(outcome, Failure):
                result.failures.append((frame.name, outcome.message))
                continue
            scored[frame.name], overlay = outcome
            if problem := scored[frame.name].problem:
                result.failures.append((frame.name, problem))
            if overlay:
                folder.write(f"{EVALUATION}/overlays/{frame.name}.png", overlay)
            result.undrawn += job.overlays and not overlay
    result.failures.sort()
    if not scored:
        raise InputError("None of the tracings can be used. {}: {}".format(*result.failures[0]))
    return [(frame, scored[frame.name]) for frame in traced if frame.name in scored]


def _unmatched(pairing: Pairing, failures: list[tuple[str, str]], scored: int, files: dict[str, bytes]) -> Record:
    lists = {"no tracing": pairing.untraced, "no image": pairing.orphans, "ambiguous": pairing.ambiguous}
    rows = [(problem, name, "") for problem, names in lists.items() for name in names]
    rows += [("unreadable", *failure) for failure in failures]
    files["unmatched.csv"] = csv_bytes(["problem", "name", "message"], rows)
    return {
        "images_without_tracing": len(pairing.untraced),
        "tracings_without_image": len(pairing.orphans),
        "ambiguous": len(pairing.ambiguous),
        "unusable_tracings": len(pairing.matched) - scored,
    }


def _point_scores(scored: list[tuple[FrameResult, Scored]], files: dict[str, bytes]) -> Record:
    scores = [asdict(each.points) for _, each in scored]
    rows = [
        _identity(frame) | {"status": _status(frame, each)} | figures | {"tolerance_px": each.tolerance_px}
        for (frame, each), figures in zip(scored, scores, strict=True)
    ]
    files["points.csv"] = as_csv(rows)
    files["tracings.jsonl"] = "".join(f"[{json.dumps(f.name)},{each.tracing_json}]\n" for f, each in scored).encode()
    return {
        "images": len(rows),
        "misses": sum(row["status"] != "ok" for row in rows),
        "points": {key: average([figures[key] for figures in scores])._asdict() for key in scores[0]},
    }


def _strength_curve(scored: list[tuple[FrameResult, Scored]], least: float) -> dict[str, bytes]:
    """It starts at the `least` strength that the run kept, since nothing is known of weaker points."""
    first = np.count_nonzero(least >= STRENGTHS) - 1
    precision, recall = np.stack([each.by_strength[:, first:] for _, each in scored], axis=1)
    curve = {
        "min_strength": np.maximum(STRENGTHS[first:], least),
        "precision": np.array([average(column).mean for column in precision.T]),
        "recall": recall.mean(axis=0),
        "f": f_score(precision, recall).mean(axis=0),
    }
    return {
        "precision-recall.csv": csv_bytes(list(curve), np.column_stack(list(curve.values())).round(4).tolist()),
        "precision-recall.svg": precision_recall(*curve.values()),
    }


def _contour_scores(scored: list[tuple[FrameResult, Scored]], files: dict[str, bytes]) -> Record:
    by_name: dict[str, list[ContourScores]] = defaultdict(list)
    for _, each in scored:
        for name, scores in each.contours:
            by_name[name].append(scores)
    # A frame that failed has no size to read its tracing with, so it misses every contour.
    missed = {name: ContourScores.miss(closed=not isnan(group[0].dice)) for name, group in by_name.items()}
    rows: list[Record] = [
        _identity(frame) | {"grade": "check" if frame.flagged else "ok", "contour": name} | asdict(scores)
        for frame, each in scored
        for name, scores in (each.contours if frame.failure is None else missed.items())
    ]
    if rows:
        files["contours.csv"] = as_csv(rows)

    def overall(name: str, images: str) -> Record:
        group = [row for row in rows if row["contour"] == name and images in ("all", row["grade"])]
        counts = {"n": len(group), "misses": sum(isnan(row["distance_px"]) for row in group)}
        means = {key: average([row[key] for row in group])._asdict() for key in asdict(missed[name])}
        return {"contour": name, "images": images} | counts | means

    return {"contours": [overall(name, images) for name in by_name for images in ("all", "ok")]}


def _identity(frame: FrameResult) -> Record:
    return {"image": frame.image, "frame": frame.frame, "name": frame.name}


def _status(frame: FrameResult, scored: Scored) -> str:
    if frame.failure is not None or scored.problem:
        return "failed"
    return "ok" if scored.points.points else "no points"


def _plain(value: Any) -> Any:
    """As JSON can hold it: with None for NaN."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, float):
        return None if isnan(value) else round(value, 6)
    return value
