"""The one way that loops are compiled. numba takes half a second to load, so it is loaded by the first loop to run."""

import logging
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but `nnan` and `ninf`, under which comparisons with NaN and infinity are undefined.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
    "error_model": "numpy",
    "nogil": True,
}


def kernel(function: Function) -> Function:
    """`jit`, put off until the first call. Such a function is called from Python, and not from compiled code."""
    compiled = cache(lambda: jit(function))
    return cast(Function, wraps(function)(lambda *arguments: compiled()(*arguments)))


def jit(function: Function) -> Function:
    """Compile `function` on first use and keep the result on disk, where there is a writable folder for it.

    The cache notices changes to the function's own file only, so a kernel and its helpers belong together.
    """
    try:
        return cast(Function, _numba().njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, _numba().njit(**_OPTIONS)(function))


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class CompileNotice(event.Listener):
        """Says once why the first run after installing is slow."""

        said = False

        def on_start(self, event: Any) -> None:
            if not self.said and event.data["dispatcher"].py_func.__module__.startswith("gumbelscan."):
                self.said = True
                logging.getLogger("gumbelscan").warning("Compiling for this processor: a few seconds, once only.")

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:compile", CompileNotice())
    return numba
