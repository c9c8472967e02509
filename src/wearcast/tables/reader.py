"""Reading a table from a file, standard input or a frame."""

import hashlib
import os
import sys
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.source import Source
from wearcast.tables import limits
from wearcast.tables.cells.columns import Typed, give_types
from wearcast.tables.cells.text import as_text, blank, distinct, is_text
from wearcast.tables.formats.delimited import read_delimited
from wearcast.tables.formats.frames import as_pandas, read_parquet
from wearcast.tables.formats.header import Header, letter
from wearcast.tables.formats.sheet import Form, Sheet
from wearcast.tables.formats.trimming import trim
from wearcast.tables.formats.workbooks import SIGNATURES, read_workbook
from wearcast.tables.questions import NoRows
from wearcast.tables.table import Table
from wearcast.tables.units import split_unit

# The table and the file behind each living frame that `read` gave out, by the frame's id.
_ORIGINS: dict[int, tuple[Table, bytes]] = {}


def read(
    source: Any,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Read a table as engineers keep it, with its numbers as numbers and its dates as dates.

    Parameters
    ----------
    source
        A path to a CSV, text, xlsx, xls, ods or Parquet file, "-" for standard input, an open
        file, or a pandas or polars frame.
    sheet
        A workbook's sheet, by name or by index from 0. By default, the one with the readings.
    encoding
        The encoding of a text file, where the detected one is wrong.
    dayfirst
        Whether 03/04/2021 is in April. It is needed only when both orders fit every date.

    Returns
    -------
    DataFrame
        Its `attrs["units"]` holds the unit labels by column. A column with a cell such as "<0.01"
        stays text. Until the frame is changed, results made from it cite the file and its rows.
    """
    table, data = _load(source, sheet, encoding, dayfirst, None)
    for column in table.kinds:
        if question := table.doubt(column):
            raise question
    frame = table.frame.copy(deep=False)
    frame.attrs = {"units": dict(table.units)}
    _ORIGINS[id(frame)] = table, data
    weakref.finalize(frame, _ORIGINS.pop, id(frame))
    return frame


def load(
    source: Any,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    dayfirst: bool | None = None,
    name: str | None = None,
) -> Table:
    """As `read`, but with all that is known about the table. Messages call it `name`."""
    table, data = _load(source, sheet, encoding, dayfirst, name)
    if not data:
        return table
    return replace(table, source=replace(table.source, digest=hashlib.sha256(data).hexdigest()))


def _load(
    source: Any,
    sheet: str | int | None,
    encoding: str | None,
    dayfirst: bool | None,
    name: str | None,
) -> tuple[Table, bytes]:
    """The table and its file's bytes, which `read` has no need to hash."""
    if isinstance(source, Table):
        return (source if dayfirst is None else replace(source, dayfirst=dayfirst)), b""
    if (origin := _ORIGINS.get(id(source))) and origin[0].frame.equals(source):
        return origin
    if isinstance(source, pd.DataFrame | pd.Series) or not (
        isinstance(source, str | os.PathLike) or hasattr(source, "read")
    ):
        return _from_frame(as_pandas(source), Source(name or Source.name), Form(), dayfirst), b""
    data, about = _open(source, name)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _from_frame(read_parquet(data, about.name), about, Form("parquet"), dayfirst), data
    if data.startswith(SIGNATURES):
        return _from_sheet(read_workbook(data, about.name, sheet), about, dayfirst), data
    return _from_sheet(read_delimited(data, about.name, encoding), about, dayfirst), data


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
            name = name or path.name
            limits.check(name, "bytes", path.stat().st_size)
            with path.open("rb") as file:
                data = file.read() if path.is_file() else file.read(most + 1)
    except OSError as error:
        message = f"Cannot read {path or name}: {error.strerror}. Check the file's name and folder."
        raise InputError(message) from error
    limits.check(name, "bytes", len(data))
    return data, Source(name, path)


def _from_frame(frame: pd.DataFrame, source: Source, form: Form, dayfirst: bool | None) -> Table:
    if frame.empty:
        raise NoRows(f"{source.name} is empty. It needs at least one row of readings.")
    columns = dict(frame.items())
    stated = frame.attrs.get("units")
    stated = stated if isinstance(stated, dict) else {}
    units = {name: str(stated.get(name) or split_unit(name)[1]) for name in columns}
    typed = give_types(columns, units, None, dayfirst, from_file=False)
    changed = [name for name, cells in columns.items() if typed.columns.get(name) is not cells]
    if changed:
        frame = pd.DataFrame(
            {name: cells.array for name, cells in typed.columns.items()}, frame.index
        )
    rows = pd.RangeIndex(2, len(frame) + 2)
    before = {name: partial(columns[name].set_axis, rows) for name in changed}
    return _table(frame, rows, typed, source, form, dayfirst, {}, before)


def _from_sheet(sheet: Sheet, source: Source, dayfirst: bool | None) -> Table:
    header = sheet.header
    cells, skipped = trim(sheet.cells, header)
    if cells.empty:
        raise NoRows(f"{source.name} is empty below its header. Add the rows of readings.")
    named = [at for at, name in enumerate(header.names) if name]
    places = {header.names[at]: at for at in named} | {
        f"column {letter(at)}": at for at in set(cells) - set(named) if not blank(cells[at]).all()
    }
    places = dict(sorted(places.items(), key=lambda pair: pair[1]))
    columns = {name: cells[at] for name, at in places.items()}
    units = {header.names[at]: header.units[at] for at in named}
    typed = give_types(columns, units, sheet.form.decimal, dayfirst, from_file=True)
    typed.notes[:0] = [*sheet.notes, *_header_notes(header), *skipped]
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
    return _table(frame, cells.index, typed, source, form, dayfirst, aliases, before)


def _table(
    frame: pd.DataFrame,
    rows: pd.Index,
    typed: Typed,
    source: Source,
    form: Form,
    dayfirst: bool | None,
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
        dayfirst,
        typed.styles,
        aliases,
        before,
    )


def _header_notes(header: Header) -> list[Note]:
    if header.start == header.first:
        return [Note("assumed", "Found no header, so the columns go by their letters.")]
    if header.start == 1:
        return []
    several = header.start > header.first + 1
    rows = f"rows {header.first + 1} to {header.start}" if several else f"row {header.start}"
    return [Note("assumed", f"Took {rows} as the header.")]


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
