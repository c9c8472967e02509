"""A result as an Excel workbook: real dates and numbers, and never a formula."""

import io
import math
from datetime import datetime
from numbers import Real
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len
from xlsxwriter import Workbook

from wearcast.report.escaping import plain
from wearcast.report.parts import Document
from wearcast.report.remarks import notes_frame, provenance
from wearcast.report.text import cell

_SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
_WORKING_ROWS = 100_000
_FIRST_YEAR = 1900  # Excel has no earlier dates.


def workbook_bytes(document: Document, command: str | None = None) -> bytes:
    """Sheets of results, of any further tables, of notes and of assumptions."""
    about = [
        *(("Summary", sentence) for sentence in document.headline),
        *document.facts.items(),
        *(
            (name, f"Only the first {_WORKING_ROWS:,} of {len(rows):,} rows are here.")
            for name, rows in document.workings.items()
            if len(rows) > _WORKING_ROWS
        ),
        *provenance(document, command),
    ]
    sheets = {
        "results": document.table,
        **document.sheets,
        **{name: rows.head(_WORKING_ROWS) for name, rows in document.workings.items()},
        "notes": notes_frame(document.notes),
        "about": pd.DataFrame(about, columns=["item", "value"]),
    }
    file = io.BytesIO()
    with (
        TemporaryDirectory() as scratch,
        Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        for name, frame in sheets.items():
            title = name.replace("_", " ").capitalize()
            for page, start in enumerate(range(0, max(len(frame), 1), _SHEET_ROWS), 1):
                sheet = book.add_worksheet(title if page == 1 else f"{title} {page}")
                _fill(book, sheet, frame.iloc[start : start + _SHEET_ROWS])
    return file.getvalue()


def _fill(book: Any, sheet: Any, frame: pd.DataFrame) -> None:
    """Rows go out in order, so that memory does not grow with their number."""
    header = book.add_format({"bold": True, "bg_color": "#e8eef3", "bottom": 1})
    dates = [book.add_format({"num_format": _date_format(cells)}) for _, cells in frame.items()]
    for place, (name, cells) in enumerate(frame.items()):
        _write_text(sheet, 0, place, str(name), header)
        widest = max(map(cell_len, [f"{name}  ", "-" * 9, *map(cell, cells.head(200))]))
        sheet.set_column(place, place, min(widest + 2, 100))
    for row, values in enumerate(frame.itertuples(index=False, name=None), 1):
        for place, value in enumerate(values):
            _write(sheet, row, place, value, dates[place])
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)


def _date_format(cells: pd.Series) -> str:
    timed = cells.dtype.kind == "M" and (cells.dt.hour + cells.dt.minute > 0).any()
    return "yyyy-mm-dd hh:mm" if timed else "yyyy-mm-dd"


def _write(sheet: Any, row: int, place: int, value: Any, dates: Any) -> None:
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, place, value)
    elif isinstance(value, float | Real) and math.isfinite(value) and not _long_number(value):
        sheet.write_number(row, place, value)
    elif isinstance(value, datetime) and value.year >= _FIRST_YEAR:
        sheet.write_datetime(row, place, value.replace(tzinfo=None), dates)
    elif pd.isna(value) is not True and value != "":
        _write_text(sheet, row, place, str(value))


def _long_number(value: Any) -> bool:
    """Whether it is a serial number whose last digits Excel would lose."""
    return isinstance(value, int) and abs(value) >= 10**15


def _write_text(sheet: Any, row: int, place: int, text: str, *style: Any) -> None:
    text = plain(text)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a string into the file as XML.
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, place, text, *style)
