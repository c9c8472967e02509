"""From what a user typed, in the command or on the page, to the value that Python would pass."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from wearcast.core.errors import InputError
from wearcast.core.options import Kind, Option

MANY = Kind.LIST | Kind.SEVERAL | Kind.PAIRS
_NUMBERS = Kind.NUMBER | Kind.INTEGER
_WORDS = Kind.TEXT | Kind.TIME | Kind.COLUMN | Kind.TABLE | Kind.FILE


def split_items(option: Option, words: Sequence[str]) -> list[str]:
    """The items of a list, given apart or as one word with commas.

    Where one name is usual, a comma and a space are part of it, as in "Tag, unit".
    """
    if len(words) == 1 and option.kind & MANY:
        words = re.split(",(?! )" if Kind.SEVERAL in option.kind else ",", words[0])
        return [item for word in words if (item := word.strip())]
    return [word.rstrip(",") for word in words] if option.kind & MANY else list(words)


def default_text(option: Option) -> str:
    """The default as a user would type it, if it is something to type."""
    default = option.default
    if default is None or isinstance(default, bool):
        return ""
    return ",".join(map(str, default)) if isinstance(default, tuple | list) else str(default)


def parse_value(name: str, option: Option, words: Sequence[str]) -> Any:
    """An option's value, from one word for each item."""
    kind = option.kind
    if Kind.PAIRS in kind:
        return dict(_parse_pair(name, option, word) for word in words)
    items = [_parse_item(name, kind, word) for word in words]
    return items if Kind.LIST in kind or (Kind.SEVERAL in kind and len(items) != 1) else items[-1]


def _parse_item(name: str, kind: Kind, word: str) -> Any:
    if kind & (Kind.SWITCH | Kind.YES_NO):
        return word == "yes"
    if kind & _NUMBERS:
        with suppress(ValueError):
            return int(word) if Kind.INTEGER in kind else float(word)
    if kind & _WORDS:
        return word
    wanted = "a whole number" if Kind.INTEGER in kind else "a number, such as 0.5 or 1200"
    raise InputError(f'`{name}` must be {wanted}; got "{word}".', name)


def _parse_pair(name: str, option: Option, word: str) -> tuple[str, Any]:
    """A name alone takes the option's first choice, if it has any."""
    key, equals, value = word.rpartition("=")
    if not equals and option.choices:
        key, value = word, next(iter(option.menu()))
    if not key.strip() or not value.strip():
        raise InputError(f'`{name}` needs a name and a value, as in temp=40; got "{word}".', name)
    kind = option.kind & ~Kind.COLUMN if option.kind & _NUMBERS else Kind.TEXT
    return key.strip(), _parse_item(name, kind, value.strip())
