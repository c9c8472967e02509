"""Reading workbooks: xlsx, xls and ods."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import size_limits
from wearcast.tables.cells.text import folded
from wearcast.tables.formats.header import find_header
from wearcast.tables.formats.sections import join_sections
from wearcast.tables.formats.sheet import FileForm, Sheet, cells_below
from wearcast.tables.formats.sheet_choice import choose_sheets
from wearcast.tables.formats.workbook_xml import mend_workbook
from wearcast.tables.questions import NoRows, Question, listed, quoted

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    """Whether a file begins as a workbook does. Those in xlsx and ods are zip archives."""
    return data.startswith((_ZIP, _XLS))


def read_workbook(
    data: bytes, name: str, sheet: str | int | None, may_lack_it: bool
) -> list[Sheet]:
    """The `sheet` that was asked for, or else every sheet that holds readings.

    A workbook `may_lack_it` if `sheet` was given for several files at once.
    """
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _readable(name):
        data, format_, strays = (data, "xls", {}) if data[:4] == _XLS else mend_workbook(data, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    listing = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    titles = [entry.name for entry in listing]
    wanted = [
        entry.name for entry in listing if entry.visible == SheetVisibleEnum.Visible
    ] or titles
    if asked_for := _find_title(titles, sheet):
        wanted = [asked_for]
    elif sheet is not None and not may_lack_it:
        remedy = f"Give `sheet` one of {listed(titles, 'or')}."
        raise Question(f"{name} has no sheet {quoted(sheet)}. {remedy}", "sheet", titles)

    pages = {}  # calamine's sheets, by title.
    for title in wanted:
        with _readable(name):
            page = book.get_sheet_by_name(title, load_merged_cells=format_ != "ods")
        if page.end is not None:
            size_limits.check_shape(name, page.end[0] + 1, page.end[1] + 1, "workbook cells")
            pages[title] = page
    if not pages:
        raise NoRows(f"{name} has nothing in {listed(wanted)}. Choose a sheet with readings.")

    chosen = choose_sheets(pages, name) if len(pages) > 1 else list(pages)
    notes: dict[str, list[Note]] = {title: [] for title in chosen}
    if others := [title for title in pages if title not in chosen]:
        message = f"Took the readings from {listed(chosen)}, not from {listed(others, 'or')}."
        notes[chosen[0]].append(Note("assumed", f"{message} Choose another sheet with `sheet`."))
    sheets = []
    for title in chosen:
        if strays.get(title):
            message = f"Skipped what stands far from the table, in {', '.join(strays[title])}."
            notes[title].append(Note("skipped", message))
        form = FileForm(format_, sheet=title, sheets=tuple(titles))
        sheets.append(_read_sheet(pages[title], name, form, notes[title]))
    return sheets


@contextmanager
def _readable(name: str) -> Iterator[None]:
    """Turn the errors of a damaged or locked workbook into one that the user can act on."""
    from python_calamine import CalamineError

    try:
        yield
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{name} cannot be opened as a workbook ({error}). "
            "Save it again as xlsx or CSV, without a password."
        ) from error


def _find_title(titles: list[str], sheet: str | int | None) -> str | None:
    """A sheet by name, by its number as text (from 1), or by its index as in pandas (from 0)."""
    if isinstance(sheet, str):
        by_number = {str(number): title for number, title in enumerate(titles, 1)}
        return (by_number | {folded(title): title for title in titles}).get(folded(sheet))
    return titles[sheet] if sheet is not None and -len(titles) <= sheet < len(titles) else None


def _read_sheet(page: Any, name: str, form: FileForm, notes: list[Note]) -> Sheet:
    """Below the header, a merged cell's value is repeated in each of its rows."""
    grid = page.to_python(skip_empty_area=False)
    header = find_header(grid, name)
    for (top, left), (bottom, _) in page.merged_cell_ranges if form.format != "ods" else ():
        if top >= header.end and left < len(header.names):
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]
    columns = {at: _floats_if_numbers(cells) for at, cells in cells_below(header, grid).items()}
    return join_sections(Sheet(header, pd.DataFrame(columns, copy=False), form, notes), name)


def _floats_if_numbers(cells: pd.Series) -> pd.Series:
    values = cells.to_numpy()
    values = np.where(values == "", None, values)
    if pd.api.types.infer_dtype(values) in ("floating", "integer", "mixed-integer-float"):
        return pd.Series(values, cells.index, dtype=float)
    return cells
