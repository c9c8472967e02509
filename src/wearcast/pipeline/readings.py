"""What the readings of a life show by themselves, whatever the forecaster makes of them."""

import math
from dataclasses import dataclass

import numpy as np

from wearcast.core.asset import Asset

_LARGE = 5.0  # A change of this many standard deviations of the noise is no accident.
_STEADY = 0.6  # The least correlation with time of a record that has a trend.
_OF_MARGIN = 0.2  # In a very short record, a change that uses this share of the margin is large.


@dataclass(frozen=True, eq=False)
class LastReading:
    """Of the readings at the last time, `value` is the one nearest a limit and `middle` is their
    median. `side` is 1 if that limit is the upper one, -1 if the lower, and 0 without a limit."""

    asset: Asset
    value: float
    middle: float
    side: int

    @classmethod
    def of(cls, asset: Asset) -> "LastReading":
        time, value = asset.signal.time, asset.signal.value
        first, last = int(time.searchsorted(time[-1])), len(time) - 1
        low, high = value.item(first), value.item(last)
        middle = (value.item((first + last) // 2) + value.item((first + last + 1) // 2)) / 2
        side = asset.nearer_side((low + high) / 2)
        upward = side > 0 if side else middle >= value.item(0)
        return cls(asset, high if upward else low, middle, side)

    @property
    def past_limit(self) -> bool:
        return self.side * (self.value - self.asset.limit_on(self.side)) >= 0

    def crossed_by(self, time: float) -> float:
        """Given that the limit was reached by the last reading, the chance that it was by `time`.

        It was crossed after the last time at which all readings were within it. The line from
        there to the next time gives the median. Before a record that starts past it, this is NaN.
        """
        signal = self.asset.signal
        times, firsts = np.unique(signal.time, return_index=True)
        margin = np.minimum.reduceat(self.asset.margins(signal.value), firsts)
        within = np.flatnonzero(margin[:-1] > 0)
        if not len(within):
            return 1.0 if time >= times[0] else np.nan
        pair = slice(within[-1], within[-1] + 2)
        (start, end), (before, after) = times[pair], margin[pair]
        median = start + (end - start) * before / (before - min(after, 0))
        return 1.0 if time >= end else float(np.interp(time, [start, median, end], [0, 0.5, 1]))


def measured_trend(asset: Asset, noise: float) -> int:
    """1 if the readings have plainly risen, -1 if they have plainly fallen, and otherwise 0.

    A forecaster may be unsure of the present rate even so: after a burst, on a plateau, or when
    the asset's sisters are much slower.
    """
    time, value = asset.signal.time, asset.signal.value
    ends = 1 + len(value) // 10
    change = float(value[-ends:].sum() - value[:ends].sum()) / ends
    direction, large = int(np.sign(change)), _LARGE * noise
    if len(value) <= 3:  # Too few to show their noise, so the limit gives the scale too.
        margin = abs(asset.limit_on(direction) - value.item(0))
        large = min(large, _OF_MARGIN * margin)  # A missing limit is NaN, which never is less.
    if abs(change) <= large:
        return 0
    time, value = time - time.mean(), value - value.mean()
    steady = direction * (time @ value) > _STEADY * math.sqrt((time @ time) * (value @ value))
    return direction if steady else 0
