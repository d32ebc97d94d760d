"""The life of a local worker process, which `launch` starts."""

import ctypes
import importlib
import logging
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress

from gumbelscan.batch.launch import GREETING
from gumbelscan.batch.tasks import attempt
from gumbelscan.core.heap import keep_freed_memory, sweep_seldom

_PR_SET_PDEATHSIG = 1
_FOLLOWING_S = 1.0


def serve(parent_pid: int, speaks: bool, modules: tuple[str, ...]) -> None:
    """Import `modules`, greet the parent, and answer each task until the parent has gone.

    Tasks and outcomes are pickled twice, so that one which cannot be unpickled leaves the stream intact.
    """
    tasks, outcomes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):  # no library may read the tasks, or print among the outcomes
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    _set_up(parent_pid, speaks)
    for module in modules:
        importlib.import_module(module)
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        outcomes.write(GREETING)
        while True:
            outcomes.flush()
            pickle.dump(pickle.dumps(attempt(_do, pickle.load(tasks))), outcomes)
    os._exit(0)


def _do(message: bytes) -> object:
    function, task = pickle.loads(message)
    return function(task)


def _set_up(parent_pid: int, speaks: bool) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if not speaks:
        logging.getLogger("gumbelscan").setLevel(logging.ERROR)
    if sys.platform == "linux":
        # The kernel can end a worker that is stuck in C code, which a thread cannot.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_follow, args=[parent_pid], daemon=True).start()
    sweep_seldom()
    keep_freed_memory()


def _follow(parent_pid: int) -> None:
    time.sleep(_FOLLOWING_S)  # a short job is over by then, and need not wait for psutil to load
    import psutil

    while psutil.pid_exists(parent_pid):
        time.sleep(_FOLLOWING_S)
    os._exit(1)
