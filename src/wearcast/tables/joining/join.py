"""Several tables as one, in five steps.

1. `part` makes each table a `Part`, with its own times and names, in a common layout.
2. `column_matching` finds which columns of the parts mean the same.
3. `column_stacking` puts those end to end, in one unit and one spelling.
4. `asset_constants` copies limits and design data to the parts that lack them.
5. Rows that an earlier part has too are dropped.
"""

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
from wearcast.tables.joining.asset_constants import borrow_limits, carry_constants_over
from wearcast.tables.joining.column_matching import match_columns
from wearcast.tables.joining.column_stacking import StackedColumn, stack_column
from wearcast.tables.joining.joined_table import JoinedTable
from wearcast.tables.joining.part import Part, naming_columns, reshape
from wearcast.tables.questions import Question, counted, listed, quoted
from wearcast.tables.schema.codes import by_code, extremes, share_overlapping
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

_ANOTHER_LIMIT = 1.1  # Limits that differ by more than this factor are not one limit, rounded.


def join(tables: Sequence[Table]) -> JoinedTable:
    """The tables' rows in order, under the first one's headers and in its units.

    Sheets of one workbook that do not fit together are a question, which `sheet` settles.
    """
    first, titles = tables[0], [str(table.form.sheet) for table in tables]
    one_file = len({table.source.digest for table in tables}) == 1
    if not (first.form.sheet and one_file and len(set(titles)) == len(titles)):
        others = tables[1].source.name if len(tables) == 2 else f"{len(tables) - 1} more"
        return _join(tables, f"{first.source.name} and {others}", are_sheets=False)
    workbook = first.source.name.rpartition(", sheet ")[0]
    try:
        return _join(tables, workbook, are_sheets=True)
    except InputError as error:
        if error.option:  # Another option settles it.
            raise
        message = f"{workbook}: the sheets {listed(titles)} cannot be read as one table. {error}"
        choices = list(dict.fromkeys([*titles, *first.form.sheets]))
        raise Question(f"{message} Or choose one with `sheet`.", "sheet", choices) from error


def _join(tables: Sequence[Table], name: str, are_sheets: bool) -> JoinedTable:
    parts = reshape(tables)
    headers, roles = match_columns(parts)
    names = list(dict.fromkeys(column for part_headers in headers for column in part_headers))
    size_limits.check_shape(name, sum(len(part.table.rows) for part in parts), len(names))
    role_of, columns = {column: role for role, column in roles.items()}, {}
    for column in names:
        pieces = [(part, header.get(column)) for part, header in zip(parts, headers, strict=True)]
        columns[column] = stack_column(column, pieces, role_of.get(column))
    table = _assemble(tables, name, parts, headers, columns)
    if "asset" in roles:
        table = carry_constants_over(table, parts, roles)
        table = borrow_limits(table, roles, columns[roles["asset"]].near_names)
    table = _without_repeats(table, roles.get("time"))
    # Files were listed by the user as one record, and sheets with dates as titles are surveys.
    if are_sheets and not all(time_in_title(part.title) for part in parts[1:]):
        _check_same_assets(table, roles)
    return replace(table, notes=tuple(cited(table.notes, table.sources)))


def _assemble(
    tables: Sequence[Table],
    name: str,
    parts: Sequence[Part],
    headers: Sequence[Mapping[str, str]],
    columns: Mapping[str, StackedColumn],
) -> JoinedTable:
    """The stacked columns as a table, with the row numbers, notes and aliases of every part."""
    rows, notes = [], []
    skipped: dict[int, str] = {}
    aliases: dict[str, list[str]] = defaultdict(list)
    off_scale: dict[str, list[int]] = defaultdict(list)
    for number, (part, part_headers) in enumerate(zip(parts, headers, strict=True), 1):
        pairs = part_headers.items()
        renamed = [f"{quoted(old)} as {quoted(new)}" for new, old in pairs if old != new]
        table = (part.noting(f"Took {', '.join(renamed)}.") if renamed else part).table
        offset = number * FILE_STRIDE
        rows.append(offset + table.rows)
        skipped |= {offset + row: reason for row, reason in table.skipped.items()}
        for note in table.notes:
            notes.append(replace(note, message=f"In {table.source.name}: {note.message}"))
        for new, old in pairs:
            aliases[new] += [old, split_unit(old)[0], *table.aliases.get(old, ())]
            off_scale[new] += [offset + row for row in table.off_scale.get(old, ())]
    return JoinedTable(
        frame=pd.DataFrame({key: column.cells for key, column in columns.items()}, copy=False),
        rows=np.concatenate(rows),
        kinds={key: column.kind for key, column in columns.items()},
        units={key: column.unit for key, column in columns.items() if column.unit},
        notes=(*notes, *(note for column in columns.values() for note in column.notes)),
        source=replace(tables[0].source, name=name),
        form=replace(tables[0].form, header_row=None),
        conventions=tables[0].conventions,
        aliases=dict(aliases),
        converted=frozenset(key for key, column in columns.items() if column.converted),
        off_scale=dict(off_scale),
        skipped=skipped,
        parts=tuple(tables),
        headers=tuple(headers),
        errors={key: column.error for key, column in columns.items() if column.error},
    )


def _without_repeats(table: JoinedTable, time: str | None) -> JoinedTable:
    """The table without the rows that say nothing but what a row of an earlier part said."""
    part_of, repeated = table.part_of, np.zeros(len(table.rows), bool)
    rows = np.arange(len(part_of))
    if time is not None:  # Only rows whose time occurs in another part need to be compared.
        times = pd.factorize(table.frame[time])[0]
        first_part, last_part = extremes(part_of.astype(float), times, times.max() + 1)
        rows = rows[by_code(first_part < last_part, times, False)]
    if not len(rows):
        return table
    # A row is compared with the earlier ones in just the columns that its own part has.
    for columns in set(map(frozenset, table.headers[1:])):
        hashes = pd.util.hash_pandas_object(table.frame.iloc[rows][sorted(columns)], index=False)
        earliest = pd.Series(part_of[rows]).groupby(hashes.to_numpy()).transform("min").to_numpy()
        has_just_these = np.array([headers.keys() == columns for headers in table.headers])
        repeated[rows] |= has_just_these[part_of[rows]] & (earliest < part_of[rows])
    notes = list(table.notes)
    for part in np.unique(part_of[repeated]):
        rows = table.rows[repeated & (part_of == part)]
        message = f"Counted once {counted(len(rows), 'row')} that an earlier file or sheet has too."
        notes.append(Note("assumed", message, row=int(rows[0])))
    return replace(table, notes=tuple(notes)).without(repeated, "given twice")


def _check_same_assets(table: JoinedTable, roles: Mapping[str, str]) -> None:
    """Sheets that give the same names different histories may be two units, or two versions."""
    if "asset" not in roles or "time" not in roles or roles["time"] in table.errors:
        return
    assets, remedy = table.keys(naming_columns(roles)), "Rename the assets if they differ."
    if share_overlapping(assets, table.part_of, table.times(roles["time"])[0]) > 0.5:
        raise InputError(f"They give the same assets other readings for the same period. {remedy}")
    limit = roles.get("lower limit")
    if limit and limit not in table.errors:
        limits = pd.Series(table.numbers(limit)).groupby([assets, table.part_of]).max().dropna()
        shared = limits.groupby(level=0).agg(["count", "min", "max"]).query("count > 1")
        if (shared["max"] > _ANOTHER_LIMIT * shared["min"]).mean() > 0.5:
            raise InputError(f"They give the same assets other limits. {remedy}")
