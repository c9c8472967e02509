"""Making sure that Ctrl-C stops the command."""

import _thread
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def reliable_interrupts() -> Iterator[None]:
    """Raise an interrupt again if Python dropped it.

    Python drops one that arrives during a callback from C, and numba's compiler makes many such
    callbacks. Any error that the dropped interrupt caused is reported as the interrupt.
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
