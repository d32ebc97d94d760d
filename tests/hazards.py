"""Tasks that misbehave, and ways to watch the processes that run them."""

import gc
import os
import pickle
import time
from io import BufferedWriter
from pathlib import Path

import psutil


def obey(order):
    if order == "die":
        os._exit(3)
    if order == "hang":
        time.sleep(60)
    if order == "die while answering":
        (pipe,) = (each for each in gc.get_objects() if type(each) is BufferedWriter and each.fileno() > 2)
        os.write(pipe.fileno(), pickle.dumps(bytes(1000))[:100])
        os._exit(3)
    if order == "print":
        print("chatter", flush=True)
    if order == "raise":
        raise KeyError("oops")
    if isinstance(order, Path) and not order.exists():  # dies the first time only
        order.touch()
        os._exit(3)
    return f"did {order}"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def booby_trapped(folder):
    """An environment in which opening a file named kills.* or hangs.* does just that to the process."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        "def trap(event, args):\n"
        "    name = os.path.basename(str(args[0])) if event == 'open' else ''\n"
        "    if name.startswith('kills.'): os._exit(3)\n"
        "    if name.startswith('hangs.'): time.sleep(600)\n"
        "sys.addaudithook(trap)\n"
    )
    return os.environ | {"PYTHONPATH": str(folder)}
