"""Names, numbers and times as people read them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len, set_cell_size

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.clock import Clock, today
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.report.escaping import plain
from wearcast.tables.questions import counted

Format = Callable[[Any], str]
BLANK = "–"
_ALREADY_A_RATIO = re.compile(r"[/ %]|^(mpy|ipy|mmpy|rpm|gpm)$", re.IGNORECASE)


def shortened(text: object, width: int) -> str:
    """`plain`, cut in the middle, since tags often differ only at their ends."""
    line, tail = plain(text), width // 2
    if cell_len(line) <= width:
        return line
    end = set_cell_size(line[::-1], tail)[::-1].strip()
    return f"{set_cell_size(line, width - tail - 1).strip()}…{end}"


def titled(name: object, unit: str = "") -> str:
    """A column's name with its unit, unless the name already holds one."""
    word = re.escape(_singular(unit))
    said = re.search(rf"[)\]）]$|(?<![^\W_]){word}s?(?![^\W_])", str(name), re.IGNORECASE)
    return f"{name} ({unit})" if unit and not said else str(name)


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def number(value: float, digits: int = 3) -> str:
    """A number to this many significant figures, or all its whole digits."""
    if not math.isfinite(value):
        return BLANK if math.isnan(value) else str(value)
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:.{digits}g}")


def numbers(values: Any, digits: int = 3) -> Format:
    """One format for a column: the same decimals throughout, and enough of them to tell these
    values apart. Very large or small numbers share a power of ten."""
    known = _sizeable(values)
    return _fixed(known, _decimals(known, digits), ",") if len(known) else cell


def as_typed(*columns: Any) -> Format:
    """One format for readings and their limits, which keeps every digit that was typed. Values
    that were worked out, as by converting a unit, get four significant figures."""
    known = np.unique(_sizeable(np.concatenate([np.ravel(column) for column in columns])))
    if not len(known):
        return cell
    # A typed number has at most 12 significant figures, so the 13th to 15th are zeros.
    powers = np.floor(np.log10(np.abs(known))).astype(int)
    figures = np.round(np.abs(known) / 10.0**powers * 1e14).astype(np.int64)
    zeros = sum(figures % 10**count == 0 for count in range(1, 15))
    was_typed = zeros >= 3
    needed = (14 - zeros - powers)[was_typed].tolist()
    return _fixed(known, max(needed if np.mean(was_typed) > 0.5 else [_decimals(known, 4)]))


def _sizeable(values: Any) -> FloatArray:
    known = np.asarray(values, float).ravel()
    return known[np.isfinite(known) & (np.abs(known) > 1e-290)]


