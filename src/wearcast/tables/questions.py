"""Questions for the user, and the wording that messages share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from wearcast.core.errors import InputError


class Question(InputError):
    """A file can be read in several ways. `option` settles it, with one of `choices`."""

    def __init__(self, message: str, option: str | None = None, choices: Sequence[str] = ()):
        super().__init__(message, option)
        self.choices = tuple(choices)


class NoRows(InputError):
    """A table has nothing under its header."""


def quoted(cell: object, most: int = 60) -> str:
    """A cell or a name in quotation marks, on one line and cut to `most` characters."""
    text = " ".join(str(cell).split())
    return f'"{text}"' if len(text) <= most else f'"{text[: most - 1]}…"'


def listed(
    names: Iterable[object], last: str = "and", most: int = 8, show: Callable[[Any], str] = quoted
) -> str:
    """Names in running text, as in: "a", "b" and 3 more. `show` writes each name."""
    names = list(names)
    shown = [show(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def row_ranges(rows: Any, most: int = 30) -> str:
    """Sorted row numbers in running text: "row 4" or "rows 2-5, 9, 12"."""
    rows = np.asarray(rows)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1)[:most] + 1)
    shown = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:most])
    more = f" and {len(runs[-1]):,} more" if len(runs) > most else ""
    return f"row{'s' * (len(rows) > 1)} {shown}{more}"
