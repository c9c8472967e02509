"""Running a job for the command, and handing over its result."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wearcast.app.console import compiling_notice, print_remark, progress_bar
from wearcast.app.outputs import HEADING, document_for_interface, extra_file, output_options
from wearcast.app.spelling import shell_line, with_flags
from wearcast.core.errors import InputError
from wearcast.core.options import Job

if TYPE_CHECKING:
    from wearcast.report.parts import Document

NEEDS_ACTION = 3


def run(job: Job, inputs: Sequence[Any], given: Mapping[str, Any]) -> int:
    """Give the exit code. Nothing is printed until all has gone well, files included."""
    options = {name: value for name, value in given.items() if name not in output_options(job)}
    with compiling_notice(), progress_bar() as progress:
        result = job.run(inputs, options, progress)
        document = document_for_interface(result, lambda text: with_flags(text, job.options))
        document = replace(document, **{name: given[name] for name in HEADING if name in given})
        text = printed(document, given.get("json", False))
        progress("Writing the results", 0, 0)
        remarks = _write_files(job, result, document, given)
    print_result(text)
    if remarks:
        print_remark("\n".join(["", *remarks]))
    return NEEDS_ACTION if given.get("fail_on_alarm") and _needs_action(result, document) else 0


def _needs_action(result: Any, document: "Document") -> bool:
    """Whether anything is past its limit or overdue, as the job or its report's first page says."""
    return document.gravity == "alarm" or document.overdue or getattr(result, "needs_action", False)


def printed(result: Any, json: bool) -> str:
    """A result, or its document, as standard output gets it."""
    if json:
        from wearcast.report.exports import as_json

        return as_json(result)
    from wearcast.report.terminal import terminal_text

    return terminal_text(result)


def print_result(text: str) -> None:
    """Print to standard output, which may be a full disk or a closed pipe."""
    try:
        print(text, flush=True)
    except OSError as error:
        # Python flushes again as it exits, so give that somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


def _write_files(
    job: Job, result: Any, document: "Document", given: Mapping[str, Any]
) -> list[str]:
    """Write all the files that were asked for, or none, and say where they are."""
    extras = {Path(given[name]): one for name, one in job.extra_files.items() if name in given}
    also = {path: extra_file(one, result, document) for path, one in extras.items()}
    remarks = [f"The {one.label.lower()} is {path}." for path, one in extras.items()]
    if "out" in given:
        from wearcast.report.writing import write_outputs

        command = shell_line(["wearcast", *sys.argv[1:]])
        first, *others = write_outputs(document, given["out"], command, also=also)
        beside = f"The report is {first}, with the results beside it."
        remarks.insert(0, beside if others else f"Wrote {first}.")
    elif also:
        from wearcast.core.files import write_whole

        write_whole(also, document.sources)
    return remarks
