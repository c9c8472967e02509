"""A table of readings once it is understood."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from wearcast.core.arrays import IntArray
from wearcast.core.asset import Asset
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.source import Source

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

JOINT = " / "  # Between the parts of a name, as in "CML-1 / Top".


@dataclass(frozen=True, eq=False)
class Accounts:
    """What became of a table. Each column is in `used` with its role, or in `unused` with the
    reason. Each row gave a reading, or is in `skipped` under the reason that it gave none."""

    used: Mapping[str, str] = field(default_factory=dict)
    unused: Mapping[str, str] = field(default_factory=dict)
    skipped: Mapping[str, IntArray] = field(default_factory=dict)


@dataclass(frozen=True)
class Register:
    """Assets in an order that does not depend on the order of the rows.

    An asset whose readings are all blank is here too, with an empty signal. `columns` maps each
    role that a column plays to that column's name: "asset", "within", "point", "time", "value",
    "limit", "lower limit" (if there are two), "group" and "installed". `rising` is true for a limit
    given as `above`, false for `below`, and None with both or neither. `sources` lists the
    readings' files first, then any files of events and drivers.
    """

    assets: tuple[Asset, ...]
    clock: Clock = field(default_factory=Clock)
    rising: bool | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    unit: str = ""
    notes: tuple[Note, ...] = ()
    sources: tuple[Source, ...] = (Source(),)
    accounts: Accounts = field(default_factory=Accounts)

    @property
    def naming_roles(self) -> list[str]:
        """The roles of the columns whose cells make up an asset's name, in the name's order."""
        outer = sorted((role for role in self.columns if role.startswith("within")), reverse=True)
        return outer + [role for role in self.columns if role.startswith(("asset", "point"))]

    def until(self, time: float | None, *, known_drivers: bool = False) -> "Register":
        """Every asset as it was known at `time`, if one is given. See `Asset.until`."""
        if time is None:
            return self
        assets = (asset.until(time, known_drivers=known_drivers) for asset in self.assets)
        return replace(self, assets=tuple(assets))

    def lookup(self, name: object) -> Hashable | None:
        """The name of the one asset that is spelt like this, or None. "p 101" finds P-101."""
        found = self.places(name)
        return self.assets[found[0]].name if len(found) == 1 else None

    def points_of(self, name: object) -> list[Asset]:
        """The points of the location that is spelt like this, or else the asset that is."""
        return [self.assets[at] for at in self.places(name)]

    def places(self, name: object) -> list[int]:
        """The indices in `assets` of what `points_of` gives. An exact spelling comes first."""
        return self._index.get(f"={name}") or self._index.get(name_key(name), [])

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        exact, spellings = defaultdict(list), defaultdict(set)
        for at, asset in enumerate(self.assets):
            for name in {asset.name, asset.location} - {None}:
                exact[f"={name}"].append(at)
                spellings[name_key(name)].add(f"={name}")
        return exact | {
            key: exact[min(spelt)] for key, spelt in spellings.items() if len(spelt) == 1
        }


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items under each key, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def label_codes(labels: Iterable[Hashable]) -> IntArray:
    """Number the labels from 0, in order of first appearance. None is a label like any other."""
    codes: dict[Hashable, int] = {}
    return np.array([codes.setdefault(label, len(codes)) for label in labels])


def name_key(name: object) -> str:
    """What the spellings of one name share. It ignores case, spaces, hyphens and underscores, and
    the leading zeros that a spreadsheet drops from a number."""
    text = str(int(name) if isinstance(name, float) and name.is_integer() else name)
    parts = [part.strip().casefold() for part in text.split(JOINT)]
    parts = [part.lstrip("0") or "0" if part.isdigit() else part for part in parts]
    return " ".join(re.findall(r"^-(?=\d)|-$|\d+|[^\W\d_]+|[^\w\s°-]", JOINT.join(parts)))


def without_slips(name: Hashable) -> str:
    """A name without what is most easily mistyped: separators, leading zeros, O for 0, l for 1."""
    text = re.sub(r"(?<=[\W\d])o|o(?=\d)", "0", name_key(name).replace(" ", "-"))
    text = re.sub(r"(?<=\d)-?[il]\b", "1", text)
    return re.sub(r"\W", "", re.sub(r"(?<!\d)(0-?)+(?=\d)", "", text))
