"""Many records laid end to end, so that one NumPy call works on them all."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Batch:
    """The first four arrays have an entry for each reading, and the rest one for each record.

    A record is one asset's readings between two logged renewals, in order of running time. `place`
    is a reading's index in its asset's signal. `wear` is 1 for a signal known to rise as it wears,
    -1 for one known to fall, and otherwise 0. A missing limit is infinite.
    """

    time: FloatArray
    value: FloatArray
    place: IntArray
    record: IntArray
    wear: IntArray
    above: FloatArray
    below: FloatArray
    group: IntArray

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def counts(self) -> IntArray:
        return np.bincount(self.record, minlength=len(self.wear))

    @cached_property
    def stops(self) -> IntArray:
        return np.cumsum(self.counts)

    @cached_property
    def firsts(self) -> IntArray:
        return self.stops - self.counts

    @cached_property
    def heads(self) -> IntArray:
        """The first reading at each time of each record."""
        fresh = np.ones(len(self), bool)
        fresh[1:] = (self.time[1:] != self.time[:-1]) | (self.record[1:] != self.record[:-1])
        return np.flatnonzero(fresh)

    @property
    def has_replicates(self) -> bool:
        return len(self.heads) < len(self)

    @cached_property
    def sides(self) -> IntArray:
        """Each record's bad side: its direction of wear, or that of its nearer limit, or else the
        way that it has moved."""
        first, last = self.ends(self.value)
        nearer = np.where(self.above - last <= last - self.below, 1, -1)
        guess = np.where(np.isfinite(self.above), nearer, np.where(last >= first, 1, -1))
        return np.where(self.wear != 0, self.wear, guess)

    @cached_property
    def margins(self) -> FloatArray:
        """Each reading's distance to the nearer limit: 0 or less at or past it."""
        record = self.record
        return np.minimum(self.above[record] - self.value, self.value - self.below[record])

    def ends(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each record's first and last entry. Those of an empty record mean nothing."""
        padded = np.append(values, np.nan)
        return padded[self.firsts], padded[self.stops - 1]

    def span(self, record: int) -> slice:
        return slice(self.firsts.item(record), self.stops.item(record))

    def sums(self, values: FloatArray | BoolArray) -> FloatArray:
        return np.bincount(self.record, values, len(self.wear)).astype(float)

    def select(self, which: BoolArray | IntArray) -> "Batch":
        time, value, place = self.time[which], self.value[which], self.place[which]
        return replace(self, time=time, value=value, place=place, record=self.record[which])

    def envelope(self, *, worst: bool = True) -> "Batch":
        """One reading for each time: the one furthest to the record's bad side, or its good one."""
        if not self.has_replicates:
            return self
        sign = (self.sides * (1.0 if worst else -1.0))[self.record]
        value = np.maximum.reduceat(sign * self.value, self.heads) * sign[self.heads]
        return replace(self.select(self.heads), value=value)


def medians(values: FloatArray, labels: IntArray, count: int) -> tuple[FloatArray, IntArray]:
    """The (upper) median of the values with each label from 0 to `count`, and how many they are."""
    sizes = np.bincount(labels, minlength=count)
    ordered = np.append(values[np.lexsort((values, labels))], 0.0)
    return np.where(sizes > 0, ordered[np.cumsum(sizes) - sizes + sizes // 2], 0.0), sizes


def runs(marks: IntArray | BoolArray) -> tuple[IntArray, IntArray]:
    """Where each run of equal marks other than zero starts and stops."""
    padded = np.concatenate([[0], marks, [0]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    marked = padded[edges[:-1] + 1] != 0
    return edges[:-1][marked], edges[1:][marked]


def middle(values: FloatArray) -> float:
    """The median of a few values, without the overhead of `np.median`."""
    ordered = np.sort(values)
    return (ordered.item((len(ordered) - 1) // 2) + ordered.item(len(ordered) // 2)) / 2
