"""Bad spells that are over: excursions past a limit, and bursts of fast wear."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.screening.batch import Batch, median, runs
from wearcast.screening.steps import measure_steps

_POINTS = 64  # A longer record is averaged down to this, so that a burst shows through its noise.
_OF_CHANGE = 0.3  # A burst is at least this share of the record's whole change.
_FASTER = 5.0  # It is also this many times as fast as the rest of the record.


@dataclass(frozen=True, eq=False)
class Excursion:
    """The `indices` of the readings at or past a limit, and the number of `spells` they form."""

    indices: IntArray
    spells: int
    worst: float


@dataclass(frozen=True)
class Burst:
    """A `change` from the reading `first` to `last`, at `faster` times the rate at other times."""

    first: int
    last: int
    change: float
    faster: float


def find_excursions(series: Batch) -> Iterator[tuple[int, Excursion]]:
    """Each record that has been past a limit and is now within it, with its excursion."""
    margins = series.margins
    came_back = (series.sums(margins <= 0) > 0) & (series.ends(margins)[1] > 0)
    for record in np.flatnonzero(came_back).tolist():
        rows = series.rows_of(record)
        past, worst = margins[rows] <= 0, series.value[rows][margins[rows].argmin()]
        yield record, Excursion(series.position[rows][past], len(runs(past)[0]), float(worst))


def find_bursts(series: Batch) -> Iterator[tuple[int, Burst]]:
    """The largest burst of each record that has had one. Fast wear from the first reading is
    running-in, and fast wear that reaches either of the last two may not be over."""
    coarse, edges = _averaged(series)
    firsts, stops = runs(measure_steps(coarse).jumps == coarse.bad_side[coarse.record])
    records = coarse.record[firsts]
    before, after = coarse.value[firsts - 1], coarse.value[stops - 1]
    initial, final = (end[records] for end in coarse.ends(coarse.value))
    change = after - before
    inner = (firsts > coarse.starts[records] + 1) & (stops + 1 < coarse.stops[records])
    lasting = (final - before) / change > 0.75
    found = np.flatnonzero(inner & lasting & (abs(change) > _OF_CHANGE * abs(final - initial)))
    largest = {records.item(n): n for n in found[np.abs(change[found]).argsort()]}
    for record, n in largest.items():
        # A mean stands for many readings, so the ends are sought again among the readings.
        near = slice(edges[firsts[n] - 1], edges[stops[n]])
        first, last = (near.start + end for end in _ends_of_rise(series.value[near] / change[n]))
        time, duration = series.time[series.rows_of(record)], series.time[last] - series.time[first]
        rate = abs(change[n]) / duration
        other_rate = abs(final[n] - initial[n] - change[n]) / (time[-1] - time[0] - duration)
        time_since = coarse.time[coarse.stops[record] - 1] - coarse.time[stops[n] - 1]
        if rate > _FASTER * max(other_rate, abs(final[n] - after[n]) / time_since):
            ends = series.position.item(first), series.position.item(last)
            yield record, Burst(*ends, float(change[n]), float(rate / other_rate))


def _averaged(series: Batch) -> tuple[Batch, IntArray]:
    """Each long record as the means of equal numbers of readings, and where each mean begins."""
    width = -(-series.counts // _POINTS)
    if width.max(initial=1) <= 1:
        return series, np.arange(len(series) + 1)
    number = np.arange(len(series)) - series.starts[series.record]
    firsts = np.flatnonzero(number % width[series.record] == 0)
    edges = np.append(firsts, len(series))
    time, value = (np.add.reduceat(x, firsts) / np.diff(edges) for x in (series.time, series.value))
    return replace(series.take(firsts), time=time, value=value), edges


def _ends_of_rise(values: FloatArray) -> tuple[int, int]:
    """The last reading before a rise of about 1, and the first one after it."""
    ends = 1 + len(values) // 8
    low, high = median(values[:ends]), median(values[-ends:])
    first = max(int(np.count_nonzero(values <= low + 0.05)) - 1, 0)
    return first, max(len(values) - int(np.count_nonzero(values >= high - 0.05)), first + 1)
