"""Running a call for a command, and handing over its result."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

from wearcast.app.console import compiling_notice, progress_bar, remark
from wearcast.app.options import Output
from wearcast.core.progress import Progress


def run(work: Callable[[Progress], Any], output: Output | None) -> None:
    """Results work some parts out on first use, so the bar stays until all is handed over."""
    with compiling_notice(), progress_bar() as progress:
        hand_over(work(progress), output or Output())


def hand_over(result: Any, output: Output) -> None:
    """Files come first: if they cannot be written, nothing is printed as though all were well."""
    if output.out is not None:
        from wearcast.report.writing import write_outputs

        write_outputs(result, output.out, command=shlex.join(["wearcast", *sys.argv[1:]]))
    if output.json:
        from wearcast.report.exports import as_json

        print(as_json(result))
    else:
        from wearcast.report.terminal import show

        show(result)
    if output.out is not None:
        remark(f"The report is {output.out / 'report.html'}, with the results beside it.")
