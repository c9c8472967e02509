"""Questions for the user, and the wording that messages share."""

from collections.abc import Iterable, Sequence

from wearcast.core.errors import InputError


class Question(InputError):
    """A file can be read in several ways. `option` settles it, with one of `choices`."""

    def __init__(self, message: str, option: str | None = None, choices: Sequence[str] = ()):
        super().__init__(message, option)
        self.choices = tuple(choices)


class NoRows(InputError):
    """A table has nothing under its header."""


def quoted(cell: object, most: int = 60) -> str:
    text = " ".join(str(cell).split())
    return f'"{text}"' if len(text) <= most else f'"{text[: most - 1]}…"'


def listed(names: Iterable[object], last: str = "and", most: int = 8) -> str:
    """Names in running text: "a", "b" and 3 more."""
    names = list(names)
    shown = [quoted(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def flag(option: str) -> str:
    """An option as messages name it. Each interface respells it in its own way."""
    return f"`{option}`"
