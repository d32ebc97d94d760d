"""The review page: index.html and its charts. People send it on, so it names no place on the sender's disk."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from gumbelscan.config.files import described_settings
from gumbelscan.core.palette import COLOURS
from gumbelscan.io.run_folder.read import Run
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.io.run_folder.study import clip_records, repeatability_records, subject_records
from gumbelscan.report.drawing import charts
from gumbelscan.report.tables.scores import score_tables
from gumbelscan.report.tables.study import repeatability_table, summary_table
from gumbelscan.report.tables.text import Table, number, printable

_LISTED_FAILURES = 100
_FEW_POINTS = 0.2  # of the batch's median, per column of the image
_STATES = ("check", "failed", "ok", "excluded")
_ABSOLUTE_FOLDER = r"(?:[A-Za-z]:)?[/\\]+(?:[^/\\\s]+[/\\]+)+"


@dataclass(frozen=True)
class Scores:
    """What `evaluate` left: its summary, its charts by file name, and each frame's scores by heading."""

    summary: Mapping[str, Any] = field(default_factory=dict)
    charts: Mapping[str, bytes] = field(default_factory=dict)
    by_frame: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Pictures:
    """The frames that have a picture, and what is amiss with any. A frame's number is its place in the run."""

    drawn: set[int] = field(default_factory=set)
    remarks: dict[int, str] = field(default_factory=dict)


