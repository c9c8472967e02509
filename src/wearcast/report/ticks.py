"""Round places on an axis, and their labels."""

import math

import numpy as np
import pandas as pd

from wearcast.report.chart import Axis
from wearcast.report.text import number, shortened

# Up to how many days one step may last, its pandas frequency, and how to label it.
_DATE_STEPS = (
    *((n / 86_400, f"{n}s", "%H:%M:%S") for n in (1, 5, 15, 30)),
    *((n / 1440, f"{n}min", "%H:%M") for n in (1, 5, 15, 30, 60, 180)),
    *((n / 24, f"{n}h", "%d %b\n%H:%M") for n in (6, 12)),
    *((n, f"{n}D", "%d %b\n%Y") for n in (1, 2, 4, 7, 14)),
    (30, "MS", "%b\n%Y"),
    (91, "QS", "%b\n%Y"),
    (182, "2QS", "%b\n%Y"),
)
_FIRST_DAY, _LAST_DAY = -719_000.0, 2_932_000.0  # Within the years 1 to 9999.


def ticks(axis: Axis, ends: tuple[float, float], most: int) -> list[tuple[float, str]]:
    """No more than about `most` ticks between the ends."""
    if len(axis.names):
        return [(row, shortened(name, 20)) for row, name in enumerate(axis.names)]
    if axis.clock.calendar:
        return _dates(axis, max(ends[0], _FIRST_DAY), min(ends[1], _LAST_DAY), most)
    places, step = _round_numbers(*ends, most)
    largest = np.abs(places).max(initial=step)
    decimals = -math.floor(math.log10(step) + 1e-9)
    if 1e-4 <= largest < 1e6 and decimals < 7:
        return [(place, f"{place:.{max(decimals, 0)}f}") for place in places]
    digits = decimals + math.floor(math.log10(largest)) + 1
    return [(place, number(place, max(digits, 1))) for place in places]


def _round_numbers(low: float, high: float, most: int, least: float = 0) -> tuple[list, float]:
    rough = max((high - low) / most, least)
    power = 10.0 ** math.floor(math.log10(rough))
    step = power * next(size for size in (1, 2, 5, 10) if size * power >= rough * (1 - 1e-9))
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)], step


def _dates(axis: Axis, low: float, high: float, most: int) -> list[tuple[float, str]]:
    first, last = axis.clock.times([low, high]).tz_localize(None)
    for days, frequency, form in _DATE_STEPS:
        if days * most >= high - low:
            start = first.floor(frequency) if days < 30 else pd.Timestamp(first.year, 1, 1)
            dates = pd.date_range(start, last, freq=frequency)
            labels = list(dates.strftime(form))
            break
    else:
        years, _ = _round_numbers(first.year, last.year, most, least=1)
        labels = [f"{year:04.0f}" for year in years]
        dates = pd.DatetimeIndex(np.array(labels, "datetime64[us]"))
    places = axis.clock.numbers(dates)
    return [tick for tick in zip(places, labels, strict=True) if low <= tick[0] <= high]
