"""Round places on an axis, and their labels.

Matplotlib's locators take 15 times as long as this, and three times as long as a whole chart does
here, and a report has thousands of charts. `benchmarks/reports.py` times both.
"""

import math
from datetime import datetime, timedelta
from functools import lru_cache

from wearcast.core.measures.clock import Clock
from wearcast.report.drawing.chart import SCALES, Axis
from wearcast.report.text import number, shortened

Tick = tuple[float, str]

# A step's length in seconds, and how to label it. Longer steps count months or years.
_CLOCK_STEPS = (
    *((n, "%H:%M:%S") for n in (1, 5, 15, 30)),
    *((60 * n, "%H:%M") for n in (1, 5, 15, 30, 60, 180)),
    *((3600 * n, "%d %b\n%H:%M") for n in (6, 12)),
    *((86_400 * n, "%d %b\n%Y") for n in (1, 2, 4, 7, 14)),
)
_date_label = lru_cache(maxsize=1024)(datetime.strftime)  # A fleet's charts share most labels.
_EPOCH, _DAY = datetime(1970, 1, 1), timedelta(1)
_FIRST_DAY, _LAST_DAY = -718_000.0, 2_932_000.0  # Within the years 1 to 9999.
# The ticks of a probability scale, those most worth labelling first.
_SHARES = (0.5, 0.1, 0.9, 0.01, 0.99, 1e-3, 0.999, 1e-4, 1e-5, 1e-6)
_SHARES_BETWEEN = (0.3, 0.7, 0.05, 0.95, 0.2, 0.02)


def ticks(axis: Axis, ends: tuple[float, float], most: int) -> list[Tick]:
    """No more than about `most` ticks between the ends."""
    if len(axis.names):
        return [(row, shortened(name, 20)) for row, name in enumerate(axis.names)]
    if axis.ticks:
        return [tick for tick in axis.ticks if ends[0] <= tick[0] <= ends[1]]
    if axis.clock.calendar:
        return _dates(axis.clock, max(ends[0], _FIRST_DAY), min(ends[1], _LAST_DAY), most)
    if axis.scale == "log" and ends[1] > 5 * ends[0] > 0:
        return _decades(*ends, most)
    return _shares(*ends, most) if axis.scale == "normal" else _numbers(*ends, most)


def _numbers(low: float, high: float, most: int) -> list[Tick]:
    """Round numbers, with just enough digits to tell each from the next."""
    places, step = _round_numbers(low, high, most)
    largest = max([step, *map(abs, places)])
    decimals = -math.floor(math.log10(step) + 1e-9)
    if 1e-4 <= largest < 1e6 and decimals < 7:
        return [(place, f"{place:.{max(decimals, 0)}f}") for place in places]
    digits = decimals + math.floor(math.log10(largest)) + 1
    return [(place, number(place, max(digits, 1))) for place in places]


def _round_numbers(low: float, high: float, most: int, least: float = 0) -> tuple[list, float]:
    """The multiples of a step of 1, 2 or 5 times a power of ten, and that step."""
    rough = max((high - low) / most, least)
    power = 10.0 ** math.floor(math.log10(rough))
    step = power * next(size for size in (1, 2, 5, 10) if size * power >= rough * (1 - 1e-9))
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)], step


def _decades(low: float, high: float, most: int) -> list[Tick]:
    """Powers of ten, with twice and five times each where there is room."""
    first, last = math.log10(low), math.log10(high)
    if 3 * (last - first) <= most + 1:
        powers = range(math.floor(first), math.ceil(last))
        places = [size * 10.0**power for power in powers for size in (1, 2, 5)]
    else:
        places = [10.0**power for power in _round_numbers(first, last, most, least=1)[0]]
    return [(place, number(place, 1)) for place in places if low <= place <= high]


def _shares(low: float, high: float, most: int) -> list[Tick]:
    """Round probabilities, each kept only if it stands clear of those before it."""
    probit = SCALES["normal"][0]
    least_gap = (probit(high) - probit(low)) / (1.5 * most)
    kept: list[float] = []
    for share in (*_SHARES, *_SHARES_BETWEEN):
        if low <= share <= high and all(abs(probit(kept) - probit(share)) > least_gap):
            kept.append(share)
    return [(share, f"{100 * share:g} %") for share in sorted(kept)]


def _dates(clock: Clock, low: float, high: float, most: int) -> list[Tick]:
    """Ticks fall on round local times, which a time zone sets apart from the clock's numbers."""
    if low >= high:
        return []
    first, last = (
        clock.times([low, high]).tz_localize(None).to_pydatetime()
        if clock.zone
        else (_EPOCH + low * _DAY, _EPOCH + high * _DAY)
    )
    dates, form = _round_dates(first, last, (high - low) / most)
    places = clock.numbers(dates) if clock.zone and dates else [(d - _EPOCH) / _DAY for d in dates]
    labelled = dict(zip(places, (_date_label(date, form) for date in dates), strict=True))
    return [tick for tick in labelled.items() if low <= tick[0] <= high]


def _round_dates(first: datetime, last: datetime, days: float) -> tuple[list[datetime], str]:
    """Round dates at least so many days apart, from about the first to the last; and a format."""
    for seconds, form in _CLOCK_STEPS:
        if seconds >= days * 86_400:
            step = timedelta(seconds=seconds)
            counts = range((first - _EPOCH) // step, (last - _EPOCH) // step + 1)
            return [_EPOCH + count * step for count in counts], form
    for months in (1, 3, 6):
        if 30.4 * months >= days:
            counts = range(12 * first.year, 12 * last.year + last.month, months)
            return [datetime(count // 12, count % 12 + 1, 1) for count in counts], "%b\n%Y"
    most = math.ceil((last - first).days / days)
    years, _ = _round_numbers(first.year, last.year, most, least=1)
    return [datetime(round(year), 1, 1) for year in years], "%Y"
