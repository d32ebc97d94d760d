"""Keep the allocator from handing memory back to the system between one image and the next."""

from functools import cache


@cache
def keep_freed_memory() -> None:
    """glibc keeps up to twice the largest block that it has seen freed, of at most 32 MB. This one is never touched.

    Otherwise every image's arrays are faulted in anew, which is a seventh of the time of a search or of learning.
    """
    bytes(30 << 20)
