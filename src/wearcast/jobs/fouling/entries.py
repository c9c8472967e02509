"""Checked access to the entries of a settings file."""

import hashlib
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any

from wearcast.core.errors import InputError
from wearcast.core.source import Source
from wearcast.core.units import same_unit

Tag = str | float  # A column's name, or the constant that stands in for it.

_OPTION = "exchanger"
_LARGEST_FILE = 1 << 20


@dataclass(frozen=True)
class Entries:
    """One section of a file. Every refusal names the file, the entry and its unit."""

    values: Mapping[str, Any]
    source: Source
    section: str = ""

    @classmethod
    def read(cls, given: str | Path | Mapping[str, Any]) -> "Entries":
        if isinstance(given, Mapping):
            return cls(_folded(given), Source("the exchanger"))
        path = Path(given)
        try:
            if path.stat().st_size > _LARGEST_FILE:
                raise InputError(f"{path.name} is over 1 MB: it is no exchanger file.", _OPTION)
            content = path.read_bytes()
            # Only comments and names can be other than ASCII.
            values = tomllib.loads(content.decode("utf-8-sig", errors="replace"))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.", _OPTION) from error
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path.name} is not TOML in UTF-8: {error}.", _OPTION) from error
        if not values:
            raise InputError(f"{path.name} has no entries.", _OPTION)
        return cls(_folded(values), Source(path.name, path, hashlib.sha256(content).hexdigest()))

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def refusal(self, key: str, problem: str) -> InputError:
        place = f" under [{self.section}]" if self.section else ""
        return InputError(f'{self.source.name}: "{key}"{place} {problem}', _OPTION)

    def only(self, keys: Sequence[str]) -> "Entries":
        """Refuse any other entry, since a misspelt one would silently take its default."""
        for key in self.values:
            if key not in keys:
                near = get_close_matches(key, keys, 1)
                hint = f'Did you mean "{near[0]}"?' if near else f"Use {', '.join(keys)}."
                raise self.refusal(key, f"is not an entry here. {hint}")
        return self

    def part(self, key: str, keys: Sequence[str]) -> "Entries":
        if not isinstance(self.values.get(key), Mapping):
            raise self.refusal(key, f"is missing: add a section [{key}] with {', '.join(keys)}.")
        return Entries(_folded(self.values[key]), self.source, key).only(keys)

    def number(
        self, key: str, unit: str, low: float, high: float, default: float | None = None
    ) -> float:
        value = self._get(key, default, f"a number, in {unit}")
        if not _is_number(value) or not low <= value <= high:
            wanted = f"a number from {low:g} to {high:g}, in {unit}"
            wanted += ", without quotes" if isinstance(value, str) else ""
            raise self.refusal(key, f"must be {wanted}; it is {value!r}.")
        return float(value)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        wanted = "one of " + ", ".join(f'"{choice}"' for choice in choices)
        value = self._get(key, default, wanted)
        text = re.sub(r"[\s_-]", "", str(value)).casefold()
        spelled = (c for c in choices if text == c.replace("_", "") or same_unit(str(value), c))
        if (chosen := next(spelled, None)) is None:
            raise self.refusal(key, f"must be {wanted}; it is {value!r}.")
        return chosen

    def tags(self, key: str, unit: str) -> tuple[Tag, ...]:
        """One tag, or a list of them whose mean is wanted."""
        wanted = f"a column's name in quotes, or a constant in {unit}"
        value = self._get(key, None, wanted)
        tags = tuple(value) if isinstance(value, list | tuple) else (value,)
        if not tags or not all(isinstance(tag, str) or _is_number(tag) for tag in tags):
            raise self.refusal(key, f"must be {wanted}; it is {value!r}.")
        return tags

    def text(self, key: str) -> str | None:
        return str(self.values[key]) if key in self else None

    def _get(self, key: str, default: Any, wanted: str) -> Any:
        if key not in self and default is None:
            raise self.refusal(key, f"is missing. It is {wanted}.")
        return self.values.get(key, default)


def _folded(values: Mapping[str, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in values.items() if value is not None}


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
