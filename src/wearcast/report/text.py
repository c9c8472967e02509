"""Names, numbers and times as people read them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len, set_cell_size

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.clock import Clock, today
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.report.escaping import plain
from wearcast.tables.questions import counted, listed

Format = Callable[[Any], str]
BLANK = "–"
_ALREADY_A_RATIO = re.compile(r"[/ %]|^(mpy|ipy|mmpy|rpm|gpm)$", re.IGNORECASE)


def shortened(text: object, width: int) -> str:
    """Text cut to a width. The cut is in the middle, since tags often differ only at their ends."""
    line, tail = plain(text), width // 2
    if cell_len(line) <= width:
        return line
    end = set_cell_size(line[::-1], tail)[::-1].strip()
    return f"{set_cell_size(line, width - tail - 1).strip()}…{end}"


def with_unit(label: object, unit: str = "") -> str:
    """A label such as "Thickness (mm)". The unit is not added if the label already has one."""
    word = re.escape(_singular(unit))
    has_unit = re.search(rf"[)\]）]$|(?<![^\W_]){word}s?(?![^\W_])", str(label), re.IGNORECASE)
    return f"{label} ({unit})" if unit and not has_unit else str(label)


def quantity(figure: str, unit: str) -> str:
    """A figure followed by its unit, if it has one."""
    return f"{figure} {unit}".strip()


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def in_words(label: object) -> str:
    """A program's label, such as "past_limit", as words."""
    return cell_text(label).replace("_", " ")


def asset_name(asset: Any) -> str:
    """An asset as the subject of a sentence, where a bare number would mislead."""
    name = exact(asset)
    return name if re.search(r"[^\d.]", name) else f"No. {name}"


def asset_list(assets: Any, most: int = 3) -> str:
    """The first few assets by name, and a count of the rest. It never ends "and 1 more"."""
    return listed(assets, most=most + 1 if len(assets) == most + 1 else most, show=asset_name)