def page_files(
    run: Run, scores: Scores, pictures: Pictures, notice: str | None = None, private: Sequence[Path] = ()
) -> Iterator[tuple[str, bytes]]:
    """Each file of the page, index.html last. The folders in `private` are cut from every message."""
    histograms: list[tuple[str, str]] = []
    clips: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for i, (clip, column, chart) in enumerate(_charts(run)):
        (clips[printable(clip)] if clip else histograms).append((f"charts/{i}.svg", printable(column)))
        yield f"charts/{i}.svg", chart
    yield from ((f"charts/{name}", chart) for name, chart in scores.charts.items())

    settings, subjects, by_clip = (
        described_settings(run.settings),
        subject_records(run.frames),
        clip_records(run.frames),
    )
    public = _without_paths(private)
    gallery = _gallery(run, scores, pictures, public)
    environment = Environment(
        loader=PackageLoader(__package__, "files"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    html = environment.get_template("index.html").render(
        title=printable(run.settings.input.name if run.settings.input else ""),
        notice=notice,
        counts=_counts(run, Counter(card["state"] for card in gallery["cards"]), scores),
        gallery=gallery,
        colours=COLOURS,
        layers=[
            *(["points"] if run.has_points else []),
            *(["contours", "calipers"] if run.has_contours else ["calipers"] if run.settings.ruler else []),
            *(["tracing"] if scores.by_frame else []),
        ],
        histograms=histograms,
        subjects=subjects and summary_table(subjects, run.measurements, "subjects.csv"),
        repeatability=repeatability_table(repeatability_records(run.frames)),
        clip_table=by_clip and run.measurements and summary_table(by_clip, run.measurements, "clips.csv"),
        clips=clips,
        score_tables=score_tables(scores.summary),
        score_charts=[(f"charts/{name}", name.removesuffix(".svg")) for name in scores.charts],
        failures=_failures(run, public),
        settings=Table("", ["Setting", "Value"], [list(map(printable, each)) for each in settings.items()], labels=2),
    )
    yield "index.html", html.encode(errors="replace")


def _without_paths(private: Sequence[Path]) -> Callable[[str], str]:
    """Known folders go whole, spaces and all. Any other absolute path keeps its last part."""
    known = [re.escape(folder) + r"[/\\]" for folder in sorted(map(str, private), key=len, reverse=True)]
    pattern = re.compile(rf"""(?<![^\s'"(=])(?:{"|".join([*known, _ABSOLUTE_FOLDER])})""")
    return lambda message: printable(pattern.sub("", message))


def _gallery(run: Run, scores: Scores, pictures: Pictures, public: Callable[[str], str]) -> dict[str, Any]:
    """What gallery.js works from. `headline` are the columns that a card prefers to show."""
    scored = list(dict.fromkeys(heading for each in scores.by_frame.values() for heading in each))
    columns = [*run.measurements, "Points", *scored]
    cards = []
    for i, (state, reason) in _doubtful_first(run.frames, scores):
        frame = run.frames[i]
        points, own = frame.points, scores.by_frame.get(frame.name, {})
        card = {
            "id": i,
            "name": printable(frame.name),
            "state": state,
            "source": frame.source,
            "reason": public("; ".join(filter(None, [reason, pictures.remarks.get(i)]))),
            "pictured": i in pictures.drawn,
            "values": [*map(frame.values.get, run.measurements), points, *map(own.get, scored)],
        }
        cards.append(card)
    return {"columns": columns, "headline": list(map(columns.index, [*scored[:1], *columns[:2]])), "cards": cards}


def _failures(run: Run, public: Callable[[str], str]) -> Table:
    rows = [(printable(frame.image), str(frame.frame), public(frame.failure)) for frame in run.frames if frame.failure]
    notes = [f"The gallery's filter lists all {len(rows):,}."] if len(rows) > _LISTED_FAILURES else []
    return Table("", ["File", "Frame", "Cause"], rows[:_LISTED_FAILURES], notes, labels=3)


def _doubtful_first(frames: Sequence[FrameResult], scores: Scores) -> list[tuple[int, tuple[str, str]]]:
    """Each frame's number, state and reason. Within a state, the lowest F comes first."""
    density = [(frame.points or 0) / max(frame.size[1], 1) for frame in frames]
    usual = float(np.median([each for each in density if each] or [0]))

    def verdict(i: int) -> tuple[str, str]:
        frame = frames[i]
        if frame.failure and frame.grade != "excluded":
            return "failed", frame.failure
        if frame.grade:
            return frame.grade, frame.reason
        if frame.message:
            return "check", frame.message
        if not frame.points:
            return "check", "no boundary points"
        return (
            ("check", "far fewer points than is usual in this run") if density[i] < _FEW_POINTS * usual else ("ok", "")
        )

    def doubt(item: tuple[int, tuple[str, str]]) -> tuple[float, ...]:
        i, (state, _) = item
        first_score = next(iter(scores.by_frame.get(frames[i].name, {}).values()), 2)
        return _STATES.index(state), first_score, density[i] if state == "check" else 0

    return sorted(((i, verdict(i)) for i in range(len(frames))), key=doubt)


def _charts(run: Run) -> Iterator[tuple[str | None, str, bytes]]:
    """The clip, the measurement and the chart: each measurement's spread, and then its course in each clip."""
    columns = run.measurements or ["Points"]

    def series(frames: Sequence[FrameResult], column: str) -> tuple[Any, Any]:
        values = [frame.values.get(column) if run.measurements else frame.points for frame in frames]
        failed = [frame.failure is not None for frame in frames]
        return np.where(failed, np.nan, np.array(values, float)), np.array([frame.flagged for frame in frames])

    for column in columns:
        values, flagged = series(run.frames, column)
        if (present := ~np.isnan(values)).any():
            yield None, column, charts.histogram(column, values[present], flagged[present])

    files = defaultdict(list)
    for frame in run.frames:
        files[f"{frame.image}, pane {frame.pane}" if frame.pane else frame.image].append(frame)
    for clip, frames in files.items():
        # A frame that failed has no time.
        timed = [frame for frame in frames if frame.time_s is not None]
        frames, label = (timed, "Time (s)") if timed else (frames, "Frame")
        time = np.array([frame.time_s if timed else frame.frame for frame in frames], float)
        for column in columns if len(frames) > 1 else ():
            values, flagged = series(frames, column)
            if not np.isnan(values).all():
                yield clip, column, charts.over_time(clip, column, label, time, values, flagged)


def _counts(run: Run, states: Counter[str], scores: Scores) -> list[tuple[str, str, str]]:
    files = len({frame.image for frame in run.frames})
    counts = [("", f"{len(run.frames):,}", "images" if files == len(run.frames) else f"frames (files: {files:,})")]
    for state, label in (("ok", "ok"), ("check", "to check"), ("failed", "failed")):
        counts.append((state if states[state] else "", f"{states[state]:,}", label))
    sources = Counter(frame.source for frame in run.frames)
    reviewed = {"corrected": sources["corrected"], "accepted": sources["accepted"], "excluded": states["excluded"]}
    counts += [("", f"{count:,}", label) for label, count in reviewed.items() if count]
    if points := scores.summary.get("points"):
        counts.append(("", number(points["f"]["mean"], 3), "mean F of the points"))
    return counts
