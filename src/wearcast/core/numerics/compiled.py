"""The one way to compile a hot loop."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they use vector instructions; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
}


class _OptionalCache(FunctionCache):
    """The cache only saves time, so one that is damaged or has no room must not stop a run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


class _CompilingLog(event.Listener):
    """Lets an interface say why a first run is slow. Cached code raises no event."""

    def on_start(self, event: object) -> None:
        logging.getLogger("wearcast.compiling").info("Compiling for this machine.")

    def on_end(self, event: object) -> None:
        """Only the start is worth telling."""


event.register("numba:compile", _CompilingLog())


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code if there is anywhere to write it.

    A compiled function may call only those in its own file: the cache cannot see others change.
    """
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # No folder can be written to.
        dispatcher._cache = _OptionalCache(function)
    return cast(Function, dispatcher)
