"""What the command says on standard error, so that standard output holds the result alone."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from wearcast.core.options import Progress, silent

_BAR_DELAY = 1.0  # Seconds of work before a progress bar is drawn.


def print_remark(message: str) -> None:
    """Print a message. It may quote users' text, so control characters are escaped."""
    from wearcast.report.escaping import plain

    print("\n".join(map(plain, message.split("\n"))), file=sys.stderr, flush=True)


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
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("Working", total=None)

    def show_progress(stage: str, done: int, total: int) -> None:
        """Between stages the bar pulses, as it does for a stage of unknown length."""
        bar.tasks[task].total = total if done < total else None
        bar.update(task, description=stage, completed=done)

    wait = threading.Timer(_BAR_DELAY, bar.start)
    wait.start()
    try:
        yield show_progress
    finally:
        wait.cancel()
        wait.join()
        if bar.live.is_started:
            bar.stop()


@contextmanager
def compiling_notice() -> Iterator[None]:
    """Say once why a first run is slow."""
    log = logging.getLogger("wearcast.compiling")

    def notice(record: logging.LogRecord) -> bool:
        log.setLevel(logging.WARNING)
        print_remark("First run: compiling for this machine. It takes some seconds, once.")
        return False

    log.setLevel(logging.INFO)
    log.addFilter(notice)
    try:
        yield
    finally:
        log.removeFilter(notice)
        log.setLevel(logging.NOTSET)
