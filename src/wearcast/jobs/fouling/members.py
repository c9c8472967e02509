"""Which exchangers an export holds, and which of its rows and columns belong to each.

They may have columns of their own, side by side, or rows of their own, told apart by a column of
names or by a time that starts again.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register, name_key
from wearcast.jobs.fouling.datasheet import Datasheet, read_datasheets
from wearcast.tables import words
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.accounts import unused_note
from wearcast.tables.schema.auxiliary.events import events_column, with_events
from wearcast.tables.schema.columns import best_matches, one_or_ask
from wearcast.tables.schema.gathering import understand
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.roles import quantities, time_columns
from wearcast.tables.table import Table

_RF_WORDS = ("rf", "fouling", "resistance", "热阻")
_NAMES = (*words.ASSET, "run")


@dataclass(frozen=True, eq=False)
class Member:
    """One exchanger's rows of the frame, in order of `time`. Where its Rf is ready in `columns`
    that were found or named by `value`, the `values` are those."""

    sheet: Datasheet
    index: IntArray
    time: FloatArray
    values: FloatArray | None = None
    columns: str = ""


@dataclass(frozen=True, eq=False)
class Export:
    """The `register` has the name and the events of each of the `members`, in the same order."""

    table: Table
    register: Register
    members: list[Member]


def read_export(table: Table, sheets: Sequence[Datasheet], options: Mapping[str, Any]) -> Export:
    given = options["time"] or next((sheet.time for sheet in sheets if sheet.time), None)
    time = table.column(given, "time") if given else one_or_ask(table, time_columns(table), "time")
    marks, asset = events_column(table, options["events"]), options["asset"]
    tags = [found[0] for sheet in sheets for found in map(table.matching, sheet.tags) if found]
    names = [c for c in table.kinds if words.is_only(c, _NAMES) and c not in (time, marks, *tags)]
    if asset is None and not _repeats(table, time, names):
        asset = "none" if not names or len(table.labels(names[0])[1]) > 1 else None
    reading = {
        "asset": asset,
        "time": time,
        "events": marks or "none",
        "encoding": options["encoding"],
    }
    reading |= {"group": "none", "installed": "none", "covariates": []}
    ready = options["value"] is not None or not any(sheet.equipment for sheet in sheets)
    if ready:
        value = options["value"] or _rf_columns(table, time)
        register, layout = understand(table, reading | {"value": value})
    else:
        table = _side_by_side(table, time, names, tags)
        register, layout = _rows_of_tags(table, reading, tags, names, sheets[0])

    assets, members = [], []
    for own, name, sheet in _paired(register, sheets, shared_rows=not ready):
        member = _member(table, layout, register.assets[own], own, sheet, ready=ready)
        assets.append(replace(register.assets[own], name=name))
        members.append(member)
    notes = [note for note in register.notes if note.kind != "blank" or note.row is None]
    if len(register.assets) == 1:
        notes = [replace(note, asset=None) for note in notes]
    if idle := [
        s.name for s in sheets if len(sheets) > 1 and all(s is not m.sheet for m in members)
    ]:
        notes.append(Note("unused", f"The table has no rows for {listed(idle, most=100)}."))
    register = replace(register, assets=tuple(assets), notes=tuple(notes))
    if marks is None:
        how = {"encoding": options["encoding"], **table.reading_options}
        register = with_events(register, table, layout, None, options["events"], **how)
    return Export(table, register, members)


def _repeats(table: Table, time: str, names: Sequence[str]) -> bool:
    """Whether the rows can be about more than one exchanger or run."""
    if any(1 < len(table.labels(column)[1]) < len(table.rows) / 2 for column in names):
        return True
    times = table.times(time, "time")[0]
    steps = np.diff(times[np.isfinite(times)])
    return not ((steps > 0).all() or (steps < 0).all())


def _rf_columns(table: Table, time: str) -> list[str]:
    # A soft sensor's prediction goes on where the measured column beside it stops.
    columns = quantities(table, [time])
    found = [name for name in columns if name.endswith("_predicted")] or best_matches(
        columns, _RF_WORDS
    )
    found = [name for name in found if not words.holds(name, ("limit", "design", "allowable"))]
    if not found and len(columns) != 1:
        raise InputError(
            f"{table.source.name} has no column of fouling resistance. Name it with `value`, or "
            "map the tags with `exchanger`. The fouling example has such a file.",
            "exchanger",
        )
    # Columns of several exchangers each carry a name such as E-101. Others are one thing twice.
    several = len(found) > 1 and all(any(map(str.isdigit, _bare(table, name))) for name in found)
    return found if several else [one_or_ask(table, found or columns, "value")]


def _bare(table: Table, column: str) -> str:
    return column.replace(table.units.get(column, "\0"), "")


def _side_by_side(table: Table, time: str, names: list[str], tags: list[str]) -> Table:
    """The table with each blank tag filled from another file's row for the same time and name,
    since a historian often writes a file for each group of tags."""
    numbers = [tag for tag in dict.fromkeys(tags) if table.frame[tag].dtype.kind == "f"]
    if len(table.sources) < 2 or not numbers:
        return table
    keys = [table.times(time, "time")[0], *(table.labels(name)[0] for name in names)]
    frame = table.frame.copy()
    frame[numbers] = frame[numbers].fillna(frame[numbers].groupby(keys).transform("first"))
    return replace(table, frame=frame)


def _rows_of_tags(
    table: Table, reading: dict[str, Any], tags: list[str], names: list[str], sheet: Datasheet
) -> tuple[Register, Layout]:
    """The rows of each name and run, with one tag standing in for the readings.

    The tag's blanks are filled, since a row with a blank still has a time and a state.
    """
    if not sheet.tags and not tags:
        raise InputError("The exchanger file names no column: its tags are constants.", "exchanger")
    tag = tags[-1] if tags else table.column(sheet.tags[0], "exchanger")
    filled = pd.Series(table.numbers(tag), table.frame.index).ffill().bfill().fillna(0)
    given = reading["asset"] if isinstance(reading["asset"], list | tuple) else [reading["asset"]]
    named_too = [column for name in given if name for column in table.matching(name)]
    kept = dict.fromkeys([reading["time"], *table.matching(reading["events"]), *names, *named_too])
    kinds = {column: table.kinds[column] for column in kept}
    kinds[tag] = "numbers"
    narrow = replace(table, frame=table.frame.assign(**{tag: filled}), kinds=kinds)
    register, layout = understand(narrow, reading | {"value": tag}, units=False)
    notes = [note for note in register.notes if not note.message.startswith("Not used: ")]
    notes += unused_note(table, [*register.accounts.used, *tags])
    columns = {role: column for role, column in register.columns.items() if role != "value"}
    return replace(register, notes=tuple(notes), columns=columns), layout


def _paired(
    register: Register, sheets: Sequence[Datasheet], *, shared_rows: bool
) -> list[tuple[int, Hashable, Datasheet]]:
    """Each exchanger's place in the register, its name and its datasheet."""
    assets, named_rows = register.assets, bool(register.naming_roles)
    owners = [[sheet for sheet in sheets if _is_named(asset, sheet)] for asset in assets]
    if len(assets) == 1 and (shared_rows or len(sheets) == 1) and not (named_rows and owners[0]):
        return [(0, s.name or (assets[0].name if named_rows else "Exchanger"), s) for s in sheets]
    if len(sheets) == 1 and not any(owners):
        return [(own, asset.name, sheets[0]) for own, asset in enumerate(assets)]
    if not any(owners):
        raise InputError(
            f"The exchanger file names {listed([sheet.name for sheet in sheets])}, but the table "
            f"has {listed([asset.name for asset in assets])}. Use the same names in both.",
            "exchanger",
        )
    [blank] = read_datasheets(None)
    return [(own, assets[own].name, (found or [blank])[0]) for own, found in enumerate(owners)]


def _is_named(asset: Asset, sheet: Datasheet) -> bool:
    """A column headed "E-101 Rf", and the run "E-101 / 2", are both E-101's."""
    rest = f" {name_key(asset.name)} "
    return sheet.name is not None and f" {name_key(sheet.name)} " in rest


def _member(
    table: Table, layout: Layout, asset: Asset, code: int, sheet: Datasheet, *, ready: bool
) -> Member:
    """The asset's dated rows, blank ones too, less those that repeat another file's."""
    own = np.flatnonzero((layout.naming.codes == code) & np.isfinite(layout.times))
    blank = ~np.isfinite(layout.values[own])
    own = own[blank | np.isin(table.rows[layout.index[own]], asset.signal.rows)]
    own = own[np.argsort(layout.times[own], kind="stable")]
    member = Member(sheet, layout.index[own], layout.times[own])
    if not ready:
        return member
    column = layout.reading_columns[own[0] // len(table.rows) if len(own) else 0].value
    return replace(member, values=layout.values[own], columns=f"the column {quoted(column)}")
