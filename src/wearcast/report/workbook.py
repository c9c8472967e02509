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
from wearcast.report.notes import notes_frame, provenance
from wearcast.report.parts import Document, ReportTable
from wearcast.report.text import BLANK, cell_text

TINTS = {"alarm": "#fad4d1", "warning": "#fff0c2", "good": "#dff2e7", "neutral": "#f0f6fa"}
_SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
_WORKING_ROWS = 100_000  # The most rows of the summary, or of a sheet of working.
_FIRST_YEAR = 1900  # Excel has no earlier dates.
_SENTENCE_WIDTH = 90  # The summary is at least so many letters wide, to hold the answer.
_HEADER = {"bold": True, "bg_color": "#e8eef3", "bottom": 1}
# A figure as the page writes it: its whole part, its decimals, its exponent and a per cent sign.
_FIGURE = re.compile(r"[<>]?([-+]?[\d,]+)(?:\.(\d+))?(?:e(-?\d+))?( %)?")


def workbook_bytes(document: Document, command: str | None = None) -> bytes:
    """A sheet for people, then the full table, any further tables, the notes and assumptions."""
    sheets = {
        "results": document.table,
        **document.sheets,
        **{name: rows.head(_WORKING_ROWS) for name, rows in document.workings.items()},
        "notes": notes_frame(document.notes),
        "about": _about(document, command),
    }
    file = io.BytesIO()
    with (
        TemporaryDirectory() as scratch,
        Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        _write_summary(book, book.add_worksheet("Summary"), document)
        for name, frame in sheets.items():
            title = name.replace("_", " ").capitalize()
            for page, start in enumerate(range(0, max(len(frame), 1), _SHEET_ROWS), 1):
                sheet = book.add_worksheet(title if page == 1 else f"{title} {page}")
                _write_frame(book, sheet, frame.iloc[start : start + _SHEET_ROWS])
    return file.getvalue()


def print_in_landscape(sheet: Any) -> None:
    sheet.set_landscape()
    sheet.set_paper(9)  # Excel's code for A4.
    sheet.fit_to_pages(1, 0)  # One page wide.


def write_text(sheet: Any, row: int, place: int, text: str, *style: Any) -> None:
    """Write text that Excel can only show, whatever it starts with."""
    text = plain(text)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a string into the file as XML.
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, place, text, *style)


