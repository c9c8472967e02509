"""A column of dates, in one order of day, month and year for the whole column."""

import re
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.measures.clock import end_of_today
from wearcast.core.measures.dates import Order, Written, dates_from_numbers, days_of
from wearcast.tables.cells.text import Conventions, Parsed, distinct, folded, is_no_reading
from wearcast.tables.questions import counted

# An Excel serial number, or yyyymmdd.
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?|\d{8}(?:\.0)?", re.ASCII)
_IN_ORDER_BY_CHANCE = 4  # Up to so many dates may well fall in order when they are misread.


def parse_dates(cells: pd.Series, stated: Conventions) -> Parsed:
    """A column as dates. Numbers among them are read as Excel's serial numbers."""
    codes, found = distinct(cells)
    texts = [folded(str(cell)) for cell in found]
    written = Written.of(texts)
    serials = _spell_out_serials(texts, written)
    if serials:
        written = Written.of(texts)
    either = written.styles == "either"
    order, shown, ambiguity = _order(written, stated, codes, texts)
    days, zoned = written.days(order), written.fields["zoned"] > 0
    good = ~np.isnan(days)
    good &= zoned if 2 * (zoned & good).sum() >= good.sum() else ~zoned
    moments = written.moments(np.where(good, days, np.nan))

    assumed = []
    if len(short := np.flatnonzero(good & either & (written.fields["short"] > 0))):
        assumed.append(f"{texts[short[0]]} was read as {moments[short[0]]:%Y-%m-%d}.")
    if serials:
        assumed.append(f"numbers among the dates were read as dates, such as {serials}.")
    if stated.dayfirst is not None and shown == (order == "day/month/year") != stated.dayfirst:
        assumed.append(f"read as {order}, as its own dates show.")
    bad = _unread(texts, good) | _half_converted(written, days, good, codes)
    style = written.styles[good.argmax()] if good.any() else ""
    style = order if style == "either" else style
    return Parsed(moments[codes], bad[codes], style, "", ambiguity, " ".join(assumed), shown)


def parse_durations(cells: pd.Series) -> Parsed:
    """A column of times of day, or of spans written as hours:minutes:seconds."""
    codes, found = distinct(cells)
    texts = [folded(str(cell)) for cell in found]
    written = Written.of(texts)
    good = (written.styles == "clock") & written.on_the_clock()
    ticks = np.where(good, written.microseconds().astype("m8[us]"), np.timedelta64("NaT", "us"))
    return Parsed(pd.TimedeltaIndex(ticks[codes]), _unread(texts, good)[codes], "hours:minutes")


def from_parts(year: FloatArray, month: FloatArray, day: Any = 1.0) -> pd.DatetimeIndex | None:
    """Dates from columns of numbers, if every row makes one."""
    parts = np.array(np.broadcast_arrays(year, month, day))
    if not np.isfinite(parts).all() or (parts % 1).any():
        return None
    days = days_of(*parts.astype(np.int64))
    return None if np.isnan(days).any() else pd.DatetimeIndex(days.astype("M8[D]")).as_unit("us")


def _spell_out_serials(texts: list[str], written: Written) -> str:
    """Replace the numbers among the texts by their dates, and return an example."""
    numbers = [at for at in np.flatnonzero(written.styles == "") if _SERIAL.fullmatch(texts[at])]
    values = np.array([float(texts[at].replace(",", ".")) for at in numbers])
    if not (found := dates_from_numbers(values)):
        return ""
    example = f"{texts[numbers[0]]} as {found[0][0]:%Y-%m-%d}"
    for at, text in zip(numbers, found[0].round("s").astype(str), strict=True):
        texts[at] = text
    return example


def _order(
    written: Written, stated: Conventions, codes: np.ndarray, texts: list[str]
) -> tuple[Order, bool | None, str]:
    """The order of dates such as 03/04/21, whether they show that the day comes first, and any
    doubt that is left."""
    either = written.styles == "either"
    if not either.any():
        return "day/month/year", None, ""
    short = bool(written.fields["short"][either].all())
    if stated.yearfirst and short:
        return "year/month/day", None, ""
    by_day, by_month = written.days("day/month/year"), written.days("month/day/year")
    for_day = int((either & ~np.isnan(by_day) & np.isnan(by_month)).sum())
    for_month = int((either & np.isnan(by_day) & ~np.isnan(by_month)).sum())
    shown = for_day >= for_month if for_day or for_month else None
    own = stated.dayfirst is None or (stated.shared and shown is not None)
    dayfirst = shown if own else stated.dayfirst
    order: Order = "month/day/year" if dayfirst is False else "day/month/year"
    rows = pd.unique(codes[either[codes]])
    if short and stated.dayfirst is None and stated.yearfirst is None:
        usual = (by_month if dayfirst is False else by_day)[rows]
        mark = chr(written.fields["mark"][rows[0]])
        year_first = _starts_with_year(written.days("year/month/day")[rows], usual, mark)
        if year_first:
            return "year/month/day", None, ""
        if year_first is None:
            return order, shown, f"{texts[rows[0]]} may start with its year or end with it."
    differ = (by_day < by_month) | (by_day > by_month)
    if dayfirst is None and differ[rows].any():
        others = int(either[codes].sum()) - 1
        fits = f"and the other {counted(others, 'date')} fit" if others else "fits"
        first = texts[rows[differ[rows].argmax()]]
        return order, shown, f"{first} {fits} both day-first and month-first."
    return order, shown, ""


def _starts_with_year(year_first: FloatArray, year_last: FloatArray, mark: str) -> bool | None:
    """Whether dates such as 21/03/14, given in row order under both readings, start with the year.
    None means that both readings fit.

    A reading is ruled out if it gives a date that does not exist or is over a year ahead, or if it
    scrambles rows that the other reading puts in order.
    """
    fits, rival_fits = ((days <= end_of_today() + 366).all() for days in (year_first, year_last))
    if not fits or np.array_equal(year_first, year_last):
        return False
    steps_back, rival_steps_back = _steps_back(year_first), _steps_back(year_last)
    if not rival_fits:  # One mistyped date, or a column of due dates, would not fit either.
        return True if steps_back == 0 < len(year_first) - 2 else None
    if steps_back == 0 < rival_steps_back and len(year_first) > _IN_ORDER_BY_CHANCE:
        return True
    # Dates with points seldom start with a short year, and dates with dashes often do.
    if mark != "-" and steps_back + (mark == ".") > rival_steps_back:
        return False
    return False if rival_steps_back == 0 < steps_back - 1 else None


def _unread(texts: list[str], good: BoolArray) -> BoolArray:
    bad = ~good
    bad[bad] = [not is_no_reading(texts[at]) for at in np.flatnonzero(bad)]
    return bad


def _half_converted(
    written: Written, days: FloatArray, good: BoolArray, codes: np.ndarray
) -> BoolArray:
    """Excel in another locale swaps day and month where it can, and leaves the rest as text.

    The text dates are marked if that may have happened, unless swapping back would scramble rows.
    """
    year, month, day = (written.fields[name] for name in ("year", "month", "day"))
    left, converted = (good & (written.styles == style) for style in ("either", "year-month-day"))
    telltale = (day[converted] <= 12).all() and (np.maximum(day, month)[left] > 12).all()
    if not (telltale and left.any() and (day != month)[converted].any()):
        return np.zeros(len(days), bool)
    swapped = np.where(converted, days_of(year, day, month), days)
    return left & (_steps_back(swapped[codes]) <= _steps_back(days[codes]))


def _steps_back(days: FloatArray) -> int:
    return int((np.diff(days) < 0).sum())
