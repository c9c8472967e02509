"""An asset's logged events: renewals, which start a new life, and shutdowns, which stop wear."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset, Event, Signal

_INSPECTION_TIMES = 2  # Readings at more times than this in one shutdown come from a logger.


@dataclass(frozen=True, eq=False)
class Downtime:
    """Shutdowns that do not overlap, in order. `lost` is the time lost before each, then in all."""

    starts: FloatArray
    ends: FloatArray
    lost: FloatArray

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Downtime | None":
        """The shutdowns among these events, or None if none of them takes any time."""
        merged: list[list[float]] = []
        shutdowns = [(e.time, e.end) for e in events if e.end is not None and e.end > e.time]
        for start, end in sorted(shutdowns):
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        if not merged:
            return None
        starts, ends = np.array(merged, float).T
        return cls(starts, ends, np.append(0.0, np.cumsum(ends - starts)))

    def running(self, time: FloatArray | float) -> FloatArray:
        """The running time: what a clock that stops in every shutdown shows at these times."""
        over = self.ends.searchsorted(time, "left")
        return np.minimum(time, np.append(self.starts, np.inf)[over]) - self.lost[over]

    def calendar(self, running: FloatArray) -> FloatArray:
        """The inverse of `running`: when each running time is first reached."""
        return running + self.lost[(self.starts - self.lost[:-1]).searchsorted(running, "left")]

    def idle(self, time: FloatArray) -> BoolArray:
        """Which readings come from a logger that was left on in a shutdown.

        An inspection in a shutdown does not count. None do if fewer than two times would remain.
        """
        over = self.ends.searchsorted(time, "right")
        inside = time >= np.append(self.starts, np.inf)[over]
        new_time = np.diff(time, prepend=-np.inf) > 0
        idle = inside & (np.bincount(over, inside & new_time)[over] > _INSPECTION_TIMES)
        return idle if np.count_nonzero(new_time & ~idle) > 1 else np.zeros_like(idle)

    def anchored(self, time: FloatArray | float, origin: float) -> FloatArray:
        """The running time, shifted so that it agrees with the calendar at `origin`."""
        return self.running(time) - self.running(origin) + origin

    def retimed(self, signal: Signal, origin: float) -> Signal:
        """The signal in running time, anchored at `origin`."""
        time = self.anchored(signal.time, origin)
        order = np.lexsort((signal.value, time))
        return Signal(time[order], signal.value[order], signal.rows[order], signal.unit)


@dataclass(frozen=True, eq=False)
class EventLog:
    """An asset's renewals in order, its shutdowns, and the indices of its `idle` readings."""

    renewals: tuple[Event, ...] = ()
    downtime: Downtime | None = None
    idle: IntArray = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def of(cls, asset: Asset) -> "EventLog":
        if not asset.events:
            return NO_EVENTS
        renewals = sorted((e for e in asset.events if e.kind != "shutdown"), key=lambda e: e.time)
        if not len(asset.signal) or (downtime := Downtime.of(asset.events)) is None:
            return cls(tuple(renewals))
        return cls(tuple(renewals), downtime, np.flatnonzero(downtime.idle(asset.signal.time)))

    def renewals_before(self, asset: Asset) -> IntArray:
        """How many renewals precede each of the asset's readings.

        A reading at the very time of one may be the old life's last or the new life's first. It
        goes with the neighbour that it is nearer to. One that is farther from the limit than both
        is the new life's, since the next reading may come only when that life is nearly over.
        """
        time, value = asset.signal.time, asset.signal.value
        count = np.searchsorted([renewal.time for renewal in self.renewals], time, "right")
        for renewal in self.renewals:
            first, stop = time.searchsorted(renewal.time), time.searchsorted(renewal.time, "right")
            if 0 < first < stop:
                # If no reading follows, the record's first one stands in for the new level.
                old, new = neighbours = value[[first - 1, stop % len(value)]]
                tied = value[first:stop]
                renewed = asset.margins(tied) > asset.margins(neighbours).max()
                count[first:stop] -= (abs(tied - old) < abs(tied - new)) & ~renewed
        return count


NO_EVENTS = EventLog()
