"""What the command says on standard error, so that standard output holds the result alone."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wearcast.core.progress import Progress, silent

_PATIENCE = 1.0  # Seconds of work before a bar is worth drawing.


def remark(message: str) -> None:
    """Messages quote users' text, so whatever could steer a terminal is spelt out."""
    shown = (
        c if c.isprintable() or c.isspace() and c >= " " or c == "\n" else ascii(c)[1:-1]
        for c in message
    )
    print("".join(shown), file=sys.stderr, flush=True)


def show_warning(message: Warning | str, *origin: Any, **more: Any) -> None:
    remark(f"Warning: {message}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar for work that takes a while, on a terminal only. It leaves no trace."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, due = bar.add_task(""), time.monotonic() + _PATIENCE

    def tell(stage: str, done: int, total: int) -> None:
        bar.update(task, description=stage, completed=done, total=total)
        if done < total and time.monotonic() > due:
            bar.start()
        elif bar.live.is_started:
            bar.stop()

    try:
        yield tell
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def compiling_notice() -> Iterator[None]:
    """Say once why a first run is slow. Code that comes from numba's cache raises no event."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, event: object) -> None:
            if not self.said:
                self.said = True
                remark("First run: compiling for this machine. It takes some seconds, once.")

        def on_end(self, event: object) -> None:
            """The result that follows says that it is over."""

    with event.install_listener("numba:compile", Notice()):
        yield
