"""Running a job for the command, and handing over its result."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wearcast.app.console import compiling_notice, progress_bar, remark
from wearcast.app.outputs import extra_file, output_options
from wearcast.app.spelling import joined, with_flags
from wearcast.core.errors import InputError
from wearcast.core.options import Job

NEEDS_ACTION = 3


def run(job: Job, inputs: Sequence[Any], given: Mapping[str, Any]) -> int:
    """Give the exit code. Nothing is printed until all has gone well, files included."""
    options = {name: value for name, value in given.items() if name not in output_options(job)}
    with compiling_notice(), progress_bar() as progress:
        result = job.run(inputs, options, progress)
        text = printed(result, given.get("json", False), job)
        progress("Writing the results", 0, 0)
        remarks = _written(job, result, given)
    say(text)
    if remarks:
        remark("\n".join(["", *remarks]))
    return NEEDS_ACTION if given.get("fail_on_alarm") and result.needs_action else 0


def printed(result: Any, json: bool, job: Job | None = None) -> str:
    """A result as standard output gets it."""
    if json:
        from wearcast.report.exports import as_json

        return as_json(result)
    from rich.console import Console

    from wearcast.report.terminal import show

    console = Console()
    if console.legacy_windows:  # It would print the codes for colours as they are.
        console = Console(color_system=None)
    with console.capture() as captured:
        show(result, console)
    return with_flags(captured.get().rstrip("\n"), job.options if job else ())


def say(text: str) -> None:
    """Print to standard output, which may be a full disk or a closed pipe."""
    try:
        print(text, flush=True)
    except OSError as error:
        # Python flushes again as it exits, so give that somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


def _written(job: Job, result: Any, given: Mapping[str, Any]) -> list[str]:
    """Write the files that were asked for, and say where they are."""
    extras = {name: Path(given[name]) for name in job.extra_files if name in given}
    if not extras and "out" not in given:
        return []
    from wearcast.core.files import write_whole
    from wearcast.report.parts import describe
    from wearcast.report.writing import write_outputs

    remarks, paths = [], []
    if "out" in given:
        heading = {name: given.get(name) for name in ("site", "author")}
        paths = write_outputs(result, given["out"], joined(["wearcast", *sys.argv[1:]]), **heading)
        beside = f"The report is {paths[0]}, with the results beside it."
        remarks.append(beside if paths[1:] else f"Wrote {paths[0]}.")
    for name, path in extras.items():
        kept = [*paths, *(source.path for source in describe(result).sources)]
        write_whole({path: extra_file(job.extra_files[name], result)}, kept)
        remarks.append(f"The {job.extra_files[name].label.lower()} is {path}.")
    return remarks
