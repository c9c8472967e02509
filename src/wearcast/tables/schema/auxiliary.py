"""Tables that go with the readings, and which assets each of their rows is about."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wearcast.core.arrays import IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.tables import words
from wearcast.tables.questions import listed, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema.naming import JOINT
from wearcast.tables.schema.roles import named, time_columns
from wearcast.tables.table import Table


@dataclass(frozen=True, eq=False)
class Owners:
    """Row i is about `assets[codes[i]]`, which are places in the register; -1 is about them all."""

    codes: IntArray
    assets: list[list[int]]
    columns: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()


def load_companion(
    source: Any, register: Register, option: str, encoding: str | None, dayfirst: bool | None
) -> Table:
    """The table of "events" or "drivers". In the readings' own workbook, it has its own sheet."""
    name = f"the {option} table" if hasattr(source, "columns") else None
    try:
        table = load(source, encoding=encoding, dayfirst=dayfirst, name=name)
    except InputError as error:
        error.option = option if error.option in (None, "sheet") else error.option
        raise
    vocabulary = words.EVENTS if option == "events" else words.DRIVERS
    sheets = named(table.form.sheets, vocabulary)
    if sheets and table.source.path and table.form.sheet not in sheets:
        return load(table.source.path, sheet=sheets[0], dayfirst=dayfirst, name=table.source.name)
    if option == "events" and table.source.digest == (register.sources[0].digest or None):
        message = "holds the readings. Give --events another file, or the name of a column."
        raise InputError(f"{table.source.name} {message}", option)
    return table


def time_column(table: Table, register: Register, option: str, besides: Collection[str]) -> str:
    """The column of times: named as the readings' is, or else the likeliest on their clock."""
    same = [c for c in table.matching(register.columns.get("time", "")) if c not in besides]
    dates = [c for c, kind in table.kinds.items() if kind == "dates" and c not in besides]
    calendar = register.clock.calendar
    fitting = dates if calendar else time_columns(table, [*besides, *dates])
    free = [column for column in table.kinds if column not in besides]
    found = (
        [column for column in same if (column in dates) == calendar]
        or named(fitting, words.START, words.DATE + words.TIME)
        or fitting
        or named(free, words.START)
        or time_columns(table, besides)
        or [column for column in free if table.kinds[column] == "numbers" and len(free) == 1]
    )
    if len(found) != 1:
        seen = f"{listed(found, 'or')} could each be" if found else "no column looks like"
        name = quoted(register.columns.get("time", "time"))
        raise InputError(f"{table.source.name}: {seen} the time. Head one column {name}.", option)
    return found[0]


def owners(table: Table, register: Register, option: str) -> Owners:
    """By the asset's column, or else the group's; a table with neither is about every asset."""
    assets = register.assets
    by_name, by_group = _places(a.name for a in assets), _places(a.group for a in assets)
    parts = [c for role, c in register.columns.items() if role.startswith(("asset", "within"))]
    own = [found[0] for part in reversed(parts) if (found := table.matching(part))]
    if own and len(own) == len(parts):
        return _matched(table, own, by_name, option)
    grouped = table.matching(register.columns.get("group", ""))
    labels = [c for c, kind in table.kinds.items() if kind == "text" and c not in grouped]
    labels = [column for column in labels if not words.holds(column, words.REMARK)]
    headed = [c for c in table.kinds if words.is_only(c, words.ASSET) and c not in table.units]
    for places, columns in ((by_name, headed + labels), (by_group, grouped + headed + labels)):
        for column in columns:
            if any(_key(name) in places for name in table.labels(column)[1]):
                return _matched(table, [column], places, option)
    for column in headed + grouped:
        if parts or len(assets) > 1 or len(table.labels(column)[1]) > 1:
            return _matched(table, [column], by_name, option)
    return Owners(np.full(len(table.rows), -1), [], tuple(headed + grouped))


def _matched(table: Table, columns: list[str], places: dict[str, list[int]], option: str) -> Owners:
    codes, names = table.labels(columns[0])
    for column in columns[1:]:
        inner, labels = table.labels(column)
        pairs, codes = np.unique(np.column_stack([codes, inner]), axis=0, return_inverse=True)
        names = [f"{[*names, ''][a]}{JOINT}{[*labels, ''][b]}" for a, b in pairs]
    everyone = [
        str(name).casefold() in ("all", "*", "全部") and _key(name) not in places for name in names
    ]
    codes = np.where(np.array([*everyone, True])[codes], -1, codes)
    assets = [places.get(f"={name}") or places.get(_key(name), []) for name in names]
    strangers = [n for n, a, e in zip(names, assets, everyone, strict=True) if not a and not e]
    if strangers and len(strangers) == len(names):
        raise InputError(
            f"{table.place(columns[-1])}: it names {listed(strangers, most=3)}, but the readings "
            "have no such asset. Use the same names in both.",
            option,
        )
    message = f"{table.source.name} names {listed(strangers)}, but the readings do not."
    return Owners(codes, assets, tuple(columns), (Note("skipped", message),) if strangers else ())


def _places(names: Any) -> dict[str, list[int]]:
    """Where each name stands, under its exact spelling ("=007") and under its loose one ("7")."""
    places = defaultdict(list)
    for at, name in enumerate(names):
        if name is not None:
            places[f"={name}"].append(at)
            places[_key(name)].append(at)
    return dict(places)


def _key(name: Hashable) -> str:
    text = str(name).casefold().removesuffix(".0")
    return text.lstrip("0") or "0" if text.isdigit() else text
