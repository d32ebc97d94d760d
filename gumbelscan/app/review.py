"""`review`: the review page of a run, served with the editor. Every change goes through `jobs/corrections`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from threading import Event, Lock
from typing import Any

from flask import Flask, Response, abort

from gumbelscan.app.messages import Save, Slot, contours_of, slots_of, version_of
from gumbelscan.app.opened import KEPT_OPEN, OpenScan
from gumbelscan.app.routes import Json, add_route, editor_app, sent
from gumbelscan.batch.tasks import InProcess
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError, UsageError
from gumbelscan.core.frame import pane_of
from gumbelscan.core.geometry import Contour
from gumbelscan.core.text import printable
from gumbelscan.io.images.frames import read_frames
from gumbelscan.io.run_folder.read import Run, read_contours, read_points, read_run
from gumbelscan.io.run_folder.rows import FrameResult
from gumbelscan.jobs.corrections.decide import decide
from gumbelscan.jobs.corrections.follow import Following
from gumbelscan.jobs.corrections.mend import mend
from gumbelscan.jobs.corrections.origin import with_added
from gumbelscan.jobs.finished_run import FinishedRun, finished_run, structures_in
from gumbelscan.jobs.remeasure import measure_again
from gumbelscan.jobs.report.scores import read_scores
from gumbelscan.jobs.report.worker import CHANGED, MOVED, PictureTask, Wanted, draw_pictures, tracing_in
from gumbelscan.jobs.tally import Tally, tally
from gumbelscan.report.page.cards import Gallery, Pictures
from gumbelscan.report.page.index import page_context
from gumbelscan.report.page.pictures import line_marks
from gumbelscan.report.page.plots import Plot

_OLD_SCORES = "The scores are from before your corrections. They are made again when you finish."


class ReviewDesk:
    """It holds the folder's lock only while it saves, so other commands can be given meanwhile."""

    def __init__(self, output: Path, images: Path | None, workers: Settings) -> None:
        self.ended, self._lock, self._drawing = Event(), Lock(), Lock()
        self._output, self._images, self._workers = output, images, workers
        following = Following(output)
        following.put_off()
        with finished_run(output, images) as finished:
            finished.apply_reviews(workers)
        self.notices = following.renew_evaluation(workers, show_progress=True)
        with finished_run(output, images) as finished:
            self._run, self._scans = finished.run, finished.scans
            self._scores, self._tracings = read_scores(finished.folder)
        self._evaluated, self._table = self._run.frames, output / "measurements.csv"
        self._stamps: dict[Path, object] = {}
        self._structures = structures_in(output, self._run)
        self._pictures = Pictures({number for number, row in enumerate(self._run.frames) if not row.failure})
        self._gallery = Gallery(self._run, self._scores, self._pictures)
        self._plots: dict[str, Plot] = {}
        self._scan = lru_cache(KEPT_OPEN)(self._read_scan)

    def app(self) -> Flask:
        app = editor_app(self)
        add_route(app, "POST /scans/<int:number>/measure", lambda number: self.measure(number, sent(list[Slot])))
        app.add_url_rule("/charts/<name>", view_func=self._chart)
        return app

    def __len__(self) -> int:
        return len(self._run.frames)

    def page(self) -> tuple[str, Json]:
        self._catch_up()
        notice = _OLD_SCORES if self._scores.summary and self._run.frames != self._evaluated else None
        context, plots = page_context(self._run, self._scores, self._pictures, list(self._structures), notice)
        self._plots = {plot.file: plot for plot in plots}
        return "review.html", context | {"mendable": bool(self._run.settings.model), "graded": self._run.measurements}

    def scan(self, number: int) -> OpenScan:
        return self._scan(number)

    def thumbnail(self, number: int) -> bytes:
        row = self._run.frames[number]
        task = PictureTask(self._scans / row.image, None, [Wanted(number, row, self._tracings.get(row.name))])
        ((_, files, remark),) = draw_pictures(self._output, self._run.settings, list(self._structures), task)
        if not files:
            raise InputError(f"{row.image}: {remark}")
        return files[f"thumbnails/{number}.jpg"]

    def open(self, number: int) -> Json:
        # The next scan need not wait for this server to write the tables.
        files = [self._roi(number), *[self._table] * (not self._lock.locked())]
        if any(_stamp(file) != self._stamps.get(file) for file in files):
            self._catch_up()
        row, state = self._run.frames[number], self._state(number)
        try:
            marks = self.scan(number).marks() | {"tracing": line_marks(tracing_in(self._tracings.get(row.name)))}
            if row.points is not None:
                marks["points"] = read_points(self._output, row.name).xy.round(1).ravel().tolist()
            slots = slots_of(self._structures, self._contours(row))
        except InputError as error:
            return state | {"problem": f"No picture: {error}"}
        return state | {"marks": marks | {"calipers": self.measure(number, slots)["calipers"]}, "slots": slots}

    def measure(self, number: int, slots: list[Slot]) -> Json:
        """The numbers that these contours would give. Nothing is saved."""
        row = self._run.frames[number]
        contours = contours_of(slots, self._contours(row))
        like = with_added(read_contours(self._output, row.name, uncorrected=True) if row.source else (), contours)
        measured = measure_again(row, contours, self._run.settings, lambda: self.scan(number).frame, like)
        values = list(map(measured.values.get, self._run.measurements))
        return {"values": values, "calipers": line_marks(measured.calipers)}

    def version(self, number: int) -> str:
        row, roi = self._run.frames[number], None
        with suppress(OSError):
            roi = self._roi(number).read_bytes()
        return version_of(roi, row.checksum, row.grade == "excluded" and row.reason, row.source == "accepted")

    def save(self, number: int, save: Save) -> Json:
        if not self._run.measurements:
            raise UsageError(f"{self._output} holds no measurements. Run it with --model.")
        with self._lock:
            with self._finished() as finished:
                save.require(self.version(number))
                row = finished.run.frames[number]
                if save.action == "edit":
                    mend(finished, row, contours_of(save.slots, self._contours(row)))
                elif save.action == "restore":
                    mend(finished, row, None)
                elif save.action == "reopen":
                    decide(finished, [row], row.grade != "excluded", "", undo=True)
                elif save.action != "skip":
                    decide(finished, [row], save.action == "confirm", save.reason, undo=False)
            return self._state(number)

    def finish(self) -> Json:
        return {"lines": [printable(f"The tables are in {self._output}.")], "command": ""}

    def close(self) -> Tally:
        """The evaluation and the page that can be sent on are too slow to follow each edit, so they do now."""
        self.notices += Following(self._output).renew(self._workers, show_progress=True)
        return tally(read_run(self._output).frames)

    @contextmanager
    def _finished(self) -> Iterator[FinishedRun]:
        """The run as it stands, with what was edited elsewhere. Whatever is done to it, this page then shows."""
        Following(self._output).put_off()
        with finished_run(self._output, self._images, InProcess()) as finished:
            if _identity(finished.run) != _identity(self._run):
                raise UsageError(
                    f"{self._output} has been run again with other scans or settings. Start `review` anew."
                )
            try:
                finished.apply_reviews(self._workers)
                self._run = finished.run
                yield finished
            except BaseException:
                finished.run = read_run(self._output)
                raise
            finally:
                self._run = finished.run
                self._stamps = {file: _stamp(file) for file in (self._table, *map(self._roi, range(len(self))))}
                self._gallery = Gallery(self._run, self._scores, self._pictures)

    def _catch_up(self) -> None:
        with self._lock, self._finished():
            pass

    def _state(self, number: int) -> dict[str, Any]:
        return {"card": self._gallery.card(number), "version": self.version(number)}

    def _contours(self, row: FrameResult) -> tuple[Contour, ...]:
        return read_contours(self._output, row.name) if row.source else ()

    def _roi(self, number: int) -> Path:
        return self._output / "rois" / f"{self._run.frames[number].name}.zip"

    def _read_scan(self, number: int) -> OpenScan:
        row = self._run.frames[number]
        if row.failure:
            raise InputError(row.failure)
        if not (path := self._scans / row.image).exists():
            raise InputError(f"{MOVED}. Say where it is now: gumbelscan review OUT --images FOLDER")
        frame = next(read_frames(path, row.frame - 1, row.frame), None)
        if frame is None or not row.is_of(frame):
            raise InputError(CHANGED)
        return OpenScan.of(pane_of(frame, [row.scan_window.contour]), self._run.settings.framing)

    def _chart(self, name: str) -> Response:
        plot = self._plots.get(f"charts/{name}") or abort(404)
        with self._drawing:  # Matplotlib's style is global
            return Response(plot.draw(), mimetype="image/svg+xml")


def _stamp(file: Path) -> object:
    with suppress(OSError):
        return (status := file.stat()).st_mtime_ns, status.st_size
    return None


def _identity(run: Run) -> tuple[object, ...]:
    """What must stay the same for the numbers of a page's scans and columns to mean the same."""
    return run.settings, [(row.name, row.checksum) for row in run.frames]
