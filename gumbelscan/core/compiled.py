"""The one way that loops are compiled. numba is slow to load, so it is loaded by the first loop to run."""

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
        compiled = _numba().njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return cast(Function, _numba().njit(**_OPTIONS)(function))
    compiled._cache = _quick_cache()(function)
    return cast(Function, compiled)


@cache
def _quick_cache() -> type:
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    class QuickCache(FunctionCache):
        """numba's own refreshes its context first. That loads all of the compiler, and SciPy, for no finished code."""

        def load_overload(self, signature: Any, context: Any) -> Any:
            rtsys.initialize(context)
            context.refresh = lambda: None
            try:
                return super().load_overload(signature, context)
            finally:
                del context.refresh

    return QuickCache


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
