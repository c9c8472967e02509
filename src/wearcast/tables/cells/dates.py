"""Dates and times of day, in one order of day and month for a whole column.

Cells that differ only in their digits share a shape, such as "00/00/0000 0:00". Each shape is
matched once, and the digits of all its cells are then read as arrays.
"""

import re
from datetime import timedelta, timezone
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.tables.cells.text import NO_READING, Parsed, distinct, folded
from wearcast.tables.questions import counted

FIRST_YEAR, LAST_YEAR = 1800, 2200
_SPELLINGS = (
    "january januar janvier enero, february februar février febrero, march märz mrz mars marzo,"
    "april avril abril, may mai mayo, june juni juin junio, july juli juillet julio,"
    "august août agosto, september septembre septiembre, october oktober octobre octubre,"
    "november novembre noviembre, december dezember décembre diciembre"
)
_MONTHS = {
    spelling[:length]: month
    for month, spellings in enumerate(_SPELLINGS.split(","), 1)
    for spelling in spellings.split()
    for length in (3, 4, None)
}
_NAME = f"(?P<name>{'|'.join(_MONTHS)})"
_DAY, _YEAR = "(?P<day>00?)(?:st|nd|rd|th)?", "(?P<year>0000|00)"
_CLOCK = (
    r"(?P<noon>[上下]午)? ?(?P<hour>0{1,6})[:时](?P<minute>00)分?(?::?(?P<second>00)秒?"
    r"(?:[.,](?P<fraction>0{1,9}))?)? ?(?P<half>[ap])?(?(half)\.?m\.?)"
)
# Hours ahead of UTC. Abbreviations with several meanings, such as CST and IST, are left out.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONE = (
    f" ?(?P<zone>{'|'.join(_ZONES)}|"
    r"(?:utc|gmt)?(?P<sign>[+-])(?P<ahead>00?)(?::?(?P<extra>00))?)?"
)
_DATES = {
    "year-month-day": r"(?P<year>0000) ?[-/.年] ?(?P<month>00?) ?[-/.月] ?(?P<day>00?) ?[日号]?",
    "year-month": r"(?P<year>0000)[-/年](?P<month>00?)月?",
    "either": rf"(?P<day>00?)[-/.] ?(?P<month>00?)[-/.] ?{_YEAR}",
    "month/year": r"(?P<month>00?)/(?P<year>0000)",
    "day month-name year": rf"{_DAY}[-/. ]*{_NAME}[-/., ]*{_YEAR}",
    "month-name day year": rf"{_NAME}[-/. ]*{_DAY}[-/, ]+{_YEAR}",
    "year month-name day": rf"(?P<year>0000)[-/ ]{_NAME}[-/ ]{_DAY}",
    "month-name year": rf"{_NAME}[-/., ]+{_YEAR}",
    "year": r"(?P<year>0000)年",
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FIELDS = ("year", "month", "day", "hour", "minute", "second", "fraction", "ahead", "extra")
_TRAITS = ("short", "dashed", "zoned", "sign")
_TO_SHAPE = str.maketrans("123456789", "0" * 9)
_EXCEL_EPOCH = 25_569  # The serial number of 1970-01-01.


def today() -> float:
    """The end of this day, in days since 1970."""
    return float(np.datetime64("today", "D").astype(np.int64) + 1)


def shape(text: str) -> str:
    return text.translate(_TO_SHAPE)


@lru_cache(maxsize=4096)
def match_shape(shaped: str) -> tuple[str, re.Match[str]] | None:
    """The style of a shape ("clock" for a time with no date) and where its fields stand."""
    if "00" not in shaped or len(shaped) > 60:
        return None
    if match := re.fullmatch(_CLOCK, shaped):
        return "clock", match
    for style, date in _DATES.items():
        if match := re.fullmatch(
            f"{_WEEKDAY}{date}(?:(?:[t_]|,? |(?<=日)){_CLOCK}{_ZONE})?", shaped
        ):
            return style, match
    return None


def parse_dates(cells: pd.Series, dayfirst: bool | None = None) -> Parsed:
    """A column as dates. Times keep a UTC offset that they all share, and otherwise become UTC."""
    codes, texts, fields, styles = _split(cells)
    either, month, day = styles == "either", fields["month"], fields["day"]
    year = fields["year"] + fields["short"] * np.where(fields["year"] < 50, 2000, 1900)
    straight, swapped = _days(year, month, day), _days(year, day, month)
    for_day = int((either & ~np.isnan(straight) & np.isnan(swapped)).sum())
    for_month = int((either & np.isnan(straight) & ~np.isnan(swapped)).sum())
    shown = for_day >= for_month if for_day or for_month else None
    order = shown if dayfirst is None else dayfirst
    days = np.where(either & (order is False), swapped, straight)
    good = (styles != "") & (styles != "clock") & ~np.isnan(days)
    good &= (fields["hour"] <= 24) & _on_the_clock(fields)
    zoned = fields["zoned"] > 0
    good &= zoned if 2 * (zoned & good).sum() >= good.sum() else ~zoned

    doubt = assumed = ""
    if order is None and (open_ := (good & either & (day != month))[codes]).any():
        others = int((either & good)[codes].sum()) - 1
        fits = f"and the other {counted(others, 'date')} fit" if others else "fits"
        doubt = f"{texts[codes[open_.argmax()]]} {fits} both day-first and month-first."
    if len(short := np.flatnonzero(good & either & (fields["short"] > 0))):
        assumed = f"the year in {texts[short[0]]} was read as {year[short[0]]}."
        reversible = ~np.isnan(_days(2000 + day, month, fields["year"])) & (fields["dashed"] > 0)
        if dayfirst is None and not doubt and reversible[short].all():
            doubt = f"{texts[short[0]]} may start with its year. If so, write years in full."
    bad = _unread(texts, good) | _half_converted(styles, good, day, month)
    style = styles[good.argmax()] if good.any() else ""
    if style == "either":
        style = "month/day/year" if order is False else "day/month/year"
    return Parsed(_moments(days, fields, good)[codes], bad[codes], style, "", doubt, assumed, shown)


def parse_durations(cells: pd.Series) -> Parsed:
    """A column of times of day, or of spans written as hours:minutes:seconds."""
    codes, texts, fields, styles = _split(cells)
    good = (styles == "clock") & _on_the_clock(fields)
    ticks = np.where(good, _microseconds(fields).astype("m8[us]"), np.timedelta64("NaT", "us"))
    return Parsed(pd.TimedeltaIndex(ticks[codes]), _unread(texts, good)[codes], "hours:minutes")


def from_numbers(values: FloatArray) -> tuple[pd.DatetimeIndex, str] | None:
    """The dates that numbers stand for, and in what way, if all lie in the range of one way."""
    known = np.isfinite(values)
    if not known.any():
        return None
    low, high = values[known].min(), values[known].max()
    safe = np.where(known, values, low)
    whole, ones = np.floor(safe).astype(np.int64), np.ones(len(values), np.int64)
    if low >= 1900 and high <= 2100:
        start, end = _days(whole, ones, ones), _days(whole + 1, ones, ones)
        days, style = start + (safe - whole) * (end - start), "years"
    elif low >= 10_000 and high <= 80_000:
        days, style = safe - _EXCEL_EPOCH, "Excel serial numbers"
    elif low >= 1900_01 and high <= 2100_12:
        days, style = _days(whole // 100, whole % 100, ones), "yyyymm"
    elif low >= 1900_01_01 and high <= 2100_12_31:
        days, style = _days(whole // 10_000, whole // 100 % 100, whole % 100), "yyyymmdd"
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


def from_parts(year: FloatArray, month: FloatArray, day: Any = 1.0) -> pd.DatetimeIndex | None:
    """Dates from columns of numbers, if every row makes one."""
    parts = np.array(np.broadcast_arrays(year, month, day))
    if not np.isfinite(parts).all() or (parts % 1).any():
        return None
    days = _days(*parts.astype(np.int64))
    return None if np.isnan(days).any() else pd.DatetimeIndex(days.astype("M8[D]")).as_unit("us")


def _split(cells: pd.Series) -> tuple[IntArray, list[str], dict[str, IntArray], np.ndarray]:
    """Each distinct cell's fields as integers, and its style ("" if it has none)."""
    codes, found = distinct(cells)
    texts = [folded(str(cell)) for cell in found]
    joined = "\0".join(texts)
    digits = np.frombuffer(joined.encode("ascii", "replace"), np.uint8)
    which, shapes = pd.factorize(np.array(shape(joined).split("\0"), object))
    sizes = np.array([len(shaped) + 1 for shaped in shapes])[which]
    starts = np.cumsum(sizes) - sizes
    fields = {name: np.zeros(len(texts), np.int64) for name in (*_FIELDS, *_TRAITS)}
    fields["month"] += 1
    fields["day"] += 1
    matches = [match_shape(shaped) for shaped in shapes]
    for number, matched in enumerate(matches):
        if matched:
            own = np.flatnonzero(which == number)
            for name, values in _fields(matched[1], digits, starts[own]).items():
                fields[name][own] = values
    styles = pd.Categorical([matched[0] if matched else "" for matched in matches])[which]
    return codes, texts, fields, styles


def _fields(match: re.Match[str], digits: np.ndarray, starts: IntArray) -> dict[str, IntArray]:
    """The fields of the cells of one shape, which begin at `starts` among the digits."""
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
        "dashed": "0-" in match.string[:3],
        "zoned": bool(parts.get("zone")),
        "sign": -1 if parts.get("sign") == "-" else 1,
    }
    if parts.get("name"):
        constant["month"] = _MONTHS[parts["name"]]
    if parts.get("zone") in _ZONES:
        constant["ahead"] = _ZONES[parts["zone"]]
    return fields | {name: np.array(value, np.int64) for name, value in constant.items()}


def _days(year: IntArray, month: IntArray, day: IntArray) -> FloatArray:
    """Days since 1970, or NaN where the calendar has no such date."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    start, end = (m.astype("M8[D]").astype(np.int64) for m in (months, months + 1))
    real = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    return np.where(real & (day <= end - start), start + day - 1, np.nan)


def _moments(days: FloatArray, fields: dict[str, IntArray], good: BoolArray) -> pd.DatetimeIndex:
    offsets = fields["sign"] * (60 * fields["ahead"] + fields["extra"])
    ticks = np.where(good, days, 0).astype(np.int64) * 86_400_000_000 + _microseconds(fields)
    moments = pd.DatetimeIndex((ticks - offsets * 60_000_000).astype("M8[us]")).where(good)
    if len(zones := np.unique(offsets[good & (fields["zoned"] > 0)])):
        ahead = timedelta(minutes=int(zones[0]) if len(zones) == 1 else 0)
        return moments.tz_localize("UTC").tz_convert(timezone(ahead))
    return moments


def _on_the_clock(fields: dict[str, IntArray]) -> BoolArray:
    return (fields["minute"] < 60) & (fields["second"] <= 60) & (fields["ahead"] < 15)


def _microseconds(fields: dict[str, IntArray]) -> IntArray:
    seconds = 3600 * fields["hour"] + 60 * fields["minute"] + fields["second"]
    return seconds * 1_000_000 + fields["fraction"]


def _unread(texts: list[str], good: BoolArray) -> BoolArray:
    bad = ~good
    bad[bad] = [texts[at] not in NO_READING for at in np.flatnonzero(bad)]
    return bad


def _half_converted(
    styles: np.ndarray, good: BoolArray, day: IntArray, month: IntArray
) -> BoolArray:
    """Excel in another locale swaps day and month where it can, and leaves the rest as text."""
    left, converted = good & (styles == "either"), good & (styles == "year-month-day")
    telltale = (day[converted] <= 12).all() and (np.maximum(day, month)[left] > 12).all()
    return left & bool(telltale and (day != month)[converted].any())
