"""Reading a table from a file, standard input or a frame."""

import hashlib
import os
import sys
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import Readings, with_options
from wearcast.core.source import Source
from wearcast.tables import limits
from wearcast.tables.cells.columns import Typed, give_types
from wearcast.tables.cells.kinds import DATA
from wearcast.tables.cells.text import Conventions, as_text, blank, distinct, is_text, row_ranges
from wearcast.tables.formats.delimited import read_delimited
from wearcast.tables.formats.frames import as_pandas, read_parquet
from wearcast.tables.formats.header import Header, letter
from wearcast.tables.formats.sheet import Form, Sheet
from wearcast.tables.formats.trimming import trim
from wearcast.tables.formats.workbooks import SIGNATURES, read_workbook
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import NoRows, listed
from wearcast.tables.table import Table
from wearcast.tables.units import split_unit

# The table and the file behind each living frame that `read` gave out, by the frame's id.
_ORIGINS: dict[int, tuple[Table, bytes]] = {}


@with_options
def read(source: Readings, **options: Unpack[ReadingOptions]) -> pd.DataFrame:
    """Read a table as engineers keep it, with its numbers as numbers and its dates as dates.

    It may be a CSV, text, xlsx, xls, ods or Parquet file, "-" for standard input, an open file, or
    a pandas or polars frame.

    Returns
    -------
    DataFrame
        Its `attrs["units"]` holds the unit labels by column. A column with a cell such as "<0.01"
        stays text. Until the frame is changed, results made from it cite the file and its rows.
    """
    table, data = _load(source, options, None)
    for column in table.kinds:
        if question := table.doubt(column):
            raise question
    frame = table.frame.copy(deep=False)
    frame.attrs = {"units": dict(table.units)}
    _ORIGINS[id(frame)] = table, data
    weakref.finalize(frame, _ORIGINS.pop, id(frame))
    return frame


def load(
    source: Any, *, shared: bool = False, name: str | None = None, **options: Unpack[ReadingOptions]
) -> Table:
    """As `read`, but with all that is known about the table. Messages call it `name`.

    Options that were given for several files at once are `shared`; see `Conventions`.
    """
    table, data = _load(source, options, name, shared)
    if not data:
        return table
    return replace(table, source=replace(table.source, digest=hashlib.sha256(data).hexdigest()))


def _load(
    source: Any, options: ReadingOptions, name: str | None, shared: bool = False
) -> tuple[Table, bytes]:
    """The table and its file's bytes, which `read` has no need to hash."""
    given: dict[str, Any] = {**options, "shared": shared}
    sheet, encoding = given.pop("sheet", None), given.pop("encoding", None)
    stated = Conventions(**given)
    if stated.decimal not in (None, ".", ","):
        raise InputError(f'`decimal` must be "." or ","; got "{stated.decimal}".', "decimal")
    if isinstance(source, Table):
        return _restated(source, stated), b""
    if (origin := _ORIGINS.get(id(source))) and origin[0].frame.equals(source):
        return _restated(origin[0], stated), origin[1]
    if isinstance(source, pd.DataFrame | pd.Series) or not (
        isinstance(source, str | os.PathLike) or hasattr(source, "read")
    ):
        return _from_frame(as_pandas(source), Source(name or Source.name), Form(), stated), b""
    data, about = _open(source, name)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _from_frame(read_parquet(data, about.name), about, Form("parquet"), stated), data
    if data.startswith(SIGNATURES):
        return _from_sheet(read_workbook(data, about.name, sheet), about, stated), data
    return _from_sheet(
        read_delimited(data, about.name, encoding, stated.decimal), about, stated
    ), data


def _restated(table: Table, stated: Conventions) -> Table:
    """A table that was read earlier, with newly given options applied to what is still text."""
    given = {
        key: value for key, value in vars(stated).items() if value != getattr(Conventions, key)
    }
    if (stated := replace(table.stated, **given)) == table.stated:
        return table
    names = [n for n, kind in table.kinds.items() if kind in DATA and is_text(table.frame[n])]
    columns, rows = {name: table.frame[name] for name in names}, pd.Index(table.rows)
    typed = give_types(columns, table.units, rows, stated, table.form.decimal, from_file=True)
    settled = {name: cells for name, cells in typed.columns.items() if not is_text(cells)}
    return replace(
        table,
        frame=table.frame.assign(**settled),
        units=typed.units,
        notes=(*table.notes, *typed.notes),
        stated=stated,
        styles={**table.styles, **typed.styles},
    )


def _open(source: Any, name: str | None) -> tuple[bytes, Source]:
    """A file's bytes. Its format is told from them, since names and suffixes mislead."""
    path, most = None, limits.MOST["bytes"]
    if source == "-":
        source, name = sys.stdin.buffer, name or "standard input"
    try:
        if hasattr(source, "read"):
            name = name or Path(str(getattr(source, "name", "the file"))).name
            data = source.read(most + 1)
            data = data.encode() if isinstance(data, str) else data
        else:
            path = Path(source).expanduser()
            name = name or getattr(source, "name", path.name)  # An upload has a name of its own.
            limits.check(name, "bytes", path.stat().st_size)
            with path.open("rb") as file:
                data = file.read() if path.is_file() else file.read(most + 1)
    except OSError as error:
        message = f"Cannot read {path or name}: {error.strerror}. Check the file's name and folder."
        raise InputError(message) from error
    limits.check(name, "bytes", len(data))
    return data, Source(name, path)


def _from_frame(frame: pd.DataFrame, source: Source, form: Form, stated: Conventions) -> Table:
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


def _from_sheet(sheet: Sheet, source: Source, stated: Conventions) -> Table:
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
    form: Form,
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
