"""Loading an auxiliary table, and finding its times and the assets that each row is about."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from wearcast.core.arrays import IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register, group_by, name_key
from wearcast.core.source import cited
from wearcast.tables import words
from wearcast.tables.questions import Question, listed, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema.accounts import unused_note
from wearcast.tables.schema.columns import best_matches, columns_of
from wearcast.tables.schema.readings.naming import names_in
from wearcast.tables.schema.roles import time_columns
from wearcast.tables.table import Table

_EVERY_ASSET = ("all", "*", "全部")


@dataclass(frozen=True, eq=False)
class Owners:
    """Row i is about `assets[codes[i]]`, which are places in the register; -1 is about them all."""

    codes: IntArray
    assets: list[list[int]]
    columns: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()


def load_auxiliary(source: Any, register: Register, option: str, **reading: Any) -> Table:
    """The table of "events" or "drivers". In a workbook, it is the sheet that is named as such."""
    name = reading.pop("name", f"the {option} table" if hasattr(source, "columns") else None)
    vocabulary = words.EVENTS if option == "events" else words.DRIVERS
    try:
        table = load(source, name=name, **reading)
    except InputError as error:
        sheets = best_matches(error.choices, vocabulary) if isinstance(error, Question) else []
        if sheets and error.option == "sheet":
            return load(source, name=name, sheet=sheets[0], **reading)
        if error.option in (None, "sheet"):
            error.option = option
        raise
    if reading.get("sheet"):
        return table
    sheets, loaded = best_matches(table.form.sheets, vocabulary), table.source
    if sheets and loaded.path and table.form.sheet not in sheets:
        return load(loaded.path, name=loaded.name, sheet=sheets[0], **reading)
    is_readings = loaded.digest and any(loaded.digest == file.digest for file in register.sources)
    if option == "events" and is_readings and not sheets:
        message = "holds the readings. Give `events` another file, or the name of a column."
        raise InputError(f"{loaded.name} {message}", option)
    return table


def table_notes(table: Table, used: Collection[str | None]) -> list[Note]:
    """An auxiliary table's own notes and its unused columns, each with the name of its file."""
    notes = cited([*table.notes, *unused_note(table, used)], table.sources)
    return [Note(note.kind, f"{table.source.name}: {note}") for note in notes]


def time_column(table: Table, register: Register, option: str, besides: Collection[str]) -> str:
    """The column of times: named as the readings' is, or else the likeliest on their clock."""
    free, calendar = columns_of(table, besides=besides), register.clock.calendar
    dates = columns_of(table, "dates", besides=besides)
    same_name = table.matching(register.columns.get("time", ""))
    on_clock = dates if calendar else time_columns(table, [*besides, *dates])
    found = (
        [column for column in same_name if column in free and (column in dates) == calendar]
        or best_matches(on_clock, words.START, words.WHEN)
        or on_clock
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
    """The assets of each row, by a column of assets or else of groups. With neither, it is all.

    A row that names a location is about all its points.
    """
    # First come the columns that are headed as the readings' are. Those of points may be missing.
    matches = {role: table.matching(register.columns[role]) for role in register.naming_roles}
    roles = [role for role in matches if matches[role] or not role.startswith("point")]
    if roles and all(matches[role] for role in roles):
        return _match_names(table, [matches[role][0] for role in roles], register.places, option)

    # Then comes any column that holds a known name.
    groups = table.matching(register.columns.get("group", ""))
    headed = [c for c in columns_of(table, besides=table.units) if words.is_only(c, words.ASSET)]
    others = headed + words.lacking(columns_of(table, "text", besides=groups), words.REMARK)
    for places, columns in ((register.places, others), (_group_places(register), groups + others)):
        for column in columns:
            if any(map(places, table.labels(column)[1])):
                return _match_names(table, [column], places, option)

    # Unknown names are refused, unless there is just one, and the only asset has no name.
    for column in headed + groups:
        if roles or len(register.assets) > 1 or len(table.labels(column)[1]) > 1:
            return _match_names(table, [column], register.places, option)
    return Owners(np.full(len(table.rows), -1), [], tuple(headed + groups))


def _group_places(register: Register) -> Callable[[object], list[int]]:
    """A function like `Register.places`, which gives a group's members by its name."""
    members = group_by(range(len(register.assets)), lambda at: register.assets[at].group)
    by_key = {name_key(group): places for group, places in members.items() if group is not None}
    return lambda name: members.get(name) or by_key.get(name_key(name), [])


def _match_names(
    table: Table, columns: list[str], places: Callable[[object], list[int]], option: str
) -> Owners:
    """The owners by the names in `columns`, which `places` looks up in the register."""
    codes, names = names_in(table, columns)
    assets = list(map(places, names))
    unmatched = [code for code, found in enumerate(assets) if not found]
    everyone = {code for code in unmatched if str(names[code]).casefold() in _EVERY_ASSET}
    unknown = [names[code] for code in unmatched if code not in everyone]
    if unknown and len(unknown) == len(names):
        raise InputError(
            f"{table.place(columns[-1])}: it names {listed(unknown, most=3)}, but the readings "
            "have no such asset. Use the same names in both.",
            option,
        )
    message = f"{table.source.name} names {listed(unknown)}, but the readings do not."
    codes = np.where(np.isin(codes, list(everyone)), -1, codes)
    return Owners(codes, assets, tuple(columns), (Note("skipped", message),) if unknown else ())
