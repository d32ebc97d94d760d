"""The parent's side of `run`: which frames still need doing, and what became of each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from gumbelscan.batch.journal import Journal
from gumbelscan.batch.tasks import Failure, Pool
from gumbelscan.core.errors import UsageError
from gumbelscan.io.inputs import Input
from gumbelscan.io.run_folder import write as outputs
from gumbelscan.jobs.run.worker import Done, Opening, Recipe, Stretch, do_stretch, open_input
from gumbelscan.jobs.scans import cause

# A stretch of a clip is long enough to pay for seeking to it, and short enough to hold its results in memory.
_STRETCH_FRAMES = 64
_STRETCH_PIXELS = 64_000_000


class Batch:
    def __init__(self, recipe: Recipe, journal: Journal, bar: Any) -> None:
        self._recipe = recipe
        self._journal = journal
        self._bar = bar
        # Failures are not journalled, so the next run tries them again.
        self._causes: dict[tuple[str, int], str] = {}
        self.reused = 0

    def work(self, pool: Pool, inputs: Sequence[Input]) -> None:
        stretches: list[Stretch] = []
        for task, opened in pool.map(partial(open_input, self._recipe), map(self._opening, inputs)):
            source = task.source
            if isinstance(opened, Failure):
                self._journal.reset(source.image, None)
                self._settle(source, range(1), opened)
                continue
            if opened:
                record = {"sha256": opened.sha256, "frames": opened.frames, "context": self._context(source)}
                self._journal.reset(source.image, record)
                self._settle(source, range(1), opened.first)
            frames = self._journal.input(source.image)["frames"]
            missing = list(range(1, frames)) if opened else self._journal.missing(source.image)
            reused = 0 if opened else frames - len(missing)
            self.reused += reused
            self._bar.total += frames - 1
            self._bar.update(reused)
            stretches += self._stretches(source, frames, missing, pool.size)

        # A stretch that fails is done again frame by frame, so that one bad frame costs no other.
        while stretches:
            tasks, stretches = stretches, []
            for stretch, outcome in pool.map(partial(do_stretch, self._recipe), tasks):
                if isinstance(outcome, Failure) and len(stretch.indices) > 1:
                    stretches += [replace(stretch, indices=range(i, i + 1)) for i in stretch.indices]
                else:
                    self._settle(stretch.source, stretch.indices, outcome)

    def rows(self, inputs: Sequence[Input]) -> Iterator[outputs.Row]:
        for source in inputs:
            record = self._journal.input(source.image)
            for index, row in enumerate(self._journal.rows(source.image) if record else [None]):
                outcome = self._causes.get((source.image, index)) or outputs.Row(*row or ())
                yield outputs.frame_row(source, index, record["frames"] if record else 1, outcome)

    def _context(self, source: Input) -> list[Any]:
        """What decides an input's results, besides its content and the settings of the whole run."""
        return [source.name, *(source.spacing or ())]

    def _opening(self, source: Input) -> Opening:
        record = self._journal.input(source.image)
        known = record["sha256"] if record and record["context"] == self._context(source) else None
        return Opening(source, known)

    def _stretches(self, source: Input, frames: int, missing: list[int], workers: int) -> Iterator[Stretch]:
        if not missing:
            return
        first = next(self._journal.rows(source.image))
        pixels = first[0]["width"] * first[0]["height"] if first else _STRETCH_PIXELS // 8
        longest = max(min(_STRETCH_FRAMES, _STRETCH_PIXELS // pixels, len(missing) // (2 * workers)), 1)
        for _, group in groupby(enumerate(missing), lambda pair: (pair[1] - pair[0], pair[0] // longest)):
            indices = [index for _, index in group]
            yield Stretch(source, frames, range(indices[0], indices[-1] + 1))

    def _settle(self, source: Input, indices: range, outcome: list[Done] | Failure) -> None:
        self._bar.update(len(indices))
        if isinstance(outcome, Failure):
            self._causes[source.image, indices.start] = cause(source, outcome)
            return
        for done in outcome:
            try:
                self._journal.finish(source.image, done.index, done.files, done.row)
            except UsageError as error:  # a file of the user's is in the way of this frame alone
                self._causes[source.image, done.index] = str(error)