def _about(document: Document, command: str | None) -> pd.DataFrame:
    items = [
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
    return pd.DataFrame(items, columns=["item", "value"])


def _write_summary(book: Any, sheet: Any, document: Document) -> None:
    """The answer, and under it the main table."""
    table = document.summary or document.main_table
    widths = [
        min(max(map(cell_len, ["-" * 10, *column.label.split(), *column.cells(500)])) + 4, 50)
        for column in ([] if table is None else table.columns)
    ]
    widths += [20] * math.ceil((_SENTENCE_WIDTH - sum(widths)) / 20)
    for place, width in enumerate(widths):
        sheet.set_column(place, place, width)
    print_in_landscape(sheet)
    answer_rows = _write_answer(book, sheet, document, widths)
    if table is not None:
        _write_table(book, sheet, table, top=answer_rows + 1)


def _write_answer(book: Any, sheet: Any, document: Document, widths: list[int]) -> int:
    """Write the title, the main sentence and the next steps, and return the number of rows."""
    tint = {"bg_color": TINTS[document.gravity]}
    issue = "; ".join(f"{label}: {text}" for label, text in document.issue.items())
    lines: list[tuple[str, dict[str, Any]]] = [
        (f"{document.title}. {issue}", {"font_color": "#56606b"}),
        *((sentence, {"bold": True, **tint}) for sentence in document.headline[:1]),
        *((f"{label}: {step}", tint) for label, step in document.steps.items()),
    ]
    for row, (text, look) in enumerate(lines):
        style = book.add_format({"text_wrap": True, "valign": "vcenter", **look})
        # Excel does not fit a merged row to its text, so this allows 15 points for each line.
        sheet.set_row(row, 3 + 15 * math.ceil(1.1 * cell_len(text) / sum(widths)))
        sheet.merge_range(row, 0, row, len(widths) - 1, "", style)
        write_text(sheet, row, 0, text, style)
    return len(lines)


def _write_table(book: Any, sheet: Any, table: ReportTable, top: int) -> None:
    """A table as the page shows it, but with real numbers and dates, from the row `top` down."""

    def alignment(numeric: bool) -> dict[str, Any]:
        return {"align": "right" if numeric else "left", "valign": "top", "indent": 1}

    @cache
    def style(gravity: str, number_format: str, numeric: bool) -> Any:
        tint = {"bg_color": TINTS[gravity]} if gravity else {}
        look = {"num_format": number_format, "text_wrap": not numeric}
        return book.add_format(look | alignment(numeric) | tint)

    columns, gravities = table.columns, table.gravities[:_WORKING_ROWS]
    sheet.set_row(top, 46)
    for place, column in enumerate(columns):
        header = book.add_format(_HEADER | alignment(column.numeric) | {"text_wrap": True})
        write_text(sheet, top, place, column.label, header)
    texts = [column.cells(_WORKING_ROWS) for column in columns]
    values = [pd.Series(column.values).head(_WORKING_ROWS).tolist() for column in columns]
    for row, gravity in enumerate(gravities):
        for place, column in enumerate(columns):
            value, number_format = _as_shown(values[place][row], texts[place][row], column.numeric)
            look = style(gravity, number_format, column.numeric)
            if isinstance(value, str):
                write_text(sheet, top + 1 + row, place, value, look)
            else:
                _write_value(sheet, top + 1 + row, place, value, look, look)
    if len(table) > _WORKING_ROWS:
        sheet.write_string(top + _WORKING_ROWS + 2, 0, "The Results sheet has the other rows.")
    sheet.autofilter(top, 0, top + len(gravities), len(columns) - 1)
    sheet.freeze_panes(top + 1, 1)
    sheet.repeat_rows(top)


def _as_shown(value: Any, text: str, numeric: bool) -> tuple[Any, str]:
    """A cell's value, with the Excel format that makes it look like its text on the page."""
    if isinstance(value, datetime) and value is not pd.NaT:
        return value, _date_format(timed=":" in text)
    figure = numeric and isinstance(value, Real) and _FIGURE.fullmatch(text)
    if not figure:
        return "" if text == BLANK else text, "General"
    whole, decimals, exponent, per_cent = figure.groups("")
    number_format = "#,##0" if "," in whole else "0"
    number_format += f".{'0' * len(decimals)}" if decimals else ""
    number_format += ("E+00" if exponent else "") + per_cent
    shown = float(f"{whole.replace(',', '')}.{decimals}")
    scale = 100 if per_cent else 10.0 ** -int(exponent or 0)
    # A format may have changed the value's sign or unit. The figure on the page then stands.
    agrees = abs(shown - scale * value) <= 10.0 ** -len(decimals)
    return value if agrees else shown / scale, number_format


def _write_frame(book: Any, sheet: Any, frame: pd.DataFrame) -> None:
    """A data frame in full. Rows go out in order, so that memory does not grow with them."""
    header, date_styles = book.add_format(_HEADER), []
    for place, (name, cells) in enumerate(frame.items()):
        write_text(sheet, 0, place, str(name), header)
        widest = max(map(cell_len, [f"{name}  ", "-" * 9, *map(cell_text, cells.head(200))]))
        sheet.set_column(place, place, min(widest + 2, 100))
        timed = cells.dtype.kind == "M" and bool((cells.dt.hour + cells.dt.minute).any())
        date_styles.append(book.add_format({"num_format": _date_format(timed)}))
    for row, values in enumerate(frame.itertuples(index=False, name=None), 1):
        for place, value in enumerate(values):
            _write_value(sheet, row, place, value, date_styles[place])
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)


def _date_format(timed: bool) -> str:
    return "yyyy-mm-dd hh:mm" if timed else "yyyy-mm-dd"


def _write_value(
    sheet: Any, row: int, place: int, value: Any, date_style: Any, number_style: Any = None
) -> None:
    """Write a value as its own type, or as text if Excel cannot hold it."""
    too_long = isinstance(value, int) and abs(value) >= 10**15  # Excel would lose its last digits.
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, place, value)
    elif isinstance(value, float | Real) and math.isfinite(value) and not too_long:
        sheet.write_number(row, place, value, number_style)
    elif isinstance(value, datetime) and value.year >= _FIRST_YEAR:
        sheet.write_datetime(row, place, value.replace(tzinfo=None), date_style)
    elif pd.isna(value) is not True and value != "":
        write_text(sheet, row, place, str(value))
