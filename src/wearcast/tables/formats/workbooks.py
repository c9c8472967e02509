"""Workbooks (xlsx, xls and ods), and the choice of the sheet that holds the readings."""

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
from wearcast.tables import size_limits, words
from wearcast.tables.cells.kinds import cell_kind
from wearcast.tables.cells.text import folded
from wearcast.tables.formats.header import HEAD_ROWS, Header
from wearcast.tables.formats.sections import join_sections
from wearcast.tables.formats.sheet import FileForm, Sheet, cells_of, head_of
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.formats.zipped import Zipped, mend
from wearcast.tables.questions import NoRows, Question, listed, quoted
from wearcast.tables.unit_labels import split_unit

_READINGS = (*words.READING, *words.WALL, "ut")
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_workbook(data: bytes, name: str, sheet: str | int | None) -> list[Sheet]:
    """The sheet that was asked for, or else every sheet that holds readings."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _readable(name):
        file = mend(data, name) if data.startswith(SIGNATURES[0]) else Zipped(data, "xls")
        book, format_ = CalamineWorkbook.from_filelike(io.BytesIO(file.data)), file.format
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    titles = [about.name for about in sheets]
    visible = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible]
    wanted = (visible or titles) if sheet is None else [_title(titles, sheet, name)]
    pages = {}
    for title in wanted:
        with _readable(name):
            page = book.get_sheet_by_name(title, load_merged_cells=format_ != "ods")
        if page.end is not None:
            size_limits.check_shape(name, page.end[0] + 1, page.end[1] + 1, "workbook cells")
            pages[title] = page
    if not pages:
        raise NoRows(f"{name} has nothing in {listed(wanted)}. Choose a sheet with readings.")
    chosen = _choose(pages, name) if len(pages) > 1 else list(pages)
    found: list[Sheet] = []
    for title in chosen:
        notes = []
        if not found and (
            others := listed((other for other in pages if other not in chosen), "or")
        ):
            message = f"Took the readings from {listed(chosen)}, not from {others}."
            notes.append(Note("assumed", f"{message} Choose another sheet with `sheet`."))
        if strays := file.strays.get(title):
            message = f"Skipped what stands far from the table, in {', '.join(strays)}."
            notes.append(Note("skipped", message))
        form = FileForm(format_, sheet=title, sheets=tuple(titles))
        found.append(_sheet(pages[title], name, form, notes))
    return found


def _sheet(page: Any, name: str, form: FileForm, notes: list[Note]) -> Sheet:
    grid = page.to_python(skip_empty_area=False)
    header = head_of(grid, name)
    for (top, left), (bottom, _) in page.merged_cell_ranges if form.format != "ods" else ():
        if top >= header.start and left < len(header.names):
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]
    cells = cells_of(grid, header)
    cells = pd.DataFrame({at: _narrowed(cells[at]) for at in cells}, copy=False)
    return join_sections(Sheet(header, cells, form, tuple(notes)), name)


@contextmanager
def _readable(name: str) -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        yield
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{name} cannot be opened as a workbook ({error}). "
            "Save it again as xlsx or CSV, without a password."
        ) from error


def _title(titles: list[str], sheet: str | int, name: str) -> str:
    """A sheet by name, by its number as text (from 1), or by its index as in pandas (from 0)."""
    if isinstance(sheet, str):
        numbered = {str(number): title for number, title in enumerate(titles, 1)}
        known = numbered | {folded(title): title for title in titles}
        if folded(sheet) in known:
            return known[folded(sheet)]
    elif -len(titles) <= sheet < len(titles):
        return titles[sheet]
    message = f"{name} has no sheet {quoted(sheet)}. Give `sheet` one of {listed(titles, 'or')}."
    raise Question(message, "sheet", titles)


def _choose(pages: dict[str, Any], name: str) -> list[str]:
    """The sheet most like a table of readings, and those that belong with it, in their order.

    Those are the sheets with as good a claim, further surveys, and a list of the assets' limits.
    """
    heads = {}
    for title, page in pages.items():
        grid = page.to_python(skip_empty_area=False, nrows=page.start[0] + HEAD_ROWS)
        if any(str(cell).strip() for row in grid for cell in row):
            heads[title] = head_of(grid, name)
    claims = {title: _claim(title, header) for title, header in heads.items()}
    best = max(claims, key=lambda title: (claims[title], pages[title].height), default=min(pages))
    if best not in claims or not all(claims[best][:3]):
        return [best]

    def belongs(title: str) -> bool:
        claim, own, usual = claims[title], _labels(heads[title]), _labels(heads[best])
        named = any(words.holds(label, words.ASSET) for label in own & usual)
        if all(claim[:3]):
            alike = own <= usual if claims[best][3] else own == usual
            further = named or claim == claims[best] or bool(time_in_title(title))
            return alike or (claim[3] and further)
        # Readings with no dates belong too, so that they are asked about and not left out.
        read = any(words.is_only(label, _READINGS) for label in own) and claim[3]
        limited = _has_limit(own) and not _has_limit(usual)
        return claim[0] and claim[2] and named and (limited or read)

    return list(filter(belongs, claims))


def _has_limit(labels: set[str]) -> bool:
    limit = words.LOWER_LIMIT + words.UPPER_LIMIT + words.LIMIT + words.TOLERANCE
    return any(words.holds(label, limit) for label in labels)


def _claim(title: str, header: Header) -> tuple[bool, ...]:
    """What speaks for a sheet, the weightiest first."""
    columns = [pair for pair in zip(header.names, header.kinds, strict=True) if pair[1] != "empty"]
    numbers = [name for name, kind in columns if kind == "numbers"]
    surveys = sum(cell_kind(name) in ("dates", "numbers") for name in numbers) > 1
    points = sum(words.is_only(split_unit(name)[0], words.SIDE) for name in numbers) > 1
    dated = any(k == "dates" and not words.holds(name, words.OTHER_DATE) for name, k in columns)
    aged = any(words.holds(name, words.DATE + words.TIME + words.AGE) for name in numbers)
    return (
        bool(numbers),
        surveys or dated or aged or bool(time_in_title(title)),
        not words.holds(title, words.EVENTS + words.DRIVERS + ("summary", "notes", "汇总")),
        surveys or points or any(words.holds(name, _READINGS + words.WEAR) for name in numbers),
        words.is_only(title, words.READINGS_SHEET),
    )


def _labels(header: Header) -> set[str]:
    return {words.plain(split_unit(name)[0]) for name in header.names if name}


def _narrowed(cells: pd.Series) -> pd.Series:
    """A column of nothing but numbers, as floats."""
    values = cells.to_numpy()
    values = np.where(values == "", None, values)
    found = pd.api.types.infer_dtype(values)
    if found in ("floating", "integer", "mixed-integer-float"):
        return pd.Series(values, cells.index, dtype=float)
    return cells
