"""Keep the allocator and the garbage collector from work that the next image or import would undo."""

import gc
from functools import cache


def sweep_seldom() -> None:
    """For processes of our own. Imports make many objects, which the default threshold would sweep again and again."""
    gc.set_threshold(200_000)


@cache
def keep_freed_memory() -> None:
    """glibc keeps up to twice the largest block that it has seen freed, of at most 32 MB. This one is never touched.

    Otherwise every image's arrays are faulted in anew, which is a seventh of the time of a search or of learning.
    """
    bytes(30 << 20)
