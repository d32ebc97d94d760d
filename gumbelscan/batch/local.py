"""Worker processes on this machine.

Each worker is a joblib (loky) executor of its own. When one dies or hangs, the task to blame is therefore the
oldest that it holds, and the other workers carry on. It also avoids Windows' limit of 61 processes to a pool.
`joblib.Parallel` cannot do this job: it has no time limit per task, and one death ends all of its workers.
"""

import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Self

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from gumbelscan.batch import worker
from gumbelscan.batch.tasks import Failure, Result, Task, attempt
from gumbelscan.core.errors import StoppedError

_TICK_S = 0.25
_START_S = 120.0
_QUEUED = 3  # tasks held by a worker, so that it need not wait for the parent between them


@dataclass
class _Job(Generic[Task]):
    task: Task
    deaths: int = 0


class _Worker:
    def __init__(self, speaks: bool, modules: tuple[str, ...] = ()) -> None:
        self.jobs: deque[tuple[_Job[Any], Future[Any]]] = deque()
        self.waited_s = 0.0
        self._executor = ProcessPoolExecutor(
            1, initializer=worker.start, initargs=(os.getpid(), speaks), env=worker.ENVIRONMENT
        )
        with _interrupt_held():
            self.started: Future[Any] = self._executor.submit(worker.load, modules)

    def give(self, function: Callable[[Any], Any], job: _Job[Any]) -> None:
        try:
            future = self._executor.submit(attempt, function, job.task)
        except BrokenProcessPool as error:
            future = Future()
            future.set_exception(error)
        self.jobs.append((job, future))

    def kill(self) -> None:
        self._executor.shutdown(kill_workers=True)


class LocalPool:
    """Up to `jobs` workers (None: one for each core), started when there is work for them and killed on exit."""

    def __init__(self, jobs: int | None = None, timeout_s: float = 60.0) -> None:
        self.size = jobs or cpu_count()
        self._timeout_s = timeout_s
        self._workers: list[_Worker] = []
        self._stillborn = 0

    def __enter__(self) -> Self:
        # loky replaces a worker that has grown large, and says so in words that would only alarm.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        return self

    def __exit__(self, *_: object) -> None:
        for each in self._workers:
            each.kill()
        self._workers.clear()

    def start(self, count: int, *modules: str) -> None:
        """Have up to `count` workers import `modules` now, while the caller gets the tasks ready."""
        while len(self._workers) < min(count, self.size):
            self._workers.append(_Worker(speaks=not self._workers, modules=modules))

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[tuple[Task, Result | Failure]]:
        """Each task with its outcome, in any order. A task whose worker dies gets one more try."""
        fresh = (_Job(task) for task in tasks)
        waiting: deque[_Job[Task]] = deque()
        while True:
            self._hand_out(function, fresh, waiting)
            busy = [each for each in self._workers if each.jobs]
            if not busy:
                return
            before = time.monotonic()
            wait([each.jobs[0][1] for each in busy], _TICK_S, FIRST_COMPLETED)
            # Time spent stopped (Ctrl-Z, a closed lid) is not held against a task.
            elapsed_s = min(time.monotonic() - before, 2 * _TICK_S)
            for each in busy:
                each.waited_s += elapsed_s
                yield from self._collect(each, waiting)

    def _hand_out(self, function: Callable[[Any], Any], fresh: Iterator[_Job[Any]], waiting: deque[_Job[Any]]) -> None:
        while True:
            # Looking ahead tells when the batch is nearly done; the last tasks then go to whoever is free.
            while len(waiting) <= _QUEUED * self.size and (job := next(fresh, None)):
                waiting.append(job)
            if not waiting:
                return
            idlest = min(self._workers, key=lambda each: len(each.jobs), default=None)
            if idlest is None or (idlest.jobs and len(self._workers) < self.size):
                idlest = _Worker(speaks=not self._workers)
                self._workers.append(idlest)
            if len(idlest.jobs) >= (_QUEUED if len(waiting) > _QUEUED * self.size else 1):
                return
            idlest.give(function, waiting.popleft())

    def _collect(self, each: _Worker, waiting: deque[_Job[Any]]) -> Iterator[tuple[Any, Any]]:
        while each.jobs and each.jobs[0][1].done():
            job, future = each.jobs[0]
            error = future.exception()
            if isinstance(error, BrokenProcessPool):
                yield from self._bury(each, waiting, hung=False)
                return
            each.jobs.popleft()
            each.waited_s = 0
            yield job.task, Failure.of(error) if isinstance(error, Exception) else future.result()
        if each.jobs and each.waited_s > (self._timeout_s if each.started.done() else _START_S):
            yield from self._bury(each, waiting, hung=True)

    def _bury(self, each: _Worker, waiting: deque[_Job[Any]], hung: bool) -> Iterator[tuple[Any, Failure]]:
        started = each.started.done() and not each.started.exception()
        each.kill()
        self._workers.remove(each)
        suspect, *bystanders = (job for job, _ in each.jobs)
        waiting.extendleft(bystanders)
        self._stillborn = 0 if started else self._stillborn + 1
        if self._stillborn > 2 * self.size:
            raise StoppedError("Worker processes die before they take any work. Is there enough memory for --jobs?")
        suspect.deaths += started
        if started and hung:
            yield suspect.task, Failure.of_timeout(self._timeout_s)
        elif suspect.deaths > 1:
            yield suspect.task, Failure.of_death()
        else:
            waiting.appendleft(suspect)


@contextmanager
def _interrupt_held() -> Iterator[None]:
    """A process started in here inherits the block, so that Ctrl-C cannot catch it half imported."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
