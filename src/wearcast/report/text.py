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

from wearcast.core.clock import DAYS_PER_YEAR, Clock
from wearcast.report.escaping import plain

Format = Callable[[Any], str]
BLANK = "–"


def shortened(text: object, width: int) -> str:
    """`plain`, cut in the middle, since tags often differ only at their ends."""
    line, tail = plain(text), width // 2
    if cell_len(line) <= width:
        return line
    end = set_cell_size(line[::-1], tail)[::-1].strip()
    return f"{set_cell_size(line, width - tail - 1).strip()}…{end}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
    """A format whose decimals line up, and are enough to tell these values apart."""
    known = np.asarray(values, float)
    known = known[np.isfinite(known) & (known != 0)]
    if not len(known):
        return cell
    size = np.median(np.abs(known))
    scale = min(size, max(10 * np.ptp(known), 1e-9 * size)) if np.ptp(known) else size
    places = max(digits - 1 - math.floor(math.log10(scale)), 0)

    def written(value: float) -> str:
        if places > 6 or not abs(value) < 1e12 or 0 < abs(value) < 10.0**-places:
            return number(value, digits + round(math.log10(size / scale)))
        return f"{value + 0.0:,.{places}f}"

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


def day(date: Any) -> str:
    return BLANK if pd.isna(date) else date.isoformat()[:10]


@dataclass(frozen=True)
class Pace:
    """The unit in which lengths of time and rates are shown. `size` is in the clock's unit."""

    clock: Clock
    unit: str
    size: float = 1.0

    @classmethod
    def of(cls, clock: Clock, record: float) -> "Pace":
        """Minutes, hours, days or years for dates, to suit a record of this length."""
        if not clock.calendar:
            return cls(clock, clock.unit)
        if record < 3:
            return cls(clock, "hours", 1 / 24) if record > 0.1 else cls(clock, "minutes", 1 / 1440)
        return cls(clock, "days") if record < 365 else cls(clock, "years", DAYS_PER_YEAR)

    def length(self, time: float) -> str:
        return f"{number(time / self.size)} {self.unit or 'time units'}"

    def per(self, unit: str) -> str:
        """The unit of a rate."""
        each = _singular(self.unit)
        return f"{unit}/{each}" if unit and each else f"{unit} per {each or 'unit time'}".strip()

    def date(self, date: Any) -> str:
        """A date, no finer than the unit calls for."""
        return day(date) if self.size >= 1 else cell(date)[: 16 if self.unit == "hours" else 19]
