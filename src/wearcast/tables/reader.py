"""Reading a table from files, standard input or frames."""

import hashlib
import os
import sys
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.options import Readings, with_options
from wearcast.core.source import Source
from wearcast.tables import size_limits
from wearcast.tables.building import from_frame, from_sheet, with_conventions
from wearcast.tables.cells.parsed import Conventions
from wearcast.tables.formats.delimited import read_delimited
from wearcast.tables.formats.frames import as_pandas, read_parquet
from wearcast.tables.formats.sheet import FileForm
from wearcast.tables.formats.workbooks import WORKBOOK_STARTS, read_workbook
from wearcast.tables.joining.join import join
from wearcast.tables.joining.joined_table import JoinedTable
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import quoted
from wearcast.tables.table import Table

# The table behind each frame from `read` that is still in memory, by the frame's id.
_ORIGINS: dict[int, Table] = {}


@with_options(ReadingOptions)
def read(source: Readings, **options: Any) -> pd.DataFrame:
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
    **options: Any,
) -> Table:
    """As `read`, but with all that is known about the table. Messages call it `name`.

    Options that were given for several files at once are `shared`; see `Conventions`. `prepare` is
    applied to each file or sheet before they are joined.
    """
    members = _members(source) or [(source, name)]
    given: dict[str, Any] = {**options, "shared": shared or len(members) > 1}
    sheet, encoding = given.pop("sheet", None), given.pop("encoding", None)
    conventions = Conventions(**given)
    if conventions.decimal not in (None, ".", ","):
        raise InputError(f'`decimal` must be "." or ","; got "{conventions.decimal}".', "decimal")
    tables = [
        table
        for member, member_name in members
        for table in _read_tables(member, member_name, sheet, encoding, conventions)
    ]
    if prepare or len(tables) > 1:
        tables = [prepare(part) if prepare else part for table in tables for part in _parts(table)]
    return join(tables) if len(tables) > 1 else tables[0]


def is_several(source: Any) -> bool:
    """Whether this is a list of files or frames, and not one of numbers or dates."""
    return bool(_members(source))


def _members(source: Any) -> list[tuple[Any, str | None]]:
    """The members of a list of tables, or of a mapping of frames, with what to call each.

    Other lists and mappings, such as one of dates or of columns, are one table, and give nothing.
    """
    if isinstance(source, Mapping) and all(map(_is_frame, source.values())):
        return [(frame, str(title)) for title, frame in source.items()]
    if not isinstance(source, list | tuple) or not any(map(_is_table_source, source[:2])):
        return []
    return [
        (member, None if len(source) == 1 or _has_name(member) else f"table {number}")
        for number, member in enumerate(source, 1)
    ]


def _is_frame(source: Any) -> bool:
    return hasattr(source, "columns")


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(source, "read")


def _is_table_source(source: Any) -> bool:
    if isinstance(source, str):  # A date, such as 14.03.2021, has no letters after its last point.
        path = Path(source[:200])
        return source == "-" or path.suffix[1:2].isalpha() or path.is_file()
    return isinstance(source, Table) or _is_frame(source) or _is_file(source)


def _has_name(source: Any) -> bool:
    """Whether a source brings its own name. A frame's `name` would be one of its columns."""
    return not _is_frame(source) and (isinstance(source, str | Table) or hasattr(source, "name"))


def _parts(table: Table) -> tuple[Table, ...]:
    return table.parts if isinstance(table, JoinedTable) else (table,)


def _read_tables(
    source: Any,
    name: str | None,
    sheet: str | int | None,
    encoding: str | None,
    conventions: Conventions,
) -> list[Table]:
    """The table in one file or frame, or one for each sheet of readings."""
    if (origin := _ORIGINS.get(id(source))) and origin.frame.equals(source):
        source = origin
    if isinstance(source, Table):
        parts = [with_conventions(part, conventions) for part in _parts(source)]
        return [source] if tuple(parts) == _parts(source) else parts
    if _is_frame(source) or not _is_file(source):
        return [from_frame(as_pandas(source), Source(name or Source.name), FileForm(), conventions)]

    # The format is told from the bytes, since names and suffixes mislead.
    data, file = _read_bytes(source, name)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return [from_frame(read_parquet(data, file.name), file, FileForm("parquet"), conventions)]
    if data.startswith(WORKBOOK_STARTS):
        sheets = read_workbook(data, file.name, sheet, may_lack_it=conventions.shared)
    else:
        sheets = [read_delimited(data, file.name, encoding, conventions.decimal)]
    if len(sheets) == 1:
        return [from_sheet(sheets[0], file, conventions)]
    tables = []
    for each in sheets:
        titled = replace(file, name=f"{file.name}, sheet {quoted(each.form.sheet)}")
        tables.append(from_sheet(each, titled, replace(conventions, shared=True)))
    return tables


def _read_bytes(source: Any, name: str | None) -> tuple[bytes, Source]:
    """The bytes of a path, an open file or "-", and the record of where they came from."""
    path, too_many = None, size_limits.MOST["bytes"] + 1
    if source == "-":
        source, name = sys.stdin.buffer, name or "standard input"
    try:
        if hasattr(source, "read"):
            name = name or Path(str(getattr(source, "name", "the file"))).name
            data = source.read(too_many)
            data = data.encode() if isinstance(data, str) else data
        else:
            path = Path(source).expanduser()
            name = name or getattr(source, "name", path.name)  # An upload has a name of its own.
            size_limits.check(name, "bytes", path.stat().st_size)
            with path.open("rb") as file:  # A pipe has no size to check beforehand.
                data = file.read() if path.is_file() else file.read(too_many)
    except OSError as error:
        message = f"Cannot read {path or name}: {error.strerror}. Check the file's name and folder."
        raise InputError(message) from error
    size_limits.check(name, "bytes", len(data))
    return data, Source(name, path, hashlib.sha256(data).hexdigest())
