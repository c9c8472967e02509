"""Shutdowns, during which the clock of wear stands still."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.asset import Event, Signal

_INSPECTION = 2  # Readings at more times than this in one shutdown come from a logger left on.


@dataclass(frozen=True, eq=False)
class Downtime:
    """Shutdowns that do not overlap, in order. `lost` is the time lost before each, then in all."""

    starts: FloatArray
    ends: FloatArray
    lost: FloatArray

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Downtime | None":
        """The shutdowns among these events, or None if none of them takes any time."""
        spans: list[list[float]] = []
        stops = [(e.time, e.end) for e in events if e.end is not None and e.end > e.time]
        for start, end in sorted(stops):
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], end)
            else:
                spans.append([start, end])
        if not spans:
            return None
        starts, ends = np.array(spans, float).T
        return cls(starts, ends, np.concatenate([[0.0], np.cumsum(ends - starts)]))

    def running(self, time: FloatArray | float) -> FloatArray:
        """The reading, at these times, of a clock that stops in every shutdown."""
        over = self.ends.searchsorted(time, "left")
        return np.minimum(time, np.append(self.starts, np.inf)[over]) - self.lost[over]

    def reached(self, running: FloatArray) -> FloatArray:
        """When that clock first shows these readings."""
        return running + self.lost[(self.starts - self.lost[:-1]).searchsorted(running, "left")]

    def idle(self, time: FloatArray) -> BoolArray:
        """Which readings were logged while nothing ran. An inspection in a shutdown is not one."""
        over = self.ends.searchsorted(time, "right")
        inside = time >= np.append(self.starts, np.inf)[over]
        fresh = np.diff(time, prepend=-np.inf) > 0
        idle = inside & (np.bincount(over, inside & fresh)[over] > _INSPECTION)
        return idle if np.count_nonzero(fresh & ~idle) > 1 else np.zeros_like(idle)

    def since(self, origin: float, time: FloatArray | float) -> FloatArray:
        """Running time, counted so that `origin` keeps its place."""
        return self.running(time) - self.running(origin) + origin

    def shifted(self, signal: Signal, origin: float) -> Signal:
        time = self.since(origin, signal.time)
        order = np.lexsort((signal.value, time))
        return Signal(time[order], signal.value[order], signal.rows[order], signal.unit)
