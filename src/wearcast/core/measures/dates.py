"""The one parser of dates and times, for cells and for arguments alike.

Texts that differ only in their digits share a shape, such as "00/00/0000 0:00". Each shape is
matched once, and the digits of all its texts are then read as arrays.

`pandas.to_datetime` cannot do this job. With one guessed format it refuses a column of mixed
spellings. With `format="mixed"` it chooses the order of day and month cell by cell, so that
03/04/2021 and 25/04/2021 fall in different months. It also knows only English month names.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import timedelta, timezone
from typing import Any, Literal

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.measures.date_patterns import (
    AMBIGUOUS,
    LOCAL_ZONES,
    MONTHS,
    TIME_ONLY,
    TO_SHAPE,
    ZONES,
    match_shape,
)

Order = Literal["day/month/year", "month/day/year", "year/month/day"]
FIRST_YEAR, LAST_YEAR = 1800, 2200
_LAST_DAY = 2_932_896  # 9999-12-31, in days since 1970.
_EXCEL_EPOCH = 25_569  # Excel's serial number for 1970-01-01.


@dataclass(frozen=True, eq=False)
class DateFields:
    """Texts split into the fields of dates, with an array for each field.

    `styles` says how each text is written, and is "" if it is no date. Where the style is
    AMBIGUOUS, the three numbers are held as if they were day, month and year.
    """

    styles: Any
    year: IntArray
    month: IntArray
    day: IntArray
    hour: IntArray
    microseconds: IntArray  # The time of day, or the length of a span.
    utc_offset: IntArray  # In minutes.
    separator: IntArray  # The code of the character before the month's number.
    is_valid_time: BoolArray
    has_short_year: BoolArray
    has_zone: BoolArray

    @classmethod
    def of(cls, texts: list[str]) -> "DateFields":
        """The texts must be in lower case, with single spaces."""
        joined = "\0".join(texts)
        characters = np.frombuffer(joined.encode("ascii", "replace"), np.uint8)
        codes, shapes = pd.factorize(np.array(joined.translate(TO_SHAPE).split("\0"), object))
        lengths = np.array([len(shape) + 1 for shape in shapes])[codes]
        starts = np.cumsum(lengths) - lengths
        arrays = {
            field.name: np.zeros(len(texts), bool if field.type is BoolArray else np.int64)
            for field in fields(cls)[1:]
        }
        styles, matches = zip(*map(match_shape, shapes), strict=True)
        for code, match in enumerate(matches):
            if match:
                rows = np.flatnonzero(codes == code)
                for name, values in _read_fields(match, characters, starts[rows]).items():
                    arrays[name][rows] = values
        return cls(pd.Categorical(styles)[codes], **arrays)  # type: ignore[arg-type]

    def days(self, order: Order) -> FloatArray:
        """Days since 1970 with ambiguous dates read in `order`, or NaN for what is no date."""
        year, month, day = self.year, self.month, self.day
        ambiguous = self.styles == AMBIGUOUS
        if order == "month/day/year":
            month, day = np.where(ambiguous, day, month), np.where(ambiguous, month, day)
        elif order == "year/month/day":
            year, day = np.where(ambiguous, day, year), np.where(ambiguous, year, day)
        century = self.has_short_year * np.where(year < 50, 2000, 1900)
        is_date = (self.styles != TIME_ONLY) & self.is_valid_time & (self.hour <= 24)
        return np.where(is_date, days_since_1970(century + year, month, day), np.nan)

    def timestamps(self, days: FloatArray) -> pd.DatetimeIndex:
        """The days with their times. They keep a UTC offset that all share, or else become UTC."""
        known, offsets = ~np.isnan(days), self.utc_offset
        zones = np.unique(offsets[known & self.has_zone])
        if not len(zones) and known.any():  # Only summer time against winter time is known.
            offsets = offsets - offsets[known].min()
        minutes = np.where(known, days, 0).astype(np.int64) * 24 * 60 - offsets
        ticks = minutes * 60_000_000 + self.microseconds
        times = pd.DatetimeIndex(ticks.astype("M8[us]")).where(known)
        if not len(zones):
            return times
        offset = timedelta(minutes=int(zones[0]) if len(zones) == 1 else 0)
        return times.tz_localize("UTC").tz_convert(timezone(offset))


def _read_fields(match: re.Match[str], characters: np.ndarray, starts: IntArray) -> dict[str, Any]:
    """The fields of the texts of one shape, which begin at `starts` among the characters."""
    groups = match.groupdict("")

    def number(name: str, default: int = 0) -> Any:
        if not groups.get(name):
            return default
        value = np.zeros(len(starts), np.int64)
        for position in range(*match.span(name)):
            value = 10 * value + characters[starts + position] - ord("0")
        return value

    hour, minute, second = number("hour"), number("minute"), number("second")
    if am_pm := groups["am_pm"] or groups["chinese_am_pm"]:
        hour = hour % 12 + 12 * (am_pm in ("p", "下午"))
    seconds = ((24 * number("whole_days") + hour) * 60 + minute) * 60 + second
    fraction = number("fraction") * 10**6 // 10 ** len(groups["fraction"])
    sign, zone = groups.get("sign"), groups.get("zone", "")
    offset_hours = number("offset_hours", (ZONES | LOCAL_ZONES).get(zone, 0))
    return {
        "year": number("year"),
        "month": number("month", MONTHS.get(groups.get("month_name", ""), 1)),
        "day": number("day", 1),
        "hour": hour,
        "microseconds": seconds * 10**6 + fraction,
        "utc_offset": (-1 if sign == "-" else 1) * (60 * offset_hours + number("offset_minutes")),
        "separator": ord(match.string[match.start("month") - 1]) if groups.get("month") else 0,
        "is_valid_time": (minute < 60) & (second <= 60) & (offset_hours < 15),
        "has_short_year": groups.get("year") == "00",
        "has_zone": bool(sign) or zone in ZONES,
    }


def days_since_1970(year: Any, month: Any = 1, day: Any = 1) -> FloatArray:
    """Arrays of whole numbers as days, with NaN where the calendar has no such date."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    start, end = (first.astype("M8[D]").astype(np.int64) for first in (months, months + 1))
    exists = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12)
    exists &= (day >= 1) & (day <= end - start)
    return np.where(exists, start + day - 1, np.nan)


