"""Making sure that Ctrl-C stops the command."""

import _thread
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def no_interrupt_lost() -> Iterator[None]:
    """Python drops an interrupt that lands in a callback from C, as numba's compiler makes many.

    It is raised again a moment later, and any failure that it caused counts as the interrupt.
    """
    usual, again = sys.unraisablehook, threading.Timer(0.05, _thread.interrupt_main)

    def dropped(unraisable: Any) -> None:
        if not isinstance(unraisable.exc_value, KeyboardInterrupt):
            usual(unraisable)
        elif not again.ident:
            again.start()

    sys.unraisablehook = dropped
    try:
        yield
    finally:
        again.cancel()
        sys.unraisablehook = usual
        if again.ident:
            raise KeyboardInterrupt
