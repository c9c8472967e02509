"""Cutting assets' readings into records at the renewals that were logged."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import IntArray
from wearcast.core.asset import Asset, Event
from wearcast.screening.batch import Batch
from wearcast.screening.downtime import Downtime
from wearcast.screening.margins import margins


@dataclass(frozen=True, eq=False)
class EventLog:
    """An asset's logged renewals in order, its shutdowns, and its readings logged while idle."""

    renewals: tuple[Event, ...] = ()
    downtime: Downtime | None = None
    idle: IntArray | None = None

    @classmethod
    def of(cls, asset: Asset) -> "EventLog":
        if not asset.events:
            return _EMPTY
        renewals = sorted((e for e in asset.events if e.kind != "shutdown"), key=lambda e: e.time)
        downtime = Downtime.of(asset.events) if len(asset.signal) else None
        idle = None if downtime is None else np.flatnonzero(downtime.idle(asset.signal.time))
        return cls(tuple(renewals), downtime, idle)


_EMPTY = EventLog()


def batch_of(assets: Sequence[Asset], logs: Sequence[EventLog], rising: bool | None) -> Batch:
    """The assets' readings in running time. Each asset has one record more than it has renewals."""
    counts = np.array([len(asset.signal.time) for asset in assets])
    records = np.array([1 + len(log.renewals) for log in logs])
    starts = np.cumsum(counts) - counts
    time = np.concatenate([asset.signal.time for asset in assets], dtype=float)
    value = np.concatenate([asset.signal.value for asset in assets], dtype=float)
    record = np.repeat(np.cumsum(records) - records, counts)
    used = np.ones(len(time), bool)
    for asset, log, start in zip(assets, logs, starts.tolist(), strict=True):
        if log is _EMPTY:
            continue
        own = slice(start, start + len(asset.signal))
        record[own] += _record_numbers(asset, [event.time for event in log.renewals])
        if log.downtime is not None and log.idle is not None:
            time[own], used[start + log.idle] = log.downtime.running(time[own]), False

    above = np.array([np.inf if asset.above is None else asset.above for asset in assets], float)
    below = np.array([-np.inf if asset.below is None else asset.below for asset in assets], float)
    wear = np.isfinite(above).astype(int) - np.isfinite(below)
    if rising is not None:
        wear[np.isinf(above) & np.isinf(below)] = 1 if rising else -1
    numbers: dict[Hashable, int] = {}
    group = np.array([numbers.setdefault(asset.group, len(numbers)) for asset in assets])
    place = np.arange(len(time)) - np.repeat(starts, counts)
    batch = Batch(
        time, value, place, record, *(x.repeat(records) for x in (wear, above, below, group))
    )
    if records.max() == 1 and used.all():
        return batch
    order = np.argsort(record, kind="stable")
    return batch.select(order[used[order]])


def _record_numbers(asset: Asset, renewals: Sequence[float]) -> IntArray:
    """How many renewals precede each reading.

    A reading at the very time of one may be the old life's last or the new life's first: it goes
    with the level that it is nearer to. One that is farther from the limit than both is the new
    life's, since the next reading may come only when that life is nearly over.
    """
    time, value = asset.signal.time, asset.signal.value
    number = np.searchsorted(renewals, time, "right")
    for when in renewals:
        first, stop = time.searchsorted(when), time.searchsorted(when, "right")
        if 0 < first < stop:
            sides, own = value.take([first - 1, stop % len(value)]), value[first:stop]
            renewed = margins(asset, own) > margins(asset, sides).max()
            number[first:stop] -= (abs(own - sides[0]) < abs(own - sides[1])) & ~renewed
    return number
