"""Reading a column of dates, in one order of day, month and year for the whole column.

`core/measures/dates.py` splits each text into its fields. This file decides what only the column
as a whole can show, and asks where it shows too little. pandas would guess instead.
"""

import re
from datetime import timedelta

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.measures.clock import end_of_today
from wearcast.core.measures.date_patterns import AMBIGUOUS, TIME_ONLY
from wearcast.core.measures.dates import DateFields, Order, dates_from_numbers, days_since_1970
from wearcast.tables.cells.parsed import Conventions, ParsedColumn
from wearcast.tables.cells.text import distinct, folded, is_no_reading
from wearcast.tables.questions import Question, counted

DOTTED_TIME = re.compile(r"([01]?\d|2[0-4])\.[0-5]\d\.[0-5]\d")
# An Excel serial number, or yyyymmdd.
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?|\d{8}(?:\.0)?", re.ASCII)
_IN_ORDER_BY_CHANCE = 4  # Up to this many dates may well fall in order when they are misread.
_GIVE_DAYFIRST = "`dayfirst=True` or `dayfirst=False`."


def parse_dates(cells: pd.Series, conventions: Conventions) -> ParsedColumn:
    """A column as dates. Numbers among them are read as Excel's serial numbers."""
    codes, uniques = distinct(cells)
    texts = [folded(str(cell)) for cell in uniques]
    fields = DateFields.of(texts)
    if serial_example := _spell_out_serials(texts, fields):
        fields = DateFields.of(texts)
    order, dayfirst, ambiguity = _find_order(fields, conventions, codes, texts)
    days = fields.days(order)
    good = ~np.isnan(days)
    # Times with a zone cannot be compared with those without, so the fewer kind count as bad.
    good &= fields.has_zone == (2 * (fields.has_zone & good).sum() >= good.sum())
    dates = fields.timestamps(np.where(good, days, np.nan))

    assumed = []
    if (short := good & (fields.styles == AMBIGUOUS) & fields.has_short_year).any():
        assumed.append(f"{texts[short.argmax()]} was read as {dates[short.argmax()]:%Y-%m-%d}.")
    if serial_example:
        assumed.append(f"numbers among the dates were read as dates, such as {serial_example}.")
    if conventions.dayfirst not in (None, dayfirst) and dayfirst == (order == "day/month/year"):
        assumed.append(f"read as {order}, as its own dates show.")
    bad = _bad_cells(texts, good) | _half_converted(fields, days, good, codes)
    style = fields.styles[good.argmax()] if good.any() else ""
    style = order if style == AMBIGUOUS else style
    return ParsedColumn(
        dates[codes], bad[codes], style, ambiguity, " ".join(assumed), dayfirst=dayfirst
    )


def parse_durations(cells: pd.Series) -> ParsedColumn:
    """A column of times of day, or of spans written as hours:minutes:seconds."""
    codes, uniques = distinct(cells)
    texts = [folded(_with_colons(cell)) for cell in uniques]
    fields = DateFields.of(texts)
    good = (fields.styles == TIME_ONLY) & fields.is_valid_time
    spans = pd.TimedeltaIndex(fields.microseconds.astype("m8[us]")).where(good)
    return ParsedColumn(spans[codes], _bad_cells(texts, good)[codes], "hours:minutes")


def _with_colons(cell: object) -> str:
    """A cell as text, with 10.05.00 or a workbook's span written as hours:minutes:seconds."""
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    text = str(cell).strip()
    return text.replace(".", ":") if DOTTED_TIME.fullmatch(text) else text


def _bad_cells(texts: list[str], good: BoolArray) -> BoolArray:
    """The texts that were not read, and do not stand for a blank."""
    bad = ~good
    bad[bad] = [not is_no_reading(texts[at]) for at in np.flatnonzero(bad)]
    return bad


def _spell_out_serials(texts: list[str], fields: DateFields) -> str:
    """Replace the numbers among the texts by their dates, and return an example or ""."""
    serials = [at for at in np.flatnonzero(fields.styles == "") if _SERIAL.fullmatch(texts[at])]
    numbers = np.array([float(texts[at].replace(",", ".")) for at in serials])
    if not (converted := dates_from_numbers(numbers)):
        return ""
    dates, _ = converted
    example = f"{texts[serials[0]]} as {dates[0]:%Y-%m-%d}"
    for at, text in zip(serials, dates.round("s").astype(str), strict=True):
        texts[at] = text
    return example