def _decimals(known: FloatArray, digits: int) -> int:
    """The decimals that give a typical value so many figures, and up to three more so that the
    smallest tenth of the values do not all read as zero. Below zero, they count whole digits."""
    sizes = np.sort(np.abs(known))
    typical, small = sizes[len(sizes) // 2], sizes[len(sizes) // 10]
    scale = min(typical, max(small * 10 ** (digits - 1), typical / 1000))
    if spread := np.ptp(known):
        scale = min(scale, max(10 * spread, 1e-9 * typical))
    return digits - 1 - math.floor(math.log10(scale))


def _fixed(known: FloatArray, decimals: int, thousands: str = "") -> Format:
    power = math.floor(math.log10(np.sort(np.abs(known))[len(known) // 2]))
    power = 0 if -5 <= power < 10 else power
    places, size, suffix = max(decimals + power, 0), 10.0**power, f"e{power}" if power else ""

    def written(value: float) -> str:
        if not abs(value) / size < 1e15:
            return number(value)
        return f"{value / size:z{thousands}.{places}f}{suffix}"

    return written


def hundredths(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 100 else number(value)


def percent(share: float) -> str:
    """A share, never rounded to a certainty."""
    if math.isnan(share):
        return BLANK
    return (
        "<1 %" if 0 < share < 0.005 else ">99 %" if 0.995 <= share < 1 else f"{share * 100:.0f} %"
    )


def words(label: object) -> str:
    """A program's label, such as "past_limit", as words."""
    return cell(label).replace("_", " ")


def cell(value: Any) -> str:
    """Any value, by its type."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or value is pd.NaT or value is pd.NA:
        return BLANK
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")[:19].removesuffix(" 00:00:00")
    return number(float(value), 4) if isinstance(value, float | np.floating) else str(value)


def exact(value: Any) -> str:
    """A name or a time that the user gave, unrounded."""
    return f"{value:.12g}" if isinstance(value, float) and not math.isnan(value) else cell(value)


def named(asset: Any) -> str:
    """An asset as the subject of a sentence, where a bare number would mislead."""
    name = exact(asset)
    return name if re.search(r"[^\d.]", name) else f"No. {name}"


def listed(assets: Any, most: int = 3) -> str:
    """The first few assets by name, and a count of the rest."""
    names = list(map(named, islice(assets, most + 1)))
    if len(assets) > most + 1:
        names[-1] = f"{len(assets) - most:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def reading(value: float) -> str:
    """One reading or limit as it was typed. One that was worked out is rounded."""
    typed = f"{value:.12g}"
    return typed if typed == f"{value:.15g}" else number(value, 5)


def day(date: Any) -> str:
    return BLANK if pd.isna(date) else date.isoformat()[:10]


def has_passed(date: Any, as_of: Any = None) -> bool:
    """Whether a date is before the day of `as_of`, which by default is today."""
    return not pd.isna(date) and day(date) < day(today() if as_of is None else as_of)


def deadline(action: str, date: Any, as_of: Any = None) -> str:
    """An instruction such as "Inspect P-1 by 2029-04-01.", which never asks for a past date."""
    if has_passed(date, as_of):
        return f"{action} now: it was due on {day(date)}."
    if has_passed(date):
        return f"{action}: as of {day(as_of)}, it was next due on {day(date)}."
    return f"{action} by {day(date)}."


def dated(date: Any, as_of: Any = None) -> str:
    """When a figure was true, such as "on 2026-10-02, 3 months ago", to say in place of "now"."""
    end = today() if as_of is None else as_of
    days = end.toordinal() - date.toordinal()
    if days < 2 or as_of is not None:
        return f"on {day(date)}"
    unit, size = ("day", 1) if days < 60 else ("month", 30.44) if days < 730 else ("year", 365.25)
    return f"on {day(date)}, {counted(round(days / size), unit)} ago"


@dataclass(frozen=True)
class TimeScale:
    """The unit in which lengths of time and rates are shown. `size` is in the clock's unit."""

    clock: Clock
    unit: str
    size: float = 1.0

    @classmethod
    def of(cls, clock: Clock, record: float) -> "TimeScale":
        """Minutes, hours, days or years for dates, to suit a record of this length."""
        if not clock.calendar:
            return cls(clock, clock.unit)
        if record < 3:
            return cls(clock, "hours", 1 / 24) if record > 0.1 else cls(clock, "minutes", 1 / 1440)
        return cls(clock, "days") if record < 365 else cls(clock, "years", DAYS_PER_YEAR)

    def length(self, time: float, digits: int = 3) -> str:
        count, unit = number(time / self.size, digits), self.unit or "time units"
        return f"{count} {_singular(unit) if count == '1' else unit}"

    def rounded(self, time: float) -> tuple[float, str]:
        """A round length of time near this one, and that length in words."""
        if self.clock.calendar and self.size > 1 and time < 0.9 * self.size:
            months = max(round(12 * time / self.size), 1)
            return months * self.size / 12, counted(months, "month")
        time = float(f"{time / self.size:.1g}") * self.size
        return time, self.length(time)

    def per(self, unit: str) -> str:
        """The unit of a rate."""
        each = _singular(self.unit)
        if each and unit and not _ALREADY_A_RATIO.search(unit):
            return f"{unit}/{each}"
        return f"{unit} per {each or 'unit time'}".strip()

    def date(self, date: Any) -> str:
        """A date, no finer than the unit calls for."""
        return day(date) if self.size >= 1 else cell(date)[: 16 if self.unit == "hours" else 19]
