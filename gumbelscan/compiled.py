"""The one way that loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but `nnan` and `ninf`, under which comparisons with NaN and infinity are undefined.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
    "error_model": "numpy",
    "nogil": True,
}


class _CompileNotice(event.Listener):
    """Says once why the first run after installing is slow."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("gumbelscan."):
            self.said = True
            logging.getLogger("gumbelscan").warning("Compiling for this processor: a few seconds, on first use only.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function) -> Function:
    """Compile `function` on first use and keep the result on disk, where there is a writable folder for it.

    The cache notices changes to the function's own file only, so a kernel and its helpers belong together.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))