def cell_text(value: Any) -> str:
    """Any value, written as its type suggests. A float gets four significant figures."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or value is pd.NaT or value is pd.NA:
        return BLANK
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")[:19].removesuffix(" 00:00:00")
    return number(float(value), 4) if isinstance(value, float | np.floating) else str(value)


def exact(value: Any) -> str:
    """A name or a time that the user gave, unrounded."""
    is_number = isinstance(value, float) and not math.isnan(value)
    return f"{value:.12g}" if is_number else cell_text(value)


def number(value: float, digits: int = 3) -> str:
    """A number to this many significant figures, or with all its whole digits if it has more."""
    if not math.isfinite(value):
        return BLANK if math.isnan(value) else str(value)
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:z.{digits}g}")


def two_decimals(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 100 else number(value)


def percent(share: float) -> str:
    """A share in whole per cent, never rounded to a certainty."""
    if 0 < share < 0.005:
        return "<1 %"
    if 0.995 <= share < 1:
        return ">99 %"
    return BLANK if math.isnan(share) else f"{share * 100:.0f} %"


def reading_text(value: float) -> str:
    """One reading or limit as it was typed. One that was computed gets five figures."""
    typed = f"{value:.12g}"
    return typed if typed == f"{value:.15g}" else number(value, 5)


def column_format(values: Any, digits: int = 3) -> Format:
    """One format for a column, with enough decimals to tell these values apart."""
    known = _finite_nonzero(values)
    return _fixed_point(known, _decimals(known, digits), ",") if len(known) else cell_text


def reading_format(*columns: Any) -> Format:
    """One format for readings and their limits, which keeps every digit that was typed. Values
    that were computed, as by converting a unit, get four significant figures."""
    known = np.unique(_finite_nonzero(np.concatenate([np.ravel(column) for column in columns])))
    if not len(known):
        return cell_text
    # A typed number has at most 12 significant figures, so its 13th to 15th are zeros.
    exponents = np.floor(np.log10(np.abs(known))).astype(int)
    fifteen_figures = np.round(np.abs(known) / 10.0**exponents * 1e14).astype(np.int64)
    trailing_zeros = sum(fifteen_figures % 10**count == 0 for count in range(1, 15))
    was_typed = trailing_zeros >= 3
    if np.mean(was_typed) <= 0.5:
        return _fixed_point(known, _decimals(known, 4))
    return _fixed_point(known, int((14 - trailing_zeros - exponents)[was_typed].max()))


def _finite_nonzero(values: Any) -> FloatArray:
    flat = np.asarray(values, float).ravel()
    return flat[np.isfinite(flat) & (np.abs(flat) > 1e-290)]


def _decimals(values: FloatArray, digits: int) -> int:
    """The decimals that give the median value so many figures; negative for large values.

    Up to three are added so that the smallest tenth do not all read as zero, and more if the
    values lie close together.
    """
    sizes = np.sort(np.abs(values))
    median, small = sizes[len(sizes) // 2], sizes[len(sizes) // 10]
    scale = min(median, max(small * 10 ** (digits - 1), median / 1000))
    if spread := np.ptp(values):
        scale = min(scale, max(10 * spread, 1e-9 * median))
    return digits - 1 - math.floor(math.log10(scale))


def _fixed_point(values: FloatArray, decimals: int, separator: str = "") -> Format:
    """A format with fixed decimals. Very large or small values share one power of ten."""
    exponent = math.floor(math.log10(np.sort(np.abs(values))[len(values) // 2]))
    exponent = 0 if -5 <= exponent < 10 else exponent
    places, scale = max(decimals + exponent, 0), 10.0**exponent
    suffix = f"e{exponent}" if exponent else ""

    def write(value: float) -> str:
        if not abs(value) / scale < 1e15:
            return number(value)
        return f"{value / scale:z{separator}.{places}f}{suffix}"

    return write


def day_text(date: Any) -> str:
    return BLANK if pd.isna(date) else date.isoformat()[:10]


def time_text(time: Any) -> str:
    """A date as its day, or a time that is a number to two decimals."""
    return exact(round(time, 2)) if isinstance(time, float) else day_text(time)


def deadline(action: str, date: Any, as_of: Any = None) -> str:
    """An instruction such as "Inspect P-1 by 2029-04-01.", which never asks for a past date."""
    due = day_text(date)  # Days in ISO form compare as text.
    if due < day_text(as_of or today()):
        return f"{action} now: it was due on {due}."
    if due < day_text(today()):
        return f"{action}: as of {day_text(as_of)}, it was next due on {due}."
    return f"{action} by {due}."


def on_date(date: Any, as_of: Any = None) -> str:
    """When a figure was true, such as "on 2026-10-02, 3 months ago". A report `as_of` another
    date does not say how long ago."""
    days = today().toordinal() - date.toordinal()
    if days < 2 or as_of is not None:
        return f"on {day_text(date)}"
    unit, size = ("day", 1) if days < 60 else ("month", 30.44) if days < 730 else ("year", 365.25)
    return f"on {day_text(date)}, {counted(round(days / size), unit)} ago"


@dataclass(frozen=True)
class TimeScale:
    """The `unit` in which durations and rates are shown. `size` is its length on the clock."""

    clock: Clock
    unit: str
    size: float = 1.0

    @classmethod
    def for_record(cls, clock: Clock, span: float) -> "TimeScale":
        """Minutes, hours, days or years for dates, to suit a record of this many days."""
        if not clock.calendar:
            return cls(clock, clock.unit)
        if span < 3:
            return cls(clock, "hours", 1 / 24) if span > 0.1 else cls(clock, "minutes", 1 / 1440)
        return cls(clock, "days") if span < 365 else cls(clock, "years", DAYS_PER_YEAR)

    def length(self, duration: float, digits: int = 3) -> str:
        """A duration in words, such as "2.5 years"."""
        count, unit = number(duration / self.size, digits), self.unit or "time units"
        return f"{count} {_singular(unit) if count == '1' else unit}"

    def rounded(self, duration: float) -> tuple[float, str]:
        """A round duration near this one, and that duration in words."""
        if self.clock.calendar and self.unit == "years" and duration < 0.9 * self.size:
            months = max(round(12 * duration / self.size), 1)
            return months * self.size / 12, counted(months, "month")
        duration = float(f"{duration / self.size:.1g}") * self.size
        return duration, self.length(duration)

    def rate_unit(self, unit: str) -> str:
        """The unit of the rate of readings in `unit`, such as "mm/year"."""
        per = _singular(self.unit)
        if per and unit and not _ALREADY_A_RATIO.search(unit):
            return f"{unit}/{per}"
        return f"{unit} per {per or 'unit time'}".strip()

    def date(self, date: Any) -> str:
        """A date to the day, or to the minute or the second where the unit is shorter."""
        if self.size >= 1:
            return day_text(date)
        return cell_text(date)[: len("2024-03-01 14:30") if self.unit == "hours" else None]
