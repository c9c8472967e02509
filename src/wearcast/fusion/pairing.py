"""Two logs on different clocks, set side by side at the slow rate (the paper's step 1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.fusion.index import Pairs
from wearcast.fusion.windows import Integral, carried, usual_step, windows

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
            return usual_step(self.time)
        return float(np.median(self.time - self.start))

    def at(self, times: FloatArray, reach: float) -> FloatArray:
        """Every column at other times; NaN where it has no reading within `reach`."""
        own = self.time
        if self.start is not None:
            own, reach = (own + self.start) / 2, max(reach, np.max(own - self.start))
        order = own.argsort(kind="stable")
        return np.column_stack([carried(own[order], v, times, reach) for v in self.values[order].T])


@dataclass(frozen=True, eq=False)
class Pairing:
    """For each alignment that is in question, the slow samples' windows and the rows they give."""

    fast: SampledLog
    slow: SampledLog
    fast_drivers: bool
    alignments: tuple[str, ...]
    spans: tuple[tuple[FloatArray, FloatArray], ...]
    candidates: tuple[Pairs, ...]

    def drivers_at_fast_times(self) -> FloatArray:
        drivers = self.fast if self.fast_drivers else self.slow
        return drivers.at(self.fast.time, self.slow.period)


def pair(drivers: SampledLog, targets: SampledLog, alignments: Sequence[str]) -> Pairing:
    """Average the faster log over the slower one's windows. Stated intervals need no alignment."""
    fast_drivers = _speed(drivers) > _speed(targets)
    fast, slow = (drivers, targets) if fast_drivers else (targets, drivers)
    if slow.start is None:
        spans = [windows(slow.time, name, fast.period) for name in alignments]
    else:
        alignments, spans = ["stated"], [(slow.start, slow.time)]
    starts, ends = np.array(spans).swapaxes(0, 1)
    means, lengths = np.empty((2, *starts.shape, len(fast.names)))
    for k, column in enumerate(fast.values.T):
        time, value = fast.time[known := np.isfinite(column)], column[known]
        integral = Integral.of(time, value, max(_BRIDGED * slow.period, usual_step(time) / 2))
        means[..., k], lengths[..., k] = integral.means(starts, ends)
    candidates = [
        Pairs(mean, slow.values, length) if fast_drivers else Pairs(slow.values, mean, length)
        for mean, length in zip(means, lengths.mean(axis=2), strict=True)
    ]
    return Pairing(fast, slow, fast_drivers, tuple(alignments), tuple(spans), tuple(candidates))


def _speed(log: SampledLog) -> tuple[bool, float]:
    """Samples that cover intervals are the slow ones; otherwise the longer period is."""
    return log.start is None, -log.period
