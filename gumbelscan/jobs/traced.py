"""The frames below a folder that have a tracing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gumbelscan.batch.tasks import Failure, Pool
from gumbelscan.errors import InputError, UsageError
from gumbelscan.geometry import Contour, Shape
from gumbelscan.io.frames import Frame, count_frames, read_frames
from gumbelscan.io.inputs import Input
from gumbelscan.io.outputs import frame_name
from gumbelscan.io.tracings import Pairing, Tracing, pair_tracings
from gumbelscan.jobs.scans import cause


@dataclass(frozen=True)
class Traced:
    """Frame `index` of an input that has `frames`."""

    source: Input
    index: int
    frames: int
    tracing: Tracing

    @property
    def name(self) -> str:
        return frame_name(self.source.name, self.index, self.frames)

    def load(self, shape: Shape) -> tuple[Frame, tuple[Contour, ...]]:
        """The frame and its contours, in the coordinates of the file."""
        for frame in read_frames(self.source.path, self.index, self.index + 1):
            rows, columns = frame.pixels.shape
            return frame, self.tracing.load((rows, columns), shape)
        raise InputError(f"{self.source.path}: the file ends before frame {self.index + 1}")


@dataclass(frozen=True)
class TracedSet:
    frames: list[Traced]
    pairing: Pairing
    unreadable: list[tuple[Input, str]]
    """Each input that could not be opened, with the cause."""


def traced_frames(inputs: Sequence[Input], contours: Path, pool: Pool) -> TracedSet:
    """At least one frame, in the order of `inputs`."""
    counts = dict(pool.map(_count, inputs))
    unreadable = []
    frames: dict[str, tuple[Input, int, int]] = {}
    for source in inputs:
        count = counts[source]
        if isinstance(count, Failure):
            unreadable.append((source, cause(source, count)))
        else:
            frames |= {frame_name(source.name, index, count): (source, index, count) for index in range(count)}
    pairing = pair_tracings(
        contours, [(source.image, name) for name, (source, _, _) in frames.items()], root=inputs[0].root
    )
    if not pairing.matched:
        if not frames:
            raise InputError(f"{unreadable[0][0].path}: {unreadable[0][1]}")
        example = next(iter(pairing.ambiguous), f"the tracing of {inputs[0].image} needs the name {inputs[0].name}")
        raise UsageError(f"No tracing in {contours} pairs with an image: {example}.")
    traced = [Traced(*frames[name], pairing.matched[name]) for name in frames if name in pairing.matched]
    return TracedSet(traced, pairing, unreadable)


def _count(source: Input) -> int:
    return count_frames(source.path)
