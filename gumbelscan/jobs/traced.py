"""What `measure`, `table` and `learn` share: scans paired with their tracings, and workers that go through them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.progress import progress_bar
from gumbelscan.batch.tasks import Failure, Pool
from gumbelscan.config.settings import Settings
from gumbelscan.core.errors import InputError, UsageError
from gumbelscan.core.frame import Frame
from gumbelscan.core.geometry import Contour, Shape
from gumbelscan.io.images.frames import count_frames, read_frames
from gumbelscan.io.inputs import Input
from gumbelscan.io.run_folder.write import frame_name
from gumbelscan.io.tracings.load import Tracing
from gumbelscan.io.tracings.pairing import pair_tracings
from gumbelscan.jobs.scans import cause

T = TypeVar("T")


@dataclass(frozen=True, order=True)
class Place:
    """Frame `index` of an input that has `frames`."""

    source: Input
    index: int = 0
    frames: int = 1

    @property
    def name(self) -> str:
        return frame_name(self.source.name, self.index, self.frames)


Work = Callable[[Place, Frame, tuple[Contour, ...]], T]
"""What a worker does with a frame and its contours, which are in the coordinates of the file."""


class TracedSet:
    """At least one traced frame. `failures` has the cause for each input or frame that could not be used."""

    def __init__(self, pool: Pool, inputs: Sequence[Input], contours: Path, shape: Shape, show_progress: bool) -> None:
        self.pool, self._shape, self._show_progress = pool, shape, show_progress
        self.failures: dict[Place, str] = {}
        places: list[Place] = []
        for source, count in sorted(pool.map(_count, inputs)):
            if isinstance(count, Failure):
                self.failures[Place(source)] = cause(source, count)
            else:
                places += (Place(source, index, count) for index in range(count))
        if not places:
            raise InputError(f"{inputs[0].path}: {self.failures[Place(inputs[0])]}")
        self.pairing = pair_tracings(contours, [(each.source.image, each.name) for each in places], inputs[0].root)
        self.places = [place for place in places if place.name in self.pairing.matched]
        if not self.places:
            hint = f"the tracing of {inputs[0].image} needs the name {inputs[0].name}"
            raise UsageError(f"No tracing in {contours} pairs with an image: {(*self.pairing.ambiguous, hint)[0]}.")

    def map(self, work: Work[T], places: Sequence[Place] = ()) -> Iterator[tuple[Place, T]]:
        """The result for each traced frame, or for `places`, in any order. The others join `failures`."""
        tasks = [(place, self.pairing.matched[place.name]) for place in places or self.places]
        with progress_bar(len(tasks), self._show_progress) as bar:
            for (place, _), outcome in self.pool.map(partial(_do, work, self._shape), tasks):
                bar.update()
                if isinstance(outcome, Failure):
                    self.failures[place] = cause(place.source, outcome)
                else:
                    yield place, outcome

    def listed_failures(self) -> list[tuple[str, str]]:
        return [(place.source.image, why) for place, why in sorted(self.failures.items())]


@contextmanager
def traced_set(
    settings: Settings, inputs: Sequence[Input], contours: str | Path, shape: Shape, show_progress: bool
) -> Iterator[TracedSet]:
    with LocalPool(settings.jobs, settings.timeout) as pool:
        yield TracedSet(pool, inputs, Path(contours), shape, show_progress)


def _count(source: Input) -> int:
    return count_frames(source.path)


def _do(work: Work[T], shape: Shape, task: tuple[Place, Tracing]) -> T:
    place, tracing = task
    for frame in read_frames(place.source.path, place.index, place.index + 1):
        return work(place, frame, tracing.load((frame.pixels.shape[0], frame.pixels.shape[1]), shape))
    raise InputError(f"{place.source.path}: the file ends before frame {place.index + 1}")
