"""Rewrites the generated part of command.md from the commands themselves.

python docs/command_tables.py
"""

from collections import defaultdict
from pathlib import Path

from wearcast.app.cli import command_called
from wearcast.app.examples import EXAMPLES
from wearcast.app.parsing import help_text, input_placeholder, placeholder
from wearcast.app.spelling import flag, with_flags
from wearcast.app.tools import TOOLS
from wearcast.catalogue import JOBS
from wearcast.core.options import Kind, Option

PAGE = Path(__file__).with_name("command.md")
MARK = "<!-- The rest is written by command_tables.py. -->"
SHARED_BY = 3  # An option that so many commands take alike is listed once.


def table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def spelt(name: str, option: Option) -> str:
    flags = [flag(alias) for alias in (name, *option.aliases)]
    if Kind.YES_NO in option.kind:
        flags.append(flag(f"no_{name}"))
    return ", ".join(f"`{one} {placeholder(option)}".strip() + "`" for one in flags)


def generated() -> str:
    commands = {name: command_called(name) for name in (*JOBS, *TOOLS)}
    takers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, (_, parser) in commands.items():
        for option, one in parser.options.items():
            takers[spelt(option, one), with_flags(help_text(one), parser.options)].append(name)
    shared = [
        [*row, "all jobs" if names == list(JOBS) else ", ".join(names)]
        for row, names in takers.items()
        if len(names) >= SHARED_BY
    ]
    parts = ["## Shared options", table(["Option", "Meaning", "Commands"], shared)]
    for name, (job, parser) in commands.items():
        inputs = [input_placeholder(*item) for item in parser.inputs.items()]
        items = [
            list(row) for row, names in takers.items() if name in names and len(names) < SHARED_BY
        ]
        parts += [f"## {name}", f"`{' '.join(['wearcast', name, *inputs])}`: {job.about}"]
        parts.append(
            table(["Option", "Meaning"], items) if items else "It has only shared options."
        )
    examples = [[f"`{name}`", f"`{one.command}`", one.about] for name, one in EXAMPLES.items()]
    return "\n\n".join([*parts, "## The examples", table(["Name", "For", "Holds"], examples)])


def page() -> str:
    return f"{PAGE.read_text('utf-8').partition(MARK)[0]}{MARK}\n\n{generated()}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
