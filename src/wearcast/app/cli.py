"""The command's entry point: it picks the subcommand, and turns errors into exit codes.

Nothing heavy is imported until a command runs, so that help and usage errors come at once.
"""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from textwrap import fill

from wearcast.app.console import print_remark
from wearcast.app.interrupts import reliable_interrupts
from wearcast.app.outputs import output_options
from wearcast.app.parsing import CommandParser, suggestion
from wearcast.app.running import print_result, run
from wearcast.app.spelling import with_flags
from wearcast.app.tools import TOOLS
from wearcast.catalogue import JOBS, job_called
from wearcast.core.errors import InputError
from wearcast.core.options import Job
from wearcast.core.version import __version__

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main() -> int:
    """Run the command in `sys.argv`, and return the exit code."""
    # Imports make many objects and little garbage, so collect less often, and not at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has every letter.
    try:
        with reliable_interrupts():
            return _run_command(*sys.argv[1:])
    except InputError as error:
        print_remark(f"Error: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED


def command_called(name: str) -> tuple[Job, CommandParser]:
    if name in TOOLS:
        return TOOLS[name], CommandParser(TOOLS[name], TOOLS[name].options)
    if name not in JOBS:
        near = suggestion(name, [*JOBS, *TOOLS])
        raise InputError(f'There is no command "{name}".{near} See wearcast --help.')
    job = job_called(name)
    return job, CommandParser(job, job.options | output_options(job))


def _run_command(name: str = "--help", *words: str) -> int:
    if name in ("--help", "-h", "--version"):
        print_result(__version__ if name == "--version" else _overview())
        return 0
    job, parser = command_called(name)
    if {"--help", "-h"} & set(words):
        print_result(parser.format_help().rstrip())
        return 0
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *origin, **more: print_remark(
            f"Warning: {with_flags(str(message), parser.options)}"
        )
        try:
            return _run(job, parser, words)
        except InputError as error:
            raise InputError(with_flags(str(error), parser.options)) from error


def _run(job: Job, parser: CommandParser, words: Sequence[str]) -> int:
    inputs, options = parser.understand(words)
    if job.name in JOBS:
        return run(job, inputs, options)
    job.run(inputs, options, None)
    return 0


def _overview() -> str:
    commands = [
        fill(job.about, 79, initial_indent=f"  {job.name:<17}", subsequent_indent=" " * 19)
        for job in (*map(job_called, JOBS), *TOOLS.values())
    ]
    return "\n\n".join(
        [
            "usage: wearcast COMMAND [OPTIONS]",
            "Rates, forecasts and remaining life from a few noisy measurements.",
            "\n".join(["Commands:", *commands]),
            "For a command's options: wearcast COMMAND --help. For the version: --version.",
            "New here? Try: wearcast example lasers",
        ]
    )
