"""How a local worker process sets itself up."""

import ctypes
import faulthandler
import gc
import importlib
import logging
import os
import signal
import sys
import threading
import time

import psutil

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
    # With this set, loky leaves the fault handler alone; a crash is reported as a failed row instead.
    "PYTHONFAULTHANDLER": "0",
}
_PR_SET_PDEATHSIG = 1


def start(parent_pid: int, speaks: bool) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it. Only a worker that `speaks` passes notices on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()
    if not speaks:
        logging.getLogger("gumbelscan").setLevel(logging.ERROR)
    if sys.platform == "linux":
        # The kernel can end a worker that is stuck in C code, which a thread cannot.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_follow, args=[parent_pid], daemon=True).start()
    # Importing numba makes many objects, which the default threshold would sweep again and again.
    gc.set_threshold(100_000)


def load(modules: tuple[str, ...]) -> None:
    for module in modules:
        importlib.import_module(module)


def _follow(parent_pid: int) -> None:
    while psutil.pid_exists(parent_pid):
        time.sleep(0.5)
    os._exit(1)
