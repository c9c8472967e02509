"""Options and calls, spelt as the command takes them."""

import re
import shlex
import sys
from collections.abc import Collection, Iterable, Mapping

from wearcast.core.options import respell_options


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def with_flags(message: str, options: Collection[str]) -> str:
    """A message in which `as_of` reads --as-of, and `dayfirst=False` reads --no-dayfirst."""

    def spell(name: str, value: str | None) -> str | None:
        if name not in options:
            return None
        given = {"True": True, "False": False}.get(value, value) if value else True
        return shell_line(_flag_words(name, given))

    return respell_options(message, spell)


def command_line(command: str, files: Iterable[str], options: Mapping[str, object]) -> str:
    words = [word for option, value in options.items() for word in _flag_words(option, value)]
    return shell_line(["wearcast", command, *files, *words])


def shell_line(words: Iterable[str]) -> str:
    """Words as one line that pastes into this system's shells."""
    return (
        " ".join(map(_quoted_for_windows, words)) if sys.platform == "win32" else shlex.join(words)
    )


def _quoted_for_windows(word: str) -> str:
    """Double quotes are the only kind that both cmd and PowerShell take.

    `subprocess.list2cmdline` quotes for programs, not shells: it leaves "&" and "(" bare.
    """
    if re.fullmatch(r"[\w\-./\\:=+]+", word):
        return word
    word = re.sub(r'(\\+)(?="|$)', r"\1\1", word)
    return '"' + word.replace('"', '""') + '"'


def _flag_words(option: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag(option if value else f"no_{option}")]
    if isinstance(value, Mapping):
        value = [f"{name}={_text(item)}" for name, item in value.items()]
    items = [_text(item) for item in (value if isinstance(value, list) else [value])]
    if any(item.startswith("-") for item in items):
        return [f"{flag(option)}={item}" for item in items]
    return [flag(option), *items]


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
