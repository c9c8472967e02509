"""A call, spelt as the command that would make it."""

import shlex
from collections.abc import Iterable, Mapping


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def command_line(command: str, files: Iterable[str], options: Mapping[str, object]) -> str:
    words = ["wearcast", command, *files]
    for option, value in options.items():
        if isinstance(value, bool):
            words.append(flag(option if value else f"no_{option}"))
        elif str(value).startswith("-"):
            words.append(f"{flag(option)}={value}")
        else:
            words += [flag(option), str(value)]
    return shlex.join(words)
