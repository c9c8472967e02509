"""The command's front door: which commands there are, and how a run ends.

Nothing heavy is imported until a command runs, so that help and usage errors come at once.
"""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable

from cyclopts import App, CycloptsError, UnusedCliTokensError

from wearcast import __version__
from wearcast.app import assessing, starting, studying
from wearcast.app.console import remark, show_warning
from wearcast.app.interrupts import no_interrupt_lost
from wearcast.core.errors import InputError

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141

app = App(
    name="wearcast",
    help="Rates, forecasts and remaining life from a few noisy measurements.",
    help_epilogue="New here? Try: wearcast example lasers",
    help_format="plaintext",
    version=__version__,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    assessing.assess,
    assessing.thickness,
    assessing.fouling,
    assessing.backtest,
    studying.smooth,
    studying.fuse,
    studying.fit,
    studying.predict,
    starting.inspect,
    starting.example,
    starting.serve,
)
for place, command in enumerate(_COMMANDS):
    app.command(command, sort_key=place)


def main() -> int:
    """Run the command in `sys.argv`, and return the exit code."""
    # Imports make many objects and little garbage. Sweeping them less, and not at exit, is faster.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has every letter.
    try:
        with no_interrupt_lost(), warnings.catch_warnings():
            warnings.showwarning = show_warning
            command, given, _ = app.parse_args(print_error=False, exit_on_error=False)
            command(*given.args, **given.kwargs)
        sys.stdout.flush()
    except CycloptsError as error:
        remark(f"Error: {_usage_fault(error)}")
        return BAD_INPUT
    except InputError as error:
        remark(f"Error: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes again as it exits, so give that somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return 0


def _usage_fault(error: CycloptsError) -> str:
    fault = str(error).strip()
    if isinstance(error, UnusedCliTokensError):
        words = " ".join(error.unused_tokens or ())
        fault = f'Did not expect "{words}". Put quotes around a name that has spaces.'
    return f"{fault} See {' '.join(['wearcast', *(error.command_chain or ())])} --help."