def dates_from_days(days: FloatArray) -> pd.DatetimeIndex:
    """Days since 1970 as dates, to the millisecond. NaN and days too far off become NaT."""
    known = np.abs(days) <= _LAST_DAY
    ticks = np.round(np.where(known, days, 0) * 86_400e3).astype("M8[ms]")
    return pd.DatetimeIndex(ticks).as_unit("us").where(known)


def dates_from_numbers(values: FloatArray) -> tuple[pd.DatetimeIndex, str] | None:
    """The dates that numbers stand for and their style, if all lie in the range of one style."""
    known = np.isfinite(values)
    numbers, days = values[known], np.full(len(values), np.nan)
    for style, (low, high, to_days) in _NUMBER_STYLES.items():
        if known.any() and low <= numbers.min() and numbers.max() <= high:
            days[known] = to_days(numbers)
            return None if np.isnan(days[known]).any() else (dates_from_days(days), style)
    return None


def _from_years(years: FloatArray) -> FloatArray:
    whole = years.astype(np.int64)
    start, end = days_since_1970(whole), days_since_1970(whole + 1)
    return start + (years - whole) * (end - start)


def _from_digits(yyyymmddhhmmss: FloatArray) -> FloatArray:
    date, time = np.divmod(yyyymmddhhmmss.astype(np.int64), 1_000_000)
    seconds = 3600 * (time // 10_000) + 60 * (time // 100 % 100) + time % 100
    return days_since_1970(date // 10_000, date // 100 % 100, date % 100) + seconds / 86_400


# Each way to write a date as one number: its range, and how it becomes days since 1970.
_NUMBER_STYLES: dict[str, tuple[float, float, Callable[[FloatArray], FloatArray]]] = {
    "years": (1900, 2100, _from_years),
    "Excel serial numbers": (10_000, 80_000, lambda x: x - _EXCEL_EPOCH),
    "yyyymm": (1900_01, 2100_12, lambda x: _from_digits(x // 1 * 1e8 + 1e6)),
    "yyyymmdd": (1900_01_01, 2100_12_31, lambda x: _from_digits(x // 1 * 1e6)),
    "yyyymmddhhmm": (1900_01_01_0000, 2100_12_31_2400, lambda x: _from_digits(x // 1 * 100)),
    "yyyymmddhhmmss": (1900_01_01_000000, 2100_12_31_240000, _from_digits),
    "seconds since 1970": (3e8, 4e9, lambda x: x / 86_400),
    "milliseconds since 1970": (3e11, 4e12, lambda x: x / 86_400e3),
}
