"""The field sheet: a workbook to print, fill in, and read back as the next file of readings."""

import io
from functools import cache
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell as cell

from wearcast.core.files import write_whole
from wearcast.core.measures.clock import today
from wearcast.jobs.thickness.field_sheet import sheet_columns
from wearcast.jobs.thickness.result import ThicknessResult
from wearcast.report.text import as_typed, exact
from wearcast.report.workbook import write_text as write_text

_A4, _PAGE_ROWS = 9, 20
_BOXES = {"time": 14, "value": 13, "replaced": 11, "remarks": 26}  # Their widths, in letters.
_GREY = "#f0f2f4"


def write_field_sheet(
    result: ThicknessResult, path: str | PathLike[str], due_by: Any = None
) -> Path:
    """Write the locations of a thickness register that are due by a date as a workbook to print.

    Filled in, it is the next file to give `assess_thickness` beside the register. The date is by
    default the `due_by` of the run, or else three months ahead.
    """
    files = [(Path(path), field_sheet_bytes(result, due_by))]
    write_whole(files, result.assessment.register.sources)
    return Path(path)


def field_sheet_bytes(result: ThicknessResult, due_by: Any = None) -> bytes:
    rows, clock = result.field_sheet(due_by), result.assessment.register.clock
    until = clock.whole_days(np.array([result.due_by]) if due_by is None else clock.numbers(due_by))
    columns = sheet_columns(result.assessment.register, rows)
    example = as_typed(result.points["last_reading"])(1.0)
    walls = "0" + "." * ("." in example) + "0" * len(example.partition(".")[2])
    forms = dict.fromkeys(("last_reading", "limit", "call_below", "value"), walls)
    forms |= dict.fromkeys(
        ("last_time", "due_date", "time"), "yyyy-mm-dd" if clock.calendar else "0.00"
    )
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet("Field sheet")
        _fill(book, sheet, columns, forms, rows)
        for place, role in enumerate(columns):
            if role == "value" and len(rows):
                _guide(book, sheet, place, list(columns).index("call_below"), len(rows))
        _set_page(sheet, exact(until[0]), len(rows))
    return file.getvalue()


def _fill(
    book: Any,
    sheet: Any,
    columns: dict[str, tuple[str, Any]],
    forms: dict[str, str],
    rows: pd.DataFrame,
) -> None:
    """A heavy line opens each circuit, and a thin one each location. Only the boxes are white."""

    @cache
    def style(role: str, line: int) -> Any:
        look = {"border": 1, "top": line, "valign": "vcenter", "font_size": 11}
        look |= (
            {"align": "center", "num_format": forms[role]}
            if role in forms
            else {"align": "left", "indent": 1}
        )
        look |= {} if role in _BOXES else {"bg_color": _GREY}
        return book.add_format(look | {"bold": role in ("asset", "call_below")})

    def starts(name: str) -> Any:
        codes = pd.factorize(rows[name])[0] if name in rows else np.zeros(len(rows))
        return np.diff(codes, prepend=-2) != 0

    lines = np.select([starts("group"), starts("asset")], [5, 2], 1).tolist()
    head = {"bold": True, "border": 1, "text_wrap": True, "align": "center", "valign": "vcenter"}
    header = book.add_format(head | {"bg_color": "#d9dfe5"})
    for place, (role, (label, cells)) in enumerate(columns.items()):
        values = [None] * len(rows) if cells is None else pd.Series(cells).tolist()
        texts = ["-" * 10] if role in forms else map(exact, values)
        widest = max(map(cell_len, [*label.split(), *texts]), default=0) + 5
        sheet.set_column(place, place, _BOXES.get(role, min(widest, 45)))
        write_text(sheet, 0, place, label, header)
        for row, (value, line) in enumerate(zip(values, lines, strict=True), 1):
            if pd.isna(value):
                sheet.write_blank(row, place, None, style(role, line))
            elif role in forms:
                sheet.write(row, place, value, style(role, line))
            else:
                write_text(sheet, row, place, exact(value), style(role, line))
    sheet.set_h_pagebreaks(_page_ends(np.flatnonzero(starts("asset")).tolist(), len(rows)))
    sheet.set_default_row(24)
    sheet.set_row(0, 48)
    sheet.freeze_panes(1, 0)


def _page_ends(starts: list[int], count: int) -> list[int]:
    """The sheet's rows after which to turn the page, so that a location's points stay together."""
    tops = [0]
    for start, end in pairwise([*starts, count]):
        if end - tops[-1] > _PAGE_ROWS and start > tops[-1]:
            tops.append(start)
    return [top + 1 for top in tops[1:]]


def _guide(book: Any, sheet: Any, box: int, call: int, count: int) -> None:
    """On screen, a box takes only a number, and turns red at a reading that needs a call."""
    number = {"validate": "decimal", "criteria": ">=", "value": 0}
    message = "Type the thickness as a number. If it was not read, leave it blank and add a remark."
    sheet.data_validation(1, box, count, box, number | {"error_message": message})
    low = f"=AND(ISNUMBER({cell(1, box)}),{cell(1, box)}<{cell(1, call)})"
    red = book.add_format({"bg_color": "#fad4d1", "bold": True})
    sheet.conditional_format(
        1, box, count, box, {"type": "formula", "criteria": low, "format": red}
    )


def _set_page(sheet: Any, until: str, count: int) -> None:
    title = f"Thickness readings due by {until}" if count else f"Nothing is due by {until}"
    sheet.set_header(
        f'&L&"-,Bold"&14{title}&R&10Inspector: ____________________   Gauge: ______________'
    )
    sheet.set_footer(
        "&L&9Write the date and the thinnest reading at each point. Call the engineer before you "
        "leave if it is below the value in bold.\nLeave a point blank if it was not read. Write "
        f'"yes" if the part is new.&R&9Issued {today().isoformat()}\nPage &P of &N'
    )
    sheet.set_landscape()
    sheet.set_paper(_A4)
    sheet.set_margins(0.5, 0.5, 0.8, 0.8)
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
    sheet.center_horizontally()
