"""The life of a local worker process."""

import ctypes
import faulthandler
import gc
import importlib
import logging
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from gumbelscan.batch.tasks import attempt

ENVIRONMENT = {
    # One thread each: the workers fill the cores, and sums do not depend on a thread count.
    **dict.fromkeys(
        [
            "OMP_NUM_THREADS",
            "OPENBLAS_NUM_THREADS",
            "MKL_NUM_THREADS",
            "VECLIB_MAXIMUM_THREADS",
            "OPENCV_FOR_THREADS_NUM",
        ],
        "1",
    ),
    # glibc would hand every image-sized array back to the system, and fault it in again for the next frame.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
_PR_SET_PDEATHSIG = 1


def serve(tasks: Connection, outcomes: Connection, parent_pid: int, speaks: bool, modules: tuple[str, ...]) -> None:
    """Import `modules`, greet the parent, and answer each task until the parent has gone."""
    _set_up(parent_pid, speaks)
    for module in modules:
        importlib.import_module(module)
    with suppress(EOFError, OSError):
        outcomes.send_bytes(b"ready")
        while True:
            outcome = attempt(_do, tasks.recv_bytes())
            outcomes.send_bytes(pickle.dumps(outcome))


def _do(message: bytes) -> object:
    function, task = pickle.loads(message)
    return function(task)


def _set_up(parent_pid: int, speaks: bool) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it. Only a worker that `speaks` passes notices on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()  # a crash is reported as a failed row
    if not speaks:
        logging.getLogger("gumbelscan").setLevel(logging.ERROR)
    if sys.platform == "linux":
        # The kernel can end a worker that is stuck in C code, which a thread cannot.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_follow, args=[parent_pid], daemon=True).start()
    # Importing numba makes many objects, which the default threshold would sweep again and again.
    gc.set_threshold(100_000)


def _follow(parent_pid: int) -> None:
    while psutil.pid_exists(parent_pid):
        time.sleep(0.5)
    os._exit(1)
