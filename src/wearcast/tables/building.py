"""From the cells of a frame or a sheet to a table whose columns have types."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.notes import Note
from wearcast.core.source import Source
from wearcast.tables.cells.columns import Typed, give_types
from wearcast.tables.cells.text import Conventions, as_text, blank, distinct, is_text, row_ranges
from wearcast.tables.formats.header import Header, letter
from wearcast.tables.formats.sheet import FileForm, Sheet
from wearcast.tables.formats.trimming import trim
from wearcast.tables.questions import NoRows, listed
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit


def from_frame(frame: pd.DataFrame, source: Source, form: FileForm, stated: Conventions) -> Table:
    if frame.empty:
        raise NoRows(f"{source.name} is empty. It needs at least one row of readings.")
    columns = dict(frame.items())
    labels = frame.attrs.get("units")
    labels = labels if isinstance(labels, dict) else {}
    units = {name: str(labels.get(name) or split_unit(name)[1]) for name in columns}
    rows = pd.RangeIndex(2, len(frame) + 2)
    typed = give_types(columns, units, rows, stated, None, from_file=False)
    changed = [name for name, cells in columns.items() if typed.columns.get(name) is not cells]
    if changed:
        frame = pd.DataFrame(
            {name: cells.array for name, cells in typed.columns.items()}, frame.index
        )
    before = {name: partial(columns[name].set_axis, rows) for name in changed}
    return _table(frame, rows, typed, source, form, stated, {}, before)


def from_sheet(sheet: Sheet, source: Source, stated: Conventions) -> Table:
    header = sheet.header
    cells, remarks = trim(sheet.cells, header)
    if cells.empty:
        raise NoRows(f"{source.name} is empty below its header. Add the rows of readings.")
    named = [at for at, name in enumerate(header.names) if name]
    places = {header.names[at]: at for at in named} | {
        f"column {letter(at)}": at for at in set(cells) - set(named) if not blank(cells[at]).all()
    }
    places = dict(sorted(places.items(), key=lambda pair: pair[1]))
    columns = {name: cells[at] for name, at in places.items()}
    units = {header.names[at]: header.units[at] for at in named}
    typed = give_types(columns, units, cells.index, stated, sheet.form.decimal, from_file=True)
    titles = [row for row, said in enumerate(header.preamble[: header.first], 1) if said]
    typed.notes[:0] = [*sheet.notes, *_header_notes(header, titles), *_row_notes(sheet, remarks)]
    skipped = dict.fromkeys(titles, "above the header") | dict(sheet.skipped)
    skipped |= dict.fromkeys(remarks, "a remark or total")
    finished = {name: _finished(column) for name, column in typed.columns.items()}
    before: dict[str, Callable[[], pd.Series]] = {}
    for name, column in columns.items():
        if is_text(column) and name in typed.columns and typed.columns[name] is not column:
            before[name] = column.copy
        elif sheet.retype and not is_text(column):
            before[name] = partial(sheet.retype, places[name])
    form = replace(sheet.form, header_row=header.first + 1 if named else None)
    aliases = {header.names[at]: header.aliases[at] for at in named}
    frame = pd.DataFrame(finished, copy=False)
    table = _table(frame, cells.index, typed, source, form, stated, aliases, before)
    return replace(table, skipped=skipped)


def _table(
    frame: pd.DataFrame,
    rows: pd.Index,
    typed: Typed,
    source: Source,
    form: FileForm,
    stated: Conventions,
    aliases: dict[str, list[str]],
    before: dict[str, Any],
) -> Table:
    for name, home in typed.merged.items():
        aliases[home] = [*aliases.get(home, []), name]
    units = {
        n: u for n, u in typed.units.items() if u and typed.kinds.get(n) in ("numbers", "empty")
    }
    return Table(
        frame,
        rows.to_numpy(np.int64),
        typed.kinds,
        units,
        tuple(typed.notes),
        source,
        form,
        stated,
        typed.styles,
        aliases,
        before,
    )


def _header_notes(header: Header, titles: list[int]) -> list[Note]:
    left = f", and skipped {row_ranges(titles)} above it" if titles else ""
    if header.start == header.first:
        return [Note("assumed", f"Found no header, so the columns go by their letters{left}.")]
    if header.start == 1:
        return []
    several = header.start > header.first + 1
    rows = f"rows {header.first + 1} to {header.start}" if several else f"row {header.start}"
    return [Note("assumed", f"Took {rows} as the header{left}.")]


def _row_notes(sheet: Sheet, remarks: dict[int, str]) -> list[Note]:
    notes = []
    if rows := list(sheet.skipped):
        message = f"Skipped {row_ranges(rows)}, where the header is written again."
        notes.append(Note("skipped", message, row=rows[0]))
    if rows := list(remarks):
        texts = listed(dict.fromkeys(remarks.values()), most=4)
        message = f"Skipped {row_ranges(rows)} as remarks or totals: {texts}."
        notes.append(Note("skipped", message, row=rows[0]))
    return notes


def _finished(cells: pd.Series) -> Any:
    """Text without stray spaces, and whole numbers as integers, whatever the file's format."""
    if is_text(cells):
        codes, found = distinct(cells)
        return pd.array([as_text(cell) or None for cell in found], "str").take(codes)
    values = cells.array
    if cells.dtype.kind == "f" and float(values[0]).is_integer():
        numbers = cells.to_numpy()
        if (np.abs(numbers) < 2**53).all() and (numbers == np.floor(numbers)).all():
            return numbers.astype(np.int64)
    return values
