"""Bad spells that are over: excursions past a limit, and bursts of fast wear."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.screening.batch import Batch, middle, runs
from wearcast.screening.steps import measure_steps

_POINTS = 64  # A longer record is averaged down to this, so that a burst shows through its noise.
_OF_RANGE = 0.3  # A burst is at least this share of all that the record spans.
_FASTER = 5.0  # And this many times as fast as the rest of the record.


@dataclass(frozen=True, eq=False)
class Excursion:
    """The `places` of a record's readings that were at or past a limit, in so many `spells`."""

    record: int
    places: IntArray
    spells: int
    worst: float


@dataclass(frozen=True)
class Burst:
    """A `change` between the readings at two places, `faster` times the rate at other times."""

    record: int
    first: int
    last: int
    change: float
    faster: float


def find_excursions(series: Batch) -> Iterator[Excursion]:
    """Those of the records that have been past a limit and are now within it."""
    margins = series.margins
    came_back = (series.sums(margins <= 0) > 0) & (series.ends(margins)[1] > 0)
    for record in np.flatnonzero(came_back).tolist():
        span = series.span(record)
        past, worst = margins[span] <= 0, series.value[span][margins[span].argmin()]
        yield Excursion(record, series.place[span][past], len(runs(past)[0]), float(worst))


def find_bursts(series: Batch) -> Iterator[Burst]:
    """Each record's largest burst. One from the first reading is running-in, and one that reaches
    either of the last two may not be over."""
    coarse, edges = _averaged(series)
    steps = measure_steps(coarse)
    firsts, stops = runs(steps.jumps == coarse.sides[coarse.record])
    record = coarse.record[firsts]
    change = coarse.value[stops - 1] - coarse.value[firsts - 1]
    began, ended = (end[record] for end in coarse.ends(coarse.value))
    found = (firsts > coarse.firsts[record] + 1) & (stops + 1 < coarse.stops[record])
    found &= (ended - coarse.value[firsts - 1]) / change > 0.75  # The loss was not regained.
    found &= np.abs(change) > _OF_RANGE * np.abs(ended - began)
    largest = {record.item(n): n for n in np.flatnonzero(found)[np.abs(change[found]).argsort()]}
    for number, n in largest.items():
        # A mean stands for many readings, so the ends are sought again among the readings.
        near = slice(edges[firsts[n] - 1], edges[stops[n]])
        first, last = (near.start + end for end in _rise(series.value[near] / change[n]))
        span, size = series.span(number), float(change[n])
        time, took = series.time[span], series.time[last] - series.time[first]
        others = abs(ended[n] - began[n] - size) / (time[-1] - time[0] - took)
        since = coarse.time[coarse.stops[number] - 1] - coarse.time[stops[n] - 1]
        later = abs(ended[n] - coarse.value[stops[n] - 1]) / since
        if abs(size) / took > _FASTER * max(others, later):
            places = series.place.item(first), series.place.item(last)
            yield Burst(number, *places, size, float(abs(size) / took / others))


def _averaged(series: Batch) -> tuple[Batch, IntArray]:
    """Each long record as the means of equal numbers of readings, and where each mean begins."""
    width = -(-series.counts // _POINTS)
    if width.max(initial=1) <= 1:
        return series, np.arange(len(series) + 1)
    number = np.arange(len(series)) - series.firsts[series.record]
    heads = np.flatnonzero(number % width[series.record] == 0)
    edges = np.append(heads, len(series))
    time, value = (np.add.reduceat(x, heads) / np.diff(edges) for x in (series.time, series.value))
    return replace(series.select(heads), time=time, value=value), edges


def _rise(share: FloatArray) -> tuple[int, int]:
    """The last reading before a rise of about 1, and the first one after it."""
    ends = 1 + len(share) // 8
    low, high = middle(share[:ends]), middle(share[-ends:])
    first = max(int(np.count_nonzero(share <= low + 0.05)) - 1, 0)
    return first, max(len(share) - int(np.count_nonzero(share >= high - 0.05)), first + 1)
