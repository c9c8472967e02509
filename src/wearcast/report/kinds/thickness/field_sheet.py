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
from xlsxwriter.utility import xl_rowcol_to_cell

from wearcast.core.files import write_whole
from wearcast.core.measures.clock import today
from wearcast.jobs.thickness.field_sheet import sheet_columns
from wearcast.jobs.thickness.result import ThicknessResult
from wearcast.report.text import exact, reading_format
from wearcast.report.workbook import TINTS, print_in_landscape, write_text

_PAGE_ROWS = 20
# The columns that the inspector fills in, with their widths in letters.
_BOXES = {"time": 14, "value": 13, "replaced": 11, "remarks": 26}
_THIN, _MEDIUM, _THICK = 1, 2, 5  # Excel's codes for borders.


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
    decimals = len(reading_format(result.points["last_reading"])(1.0).partition(".")[2])
    thickness, time = f"{0:.{decimals}f}", "yyyy-mm-dd" if clock.calendar else "0.00"
    formats = dict.fromkeys(("last_reading", "limit", "call_below", "value"), thickness)
    formats |= dict.fromkeys(("last_time", "due_date", "time"), time)
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet("Field sheet")
        _write_rows(book, sheet, columns, formats, rows)
        if len(rows):
            roles = list(columns)
            _check_entries(book, sheet, roles.index("value"), roles.index("call_below"), len(rows))
        _set_up_page(sheet, exact(until[0]), len(rows))
    return file.getvalue()


def _write_rows(
    book: Any,
    sheet: Any,
    columns: dict[str, tuple[str, Any]],
    formats: dict[str, str],
    rows: pd.DataFrame,
) -> None:
    """A thick line opens each circuit, and a medium one each location. Only boxes are white."""

    @cache
    def style(role: str, line: int) -> Any:
        look = {"border": 1, "top": line, "valign": "vcenter", "font_size": 11}
        if role in formats:
            look |= {"align": "center", "num_format": formats[role]}
        else:
            look |= {"align": "left", "indent": 1}
        if role not in _BOXES:
            look["bg_color"] = "#f0f2f4"
        return book.add_format(look | {"bold": role in ("asset", "call_below")})

    def starts(name: str) -> Any:
        """Whether each row opens a new value of this column."""
        codes = pd.factorize(rows[name])[0] if name in rows else np.zeros(len(rows))
        return np.diff(codes, prepend=-2) != 0

    lines = np.select([starts("group"), starts("asset")], [_THICK, _MEDIUM], _THIN).tolist()
    head = {"bold": True, "border": 1, "text_wrap": True, "align": "center", "valign": "vcenter"}
    header = book.add_format(head | {"bg_color": "#d9dfe5"})
    for place, (role, (label, cells)) in enumerate(columns.items()):
        values = [None] * len(rows) if cells is None else pd.Series(cells).tolist()
        texts = ["-" * 10] if role in formats else map(exact, values)
        widest = max(map(cell_len, [*label.split(), *texts]), default=0) + 5
        sheet.set_column(place, place, _BOXES.get(role, min(widest, 45)))
        write_text(sheet, 0, place, label, header)
        for row, (value, line) in enumerate(zip(values, lines, strict=True), 1):
            if pd.isna(value):
                sheet.write_blank(row, place, None, style(role, line))
            elif role in formats:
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


def _check_entries(book: Any, sheet: Any, box: int, call: int, count: int) -> None:
    """On screen, a box takes only a number, and turns red at a reading that needs a call."""
    number = {"validate": "decimal", "criteria": ">=", "value": 0}
    message = "Type the thickness as a number. If it was not read, leave it blank and add a remark."
    sheet.data_validation(1, box, count, box, number | {"error_message": message})
    entry, threshold = xl_rowcol_to_cell(1, box), xl_rowcol_to_cell(1, call)
    low = f"=AND(ISNUMBER({entry}),{entry}<{threshold})"
    red = book.add_format({"bg_color": TINTS["alarm"], "bold": True})
    rule = {"type": "formula", "criteria": low, "format": red}
    sheet.conditional_format(1, box, count, box, rule)


def _set_up_page(sheet: Any, until: str, count: int) -> None:
    title = f"Thickness readings due by {until}" if count else f"Nothing is due by {until}"
    sheet.set_header(
        f'&L&"-,Bold"&14{title}&R&10Inspector: ____________________   Gauge: ______________'
    )
    sheet.set_footer(
        "&L&9Write the date and the thinnest reading at each point. Call the engineer before you "
        "leave if it is below the value in bold.\nLeave a point blank if it was not read. Write "
        f'"yes" if the part is new.&R&9Issued {today().isoformat()}\nPage &P of &N'
    )
    print_in_landscape(sheet)
    sheet.set_margins(0.5, 0.5, 0.8, 0.8)
    sheet.repeat_rows(0)
    sheet.center_horizontally()
