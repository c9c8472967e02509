"""For forecasters that count in even steps: readings onto such steps, and paths back off them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import chdtri

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Signal
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast

_MOST_STEPS = 240
_LEAST_REACH = 24
_FADING = 3.0  # The recent pace weighs the last reading e^3 times as much as the first.
_TURN = 0.6  # The share by which a pace typically changes over as long again as its record.


@dataclass(frozen=True, eq=False)
class Steps:
    """Levels a `step` apart. The last stands `lag` before the last reading.

    A level is `origin + scale * value`, with the last value 0 and a typical change of 1. `noise`
    is the scatter of a reading that the steps no longer show.
    """

    value: FloatArray
    step: float
    lag: float
    origin: float
    scale: float
    noise: float

    @classmethod
    def of(cls, signal: Signal) -> "Steps | None":
        """Average replicates and crowded readings, and bridge gaps; None below three times."""
        time, value = signal.time - signal.time[-1], signal.value - signal.value[-1]
        place = np.cumsum(np.diff(time, prepend=time[0]) > 0)
        if place[-1] < 2:
            return None
        if place[-1] >= _MOST_STEPS:
            place = np.minimum((1 - time / time[0]) * _MOST_STEPS + 1e-6, _MOST_STEPS - 1).astype(
                int
            )
        count = np.bincount(place)
        time, value = (
            np.bincount(place, one)[count > 0] / count[count > 0] for one in (time, value)
        )
        steps = max(len(time) - 1, 2)
        step = (time[-1] - time[0]) / steps
        value = np.interp(time[0] + step * np.arange(steps + 1), time, value)
        changes = np.diff(value)
        scale = float(np.sqrt(changes @ changes / steps))
        origin = float(signal.value[-1] + value[-1])
        value, noise = (value - value[-1]) / (scale or 1), _hidden_noise(signal, step)
        return cls(value, float(step), -float(time[-1]), origin, scale, noise)

    @cached_property
    def quickening(self) -> float:
        """How far the recent change per step is above the record's mean change."""
        place = np.arange(len(self.value))
        weight = np.exp(_FADING * place / place[-1])
        lever = weight * (place - weight @ place / weight.sum())
        return float(lever @ self.value / (lever @ place)) - self.pace

    @property
    def pace(self) -> float:
        return -float(self.value[0]) / (len(self.value) - 1)

    def turns(self, count: int, draws: Draws) -> FloatArray:
        """Changes of pace to come, which no window of past steps can show. Their mean is 0."""
        size = np.hypot(_TURN * (self.pace + self.quickening), self.quickening)
        return size / np.sqrt(len(self.value) - 1) * _walks(draws)[:count]

    def count(self, ahead: FloatArray) -> int:
        """How many steps to take one by one: to the last time, or as far again as the record."""
        needed = max(int((ahead[-1] + self.lag) / self.step) + 2, self._soon)
        return min(needed, max(len(self.value), _LEAST_REACH))

    def forecast(
        self, changes: FloatArray, ahead: FloatArray, details: dict[str, object]
    ) -> Forecast:
        """From `count` rows of sampled changes. Past them, each path keeps its own later pace."""
        place, count = ((ahead + self.lag) / self.step)[:, None], len(changes)
        shares = (place - np.arange(count)).clip(0, 1)
        shares[:, count // 3 :] += (place - count).clip(0) / (count - count // 3)
        paths = self.scale * shares @ changes + self.origin
        rate = changes[: self._soon].mean(axis=0) * (self.scale / self.step)
        return Forecast(ahead, paths, np.full(len(rate), self.noise), rate, details)

    @property
    def _soon(self) -> int:
        """The present rate is the mean over this many steps, since one alone is mostly noise."""
        return 1 + len(self.value) // 4


def _hidden_noise(signal: Signal, step: float) -> float:
    """Readings less than a step apart differ by all their noise, and paths by only a share of it.

    Between one and two noise variances go missing, as the last level is a mean or one reading.
    """
    gaps = np.diff(signal.time)
    hidden = 3 * min(np.mean(1 - np.minimum(gaps / step, 1) ** 2), 0.5)
    if hidden < 0.15:
        return 0.0
    changes, pairs = np.diff(signal.value), gaps[:-1] + gaps[1:]
    share = np.divide(gaps[:-1], pairs, out=np.full(len(pairs), 0.5), where=pairs > 0)
    misses = (1 - share) * changes[:-1] - share * changes[1:]  # from the neighbours' line
    return float(np.sqrt(hidden * np.mean(misses**2 / (1 + share**2 + (1 - share) ** 2))))


def windows(series: FloatArray, lags: int) -> tuple[FloatArray, FloatArray]:
    """A row of the `lags` entries before each entry, the latest first; and those entries."""
    later = np.arange(lags, len(series))
    return series[later[:, None] - np.arange(1, lags + 1)], series[lags:]


@lru_cache(maxsize=8)
def _walks(draws: Draws) -> FloatArray:
    return draws.normal("turns", _MOST_STEPS).cumsum(axis=0)


@lru_cache(maxsize=512)
def student(draws: Draws, freedom: int) -> FloatArray:
    """Factors that turn normal draws into Student-t ones, of two degrees of freedom or more."""
    freedom = max(freedom, 2)
    return np.sqrt(freedom / chdtri(freedom, draws.uniform("step scale", 1)[0]))
