"""The one way that loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but `nnan` and `ninf`, under which comparisons with NaN and infinity are undefined.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
    "error_model": "numpy",
    "nogil": True,
}


def kernel(function: Function) -> Function:
    """Compile `function` on first use and keep the result on disk, where there is a writable folder for it.

    The cache notices changes to the function's own file only, so a kernel and its helpers belong together.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))
