"""A result as an Excel workbook: real dates and numbers, and never a formula."""

import io
import math
import re
from datetime import datetime
from functools import cache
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
from wearcast.report.text import BLANK, cell

_SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
_WORKING_ROWS = 100_000
_FIRST_YEAR = 1900  # Excel has no earlier dates.
_HEADER = {"bold": True, "bg_color": "#e8eef3", "bottom": 1}
_TINTS = {"alarm": "#fad4d1", "warning": "#fff0c2", "good": "#dff2e7", "neutral": "#f0f6fa"}
_FIGURE = re.compile(r"[<>]?([-+]?[\d,]+)(\.\d+)?(e-?\d+)?( %)?")


def workbook_bytes(document: Document, command: str | None = None) -> bytes:
    """A sheet for people, then the full table, any further tables, the notes and assumptions."""
    about = [
        *(("Summary", sentence) for sentence in document.headline),
        *document.steps.items(),
        *document.issue.items(),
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
        _summary(book, book.add_worksheet("Summary"), document)
        for name, frame in sheets.items():
            title = name.replace("_", " ").capitalize()
            for page, start in enumerate(range(0, max(len(frame), 1), _SHEET_ROWS), 1):
                sheet = book.add_worksheet(title if page == 1 else f"{title} {page}")
                _fill(book, sheet, frame.iloc[start : start + _SHEET_ROWS])
    return file.getvalue()


def _summary(book: Any, sheet: Any, document: Document) -> None:
    """The answer, and under it the main table as the page shows it, with real numbers and dates."""
    table = document.summary or document.main_table
    columns = [] if table is None else table.columns
    texts = [column.cells(_WORKING_ROWS) for column in columns]
    widths = [
        min(max(map(cell_len, ["-" * 10, *column.label.split(), *own[:500]])) + 4, 50)
        for column, own in zip(columns, texts, strict=True)
    ]
    widths += [20] * math.ceil((90 - sum(widths)) / 20)  # Room for the answer's sentences.
    for place, width in enumerate(widths):
        sheet.set_column(place, place, width)
    top = _answer(book, sheet, document, widths) + 1
    sheet.set_landscape()
    sheet.set_paper(9)  # A4
    sheet.fit_to_pages(1, 0)
    if table is None:
        return

    @cache
    def style(gravity: str, form: str, numeric: bool) -> Any:
        tint = {"bg_color": _TINTS[gravity]} if gravity else {}
        side = {"align": "right" if numeric else "left", "indent": 1, "text_wrap": not numeric}
        return book.add_format({"num_format": form, "valign": "top"} | side | tint)

    sheet.set_row(top, 46)
    for place, column in enumerate(columns):
        look = {
            "text_wrap": True,
            "valign": "top",
            "align": "right" if column.numeric else "left",
            "indent": 1,
        }
        write_text(sheet, top, place, column.label, book.add_format(_HEADER | look))
    values = [pd.Series(column.values).head(_WORKING_ROWS).tolist() for column in columns]
    for row, gravity in enumerate(table.gravities[:_WORKING_ROWS]):
        for place, column in enumerate(columns):
            value, form = _as_shown(values[place][row], texts[place][row], column.numeric)
            look = style(gravity, form, column.numeric)
            if isinstance(value, str):
                write_text(sheet, top + 1 + row, place, value, look)
            else:
                _write(sheet, top + 1 + row, place, value, look, look)
    if len(table) > _WORKING_ROWS:
        sheet.write_string(top + _WORKING_ROWS + 2, 0, "The Results sheet has the other rows.")
    sheet.autofilter(top, 0, top + len(texts[0]), len(columns) - 1)
    sheet.freeze_panes(top + 1, 1)
    sheet.repeat_rows(top)


def _answer(book: Any, sheet: Any, document: Document, widths: list[int]) -> int:
    """Write the title, the main sentence and the next steps, and return the number of rows."""
    tint = {"bg_color": _TINTS[document.gravity]}
    issue = "; ".join(f"{label}: {text}" for label, text in document.issue.items())
    lines: list[tuple[str, dict[str, Any]]] = [
        (f"{document.title}. {issue}", {"font_color": "#56606b"}),
        *((sentence, {"bold": True, **tint}) for sentence in document.headline[:1]),
        *((f"{label}: {step}", tint) for label, step in document.steps.items()),
    ]
    for row, (text, look) in enumerate(lines):
        style = book.add_format({"text_wrap": True, "valign": "vcenter", **look})
        sheet.set_row(row, 3 + 15 * math.ceil(1.1 * cell_len(text) / sum(widths)))
        sheet.merge_range(row, 0, row, len(widths) - 1, "", style)
        write_text(sheet, row, 0, text, style)
    return len(lines)


def _as_shown(value: Any, text: str, numeric: bool) -> tuple[Any, str]:
    """A cell's value, with the Excel format that makes it look like its text on the page."""
    if isinstance(value, datetime) and value is not pd.NaT:
        return value, "yyyy-mm-dd hh:mm" if ":" in text else "yyyy-mm-dd"
    found = numeric and isinstance(value, Real) and _FIGURE.fullmatch(text)
    if not found:
        return "" if text == BLANK else text, "General"
    whole, decimals, power, per_cent = found.groups("")
    form = ("#,##0" if "," in whole else "0") + (
        f".{'0' * (len(decimals) - 1)}" if decimals else ""
    )
    shown, size = (
        float(whole.replace(",", "") + decimals),
        100 if per_cent else 10.0 ** -int(power[1:] or 0),
    )
    # A format may have changed the value's sign or unit. The figure on the page then stands.
    unrounded = abs(shown - size * value) <= 10.0 ** -max(len(decimals) - 1, 0)
    return value if unrounded else shown / size, form + "E+00" * bool(power) + " %" * bool(per_cent)


def _fill(book: Any, sheet: Any, frame: pd.DataFrame) -> None:
    """Rows go out in order, so that memory does not grow with their number."""
    header = book.add_format(_HEADER)
    dates = [book.add_format({"num_format": _date_format(cells)}) for _, cells in frame.items()]
    for place, (name, cells) in enumerate(frame.items()):
        write_text(sheet, 0, place, str(name), header)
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


def _write(sheet: Any, row: int, place: int, value: Any, dates: Any, *style: Any) -> None:
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, place, value)
    elif isinstance(value, float | Real) and math.isfinite(value) and not _long_number(value):
        sheet.write_number(row, place, value, *style)
    elif isinstance(value, datetime) and value.year >= _FIRST_YEAR:
        sheet.write_datetime(row, place, value.replace(tzinfo=None), dates)
    elif pd.isna(value) is not True and value != "":
        write_text(sheet, row, place, str(value))


def _long_number(value: Any) -> bool:
    """Whether it is a serial number whose last digits Excel would lose."""
    return isinstance(value, int) and abs(value) >= 10**15


def write_text(sheet: Any, row: int, place: int, text: str, *style: Any) -> None:
    """Write text that Excel can only show, whatever it starts with."""
    text = plain(text)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a string into the file as XML.
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, place, text, *style)
