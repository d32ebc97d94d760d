"""The edited ROIs and the decisions in an output folder, and the rows that follow from them.

A ROI set that differs from what the run wrote is the user's, and is never replaced. Both it and a decision belong to
the scan as it was when they were made.
"""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.journal import Journal
from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.tasks import Failure, Pool
from gumbelscan.config.settings import Settings
from gumbelscan.core.geometry import GivenSpacing
from gumbelscan.io.folders import walk
from gumbelscan.io.inputs import Input, Place
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.io.run_folder.write import UNCORRECTED
from gumbelscan.jobs.corrections.worker import Edit, measure_edit
from gumbelscan.jobs.scans import cause
from gumbelscan.jobs.tables import EVALUATION, REPORT, write_measurements


class Review(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that is known of one frame. A scan is the SHA-256 of its file and the checksum of its pixels."""

    roi: str | None = None
    """The checksum of the user's ROI set, when it was last seen."""
    edited_on: tuple[str, str] | None = None
    measured: str | None = None
    """The checksum of the ROI set that `row` and the frame's files come from."""
    row: FrameResult | None = None
    excluded: str | None = None
    accepted: list[str] | None = None
    """The reasons for doubt that were accepted."""
    decided_on: tuple[str, str] | None = None
    in_tables: bool = False


class Reviews:
    """`changed` says whether the tables had yet to follow anything. `strays` are ROI files that belong to no frame.

    Edits are measured in the `pool`, or else by workers of their own.
    """

    def __init__(self, folder: OutputFolder, pool: Pool | None = None) -> None:
        self.pool = pool
        self._folder, self._store, self._journal = folder, folder.store("reviews"), Journal(folder)
        rois = folder.path / "rois"
        files = (
            [f"rois/{prefix}{file}" for prefix, files, _ in walk(rois) for file in files or ()] if rois.is_dir() else []
        )
        self._theirs = {file: checksum for file in files if (checksum := folder.theirs(file))}
        self.changed = bool(self.unseen()) or any(not self[name].in_tables for name in self._store.starting_with(""))
        self.strays: list[str] = []
        self.failures: list[tuple[str, str]] = []

    def __getitem__(self, name: str) -> Review:
        return msgspec.convert(self._store.get(name) or {}, Review)

    def update(self, name: str, **changes: object) -> None:
        review = replace(self[name], **{"in_tables": False} | changes)
        with self._folder.writing("the reviews"):
            self._store.set(name, None if review == Review(in_tables=True) else msgspec.to_builtins(review))

    def scan_of(self, row: FrameResult) -> tuple[str, str]:
        return (self._journal.input(row.image) or {}).get("sha256", ""), row.checksum

    def unseen(self) -> set[str]:
        """The frames whose ROI set has been edited, deleted or put back since it was last seen."""
        names = {found[1] for file in self._theirs if (found := re.fullmatch(r"rois/(.*)\.zip", file, re.DOTALL))}
        return {name for name in {*names, *self._store.starting_with("")} if self[name].roi != self._roi(name)}

    def see(self, rows: Sequence[FrameResult]) -> None:
        """Tie each new edit to the scan of its frame in `rows`, which are those that the user had before them."""
        unseen = self.unseen()
        scans = {row.name: self.scan_of(row) for row in rows if row.name in unseen}
        for name in unseen:
            roi = self._roi(name)
            self.update(name, roi=roi, edited_on=scans.get(name) if roi else None)

    def apply(self, settings: Settings, own: Sequence[FrameResult], scans: Path) -> list[FrameResult]:
        """Measure what is new, write measurements.csv, and return its rows. `own` are the rows before any review."""
        self.see(own)
        if self.changed:
            self._folder.remove(f"{EVALUATION}/")
            self._folder.remove(f"{REPORT}/")
        reviewed = {row.name: row for row in own if row.name in self._store}
        self.strays = sorted(set(self._theirs).difference(f"rois/{name}.zip" for name in reviewed))
        unmeasured = self._measure(settings, [row for row in reviewed.values() if row.points is not None], scans)
        edited = {name: unmeasured.get(name) or self[name].row for name, row in reviewed.items() if not row.failure}
        rows = [self._decided(edited.get(row.name) or row) if row.name in reviewed else row for row in own]
        rows = write_measurements(self._folder, settings, own, rows)
        kept = {_uncorrected(name) for name in reviewed if self[name].roi or name in unmeasured}
        self._folder.delete(set(self._folder.written(f"{UNCORRECTED}/contours/")) - kept)
        for name in self._store.starting_with(""):
            self.update(name, in_tables=name not in unmeasured)
        return rows

    def forget_frame(self, name: str) -> None:
        """Before the model does a frame again: what was measured from its ROI no longer holds."""
        if name in self._store:
            self.update(name, measured=None, row=None)
            self._folder.delete([_uncorrected(name)])

    def _roi(self, name: str) -> str | None:
        return self._theirs.get(f"rois/{name}.zip")

    def _measure(self, settings: Settings, rows: list[FrameResult], scans: Path) -> dict[str, FrameResult]:
        """Returns a row to check for each edit that could not be measured."""
        rows = [row for row in rows if self[row.name].measured != self[row.name].roi]
        unmeasured = {}
        with nullcontext(self.pool) if self.pool else LocalPool(settings.jobs, settings.timeout) as pool:
            for edit, outcome in pool.map(partial(measure_edit, self._folder.path, settings), self._edits(rows, scans)):
                name = edit.own.name
                if isinstance(outcome, Failure):
                    why = cause(edit.place.source, outcome).removeprefix(f"{self._folder.path / 'rois' / name}.zip: ")
                    self.failures.append((f"rois/{name}.zip", why))
                    unmeasured[name] = replace(edit.own, values={}).graded([f"its edited ROI was not measured: {why}"])
                    continue
                if not self._folder.holds(_uncorrected(name)):
                    self._folder.write(_uncorrected(name), (self._folder.path / f"contours/{name}.csv").read_bytes())
                for file, data in outcome[1].items():
                    self._folder.write(file, data)
                row = outcome[0] and replace(outcome[0], points=edit.own.points)
                self.update(name, measured=self._roi(name), row=row)
        return unmeasured

    def _edits(self, rows: list[FrameResult], scans: Path) -> list[Edit]:
        edits = []
        for row in rows:
            # The journal has the input's name and scale, as the run took them.
            record = self._journal.input(row.image) or {"context": [row.name], "frames": 1}
            name, *spacing = record["context"]
            source = Input(scans, row.image, name, GivenSpacing(*spacing) if spacing else None)
            place = Place(source, row.frame - 1, record["frames"] // (record.get("panes") or 1), row.pane or 0)
            scan = self.scan_of(row)
            edits.append(Edit(place, row, scan[0], not _is_same(self[row.name].edited_on, scan)))
        return edits

    def _decided(self, row: FrameResult) -> FrameResult:
        review = self[row.name]
        same = _is_same(review.decided_on, self.scan_of(row))
        if review.excluded is not None:
            again = row.graded([*row.doubts, "it was excluded, but its scan has been replaced since"])
            return row.excluded(review.excluded) if same else again
        if review.accepted is not None and same and (row.source != "model" or row.points is None or not row.values):
            # In a run, the contours that were accepted are in the ROI set, unless all are absent. `measure` has no set.
            row = row.graded(doubt for doubt in row.doubts if doubt not in review.accepted)
            return replace(row, source="accepted") if row.source == "model" else row
        return row


def _is_same(known: tuple[str, str] | None, scan: tuple[str, str]) -> bool:
    """A file that was saved again keeps its pixels, and one that another decoder reads keeps its bytes."""
    return not known or not any(known) or any(one and one == other for one, other in zip(known, scan, strict=True))


def _uncorrected(name: str) -> str:
    return f"{UNCORRECTED}/contours/{name}.csv"
