"""Many records laid end to end, so that one NumPy call works on them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.register import label_codes
from wearcast.screening.events import NO_EVENTS, EventLog


@dataclass(frozen=True, eq=False)
class Batch:
    """The first four arrays have an entry for each reading, and the rest one for each record.

    A record is one asset's readings between two logged renewals, in order of running time.
    `position` is a reading's index in its asset's signal. `wear_sign` is 1 for a signal known to
    rise as it wears, -1 for one known to fall, and otherwise 0. A missing limit is infinite.
    """

    time: FloatArray
    value: FloatArray
    position: IntArray
    record: IntArray
    wear_sign: IntArray
    above: FloatArray
    below: FloatArray
    group: IntArray

    @classmethod
    def of(cls, assets: Sequence[Asset], logs: Sequence[EventLog], rising: bool | None) -> "Batch":
        """The readings that are not idle. Each asset has one record more than it has renewals."""
        counts = np.array([len(asset.signal.time) for asset in assets])
        records = np.array([1 + len(log.renewals) for log in logs])
        starts = np.cumsum(counts) - counts
        time = np.concatenate([asset.signal.time for asset in assets], dtype=float)
        value = np.concatenate([asset.signal.value for asset in assets], dtype=float)
        position = np.arange(len(time)) - np.repeat(starts, counts)
        record = np.repeat(np.cumsum(records) - records, counts)
        running = np.ones(len(time), bool)
        for asset, log, start in zip(assets, logs, starts.tolist(), strict=True):
            if log is not NO_EVENTS:
                rows = slice(start, start + len(asset.signal))
                record[rows] += log.renewals_before(asset)
                running[start + log.idle] = False
                if log.downtime:
                    time[rows] = log.downtime.running(time[rows])

        above = np.array([np.inf if a.above is None else a.above for a in assets], float)
        below = np.array([-np.inf if a.below is None else a.below for a in assets], float)
        wear_sign = np.isfinite(above).astype(int) - np.isfinite(below)
        if rising is not None:
            wear_sign[np.isinf(above) & np.isinf(below)] = 1 if rising else -1
        group = label_codes(asset.group for asset in assets)
        by_record: list[np.ndarray] = [x.repeat(records) for x in (wear_sign, above, below, group)]
        batch = cls(time, value, position, record, *by_record)
        if records.max() == 1:
            return batch.where(running)
        order = np.argsort(record, kind="stable")
        return batch.take(order[running[order]])

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def counts(self) -> IntArray:
        return np.bincount(self.record, minlength=len(self.group))

    @cached_property
    def stops(self) -> IntArray:
        return np.cumsum(self.counts)

    @cached_property
    def starts(self) -> IntArray:
        return self.stops - self.counts

    @cached_property
    def surveys(self) -> IntArray:
        """Where each survey starts. A survey is all the readings of one record at one time."""
        first = np.ones(len(self), bool)
        first[1:] = (self.time[1:] != self.time[:-1]) | (self.record[1:] != self.record[:-1])
        return np.flatnonzero(first)

    @property
    def has_replicates(self) -> bool:
        return len(self.surveys) < len(self)

    @cached_property
    def bad_side(self) -> IntArray:
        """For each record, 1 if higher is worse and -1 if lower is. That is its direction of wear,
        or else the side of its nearer limit, or else the way that it has moved."""
        first, last = self.ends(self.value)
        nearer = np.where(self.above - last <= last - self.below, 1, -1)
        guess = np.where(np.isfinite(self.above), nearer, np.where(last >= first, 1, -1))
        return np.where(self.wear_sign != 0, self.wear_sign, guess)

    @cached_property
    def margins(self) -> FloatArray:
        """Each reading's distance to the nearer limit: 0 or less at or past it."""
        record = self.record
        return np.minimum(self.above[record] - self.value, self.value - self.below[record])

    def ends(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each record's first and last entry. Those of an empty record mean nothing."""
        padded = np.append(values, np.nan)
        return padded[self.starts], padded[self.stops - 1]

    def sums(self, values: FloatArray | BoolArray) -> FloatArray:
        """The sum of the entries of each record."""
        return np.bincount(self.record, values, len(self.group)).astype(float)

    def rows_of(self, record: int) -> slice:
        return slice(self.starts.item(record), self.stops.item(record))

    def survey_rows(self, first: int, stop: int) -> IntArray:
        """The indices of the readings in the surveys from number `first` up to `stop`."""
        surveys = self.surveys
        return np.arange(surveys[first], surveys[stop] if stop < len(surveys) else len(self))

    def take(self, rows: BoolArray | IntArray) -> "Batch":
        time, value, position = self.time[rows], self.value[rows], self.position[rows]
        return replace(self, time=time, value=value, position=position, record=self.record[rows])

    def where(self, keep: BoolArray) -> "Batch":
        return self if keep.all() else self.take(keep)

    def envelope(self, *, worst: bool = True) -> "Batch":
        """One reading for each survey: its worst, or its best."""
        if not self.has_replicates:
            return self
        sign = (self.bad_side * (1.0 if worst else -1.0))[self.record]
        value = np.maximum.reduceat(sign * self.value, self.surveys) * sign[self.surveys]
        return replace(self.take(self.surveys), value=value)


def runs(marks: IntArray | BoolArray) -> tuple[IntArray, IntArray]:
    """Where each run of equal marks other than zero starts and stops."""
    padded = np.concatenate([[0], marks, [0]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    marked = padded[edges[:-1] + 1] != 0
    return edges[:-1][marked], edges[1:][marked]


def median(values: FloatArray) -> float:
    """For a few values, this takes a tenth of the time of `np.median`."""
    ordered = np.sort(values)
    return (ordered.item((len(ordered) - 1) // 2) + ordered.item(len(ordered) // 2)) / 2
