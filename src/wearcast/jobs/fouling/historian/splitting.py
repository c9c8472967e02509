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
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register, name_key
from wearcast.jobs.fouling.datasheet.equipment import Datasheet
from wearcast.tables import words
from wearcast.tables.questions import listed
from wearcast.tables.schema.accounts import unused_note
from wearcast.tables.schema.auxiliary.events import events_column, with_events
from wearcast.tables.schema.columns import (
    best_matches,
    columns_of,
    matching_columns,
    one_or_ask,
    without_unit,
)
from wearcast.tables.schema.gathering import understand
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.roles import quantities, time_columns
from wearcast.tables.schema.safeguards import check_on_scale
from wearcast.tables.table import Table

_RF_WORDS = ("rf", "fouling", "resistance", "热阻")
_NAME_WORDS = (*words.ASSET, "run")


@dataclass(frozen=True, eq=False)
class ExchangerRows:
    """Where one exchanger's rows stand in the `table`, in order of `time`.

    If a column of Rf was found or named, it is the sheet's equipment, with the values `ready_rf`.
    """

    sheet: Datasheet
    table: Table
    index: IntArray
    time: FloatArray
    ready_rf: FloatArray | None


def split_export(
    table: Table, sheets: Sequence[Datasheet], options: Mapping[str, Any]
) -> tuple[Register, list[ExchangerRows]]:
    """A register with each exchanger's name and events, and its rows in the same order."""
    marks = events_column(table, options["events"])
    ready = options["value"] is not None or not any(sheet.equipment for sheet in sheets)
    table, register, layout = _find_series(table, sheets, options, marks, ready)
    assets, exchangers = [], []
    for code, name, sheet in _match_sheets(register, sheets, can_share_rows=not ready):
        assets.append(replace(register.assets[code], name=name))
        readings = _readings_of(table, layout, code, register.assets[code].signal.rows)
        # The layout lists the readings column after column.
        source = layout.reading_columns[readings[0] // len(table.rows) if len(readings) else 0]
        index, times, rf = layout.index[readings], layout.times[readings], layout.values[readings]
        sheet = replace(sheet, equipment=source.value) if ready else sheet
        exchangers.append(ExchangerRows(sheet, table, index, times, rf if ready else None))
    # Blank rows are left to each exchanger's own notes.
    notes = [note for note in register.notes if note.kind != "blank" or note.row is None]
    if len(register.assets) == 1:
        notes = [replace(note, asset=None) for note in notes]
    matched = {exchanger.sheet.name for exchanger in exchangers}
    if absent := [sheet.name for sheet in sheets if sheet.name not in matched]:
        notes.append(Note("unused", f"The table has no rows for {listed(absent, most=100)}."))
    register = replace(register, assets=tuple(assets), notes=tuple(notes))
    if marks is None:  # A table of events names the exchangers, so it had to wait for their names.
        reading = {"encoding": options["encoding"], **table.reading_options}
        register = with_events(register, table, layout, None, options["events"], **reading)
    return register, exchangers


def _find_series(
    table: Table,
    sheets: Sequence[Datasheet],
    options: Mapping[str, Any],
    marks: str | None,
    ready: bool,
) -> tuple[Table, Register, Layout]:
    """An asset for each name, run or `ready` column of Rf. `marks` is the column of events."""
    given = options["time"] or next((sheet.time for sheet in sheets if sheet.time), None)
    time = table.column(given, "time") if given else one_or_ask(table, time_columns(table), "time")
    tags = [found[0] for sheet in sheets for found in map(table.matching, sheet.tags) if found]
    others = columns_of(table, besides=(time, marks, *tags))
    name_columns = [column for column in others if words.is_only(column, _NAME_WORDS)]
    choices = {
        "asset": options["asset"],
        "time": time,
        "events": marks or "none",
        "encoding": options["encoding"],
        "group": "none",
        "installed": "none",
        "covariates": [],
    }
    if options["asset"] is None and _is_one_unnamed_series(table, time, name_columns):
        choices["asset"] = "none"
    if ready:
        value = options["value"] or _rf_columns(table, time)
        return table, *understand(table, choices | {"value": value})
    if not tags:
        for tag in sheets[0].tags:
            table.column(tag, "exchanger")  # No column matches it, so this asks for the right one.
        raise InputError("The exchanger file names no column: its tags are constants.", "exchanger")
    table = _with_files_side_by_side(table, time, name_columns, tags)
    return table, *_understand_tags(table, choices, name_columns, tags)


def _is_one_unnamed_series(table: Table, time: str, name_columns: Sequence[str]) -> bool:
    """Whether the time runs one way, and no column holds exchangers' names.

    A column with a new label in most rows, such as a sample's number, holds no names.
    """
    label_counts = [len(table.labels(column)[1]) for column in name_columns]
    if any(1 < count < len(table.rows) / 2 for count in label_counts):
        return False
    times = table.times(time, "time")[0]
    steps = np.diff(times[np.isfinite(times)])
    runs_one_way = bool((steps > 0).all() or (steps < 0).all())
    return runs_one_way and (not label_counts or label_counts[0] > 1)


def _rf_columns(table: Table, time: str) -> list[str]:
    """The ready columns of fouling resistance: one, or one for each exchanger."""
    columns = quantities(table, [time])
    # A soft sensor's prediction goes on where the measured column beside it stops.
    predicted = [column for column in columns if column.endswith("_predicted")]
    found = predicted or best_matches(columns, _RF_WORDS)
    found = words.lacking(found, ("limit", "design", "allowable"))
    if not found and len(columns) != 1:
        raise InputError(
            f"{table.source.name} has no column of fouling resistance. Name it with `value`, or "
            "map the tags with `exchanger`. The fouling example has such a file.",
            "exchanger",
        )
    # Columns of several exchangers each carry a name such as E-101. Others are one thing twice.
    if len(found) > 1 and all(any(map(str.isdigit, without_unit(column))) for column in found):
        return found
    return [one_or_ask(table, found or columns, "value")]


def _with_files_side_by_side(
    table: Table, time: str, name_columns: list[str], tags: list[str]
) -> Table:
    """The table with each blank tag filled from another file's row for the same time and name.

    A historian often writes a file for each group of tags.
    """
    numbers = [tag for tag in dict.fromkeys(tags) if table.frame[tag].dtype.kind == "f"]
    if len(table.sources) < 2 or not numbers:
        return table
    keys = [table.times(time, "time")[0], *(table.labels(column)[0] for column in name_columns)]
    frame = table.frame.copy()
    frame[numbers] = frame[numbers].fillna(frame[numbers].groupby(keys).transform("first"))
    return replace(table, frame=frame)


def _understand_tags(
    table: Table, choices: dict[str, Any], name_columns: list[str], tags: list[str]
) -> tuple[Register, Layout]:
    """Find the rows of each name and run, with one tag standing in for the readings.

    That tag's blanks are filled, since a row with a blank still has a time and a state.
    """
    tag = tags[-1]
    filled = pd.Series(table.numbers(tag), table.frame.index).ffill().bfill().fillna(0)
    kept = [
        choices["time"],
        *table.matching(choices["events"]),
        *name_columns,
        *matching_columns(table, choices["asset"]),
    ]
    kinds: dict[str, Any] = {column: table.kinds[column] for column in kept} | {tag: "numbers"}
    narrow = replace(table, frame=table.frame.assign(**{tag: filled}), kinds=kinds)
    register, layout = understand(narrow, choices | {"value": tag}, units=False)
    for column in tags:
        check_on_scale(table, [column], layout.naming.codes, layout.times)
    notes = [note for note in register.notes if not note.message.startswith("Not used: ")]
    notes += unused_note(table, [*register.accounts.used, *tags])
    columns = {role: column for role, column in register.columns.items() if role != "value"}
    return replace(register, notes=tuple(notes), columns=columns), layout


def _match_sheets(
    register: Register, sheets: Sequence[Datasheet], *, can_share_rows: bool
) -> list[tuple[int, Hashable, Datasheet]]:
    """Each exchanger's place in the register, its name and its datasheet.

    A column headed "E-101 Rf", and the run "E-101 / 2", both match the sheet of E-101.
    """
    names, rows_are_named = [asset.name for asset in register.assets], bool(register.naming_roles)
    keys = [(f" {name_key(sheet.name)} ", sheet) for sheet in sheets if sheet.name is not None]
    matches = [[sheet for key, sheet in keys if key in f" {name_key(name)} "] for name in names]
    one_series = len(names) == 1 and not (rows_are_named and matches[0])
    if one_series and (can_share_rows or len(sheets) == 1):
        default_name = names[0] if rows_are_named else "Exchanger"
        return [(0, sheet.name or default_name, sheet) for sheet in sheets]
    if len(sheets) > 1 and not any(matches):
        raise InputError(
            f"The exchanger file names {listed([sheet.name for sheet in sheets])}, but the table "
            f"has {listed(names)}. Use the same names in both.",
            "exchanger",
        )
    default_sheet = Datasheet() if any(matches) else sheets[0]
    return [(code, names[code], (*found, default_sheet)[0]) for code, found in enumerate(matches)]


def _readings_of(table: Table, layout: Layout, code: int, used_rows: IntArray) -> IntArray:
    """An asset's dated readings in the layout, in order of time.

    Blank ones are kept. Any other that is not in `used_rows` repeats another file's, and is not.
    """
    dated = np.flatnonzero((layout.naming.codes == code) & np.isfinite(layout.times))
    blank = ~np.isfinite(layout.values[dated])
    kept = dated[blank | np.isin(table.rows[layout.index[dated]], used_rows)]
    return kept[np.argsort(layout.times[kept], kind="stable")]
