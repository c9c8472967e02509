"""Making a `Table` from the cells of a frame or a sheet."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.notes import Note
from wearcast.core.source import Source
from wearcast.tables.cells.columns import TypedColumns
from wearcast.tables.cells.parsed import Conventions
from wearcast.tables.cells.text import as_text, blank, distinct, is_text
from wearcast.tables.formats.header import Header, column_letter
from wearcast.tables.formats.sheet import FileForm, Sheet
from wearcast.tables.formats.trimming import trim
from wearcast.tables.questions import NoRows, listed, row_ranges
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit


def from_frame(
    frame: pd.DataFrame, source: Source, form: FileForm, conventions: Conventions
) -> Table:
    """A frame's rows are numbered from 2, as they would be in a file with a header."""
    if frame.empty:
        raise NoRows(f"{source.name} is empty. It needs at least one row of readings.")
    columns, rows = dict(frame.items()), pd.RangeIndex(2, len(frame) + 2)
    labels = frame.attrs.get("units")
    labels = labels if isinstance(labels, dict) else {}
    units = {name: str(labels.get(name) or split_unit(name)[1]) for name in columns}
    typed = TypedColumns(columns, units, rows, conventions, from_file=False)
    original_cells = {
        name: partial(cells.set_axis, rows)
        for name, cells in columns.items()
        if typed.columns.get(name) is not cells
    }
    if original_cells:
        arrays = {name: cells.array for name, cells in typed.columns.items()}
        frame = pd.DataFrame(arrays, frame.index)
    return _table(frame, typed, source, form, original_cells=original_cells)


def from_sheet(sheet: Sheet, source: Source, conventions: Conventions) -> Table:
    """A sheet's rows of data. Columns with neither a name nor a filled cell are left out."""
    header = sheet.header
    cells, remarks = trim(sheet.cells, header)
    if cells.empty:
        raise NoRows(f"{source.name} is empty below its header. Add the rows of readings.")
    named = {at: name for at, name in enumerate(header.names) if name}
    positions = {
        named.get(at, f"column {column_letter(at)}"): at
        for at in cells
        if at in named or not blank(cells[at]).all()
    }
    columns = {name: cells[at] for name, at in positions.items()}
    units = {name: header.units[at] for at, name in named.items()}
    typed = TypedColumns(columns, units, cells.index, conventions, sheet.form.decimal)
    for at, name in named.items():
        typed.aliases[name][:0] = header.aliases[at]

    original_cells: dict[str, Callable[[], pd.Series]] = {}
    for name, column in columns.items():
        if is_text(column) and typed.columns.get(name, column) is not column:
            original_cells[name] = column.copy
        elif sheet.read_as_text and not is_text(column):
            original_cells[name] = partial(sheet.read_as_text, positions[name])

    titles = [row for row, texts in enumerate(header.top_rows[: header.first], 1) if texts]
    skipped = dict.fromkeys(titles, "above the header")
    skipped |= dict.fromkeys(sheet.repeated_header_rows, "repeating the header")
    skipped |= dict.fromkeys(remarks, "a remark or total")
    typed.notes[:0] = [*sheet.notes, *_header_notes(header, titles), *_row_notes(sheet, remarks)]
    frame = pd.DataFrame({name: _tidied(each) for name, each in typed.columns.items()}, copy=False)
    form = replace(sheet.form, header_row=header.first + 1 if named else None)
    return _table(frame, typed, source, form, original_cells=original_cells, skipped=skipped)


def with_conventions(table: Table, given: Conventions) -> Table:
    """A table that was read earlier, with newly given options applied to what is still text."""
    changes = {
        key: value for key, value in vars(given).items() if value != getattr(Conventions, key)
    }
    conventions = replace(table.conventions, **changes)
    if conventions == table.conventions:
        return table
    unread = {name: table.frame[name] for name in table.kinds if table.is_unread(name)}
    rows = pd.Index(table.rows)
    typed = TypedColumns(unread, dict(table.units), rows, conventions, table.form.decimal)
    now_read = {name: cells for name, cells in typed.columns.items() if not is_text(cells)}
    return replace(
        table,
        frame=table.frame.assign(**now_read),
        units=typed.units,
        notes=(*table.notes, *typed.notes),
        conventions=conventions,
        styles={**table.styles, **typed.styles},
        off_scale={**table.off_scale, **typed.off_scale},
    )


def _table(
    frame: pd.DataFrame, typed: TypedColumns, source: Source, form: FileForm, **other_fields: Any
) -> Table:
    numbers = [name for name, kind in typed.kinds.items() if kind in ("numbers", "empty")]
    return Table(
        frame,
        typed.rows.to_numpy(np.int64),
        typed.kinds,
        {name: typed.units[name] for name in numbers if typed.units.get(name)},
        tuple(typed.notes),
        source,
        form,
        typed.conventions,
        styles=typed.styles,
        aliases=dict(typed.aliases),
        off_scale=typed.off_scale,
        **other_fields,
    )


def _header_notes(header: Header, titles: list[int]) -> list[Note]:
    """Say where the header was found, unless it is just the first row."""
    above = f", and skipped {row_ranges(titles)} above it" if titles else ""
    if header.end == header.first:
        return [Note("assumed", f"Found no header, so the columns go by their letters{above}.")]
    if header.end == 1:
        return []
    several = header.end > header.first + 1
    rows = f"rows {header.first + 1} to {header.end}" if several else f"row {header.end}"
    return [Note("assumed", f"Took {rows} as the header{above}.")]


def _row_notes(sheet: Sheet, remarks: dict[int, str]) -> list[Note]:
    notes = []
    if rows := list(sheet.repeated_header_rows):
        message = f"Skipped {row_ranges(rows)}, where the header is written again."
        notes.append(Note("skipped", message, row=rows[0]))
    if rows := list(remarks):
        texts = listed(dict.fromkeys(remarks.values()), most=4)
        message = f"Skipped {row_ranges(rows)} as remarks or totals: {texts}."
        notes.append(Note("skipped", message, row=rows[0]))
    return notes


def _tidied(cells: pd.Series) -> Any:
    """Text without stray spaces, and whole numbers as integers, whatever the file's format."""
    if is_text(cells):
        codes, uniques = distinct(cells)
        return pd.array([as_text(cell) or None for cell in uniques], "str").take(codes)
    if cells.dtype.kind == "f" and float(cells.iloc[0]).is_integer():
        numbers = cells.to_numpy()
        if (np.abs(numbers) < 2**53).all() and (numbers == np.floor(numbers)).all():
            return numbers.astype(np.int64)
    return cells.array
