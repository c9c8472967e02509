"""The one parser of dates and times written as text, for cells and for arguments alike.

Texts that differ only in their digits share a shape, such as "00/00/0000 0:00". Each shape is
matched once, and the digits of all its texts are then read as arrays. pandas and dateutil are not
used for this because, given mixed spellings, they choose the order of day and month cell by cell.
"""

import re
from dataclasses import dataclass
from datetime import timedelta, timezone
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray

Order = Literal["day/month/year", "month/day/year", "year/month/day"]
FIRST_YEAR, LAST_YEAR = 1800, 2200
_SPELLINGS = (
    "january januar janvier enero gennaio, february februar février febrero fevereiro,"
    "march märz mrz mrt mars marzo, april avril abril, may mai mayo mei maggio,"
    "june juni juin junio giugno, july juli juillet julio luglio, august août agosto,"
    "september septembre septiembre settembre, october oktober octobre octubre ottobre outubro,"
    "november novembre noviembre, december dezember décembre diciembre"
)
_MONTHS = {
    spelling[:length]: month
    for month, spellings in enumerate(_SPELLINGS.split(","), 1)
    for spelling in spellings.split()
    for length in (3, 4, None)
}
# Hours ahead of UTC.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1}
_ZONES |= {"mesz": 2, "eet": 2, "eest": 3, "sast": 2, "msk": 3, "sgt": 8, "hkt": 8, "awst": 8}
_ZONES |= {"jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "akst": -9, "akdt": -8}
# These name several zones each, so they only give the hours ahead of local standard time.
_LOCAL = {"cst": 0, "cdt": 1, "ast": 0, "adt": 1, "ist": 0, "gst": 0, "acst": 0, "acdt": 1}
_LOCAL |= dict.fromkeys(("uhr", "hrs", "lst", "wib", "ict", "myt", "pht", "pkt", "wat", "art"), 0)
_NAME, _DAY, _YEAR = "(?P<name>[a-zäéû]{3,9})", "(?P<day>00?)(?:st|nd|rd|th)?", "(?P<year>0000|00)"
_HALF = r" ?(?P<half>[ap])?(?(half)\.? ?m\.?)"
_CLOCK = (
    r"(?P<noon>[上下]午)? ?(?P<hour>0{1,6})[:时](?P<minute>00)分?(?::?(?P<second>00)秒?"
    rf"(?:[.,:](?P<fraction>0{{1,9}}))?)?{_HALF}"
)
# After a date, a time needs no colons to be known: 18.00.00, 18-00, 18h00, 180000 and 6 pm.
_TIME = (
    r"(?P<noon>[上下]午)? ?(?P<hour>00|0(?!0))(?:[:.h时_-]?(?P<minute>00)分?"
    r"(?:[:.m_-]?(?P<second>00)[秒s]?(?:[.,:](?P<fraction>0{1,9}))?)?|[h时]|(?= ?[ap])|(?<=t00))"
    + _HALF
)
_ZONE = (
    r" ?\(?(?:(?:utc|gmt)? ?(?P<sign>[+-])(?P<ahead>00?)(?::?(?P<extra>00))?)? ?"
    r"(?P<zone>z|[a-z]{3,4}\b(?!/))?\)?(?:\[[a-z_/]+\]|[a-z]+/[a-z_/]+)?"
)
_DATES = {
    "year-month-day": r"(?P<year>0000|00(?=年)) ?[-/._年 ] ?(?P<month>00?) ?[-/._月 ] ?"
    r"(?P<day>00?) ?[日号.]?",
    "yyyymmdd": r"(?P<year>0000)(?P<month>00)(?P<day>00)(?=[t_ ]0|-0{4})",
    "year-month": r"(?P<year>0000)[-/年m](?P<month>00?)月?$",
    "either": rf"(?P<day>00?)[-/.] ?(?P<month>00?)[-/.] ?{_YEAR}",
    "month/year": r"(?P<month>00?)/(?P<year>0000)$",
    "day month-name year": rf"{_DAY}[-/. ]*{_NAME}[-/., ]*{_YEAR}",
    "month-name day year": rf"{_NAME}[-/. ]*{_DAY}[-/, ]+{_YEAR}",
    "year month-name day": rf"(?P<year>0000)[-/ ]?{_NAME}[-/ ]?{_DAY}",
    "month-name year": rf"{_NAME}[-/., ]+{_YEAR}$",
    "year": r"(?P<year>0000)年$",
}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = rf"(?:(?:{'|'.join(_WEEKDAYS)})[a-z]*\.?,? |dt#)?"
_OPENINGS = ("0", "dt#", "上午", "下午", *_WEEKDAYS, *_MONTHS)
_THEN_TIME = rf"(?:(?:[t_:;-]|,? (?:[-@] |at )?|(?<=日)){_TIME}{_ZONE})?"
_PATTERNS = [
    *((style, _WEEKDAY + date + _THEN_TIME) for style, date in _DATES.items()),
    ("clock", rf"(?:(?P<days>0{{1,5}})(?:\.(?=00:00:)| ?d(?:ays?)?,? ?))?{_CLOCK}"),
    *((style, rf"{_CLOCK},? {date}") for style, date in _DATES.items() if "$" not in date),
    ("month-name day year", rf"{_WEEKDAY}{_NAME} {_DAY} {_CLOCK}{_ZONE} (?P<year>0000)"),
]
_FIELDS = ("year", "month", "day", "days", "hour", "minute", "second", "fraction", "ahead", "extra")
_TRAITS = ("short", "mark", "zoned", "sign")
_TO_SHAPE = str.maketrans("123456789", "0" * 9)
_EXCEL_EPOCH = 25_569  # The serial number of 1970-01-01.


@dataclass(frozen=True, eq=False)
class Written:
    """Texts split into the fields of dates, an array for each field.

    `styles` says how each text is written: "" if it is no date, "clock" for a time alone, and
    "either" for three numbers whose order is ambiguous.
    """

    styles: Any
    fields: dict[str, IntArray]

    @classmethod
    def of(cls, texts: list[str]) -> "Written":
        """The texts must be in lower case, with single spaces."""
        joined = "\0".join(texts)
        digits = np.frombuffer(joined.encode("ascii", "replace"), np.uint8)
        which, shapes = pd.factorize(np.array(joined.translate(_TO_SHAPE).split("\0"), object))
        sizes = np.array([len(shape) + 1 for shape in shapes])[which]
        starts = np.cumsum(sizes) - sizes
        fields = {name: np.zeros(len(texts), np.int64) for name in (*_FIELDS, *_TRAITS)}
        fields["month"] += 1
        fields["day"] += 1
        matches = [_match(shape) for shape in shapes]
        for number, matched in enumerate(matches):
            if matched:
                own = np.flatnonzero(which == number)
                for name, values in _fields(matched[1], digits, starts[own]).items():
                    fields[name][own] = values
        return cls(pd.Categorical([match[0] if match else "" for match in matches])[which], fields)

    def days(self, order: Order) -> FloatArray:
        """Days since 1970 with ambiguous dates read in `order`, or NaN for what is no date."""
        year, month, day, short = (self.fields[f] for f in ("year", "month", "day", "short"))
        either = self.styles == "either"
        if order == "month/day/year":
            month, day = np.where(either, day, month), np.where(either, month, day)
        elif order == "year/month/day":
            year, day = np.where(either, day, year), np.where(either, year, day)
        days = days_of(year + short * np.where(year < 50, 2000, 1900), month, day)
        dated = (self.styles != "") & (self.styles != "clock") & (self.fields["hour"] <= 24)
        return np.where(dated & self.on_the_clock(), days, np.nan)

    def on_the_clock(self) -> BoolArray:
        fields = self.fields
        return (fields["minute"] < 60) & (fields["second"] <= 60) & (fields["ahead"] < 15)

    def microseconds(self) -> IntArray:
        """The time of day, or the length of a span."""
        fields = self.fields
        minutes = 60 * (24 * fields["days"] + fields["hour"]) + fields["minute"]
        return (60 * minutes + fields["second"]) * 1_000_000 + fields["fraction"]

    def moments(self, days: FloatArray) -> pd.DatetimeIndex:
        """The days with their times. They keep a UTC offset that all share, or else become UTC."""
        fields, known = self.fields, ~np.isnan(days)
        offsets = fields["sign"] * (60 * fields["ahead"] + fields["extra"])
        zones = np.unique(offsets[known & (fields["zoned"] > 0)])
        if not len(zones) and known.any():
            offsets -= offsets[known].min()
        ticks = np.where(known, days, 0).astype(np.int64) * 86_400_000_000 + self.microseconds()
        moments = pd.DatetimeIndex((ticks - offsets * 60_000_000).astype("M8[us]")).where(known)
        if not len(zones):
            return moments
        ahead = timedelta(minutes=int(zones[0]) if len(zones) == 1 else 0)
        return moments.tz_localize("UTC").tz_convert(timezone(ahead))


def style_of(text: str) -> str:
    """How one text is written, as in `Written.styles`."""
    matched = _match(text.translate(_TO_SHAPE))
    return matched[0] if matched else ""


def days_of(year: IntArray, month: IntArray, day: IntArray) -> FloatArray:
    """Days since 1970, or NaN where the calendar has no such date."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    start, end = (m.astype("M8[D]").astype(np.int64) for m in (months, months + 1))
    real = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    return np.where(real & (day <= end - start), start + day - 1, np.nan)


def dates_from_numbers(values: FloatArray) -> tuple[pd.DatetimeIndex, str] | None:
    """The dates that numbers stand for, and in what way, if all lie in the range of one way."""
    known = np.isfinite(values)
    if not known.any() or np.abs(values[known]).max() > 1e15:
        return None
    low, high = values[known].min(), values[known].max()
    safe = np.where(known, values, low)
    whole, ones = np.floor(safe).astype(np.int64), np.ones(len(values), np.int64)
    if low >= 1900 and high <= 2100:
        start, end = days_of(whole, ones, ones), days_of(whole + 1, ones, ones)
        days, style = start + (safe - whole) * (end - start), "years"
    elif low >= 10_000 and high <= 80_000:
        days, style = safe - _EXCEL_EPOCH, "Excel serial numbers"
    elif low >= 1900_01 and high <= 2100_12:
        days, style = days_of(whole // 100, whole % 100, ones), "yyyymm"
    elif low >= 1900_01_01 and high <= 2100_12_31:
        days, style = _packed_days(whole), "yyyymmdd"
    elif low >= 1900_01_01_0000 and high <= 2100_12_31_2400:
        days, style = _packed_moments(100 * whole), "yyyymmddhhmm"
    elif low >= 1900_01_01_000000 and high <= 2100_12_31_240000:
        days, style = _packed_moments(whole), "yyyymmddhhmmss"
    elif low >= 3e8 and high <= 4e9:
        days, style = safe / 86_400, "seconds since 1970"
    elif low >= 3e11 and high <= 4e12:
        days, style = safe / 86_400e3, "milliseconds since 1970"
    else:
        return None
    if np.isnan(days).any():
        return None
    ticks = np.round(days * 86_400e3).astype("M8[ms]")
    return pd.DatetimeIndex(ticks).as_unit("us").where(known), style


def _packed_days(digits: IntArray) -> FloatArray:
    return days_of(digits // 10_000, digits // 100 % 100, digits % 100)


def _packed_moments(digits: IntArray) -> FloatArray:
    seconds = 3600 * (digits // 10_000 % 100) + 60 * (digits // 100 % 100) + digits % 100
    return _packed_days(digits // 1_000_000) + seconds / 86_400


@lru_cache(maxsize=4096)
def _match(shape: str) -> tuple[str, re.Match[str]] | None:
    """The style of a shape, and where its fields stand."""
    # Compiling the patterns is slow, so text that cannot be a date is ruled out first.
    if "00" not in shape or len(shape) > 70 or not shape.startswith(_OPENINGS):
        return None
    for style, pattern in _PATTERNS:
        if match := re.fullmatch(pattern, shape):
            parts = match.groupdict()
            zone = parts.get("zone") or "z"
            if parts.get("name", "may") in _MONTHS and (zone in _ZONES or zone in _LOCAL):
                return style, match
    return None


def _fields(match: re.Match[str], digits: np.ndarray, starts: IntArray) -> dict[str, IntArray]:
    """The fields of the texts of one shape, which begin at `starts` among the digits."""
    parts, fields = match.groupdict(), {}
    for name in _FIELDS:
        if parts.get(name):
            fields[name] = np.zeros(len(starts), np.int64)
            for place in range(*match.span(name)):
                fields[name] = 10 * fields[name] + digits[starts + place] - ord("0")
    if parts["fraction"]:
        fields["fraction"] = fields["fraction"] * 10**6 // 10 ** len(parts["fraction"])
    if half := parts["half"] or parts["noon"]:
        fields["hour"] = fields["hour"] % 12 + 12 * (half in ("p", "下午"))
    constant = {
        "short": parts.get("year") == "00",
        "mark": ord(match.string[match.start("month") - 1]) if parts.get("month") else 0,
        "zoned": bool(parts.get("sign")) or parts.get("zone") in _ZONES,
        "sign": -1 if parts.get("sign") == "-" else 1,
    }
    if parts.get("name"):
        constant["month"] = _MONTHS[parts["name"]]
    if parts.get("zone") and not parts["sign"]:
        constant["ahead"] = (_ZONES | _LOCAL)[parts["zone"]]
    return fields | {name: np.array(value, np.int64) for name, value in constant.items()}
