"""Several tables as one: columns matched by meaning, constants carried over, repeats dropped."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.source import FILE_STRIDE, cited
from wearcast.tables import size_limits
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.joining.carrying import carried_over, with_limits_of
from wearcast.tables.joining.joined import JoinedTable
from wearcast.tables.joining.matching import matched_columns
from wearcast.tables.joining.parts import Part, is_naming
from wearcast.tables.joining.preparing import prepared
from wearcast.tables.joining.stacking import Stacked, stacked
from wearcast.tables.questions import counted, quoted
from wearcast.tables.schema.codes import extremes, share_overlapping
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit


def join(tables: Sequence[Table], name: str | None = None, sheets: bool = False) -> JoinedTable:
    """The tables' rows in order, under the first one's headers and in its units.

    `sheets` says that they are a workbook's, and so were not listed by the user as one record.
    """
    first, others = tables[0].source.name, len(tables) - 1
    name = name or f"{first} and {tables[1].source.name if others == 1 else f'{others} more'}"
    parts = prepared(tables)
    headers, roles = matched_columns(parts)
    names = list(dict.fromkeys(column for own in headers for column in own))
    size_limits.check_shape(name, sum(len(part.table.rows) for part in parts), len(names))
    played, columns = {column: role for role, column in reversed(roles.items())}, {}
    for column in names:
        held = [(part, own.get(column)) for part, own in zip(parts, headers, strict=True)]
        columns[column] = stacked(column, held, played.get(column))
    table = _table(tables, name, parts, headers, columns)
    if "asset" in roles:
        table = carried_over(table, parts, roles)
        table = with_limits_of(table, roles, columns[roles["asset"]].near)
    table = _without_repeats(table, roles.get("time"))
    if sheets and not all(time_in_title(part.title) for part in parts[1:]):
        _check_one_history(table, roles)
    return replace(table, notes=tuple(cited(table.notes, table.sources)))


def _table(
    tables: Sequence[Table],
    name: str,
    parts: Sequence[Part],
    headers: Sequence[Mapping[str, str]],
    columns: Mapping[str, Stacked],
) -> JoinedTable:
    rows, notes = [], []
    skipped: dict[int, str] = {}
    aliases: dict[str, list[str]] = defaultdict(list)
    for number, (part, own) in enumerate(zip(parts, headers, strict=True), 1):
        table, offset = part.table, number * FILE_STRIDE
        rows.append(offset + table.rows)
        skipped |= {offset + row: why for row, why in table.skipped.items()}
        renamed = [f"{quoted(its)} as {quoted(now)}" for now, its in own.items() if its != now]
        said = [*table.notes, *([Note("assumed", f"Took {', '.join(renamed)}.")] * bool(renamed))]
        notes += [replace(one, message=f"In {table.source.name}: {one.message}") for one in said]
        for now, its in own.items():
            aliases[now] += [its, split_unit(its)[0], *table.aliases.get(its, ())]
    return JoinedTable(
        frame=pd.DataFrame({now: column.cells for now, column in columns.items()}, copy=False),
        rows=np.concatenate(rows),
        kinds={now: column.kind for now, column in columns.items()},
        units={now: column.unit for now, column in columns.items() if column.unit},
        notes=(*notes, *(note for column in columns.values() for note in column.notes)),
        source=replace(tables[0].source, name=name),
        form=replace(tables[0].form, header_row=None),
        conventions=tables[0].conventions,
        aliases=dict(aliases),
        converted=frozenset(now for now, column in columns.items() if column.converted),
        skipped=skipped,
        parts=tuple(tables),
        headers=tuple(headers),
        faults={now: column.fault for now, column in columns.items() if column.fault},
    )


def _without_repeats(table: JoinedTable, time: str | None) -> JoinedTable:
    """The table without the rows that say nothing but what a row of an earlier part said."""
    part_of, repeated = table.part_of, np.zeros(len(table.rows), bool)
    at = np.arange(len(part_of))
    if time is not None:  # Only rows whose time occurs in another part need to be compared.
        times = pd.factorize(table.frame[time])[0]
        first, last = extremes(part_of.astype(float), times, times.max() + 1)
        at = at[np.append(first < last, False)[times]]
    for columns in {frozenset(headers) for headers in table.headers[1:]} if len(at) else ():
        hashes = pd.util.hash_pandas_object(table.frame.iloc[at][sorted(columns)], index=False)
        earliest = pd.Series(part_of[at]).groupby(hashes.to_numpy()).transform("min").to_numpy()
        alike = np.array([headers.keys() == columns for headers in table.headers])
        repeated[at] |= alike[part_of[at]] & (earliest < part_of[at])
    notes = list(table.notes)
    for number in np.unique(part_of[repeated]):
        rows = table.rows[repeated & (part_of == number)]
        message = f"Counted once {counted(len(rows), 'row')} that an earlier file or sheet has too."
        notes.append(Note("assumed", message, row=int(rows[0])))
    return replace(table, notes=tuple(notes)).without(repeated, "given twice")


def _check_one_history(table: JoinedTable, roles: Mapping[str, str]) -> None:
    """Sheets that give the same names different histories may be two units, or two versions."""
    if "asset" not in roles or "time" not in roles or roles["time"] in table.faults:
        return
    key = table.keys([roles[role] for role in sorted(roles) if is_naming(role)])
    if share_overlapping(key, table.part_of, table.times(roles["time"])[0]) > 0.5:
        raise InputError(
            "They give the same assets other readings for the same period. "
            "Rename the assets if they differ."
        )
    limit = roles.get("lower limit")
    if limit and limit not in table.faults:
        own = pd.Series(table.numbers(limit)).groupby([key, table.part_of]).max().dropna()
        shared = own.groupby(level=0).agg(["count", "min", "max"]).query("count > 1")
        if (shared["max"] > 1.1 * shared["min"]).mean() > 0.5:
            raise InputError(
                "They give the same assets other limits. Rename the assets if they differ."
            )
