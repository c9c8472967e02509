"""Reading the sheets that hold the readings from a workbook: xlsx, xls or ods."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import size_limits, words
from wearcast.tables.cells.kinds import cell_kind
from wearcast.tables.cells.text import folded
from wearcast.tables.formats.header import HEAD_ROWS, Header, find_header, label_key
from wearcast.tables.formats.sections import join_sections
from wearcast.tables.formats.sheet import FileForm, Sheet, cells_below
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.formats.workbook_xml import mend_workbook
from wearcast.tables.questions import NoRows, Question, listed, quoted
from wearcast.tables.unit_labels import split_unit

_XLS = b"\xd0\xcf\x11\xe0"
WORKBOOK_STARTS = (_XLS, b"PK\x03\x04")  # An xlsx or ods file is a zip archive.
_READINGS = (*words.READING, *words.WALL, "ut")
_OTHER_TITLES = words.EVENTS + words.DRIVERS + ("summary", "notes", "汇总")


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
    visible = [entry.name for entry in listing if entry.visible == SheetVisibleEnum.Visible]
    wanted = visible or titles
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

    chosen = _choose_sheets(pages, name) if len(pages) > 1 else list(pages)
    others, sheets = [title for title in pages if title not in chosen], []
    for title in chosen:
        notes = []
        if others and title == chosen[0]:
            message = f"Took the readings from {listed(chosen)}, not from {listed(others, 'or')}."
            notes.append(Note("assumed", f"{message} Choose another sheet with `sheet`."))
        if strays.get(title):
            message = f"Skipped what stands far from the table, in {', '.join(strays[title])}."
            notes.append(Note("skipped", message))
        form = FileForm(format_, sheet=title, sheets=tuple(titles))
        sheets.append(_read_sheet(pages[title], name, form, notes))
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


class Evidence(NamedTuple):
    """What speaks for a sheet. The weightiest comes first, so the greater tuple is the likelier."""

    has_numbers: bool
    has_times: bool
    not_titled_otherwise: bool
    headed_as_readings: bool
    titled_as_readings: bool

    @classmethod
    def of(cls, title: str, header: Header) -> "Evidence":
        columns = list(zip(header.names, header.kinds, strict=True))
        numbers = [name for name, kind in columns if kind == "numbers"]
        dates = words.lacking([name for name, kind in columns if kind == "dates"], words.OTHER_DATE)
        ages = words.holding(numbers, words.WHEN + words.AGE)
        per_survey = sum(cell_kind(name) in ("dates", "numbers") for name in numbers) > 1
        per_point = sum(words.is_only(split_unit(name)[0], words.SIDE) for name in numbers) > 1
        return cls(
            bool(numbers),
            bool(per_survey or dates or ages or time_in_title(title)),
            not words.holds(title, _OTHER_TITLES),
            bool(per_survey or per_point or words.holding(numbers, _READINGS + words.WEAR)),
            words.is_only(title, words.READINGS_SHEET),
        )

    @property
    def may_be_readings(self) -> bool:
        return self.has_numbers and self.has_times and self.not_titled_otherwise


def _choose_sheets(pages: dict[str, Any], name: str) -> list[str]:
    """The title of the sheet most like a table of readings, and of those that belong with it.

    Those are the sheets that are as likely, further surveys, and a list of the assets' limits.
    """
    evidence, labels = {}, {}
    for title, page in pages.items():
        grid = page.to_python(skip_empty_area=False, nrows=page.start[0] + HEAD_ROWS)
        if any(str(cell).strip() for row in grid for cell in row):
            header = find_header(grid, name)
            evidence[title] = Evidence.of(title, header)
            labels[title] = {label_key(column) for column in header.names if column}
    if not evidence:
        return [min(pages)]
    best = max(evidence, key=lambda title: (evidence[title], pages[title].height))
    if not evidence[best].may_be_readings:
        return [best]

    def belongs(title: str) -> bool:
        sheet, columns, best_columns = evidence[title], labels[title], labels[best]
        same_assets = words.holding(columns & best_columns, words.ASSET)
        if sheet.may_be_readings:
            is_part = columns < best_columns and evidence[best].headed_as_readings
            if is_part or columns == best_columns:
                return True
            another_survey = same_assets or sheet == evidence[best] or time_in_title(title)
            return sheet.headed_as_readings and bool(another_survey)
        if not (sheet.has_numbers and sheet.not_titled_otherwise and same_assets):
            return False
        best_has_limits = words.holding(best_columns, words.ANY_LIMIT)
        if words.holding(columns, words.ANY_LIMIT) and not best_has_limits:
            return True
        # Readings with no dates belong too, so that they are asked about and not left out.
        return sheet.headed_as_readings and any(words.is_only(c, _READINGS) for c in columns)

    return list(filter(belongs, evidence))
