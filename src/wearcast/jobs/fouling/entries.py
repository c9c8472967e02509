"""Checked access to the entries of a settings file."""

import hashlib
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any

from wearcast.core.errors import InputError
from wearcast.core.measures.units import same_unit
from wearcast.core.source import Source

Tag = str | float  # A column's name, or the constant that stands in for it.

_OPTION = "exchanger"
_LARGEST_FILE = 1 << 20


@dataclass(frozen=True)
class Entries:
    """One section of a file. Every refusal names the file, the entry and its unit.

    `owner` is the exchanger that the entries describe, where the file has several.
    """

    values: Mapping[str, Any]
    source: Source
    section: str = ""
    owner: str = ""

    @classmethod
    def read(cls, given: str | Path | Mapping[str, Any]) -> "Entries":
        if isinstance(given, Mapping):
            return cls(_folded(given), Source("the exchanger"))
        path = Path(given)
        name = getattr(given, "name", path.name)  # An upload knows the name that it came with.
        try:
            if path.stat().st_size > _LARGEST_FILE:
                raise InputError(f"{name} is over 1 MB: it is no exchanger file.", _OPTION)
            content = path.read_bytes()
            # Only comments and names can be other than ASCII.
            values = tomllib.loads(content.decode("utf-8-sig", errors="replace"))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.", _OPTION) from error
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{name} is not TOML in UTF-8: {error}.", _OPTION) from error
        if not values:
            raise InputError(f"{name} has no entries.", _OPTION)
        return cls(_folded(values), Source(name, path, hashlib.sha256(content).hexdigest()))

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def refusal(self, key: str, problem: str) -> InputError:
        place = f" under [{self.section}]" if self.section else ""
        place += f" for {self.owner}" if self.owner else ""
        return InputError(f'{self.source.name}: "{key}"{place} {problem}', _OPTION)

    def each(self, key: str) -> list["Entries"]:
        """The entries of each [[key]] section, laid over those at the top of the file, which they
        all share. Sections may also be named, as [key.E-101]. Without any, it is just the top."""
        shared = {name: value for name, value in self.values.items() if name.rstrip("s") != key}
        parts = self.values.get(key, self.values.get(f"{key}s"))
        if parts is None:
            return [self]
        if isinstance(parts, Mapping) and all(isinstance(one, Mapping) for one in parts.values()):
            parts = [{"name": name, **own} for name, own in parts.items()]
        listed = isinstance(parts, list | tuple) and all(isinstance(one, Mapping) for one in parts)
        if not listed or not parts:
            raise self.refusal(key, f"must be sections that each begin with [[{key}]].")
        found = [_laid_over(shared, _folded(own)) for own in parts]
        return [
            replace(self, values=own, owner=str(own.get("name", f"{key} {number}")))
            for number, own in enumerate(found, 1)
        ]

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
        return replace(self, values=_folded(self.values[key]), section=key).only(keys)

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


def _laid_over(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """An exchanger's own entries replace the shared ones, also within a section such as [hot]."""
    sections = {
        key: _folded(shared[key]) | _folded(value)
        for key, value in own.items()
        if isinstance(value, Mapping) and isinstance(shared.get(key), Mapping)
    }
    return {**shared, **own, **sections}


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
