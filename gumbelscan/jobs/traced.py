"""What `measure`, `table` and `learn` share: scans paired with their tracings, and workers that go through them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.progress import progress_bar
from gumbelscan.batch.tasks import Failure, Pool
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError
from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Box, Contour, Shape
from gumbelscan.io.images.frames import read_layout
from gumbelscan.io.images.stored import Layout
from gumbelscan.io.inputs import Input, Place
from gumbelscan.io.tracings.load import Drawing
from gumbelscan.io.tracings.pairing import pair_tracings
from gumbelscan.jobs.corrections.origin import Origin, from_origin, origins
from gumbelscan.jobs.drawings import read_drawings, shape_notices
from gumbelscan.jobs.scans import Scans, cause, frame_at
from gumbelscan.measurements.definitions import Definition

T = TypeVar("T")
_SHOWN = 5


Work = Callable[[Place, Frame, tuple[Contour, ...]], T]
"""What a worker does with a frame and its contours, which are in the coordinates of the file."""


class TracedSet:
    """`failures` has the cause for each input or frame that could not be used.

    `origins` has the frames of the run that the tracings come from, if they do.
    """

    def __init__(self, pool: Pool, scans: Scans, contours: Path, shape: Shape, show_progress: bool) -> None:
        self.pool, self.scans, self._show_progress = pool, scans, show_progress
        self.failures: dict[Place, str] = {}
        self.places, panes = open_places(pool, scans, self.failures)
        root = scans.inputs[0].root
        self.pairing = pair_tracings(contours, [(each.source.image, name) for name, each in self.places.items()], root)
        self.pairing.require_any(contours)
        self.origins = origins(contours)
        drawings = read_drawings(pool, self.pairing.matched, shape, panes)
        traced_panes = Counter(name for name, _ in drawings)
        self.drawings: dict[Place, Drawing] = {}
        for (name, pane), drawing in drawings.items():
            # Only a screen that is traced in several panes needs a row for each.
            place = replace(self.places[name], pane=pane if traced_panes[name] > 1 else 0)
            if isinstance(drawing, Failure):
                self.failures[place] = drawing.message
            else:
                self.drawings[place] = drawing
        scans.notices += shape_notices(self.drawings.values())

    @property
    def counted(self) -> tuple[str, ...]:
        """The classes of regions of which some scan has several, or none."""
        regions = ({(line.label, line.name) for line in each.lines if line.closed} for each in self.drawings.values())
        counts = [Counter(label for label, _ in each) for each in regions]
        return tuple(label for label in sorted(set().union(*counts)) if any(each[label] != 1 for each in counts))

    def map(
        self, work: Work[T], places: Sequence[Place] = (), measured: Sequence[Definition] = ()
    ) -> Iterator[tuple[Place, T]]:
        """The result for each traced frame, or for `places`, in any order. The others join `failures`."""
        tasks = [(place, self.drawings[place], self.origins.get(place.name)) for place in places or self.drawings]
        with progress_bar(len(tasks), self._show_progress) as bar:
            for (place, *_), outcome in self.pool.map(partial(_do, work, measured), tasks):
                bar.update()
                if isinstance(outcome, Failure):
                    self.failures[place] = cause(place.source, outcome)
                else:
                    yield place, outcome

    def listed_failures(self) -> list[tuple[str, str]]:
        return _listed(self.failures)


def open_places(
    pool: Pool, scans: Scans, failures: dict[Place, str]
) -> tuple[dict[str, Place], dict[str, tuple[Box, ...]]]:
    """Every frame that can be had, and the panes of each, by name. Other files join `failures`."""
    places, panes = {}, {}
    for source, layout in sorted(pool.map(_layout, scans.inputs)):
        if isinstance(layout, Failure) and layout.left_out:
            scans.left_out[source.image] = cause(source, layout)
        elif isinstance(layout, Failure):
            failures[Place(source)] = cause(source, layout)
        else:
            scans.notices += [f"{source.image} {layout.remark}"] if layout.remark else []
            for place in (Place(source, index, layout.frames) for index in range(layout.frames)):
                places[place.name], panes[place.name] = place, layout.panes
    if not places and not failures:
        raise scans.none_is_a_scan(scans.inputs[0].root)
    if not places:
        raise InputError("\n".join(f"{image}: {why}" for image, why in _listed(failures)[:_SHOWN]))
    return places, panes


def _listed(failures: dict[Place, str]) -> list[tuple[str, str]]:
    return [(place.source.image, why) for place, why in sorted(failures.items())]


@contextmanager
def traced_set(
    settings: Settings, scans: Scans, contours: str | Path, shape: Shape, show_progress: bool
) -> Iterator[TracedSet]:
    with LocalPool(settings.jobs, settings.timeout) as pool:
        yield TracedSet(pool, scans, Path(contours), shape, show_progress)


def _layout(source: Input) -> Layout:
    return read_layout(source.path)


def _do(work: Work[T], measured: Sequence[Definition], task: tuple[Place, Drawing, Origin | None]) -> T:
    place, drawing, origin = task
    frame = frame_at(place)
    contours = drawing.on(frame.size, frame, measured=measured)
    return work(place, frame, from_origin(contours, frame, origin) if origin else contours)
