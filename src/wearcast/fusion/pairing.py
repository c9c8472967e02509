"""Two logs on different clocks, set side by side at the slow rate (Chen and Fu's step 1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.fusion.index import Pairs
from wearcast.fusion.windows import Integral, interpolate_near, median_step, window_bounds

_BRIDGED = 0.25  # In slow periods: how far a fast reading reaches into a gap beside it.


@dataclass(frozen=True, eq=False)
class SampledLog:
    """Named columns of `values` at sorted times, with NaN for a blank.

    If the samples cover intervals, each runs from `start` to `time`.
    """

    time: FloatArray
    values: FloatArray
    names: tuple[str, ...]
    start: FloatArray | None = None

    @property
    def period(self) -> float:
        if self.start is None:
            return median_step(self.time)
        return float(np.median(self.time - self.start))

    def at(self, times: FloatArray, reach: float) -> FloatArray:
        """Every column at other times; NaN where it has no reading within `reach`."""
        middle = self.time
        if self.start is not None:
            middle, reach = (middle + self.start) / 2, max(reach, np.max(self.time - self.start))
        order = middle.argsort(kind="stable")
        columns = self.values[order].T
        return np.column_stack([interpolate_near(middle[order], v, times, reach) for v in columns])


@dataclass(frozen=True, eq=False)
class Alignment(Pairs):
    """The rows that come of giving each slow sample a window from `start` to `end`."""

    name: str
    start: FloatArray
    end: FloatArray


@dataclass(frozen=True, eq=False)
class Pairing:
    """The two logs, and each alignment that is in question. The first is the likeliest."""

    drivers: SampledLog
    targets: SampledLog
    fast: SampledLog
    slow: SampledLog
    alignments: list[Alignment]

    @classmethod
    def of(cls, drivers: SampledLog, targets: SampledLog, names: Sequence[str]) -> "Pairing":
        """Average the faster log over the slower one's windows, for each of the named alignments.

        Samples that cover stated intervals are the slow ones, and need no other alignment.
        """
        fast, slow = sorted([targets, drivers], key=lambda log: (log.start is not None, log.period))
        if slow.start is None:
            bounds = {name: window_bounds(slow.time, name, fast.period) for name in names}
        else:
            bounds = {"stated": (slow.start, slow.time)}
        starts, ends = np.array(list(bounds.values())).swapaxes(0, 1)
        means, lengths = np.empty((2, *starts.shape, len(fast.names)))
        for k, column in enumerate(fast.values.T):
            known = np.isfinite(column)
            reach = max(_BRIDGED * slow.period, median_step(fast.time[known]) / 2)
            integral = Integral.of(fast.time[known], column[known], reach)
            means[..., k], lengths[..., k] = integral.means(starts, ends)
        alignments = []
        for name, mean, length in zip(bounds, means, lengths.mean(axis=2), strict=True):
            x, y = (mean, slow.values) if fast is drivers else (slow.values, mean)
            alignments.append(Alignment(x, y, length, name, *bounds[name]))
        return cls(drivers, targets, fast, slow, alignments)

    @property
    def fast_drivers(self) -> bool:
        return self.fast is self.drivers

    def drivers_at_fast_times(self) -> FloatArray:
        return self.drivers.at(self.fast.time, self.slow.period)