def _find_order(
    fields: DateFields, conventions: Conventions, codes: IntArray, texts: list[str]
) -> tuple[Order, bool | None, Question | None]:
    """The order of dates such as 03/04/21, whether they themselves show that the day comes first,
    and the question to ask if the order is not certain."""
    ambiguous = fields.styles == AMBIGUOUS
    if not ambiguous.any():
        return "day/month/year", None, None
    short_years = fields.has_short_year[ambiguous].all()
    if short_years and conventions.yearfirst:
        return "year/month/day", None, None

    by_day, by_month = fields.days("day/month/year"), fields.days("month/day/year")
    only_by_day = int((~np.isnan(by_day) & np.isnan(by_month)).sum())
    only_by_month = int((np.isnan(by_day) & ~np.isnan(by_month)).sum())
    shown = only_by_day >= only_by_month if only_by_day or only_by_month else None
    dayfirst = conventions.dayfirst
    if dayfirst is None or (conventions.shared and shown is not None):
        dayfirst = shown
    order: Order = "month/day/year" if dayfirst is False else "day/month/year"

    in_row_order = pd.unique(codes[ambiguous[codes]])
    if short_years and conventions.dayfirst is None and conventions.yearfirst is None:
        year_first = _starts_with_year(fields, in_row_order, order)
        if year_first:
            return "year/month/day", None, None
        if year_first is None:
            problem = f"{texts[in_row_order[0]]} may start with its year or end with it."
            remedy = f"Give `yearfirst=True`, or else {_GIVE_DAYFIRST}"
            return order, shown, Question(f"{problem}\n{remedy}", "yearfirst")
    two_ways = in_row_order[np.abs(by_day - by_month)[in_row_order] > 0]
    if dayfirst is None and len(two_ways):
        others = int(ambiguous[codes].sum()) - 1
        fit = f"and the other {counted(others, 'date')} fit" if others else "fits"
        problem = f"{texts[two_ways[0]]} {fit} both day-first and month-first."
        return order, shown, Question(f"{problem}\nGive {_GIVE_DAYFIRST}", "dayfirst")
    return order, shown, None


def _starts_with_year(fields: DateFields, in_row_order: IntArray, usual: Order) -> bool | None:
    """Whether dates such as 21/03/14 start with the year, or None if they may also end with it.

    An order is ruled out if it gives a date that does not exist or is over a year ahead, or if it
    scrambles rows that the other order leaves sorted.
    """
    year_first = fields.days("year/month/day")[in_row_order]
    year_last = fields.days(usual)[in_row_order]
    latest = end_of_today() + 366
    if not (year_first <= latest).all() or np.array_equal(year_first, year_last):
        return False
    back_if_first, back_if_last = _steps_back(year_first), _steps_back(year_last)
    if not (year_last <= latest).all():
        # One mistyped date, or a column of due dates, would not fit either. So the rows must agree.
        return True if back_if_first == 0 and len(year_first) > 2 else None
    if back_if_first == 0 and back_if_last > 0 and len(year_first) > _IN_ORDER_BY_CHANCE:
        return True
    # Dates with points seldom start with a short year, and dates with dashes often do.
    separator = chr(fields.separator[in_row_order[0]])
    if separator != "-" and back_if_first + (separator == ".") > back_if_last:
        return False
    return False if back_if_last == 0 and back_if_first > 1 else None


def _half_converted(
    fields: DateFields, days: FloatArray, good: BoolArray, codes: IntArray
) -> BoolArray:
    """Excel in another locale swaps day and month where it can, and leaves the rest as text.

    The text dates are marked if that may have happened, unless swapping back would scramble rows.
    """
    month, day = fields.month, fields.day
    left_as_text = good & (fields.styles == AMBIGUOUS)
    converted = good & (fields.styles == "year-month-day")
    telltale = (day[converted] <= 12).all() and (np.maximum(day, month)[left_as_text] > 12).all()
    if not (telltale and left_as_text.any() and (day != month)[converted].any()):
        return np.zeros(len(days), bool)
    swapped = np.where(converted, days_since_1970(fields.year, day, month), days)
    return left_as_text & (_steps_back(swapped[codes]) <= _steps_back(days[codes]))


def _steps_back(days: FloatArray) -> int:
    """How often a date is earlier than the one above it."""
    return int((np.diff(days) < 0).sum())
