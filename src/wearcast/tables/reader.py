"""Reading a table from a file, standard input or a frame."""

import hashlib
import os
import sys
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.options import Readings, with_options
from wearcast.core.source import Source
from wearcast.tables import size_limits
from wearcast.tables.building import from_frame, from_sheet
from wearcast.tables.cells.columns import give_types
from wearcast.tables.cells.kinds import DATA
from wearcast.tables.cells.text import Conventions, is_text
from wearcast.tables.formats.delimited import read_delimited
from wearcast.tables.formats.frames import as_pandas, read_parquet
from wearcast.tables.formats.sheet import FileForm
from wearcast.tables.formats.workbooks import SIGNATURES, read_workbook
from wearcast.tables.joining.join import join
from wearcast.tables.joining.joined import JoinedTable
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import Question, listed, quoted
from wearcast.tables.table import Table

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
        return [from_frame(as_pandas(source), Source(name or Source.name), FileForm(), stated)]
    data, about = _open(source, name)
    about = replace(about, digest=hashlib.sha256(data).hexdigest())
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return [from_frame(read_parquet(data, about.name), about, FileForm("parquet"), stated)]
    if not data.startswith(SIGNATURES):
        return [
            from_sheet(read_delimited(data, about.name, encoding, stated.decimal), about, stated)
        ]
    try:
        sheets = read_workbook(data, about.name, sheet)
    except Question as question:
        if not stated.shared or question.option != "sheet":
            raise
        sheets = read_workbook(data, about.name, None)  # The sheet is another file's.
    if len(sheets) == 1:
        return [from_sheet(sheets[0], about, stated)]
    titled = [
        replace(about, name=f"{about.name}, sheet {quoted(one.form.sheet)}") for one in sheets
    ]
    return [
        from_sheet(*pair, replace(stated, shared=True)) for pair in zip(sheets, titled, strict=True)
    ]


def _joined(tables: list[Table]) -> Table:
    """Sheets of one workbook that do not fit together are a question, which `sheet` settles."""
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
    if (stated := replace(table.conventions, **given)) == table.conventions:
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
        conventions=stated,
        styles={**table.styles, **typed.styles},
    )


def _open(source: Any, name: str | None) -> tuple[bytes, Source]:
    """A file's bytes. Its format is told from them, since names and suffixes mislead."""
    path, most = None, size_limits.MOST["bytes"]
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
            size_limits.check(name, "bytes", path.stat().st_size)
            with path.open("rb") as file:
                data = file.read() if path.is_file() else file.read(most + 1)
    except OSError as error:
        message = f"Cannot read {path or name}: {error.strerror}. Check the file's name and folder."
        raise InputError(message) from error
    size_limits.check(name, "bytes", len(data))
    return data, Source(name, path)
