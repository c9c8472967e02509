"""Every job through Python, the command and the web page, on a small and a large input.

    python benchmarks/interfaces.py [JOB...] [--rows 10000]

The small input is the job's simulated example. The large one repeats its assets under new names, up
to about --rows rows (a tenth of that for the jobs that are not on the page). Where a job has no
assets, the example is the large input and its first quarter the small one.
Figures are seconds of processor time, from one run each after a warm-up.

Python is the call alone, in a process that has run it before. The command is a fresh process that
prints a table, and "with --out" also writes the four outputs. The page is a running server that
takes the upload, shows the settings, runs, and sends the report.
"""

import argparse
import gc
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pandas as pd

import wearcast
from wearcast.app.cli import command_called
from wearcast.app.examples import EXAMPLES, Example
from wearcast.app.spelling import flag
from wearcast.app.web import editing
from wearcast.app.web.pages import create_app
from wearcast.app.web.uploads import Workspaces
from wearcast.catalogue import JOBS, job_called
from wearcast.core.options import silent

# The papers' experiments refit at every origin and take minutes, so they run only if named.
SLOW = ("compare-filters", "compare-lags")
# The jobs that have no example of their own borrow one.
BORROWED = {
    "backtest": EXAMPLES["lasers"],
    "inspect": EXAMPLES["lasers"],
    "predict": replace(EXAMPLES["rig"], options={}),
}


def used() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds(work: Callable[[], object]) -> float:
    before = used()
    work()
    return used() - before


def write_inputs(name: str, example: Example, large: bool, rows: int) -> tuple[list[str], int]:
    """The input files, in the current folder, and how many rows the first has."""
    files = example.files()
    for file, content in files.items():
        Path(file).write_bytes(content)
    inputs = [file for file in files if file not in example.options.values()]
    table = wearcast.read(inputs[0])
    has_assets = "asset" in job_called(name).options and table.dtypes.iloc[0].kind == "O"
    if large == has_assets:
        names = table.columns[0]
        copies = (
            table.assign(**{names: table[names].astype(str) + f"x{copy}" * bool(copy)})
            for copy in range(max(rows // len(table), 2))
        )
        table = pd.concat(copies) if large else table[: max(len(table) // 4, 10)]
        inputs[0] = f"{Path(inputs[0]).stem}.csv"
        table.to_csv(inputs[0], index=False)
    return ["../fit/rig_model.json"] * (name == "predict") + inputs, len(table)


def through_page(name: str, example: Example, inputs: list[str]) -> float:
    before = used()
    workspaces = Workspaces(Path.cwd())
    client = create_app(workspaces).test_client()
    others = [text for text in example.options.values() if Path(text).is_file()]
    files = [(Path(file).open("rb"), file) for file in (*inputs, *others)]  # noqa: SIM115
    address = client.post("/uploads", data={"table": files}).location
    space = workspaces.find(address.split("/")[2])
    typed = {option: text for option, text in example.options.items() if text not in others}
    space.draft = editing.with_options_typed(replace(space.draft, job_name=name), typed)
    client.get(address)
    run = client.post(address, data={"run": "yes"}).location
    if not space.runs or not space.runs[0].ended.wait() or space.runs[0].error:
        sys.exit(re.search(r'"alert">([^<]*)', client.get(address).text)[1])
    client.get(f"{run}report")
    taken = used() - before
    client.get(f"{run}download/results.json")  # Let the downloads finish before the next timing.
    return taken


def measure(name: str, example: Example, large: bool, rows: int) -> list[str]:
    job = job_called(name)
    inputs, count = write_inputs(name, example, large, rows if job.main else rows // 10)
    words = [*inputs, *(f"{flag(option)}={text}" for option, text in example.options.items())]
    given, options = command_called(name)[1].understand(words)
    options = {option: value for option, value in options.items() if option in job.options}

    def command(*more: str) -> None:
        line = [sys.executable, "-m", "wearcast", name, *words, *more]
        subprocess.run(line, check=True, capture_output=True)

    ways = [lambda: job.run(given, options, silent), command, lambda: command("--out", "out")]
    if not large:
        through_page(name, example, inputs) if job.main else ways[0]()
    times = [*map(seconds, ways), *([through_page(name, example, inputs)] if job.main else [])]
    return [f"{count:,}", *(f"{taken:.2f}" for taken in times)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time every job through every interface.")
    parser.add_argument("jobs", nargs="*", default=[name for name in JOBS if name not in SLOW])
    parser.add_argument("--rows", type=int, default=10_000)
    chosen = parser.parse_args()
    gc.set_threshold(100_000)  # As the command and its server do.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    headings = ("Rows", "Python", "Command", "with --out", "Page")
    print(f"{'Job':<16}" + "".join(f"{heading:>12}" for heading in headings))
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen.jobs:
            own = (one for one in EXAMPLES.values() if one.command == name)
            example = next(own, None) or BORROWED.get(name, EXAMPLES["coupons"])
            Path(folder, name).mkdir()
            with chdir(Path(folder, name)):
                for large in (False, True):
                    cells = measure(name, example, large, chosen.rows)
                    print(f"{name:<16}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
