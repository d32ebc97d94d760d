"""Worker processes on this machine.

Each worker is a process with pipes of its own. When one dies or hangs, the task to blame is therefore
the oldest that it holds, and the other workers carry on. It also avoids Windows' limit of 61 processes to a pool.
`joblib.Parallel` cannot do this job: it has no time limit per task, and one death ends all of its workers. Nor can
loky's executor, which waits for ever if a worker dies half-way through sending a result.
"""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any, Generic, Self

from joblib import cpu_count

from gumbelscan.batch.launch import GREETING, launch
from gumbelscan.batch.tasks import Failure, Result, Task
from gumbelscan.core.errors import StoppedError

_TICK_S = 0.25
_START_S = 120.0
_QUEUED = 3  # tasks held by a worker, so that it need not wait for the parent between them

_Inbox = SimpleQueue[tuple["_Worker", bytes | None]]
"""What each worker has sent: a greeting, then its outcomes in order, and None once it is dead."""


@dataclass
class _Job(Generic[Task]):
    task: Task
    deaths: int = 0


class _Worker:
    """A thread serves each of its pipes, so that a stuck worker never holds the parent up."""

    def __init__(self, inbox: _Inbox, speaks: bool, modules: tuple[str, ...] = ()) -> None:
        self.jobs: deque[_Job[Any]] = deque()
        self.started = False
        self.waited_s = 0.0
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._process = launch(speaks, modules)
        Thread(target=self._send, args=[self._process.stdin], daemon=True).start()
        Thread(target=self._receive, args=[self._process.stdout, inbox], daemon=True).start()

    def give(self, function: Callable[[Any], Any], job: _Job[Any]) -> None:
        self._outbox.put(pickle.dumps((function, job.task)))
        self.jobs.append(job)

    def kill(self) -> None:
        self._outbox.put(None)
        self._process.kill()
        self._process.wait()

    def _send(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while message := self._outbox.get():
                pickle.dump(message, pipe)
                pipe.flush()

    def _receive(self, pipe: IO[bytes], inbox: _Inbox) -> None:
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            if any(line.endswith(GREETING) for line in pipe):  # Python's own start may print first
                inbox.put((self, GREETING))
                while True:
                    inbox.put((self, pickle.load(pipe)))
        inbox.put((self, None))


class LocalPool:
    """Up to `jobs` workers (None: one for each core), started when there is work for them and killed on exit."""

    def __init__(self, jobs: int | None = None, timeout_s: float = 60.0) -> None:
        self.size = jobs or cpu_count()
        self._timeout_s = timeout_s
        self._workers: list[_Worker] = []
        self._inbox: _Inbox = SimpleQueue()
        self._stillborn = 0
        self._interrupted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._workers:
            self._workers.pop().kill()

    def interrupt(self) -> None:
        """From another thread: have `map` end within a tick, without the outcomes that are still to come."""
        self._interrupted = True

    def start(self, count: int, *modules: str) -> None:
        """Have up to `count` workers import `modules` now, while the caller gets the tasks ready."""
        while len(self._workers) < min(count, self.size):
            self._workers.append(_Worker(self._inbox, not self._workers, modules))

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[tuple[Task, Result | Failure]]:
        """Each task with its outcome, in any order. A task whose worker dies gets one more try."""
        fresh = (_Job(task) for task in tasks)
        waiting: deque[_Job[Task]] = deque()
        while not self._interrupted:
            self._hand_out(function, fresh, waiting)
            busy = [each for each in self._workers if each.jobs]
            if not busy:
                return
            before, sender, message = time.monotonic(), None, None
            with suppress(Empty):
                sender, message = self._inbox.get(timeout=_TICK_S)
            # Time spent stopped (Ctrl-Z, a closed lid) is not held against a task.
            elapsed_s = min(time.monotonic() - before, 2 * _TICK_S)
            if sender and sender in self._workers:
                yield from self._hear(sender, message, waiting)
            for each in busy:
                each.waited_s = 0 if each is sender else each.waited_s + elapsed_s
                if each.waited_s > (self._timeout_s if each.started else _START_S):
                    yield from self._bury(each, waiting, hung=True)

    def _hand_out(self, function: Callable[[Any], Any], fresh: Iterator[_Job[Any]], waiting: deque[_Job[Any]]) -> None:
        while True:
            # Looking ahead tells when the batch is nearly done; the last tasks then go to whoever is free.
            while len(waiting) <= _QUEUED * self.size and (job := next(fresh, None)):
                waiting.append(job)
            if not waiting:
                return
            if all(each.jobs for each in self._workers):
                self.start(len(self._workers) + 1)
            idlest = min(self._workers, key=lambda each: len(each.jobs))
            if len(idlest.jobs) >= (_QUEUED if len(waiting) > _QUEUED * self.size else 1):
                return
            idlest.give(function, waiting.popleft())

    def _hear(self, each: _Worker, message: bytes | None, waiting: deque[_Job[Any]]) -> Iterator[tuple[Any, Any]]:
        if message is None:
            yield from self._bury(each, waiting, hung=False)
        elif each.started:
            yield each.jobs.popleft().task, pickle.loads(message)
        each.started = True

    def _bury(self, each: _Worker, waiting: deque[_Job[Any]], hung: bool) -> Iterator[tuple[Any, Failure]]:
        each.kill()
        self._workers.remove(each)
        self._stillborn = 0 if each.started else self._stillborn + 1
        if self._stillborn > 2 * self.size:
            raise StoppedError("Worker processes die before they take any work. Is there enough memory for --jobs?")
        if not each.jobs:
            return
        suspect, *bystanders = each.jobs
        waiting.extendleft(bystanders)
        suspect.deaths += each.started
        if each.started and hung:
            yield suspect.task, Failure.of_timeout(self._timeout_s)
        elif suspect.deaths > 1:
            yield suspect.task, Failure.of_death()
        else:
            waiting.appendleft(suspect)
