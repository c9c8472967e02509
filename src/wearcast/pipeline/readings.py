"""What the readings of a life show by themselves, whatever the forecaster makes of them."""

import math
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.forecast import Forecast
from wearcast.screening.history import History

_UNEXPLAINED = 4.0  # A reading this many standard deviations from the level is more than noise.
_LARGE = 5.0  # A change of this many standard deviations of the noise is no accident.
_STEADY = 0.6  # The least correlation with time of a record that has a trend.
_OF_MARGIN = 0.2  # In a very short record, a change that uses this share of the margin is large.


@dataclass(frozen=True, eq=False)
class LastReading:
    """Of the readings at the last time, `value` is the one nearest a limit, which governs.

    `side` is 1 if that limit is the upper one, -1 if the lower, and 0 without a limit. `unrefuted`
    is the history's unrefuted reading, if that is within the limits.
    """

    asset: Asset
    value: float
    median: float
    side: int
    unrefuted: Signal | None

    @classmethod
    def of(cls, history: History) -> "LastReading":
        asset = history.current
        unrefuted = None if history.unrefuted_past_limit else history.unrefuted
        time, value = asset.signal.time, asset.signal.value
        first, last = int(time.searchsorted(time[-1])), len(time) - 1
        low, high = value.item(first), value.item(last)  # Readings at one time are in order.
        median = (value.item((first + last) // 2) + value.item((first + last + 1) // 2)) / 2
        side = asset.nearer_side((low + high) / 2)
        upward = side > 0 if side else median >= value.item(0)
        return cls(asset, high if upward else low, median, side, unrefuted)

    @property
    def past_limit(self) -> bool:
        return self.side * (self.value - self.asset.limit_on(self.side)) >= 0

    def is_discounted(self, reading: float, forecast: Forecast) -> bool:
        """Whether a reading is nearer its limit than the forecast's level, by more than noise."""
        miss = reading - forecast.present.sum() / len(forecast.rate)
        side = self.side if reading == self.median else self.asset.nearer_side(reading)
        return side * miss > _UNEXPLAINED * forecast.noise_size

    def anchor(self, forecast: Forecast) -> Forecast:
        """The paths, moved from the median of the last readings to the one that governs.

        The forecast may also discount a bad reading that nothing has refuted. Then every third
        path starts from that reading, which moves the low end of life and spares the median.
        """
        if not self.side:
            return forecast
        shift = self.value - self.median
        if self.unrefuted and self.is_discounted(self.unrefuted.value.item(), forecast):
            start = self.unrefuted.value.item()
        elif self.is_discounted(self.median, forecast):
            start = self.value
        else:
            return forecast.shifted(shift) if shift else forecast
        shifts = np.full(len(forecast.rate), shift)
        shifts[::3] = start - forecast.present[::3]
        return forecast.shifted(shifts)


def worst_margins(asset: Asset, signal: Signal) -> tuple[FloatArray, FloatArray]:
    """The signal's distinct times, and at each the least margin to the asset's limits."""
    times, firsts = np.unique(signal.time, return_index=True)
    return times, np.minimum.reduceat(asset.margins(signal.value), firsts)


def chance_crossed_by(asset: Asset, time: float) -> float:
    """Given that the limit was reached by the last reading, the chance that it was by `time`.

    It was crossed after the last time at which all readings were within it. The line from there to
    the next time gives the median. Before a record that starts past the limit, this is NaN.
    """
    times, margins = worst_margins(asset, asset.signal)
    within = np.flatnonzero(margins[:-1] > 0)
    if not len(within):
        return 1.0 if time >= times[0] else np.nan
    pair = slice(within[-1], within[-1] + 2)
    (start, end), (before, after) = times[pair], margins[pair]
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
