"""The parent's side of `run`: which frames still need doing, and what became of each."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from gumbelscan.batch.journal import Journal
from gumbelscan.batch.tasks import Failure, Pool
from gumbelscan.core.errors import UsageError
from gumbelscan.io.inputs import Input, Place
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.jobs.corrections.reviews import Reviews
from gumbelscan.jobs.run.worker import Done, Opened, Opening, Recipe, Stretch, do_stretch, open_input
from gumbelscan.jobs.scans import Scans, cause

# A stretch of a clip is long enough to pay for seeking to it, and short enough to hold its results in memory.
_STRETCH_FRAMES = 64
_STRETCH_PIXELS = 64_000_000
_SEARCHED = ("points/", "contours/")


class Batch:
    """To the journal, each pane of a split screen is a frame."""

    def __init__(self, recipe: Recipe, scans: Scans, journal: Journal, reviews: Reviews, bar: Any) -> None:
        self._recipe, self._scans, self._journal, self._reviews, self._bar = recipe, scans, journal, reviews, bar
        # Failures are not journalled, so the next run tries them again.
        self._causes: dict[Place, str] = {}
        self.reused = self.remeasured = 0

    def work(self, pool: Pool) -> None:
        stretches: list[list[Place]] = []
        for task, opened in pool.map(partial(open_input, self._recipe), map(self._opening, self._scans.inputs)):
            source = task.source
            if isinstance(opened, Failure):
                self._journal.reset(source.image, None)
                self._settle(Place(source), opened)
                continue
            if opened:
                self._begin(source, opened)
            record = self._journal.input(source.image) | {"context": _context(source)}
            self._journal.amend(source.image, record)
            terms = self._recipe.terms(source)
            missing = list(range(1, record["frames"])) if opened else self._journal.missing(source.image, terms)
            reused = 0 if opened else record["frames"] - len(missing)
            self.reused += reused
            self._bar.total += record["frames"] - 1
            self._bar.update(reused)
            self._scans.notices += [f"{source.image} {record['remark']}"] if record["remark"] else []
            stretches += self._stretches(source, missing, pool.size)

        # A stretch that fails is done again frame by frame, so that one bad frame costs no other.
        while stretches:
            tasks, stretches = map(self._stretch, stretches), []
            for (places, searched), outcome in pool.map(partial(do_stretch, self._recipe), tasks):
                if isinstance(outcome, Failure) and len(places) > 1:
                    stretches += [[place] for place in places]
                else:
                    self.remeasured += 0 if isinstance(outcome, Failure) else len(searched)
                    self._settle(places[0], outcome)

    def rows(self) -> Iterator[FrameResult]:
        for source in self._scans.inputs:
            if source.image in self._scans.left_out:
                continue
            record = self._journal.input(source.image)
            for number, row in enumerate(self._journal.rows(source.image) if record else [None]):
                place = _place(source, record, number) if record else Place(source)
                if place in self._causes:
                    yield FrameResult.at(place).failed(self._causes[place])
                else:
                    own = msgspec.convert(row, FrameResult)
                    yield replace(own, message="; ".join(filter(None, [record["remark"], own.message])))

    def _opening(self, source: Input) -> Opening:
        record = self._journal.input(source.image)
        return Opening(source, record["sha256"] if record and record["context"][0] == source.name else None)

    def _begin(self, source: Input, opened: Opened) -> None:
        frames, panes = opened.layout.frames, len(opened.layout.panes)
        record = {"sha256": opened.sha256, "frames": frames * (panes or 1), "panes": panes, "context": _context(source)}
        self._journal.reset(source.image, record | {"remark": opened.layout.remark})
        self._settle(_place(source, record, 0), opened.first)

    def _stretches(self, source: Input, missing: list[int], workers: int) -> Iterator[list[Place]]:
        if not missing:
            return
        record, first = self._journal.input(source.image), next(self._journal.rows(source.image))
        pixels = first["width"] * first["height"] if first else _STRETCH_PIXELS // 8
        longest = max(min(_STRETCH_FRAMES, _STRETCH_PIXELS // pixels, len(missing) // (2 * workers)), 1)
        for _, group in groupby(enumerate(missing), lambda pair: (pair[1] - pair[0], pair[0] // longest)):
            yield [_place(source, record, number) for _, number in group]

    def _stretch(self, places: list[Place]) -> Stretch:
        if self._recipe.settings.scheduler:  # its workers need not see the output folder
            return Stretch(places, {})
        rows = {place: self._journal.intact(place.source.image, self._number(place), _SEARCHED) for place in places}
        return Stretch(places, {place: row.get("expected_error_px") for place, row in rows.items() if row})

    def _settle(self, first: Place, outcome: list[Done] | Failure) -> None:
        source = first.source
        if isinstance(outcome, Failure):
            self._bar.update()
            if outcome.left_out:
                self._scans.left_out[source.image] = cause(source, outcome)
            self._causes[first] = cause(source, outcome)
            self._journal.forget(source.image, self._number(first))
            return
        terms = self._recipe.terms(source)
        for place, row, files in outcome:
            self._bar.update()
            try:
                self._reviews.forget_frame(place.name)
                self._journal.finish(source.image, self._number(place), terms, files, msgspec.to_builtins(row))
            except UsageError as error:  # a file of the user's is in the way of this frame alone
                self._causes[place] = str(error)

    def _number(self, place: Place) -> int:
        panes = (self._journal.input(place.source.image) or {}).get("panes")
        return place.index * (panes or 1) + max(place.pane - 1, 0)


def _place(source: Input, record: dict[str, Any], number: int) -> Place:
    panes = record["panes"]
    return Place(source, number // (panes or 1), record["frames"] // (panes or 1), panes and number % panes + 1)


def _context(source: Input) -> list[Any]:
    """The name and the scale that the run gave an input. Its corrections are measured under the same."""
    return [source.name, *(source.spacing or ())]
