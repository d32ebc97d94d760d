"""The progress bar."""

import threading
from typing import Any

from tqdm import tqdm

# The monitor thread only adjusts the refresh rate, and the default lock is a system semaphore that SIGKILL would leak.
tqdm.monitor_interval = 0
tqdm.set_lock(threading.RLock())


def progress_bar(total: int, show: bool, unit: str = "frame") -> Any:
    """A tqdm bar on standard error, drawn only if `show` and that is a terminal."""
    return tqdm(total=total, unit=unit, disable=None if show else True, leave=False, dynamic_ncols=True)
