"""Checked access to the entries of an exchanger file."""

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

_LARGEST_FILE = 1 << 20  # Bytes.


@dataclass(frozen=True)
class Entries:
    """The entries at the top of a file, or under a `heading` such as [hot].

    `exchanger` is the one that they describe, where the file has several. Every error names the
    file, the entry and its unit.
    """

    values: Mapping[str, Any]
    source: Source
    heading: str = ""
    exchanger: str = ""

    @classmethod
    def read(cls, given: str | Path | Mapping[str, Any] | None) -> "Entries":
        if given is None or isinstance(given, Mapping):
            return cls(_normalised(given or {}), Source("the exchanger"))
        path = Path(given)
        name = getattr(given, "name", path.name)  # An upload knows the name that it came with.
        try:
            if path.stat().st_size > _LARGEST_FILE:
                raise InputError(f"{name} is over 1 MB: it is no exchanger file.", "exchanger")
            content = path.read_bytes()
            # Only comments and names can be other than ASCII.
            values = tomllib.loads(content.decode("utf-8-sig", errors="replace"))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.", "exchanger") from error
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{name} is not TOML in UTF-8: {error}.", "exchanger") from error
        if not values:
            raise InputError(f"{name} has no entries.", "exchanger")
        return cls(_normalised(values), Source(name, path, hashlib.sha256(content).hexdigest()))

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def error(self, key: str, problem: str) -> InputError:
        place = f" under [{self.heading}]" if self.heading else ""
        place += f" for {self.exchanger}" if self.exchanger else ""
        return InputError(f'{self.source.name}: "{key}"{place} {problem}', "exchanger")

    def split(self) -> list["Entries"]:
        """Each exchanger's entries: its own section, laid over those at the top of the file.

        Sections begin with [[exchanger]], or with a name as in [exchanger.E-101]. A file without
        any describes one exchanger.
        """
        shared = dict(self.values)
        sections = shared.pop("exchanger", shared.pop("exchangers", None))
        if sections is None:
            return [self]
        if isinstance(sections, Mapping) and _are_sections(sections.values()):
            sections = [{"name": name, **section} for name, section in sections.items()]
        if not (isinstance(sections, list | tuple) and _are_sections(sections)):
            raise self.error("exchanger", "must be sections that each begin with [[exchanger]].")
        exchangers = []
        for number, own in enumerate(map(_normalised, sections), 1):
            values = shared | own
            for key in own:  # A section such as [hot] is laid over entry by entry.
                if _are_sections([own[key], shared.get(key)]):
                    values[key] = _normalised(shared[key]) | _normalised(own[key])
            name = str(values.get("name", f"exchanger {number}"))
            exchangers.append(replace(self, values=values, exchanger=name))
        return exchangers

    def allow_only(self, keys: Sequence[str]) -> "Entries":
        """Refuse any other entry, since a misspelt one would silently take its default."""
        for key in self.values:
            if key not in keys:
                near = get_close_matches(key, keys, 1)
                hint = f'Did you mean "{near[0]}"?' if near else f"Use {', '.join(keys)}."
                raise self.error(key, f"is not an entry here. {hint}")
        return self

    def section(self, key: str, keys: Sequence[str]) -> "Entries":
        """The entries under the heading [key], which must be among `keys`."""
        if not isinstance(self.values.get(key), Mapping):
            raise self.error(key, f"is missing: add a section [{key}] with {', '.join(keys)}.")
        return replace(self, values=_normalised(self.values[key]), heading=key).allow_only(keys)

    def number(
        self, key: str, unit: str, low: float, high: float, default: float | None = None
    ) -> float:
        value = self._get(key, f"a number, in {unit}", default)
        if not _is_number(value) or not low <= value <= high:
            wanted = f"a number from {low:g} to {high:g}, in {unit}"
            wanted += ", without quotes" if isinstance(value, str) else ""
            raise self.error(key, f"must be {wanted}; it is {value!r}.")
        return float(value)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        """One of the choices, however it is spelt: "Shell and tube", or "°F" for "F"."""
        wanted = "one of " + ", ".join(f'"{choice}"' for choice in choices)
        value = self._get(key, wanted, default)
        letters = re.sub(r"[\s_-]", "", str(value)).casefold()
        for choice in choices:
            if letters == choice.replace("_", "") or same_unit(str(value), choice):
                return choice
        raise self.error(key, f"must be {wanted}; it is {value!r}.")

    def tags(self, key: str, unit: str) -> tuple[str | float, ...]:
        """One tag, or a list of them whose mean is wanted."""
        wanted = f"a column's name in quotes, or a constant in {unit}"
        value = self._get(key, wanted)
        tags = tuple(value) if isinstance(value, list | tuple) else (value,)
        if not tags or not all(isinstance(tag, str) or _is_number(tag) for tag in tags):
            raise self.error(key, f"must be {wanted}; it is {value!r}.")
        return tags

    def text(self, key: str) -> str | None:
        return str(self.values[key]) if key in self else None

    def _get(self, key: str, wanted: str, default: Any = None) -> Any:
        if key not in self and default is None:
            raise self.error(key, f"is missing. It is {wanted}.")
        return self.values.get(key, default)


def _normalised(values: Mapping[str, Any]) -> dict[str, Any]:
    """The entries with keys in lower case, and without those that are None."""
    return {str(key).lower(): value for key, value in values.items() if value is not None}


def _are_sections(values: Collection[Any]) -> bool:
    return bool(values) and all(isinstance(value, Mapping) for value in values)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
