"""Starting a worker process. This module imports next to nothing, so that a worker can start before all else."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

Process = subprocess.Popen[bytes]

GREETING = b"ready for tasks\n"

# One thread each: the workers fill the cores, and sums do not depend on a thread count.
_LIBRARIES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")
_ENVIRONMENT = dict.fromkeys([*(f"{each}_THREADS" for each in _LIBRARIES), "OPENCV_FOR_THREADS_NUM"], "1")

_waiting: list[Process] = []


def launch(speaks: bool, modules: tuple[str, ...]) -> Process:
    """A worker that imports `modules`, and then answers on its output the tasks that come to its input.

    Only one that `speaks` passes notices on. It has a process group of its own, which leaves Ctrl-C to the parent.
    """
    if speaks and _waiting:
        return _waiting.pop()
    program = (
        f"import sys; sys.path[:] = {list(map(str, sys.path))!a}; "
        f"from gumbelscan.batch.worker import serve; serve({os.getpid()}, {speaks}, {modules!a})"
    )
    return subprocess.Popen(
        [sys.executable, "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ENVIRONMENT,
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


@contextmanager
def head_start(*modules: str) -> Iterator[None]:
    """Launch the next pool's first worker now, so that it loads its libraries while this process loads its own."""
    _waiting.append(launch(True, modules))
    try:
        yield
    finally:
        while _waiting:
            with _waiting.pop() as unused:
                unused.kill()
