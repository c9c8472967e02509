"""Running a call for a command, and handing over its result."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

from wearcast.app.console import compiling_notice, progress_bar, remark
from wearcast.app.options import Output
from wearcast.core.progress import Progress


def run(work: Callable[[Progress], Any], output: Output | None) -> None:
    """Nothing is printed until all has gone well, files included."""
    output = output or Output()
    with compiling_notice(), progress_bar() as progress:
        result = work(progress)
        text = printed(result, output.json)
        if output.out is not None:
            from wearcast.report.writing import write_outputs

            progress("Writing the report", 0, 0)
            command = shlex.join(["wearcast", *sys.argv[1:]])
            first, *others = write_outputs(result, output.out, command)
    print(text, flush=True)
    if output.out is not None:
        beside = f"The report is {first}, with the results beside it."
        remark("\n" + (beside if others else f"Wrote {first}."))


def printed(result: Any, json: bool) -> str:
    """A result as standard output gets it."""
    from rich.console import Console

    from wearcast.report.exports import as_json
    from wearcast.report.terminal import show

    if json:
        return as_json(result)
    console = Console()
    with console.capture() as captured:
        show(result, console)
    return captured.get().rstrip("\n")
