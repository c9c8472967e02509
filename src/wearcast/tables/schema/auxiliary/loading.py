"""Tables that go with the readings, and which assets each of their rows is about."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from wearcast.core.arrays import IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register, name_key
from wearcast.core.source import cited
from wearcast.tables import words
from wearcast.tables.questions import Question, listed, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema.accounts import unused_note
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.schema.readings.naming import names_in
from wearcast.tables.schema.roles import time_columns
from wearcast.tables.table import Table


@dataclass(frozen=True, eq=False)
class Owners:
    """Row i is about `assets[codes[i]]`, which are places in the register; -1 is about them all."""

    codes: IntArray
    assets: list[list[int]]
    columns: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()


def load_auxiliary(source: Any, register: Register, option: str, **reading: Any) -> Table:
    """The table of "events" or "drivers". In the readings' own workbook, it has its own sheet."""
    name = reading.pop("name", f"the {option} table" if hasattr(source, "columns") else None)
    vocabulary = words.EVENTS if option == "events" else words.DRIVERS
    try:
        table = load(source, name=name, **reading)
    except InputError as error:
        sheets = best_matches(error.choices, vocabulary) if isinstance(error, Question) else []
        if sheets and error.option == "sheet":
            return load(source, name=name, sheet=sheets[0], **reading)
        error.option = option if error.option in (None, "sheet") else error.option
        raise
    if reading.get("sheet"):
        return table
    sheets = best_matches(table.form.sheets, vocabulary)
    if sheets and table.source.path and table.form.sheet not in sheets:
        return load(table.source.path, name=table.source.name, sheet=sheets[0], **reading)
    own = table.source.digest and table.source.digest in {one.digest for one in register.sources}
    if option == "events" and own and not sheets:
        message = "holds the readings. Give `events` another file, or the name of a column."
        raise InputError(f"{table.source.name} {message}", option)
    return table


def notes_on(table: Table, used: Collection[str | None]) -> list[Note]:
    """An auxiliary table's own notes and its unused columns, each with the name of its file."""
    notes = cited([*table.notes, *unused_note(table, used)], table.sources)
    return [Note(note.kind, f"{table.source.name}: {note}") for note in notes]


def time_column(table: Table, register: Register, option: str, besides: Collection[str]) -> str:
    """The column of times: named as the readings' is, or else the likeliest on their clock."""
    same = [c for c in table.matching(register.columns.get("time", "")) if c not in besides]
    dates = [c for c, kind in table.kinds.items() if kind == "dates" and c not in besides]
    calendar = register.clock.calendar
    fitting = dates if calendar else time_columns(table, [*besides, *dates])
    free = [column for column in table.kinds if column not in besides]
    found = (
        [column for column in same if (column in dates) == calendar]
        or best_matches(fitting, words.START, words.DATE + words.TIME)
        or fitting
        or best_matches(free, words.START)
        or time_columns(table, besides)
        or [column for column in free if table.kinds[column] == "numbers" and len(free) == 1]
    )
    if len(found) != 1:
        seen = f"{listed(found, 'or')} could each be" if found else "no column looks like"
        name = quoted(register.columns.get("time", "time"))
        raise InputError(f"{table.source.name}: {seen} the time. Head one column {name}.", option)
    return found[0]


def find_owners(table: Table, register: Register, option: str) -> Owners:
    """By the asset's column, or else the group's; a table with neither is about every asset.

    A row that names a location is about all its points.
    """
    by_name, members = register.places, defaultdict(list)
    for at, asset in enumerate(register.assets):
        members[asset.group].append(at)
    groups = {name_key(group): places for group, places in members.items() if group is not None}

    def by_group(name: object) -> list[int]:
        return members.get(name) or groups.get(name_key(name), [])

    found = {role: table.matching(register.columns[role]) for role in register.naming_roles}
    parts = [role for role in found if found[role] or not role.startswith("point")]
    if parts and all(found[role] for role in parts):
        return _matched(table, [found[role][0] for role in parts], by_name, option)
    grouped = table.matching(register.columns.get("group", ""))
    labels = [c for c, kind in table.kinds.items() if kind == "text" and c not in grouped]
    labels = [column for column in labels if not words.holds(column, words.REMARK)]
    headed = [c for c in table.kinds if words.is_only(c, words.ASSET) and c not in table.units]
    for places, columns in ((by_name, headed + labels), (by_group, grouped + headed + labels)):
        for column in columns:
            if any(map(places, table.labels(column)[1])):
                return _matched(table, [column], places, option)
    for column in headed + grouped:
        if parts or len(register.assets) > 1 or len(table.labels(column)[1]) > 1:
            return _matched(table, [column], by_name, option)
    return Owners(np.full(len(table.rows), -1), [], tuple(headed + grouped))


def _matched(
    table: Table, columns: list[str], places: Callable[[object], list[int]], option: str
) -> Owners:
    codes, names = names_in(table, columns)
    assets = list(map(places, names))
    everyone = [
        str(name).casefold() in ("all", "*", "全部") and not own
        for name, own in zip(names, assets, strict=True)
    ]
    codes = np.where(np.array([*everyone, True])[codes], -1, codes)
    strangers = [n for n, a, e in zip(names, assets, everyone, strict=True) if not a and not e]
    if strangers and len(strangers) == len(names):
        raise InputError(
            f"{table.place(columns[-1])}: it names {listed(strangers, most=3)}, but the readings "
            "have no such asset. Use the same names in both.",
            option,
        )
    message = f"{table.source.name} names {listed(strangers)}, but the readings do not."
    return Owners(codes, assets, tuple(columns), (Note("skipped", message),) if strangers else ())
