"""Reading a table from a file, standard input or a frame."""

import hashlib
import os
import sys
import weakref
from collections.abc import Callable, Mapping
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
from wearcast.tables.formats.sheet import FileForm, Sheet
from wearcast.tables.formats.trimming import trim
from wearcast.tables.formats.workbooks import SIGNATURES, read_workbook
from wearcast.tables.joining.joined import JoinedTable
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import NoRows, Question, listed, quoted
from wearcast.tables.table import Table
from wearcast.tables.units import split_unit

# The table behind each living frame that `read` gave out, by the frame's id.
_ORIGINS: dict[int, Table] = {}


@with_options
def read(source: Readings, **options: Unpack[ReadingOptions]) -> pd.DataFrame:
    """Read a table as engineers keep it, with its numbers as numbers and its dates as dates.

    It may be a CSV, text, xlsx, xls, ods or Parquet file, "-" for standard input, an open file, or
    a pandas or polars frame. A list of these, or a workbook with several sheets of readings, gives
    one table.

    Returns
    -------
    DataFrame
        Its `attrs["units"]` holds the unit labels by column. A column with a cell such as "<0.01"
        stays text. Until the frame is changed, results made from it cite the file and its rows.
    """
    table = load(source, **options)
    for column in table.kinds:
        if question := table.ambiguity(column):
            raise question
    frame = table.frame.copy(deep=False)
    frame.attrs = {"units": dict(table.units)}
    _ORIGINS[id(frame)] = table
    weakref.finalize(frame, _ORIGINS.pop, id(frame))
    return frame


def load(
    source: Any,
    *,
    shared: bool = False,
    name: str | None = None,
    prepare: Callable[[Table], Table] | None = None,
    **options: Unpack[ReadingOptions],
) -> Table:
    """As `read`, but with all that is known about the table. Messages call it `name`.

    Options that were given for several files at once are `shared`; see `Conventions`. `prepare` is
    applied to each file or sheet before they are joined.
    """
    given: dict[str, Any] = {**options, "shared": shared}
    sheet, encoding = given.pop("sheet", None), given.pop("encoding", None)
    stated = Conventions(**given)
    if stated.decimal not in (None, ".", ","):
        raise InputError(f'`decimal` must be "." or ","; got "{stated.decimal}".', "decimal")
    sources = _several(source) or [(source, name)]
    if len(sources) > 1:
        stated = replace(stated, shared=True)
    tables = [
        table for one, called in sources for table in _tables(one, called, sheet, encoding, stated)
    ]
    if len(tables) == 1 and not (prepare and isinstance(tables[0], JoinedTable)):
        return prepare(tables[0]) if prepare else tables[0]
    tables = [
        part for one in tables for part in (one.parts if isinstance(one, JoinedTable) else [one])
    ]
    return _joined(list(map(prepare, tables)) if prepare else tables)


def _several(source: Any) -> list[tuple[Any, str | None]]:
    """The members of a list of tables, or of a mapping of frames by name, with what to call each.

    Other lists and mappings, such as one of dates or of columns, are one table, and give nothing.
    """
    if isinstance(source, Mapping) and source and all(map(_is_frame, source.values())):
        return [(frame, str(title)) for title, frame in source.items()]
    if not isinstance(source, list | tuple) or not any(map(_is_source, source[:2])):
        return []
    if len(source) == 1:
        return [(source[0], None)]
    return [
        (
            one,
            f"table {at}"
            if _is_frame(one) or not (isinstance(one, str | Table) or hasattr(one, "name"))
            else None,
        )
        for at, one in enumerate(source, 1)
    ]


def is_several(source: Any) -> bool:
    """Whether this is a list of files or frames, and not one of numbers or dates."""
    return bool(_several(source))


def _is_frame(source: Any) -> bool:
    return hasattr(source, "columns")


def _is_source(source: Any) -> bool:
    if isinstance(source, str):  # A date, such as 14.03.2021, has no letters after its last point.
        path = Path(source[:200])
        return source == "-" or path.suffix[1:2].isalpha() or path.is_file()
    return isinstance(source, os.PathLike | Table) or _is_frame(source) or hasattr(source, "read")


def _tables(
    source: Any,
    name: str | None,
    sheet: str | int | None,
    encoding: str | None,
    stated: Conventions,
) -> list[Table]:
    """The table in one file or frame, or one for each sheet of readings."""
    if (origin := _ORIGINS.get(id(source))) and origin.frame.equals(source):
        source = origin
    if isinstance(source, JoinedTable):
        parts = [_restated(part, stated) for part in source.parts]
        return [source] if all(a is b for a, b in zip(parts, source.parts, strict=True)) else parts
    if isinstance(source, Table):
        return [_restated(source, stated)]
    if _is_frame(source) or not (isinstance(source, str | os.PathLike) or hasattr(source, "read")):
        return [_from_frame(as_pandas(source), Source(name or Source.name), FileForm(), stated)]
    data, about = _open(source, name)
    about = replace(about, digest=hashlib.sha256(data).hexdigest())
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return [_from_frame(read_parquet(data, about.name), about, FileForm("parquet"), stated)]
    if not data.startswith(SIGNATURES):
        return [
            _from_sheet(read_delimited(data, about.name, encoding, stated.decimal), about, stated)
        ]
    try:
        sheets = read_workbook(data, about.name, sheet)
    except Question as question:
        if not stated.shared or question.option != "sheet":
            raise
        sheets = read_workbook(data, about.name, None)  # The sheet is another file's.
    if len(sheets) == 1:
        return [_from_sheet(sheets[0], about, stated)]
    titled = [
        replace(about, name=f"{about.name}, sheet {quoted(one.form.sheet)}") for one in sheets
    ]
    return [
        _from_sheet(*pair, replace(stated, shared=True))
        for pair in zip(sheets, titled, strict=True)
    ]


def _joined(tables: list[Table]) -> Table:
    """Sheets of one workbook that do not fit together are a question, which `sheet` settles."""
    # Joining needs to know what columns mean, and that in turn reads survey headers with `load`.
    from wearcast.tables.joining.join import join

    first, titles = tables[0], [str(table.form.sheet) for table in tables]
    if (
        not first.form.sheet
        or len({table.source.digest for table in tables}) > 1
        or len(set(titles)) < len(titles)
    ):
        return join(tables)
    name = first.source.name.rpartition(", sheet ")[0]
    try:
        return join(tables, name, sheets=True)
    except InputError as error:
        if error.option:  # Another option settles it.
            raise
        message = f"{name}: the sheets {listed(titles)} cannot be read as one table. {error}"
        choices = [*titles, *(title for title in first.form.sheets if title not in titles)]
        raise Question(f"{message} Or choose one with `sheet`.", "sheet", choices) from error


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


def _from_frame(frame: pd.DataFrame, source: Source, form: FileForm, stated: Conventions) -> Table:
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
