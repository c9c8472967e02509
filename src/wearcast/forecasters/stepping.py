"""Resampling readings to even steps, for forecasters that need them, and their paths back again."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import chdtri

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Signal
from wearcast.core.forecast import Forecast
from wearcast.core.measures.gauge import pseudo_residuals
from wearcast.core.numerics.draws import Draws

_MOST_STEPS = 240
_LEAST_REACH = 24
_FADING = 3.0  # The recent rate weighs the last reading e^3 times as much as the first.
_RATE_CHANGE = 0.5  # The typical relative change of a rate over one more record length.
_RUNNING_IN = 2.0  # First changes this many times the later ones are taken as running in.
_FEWEST_TO_CURVE = 6


@dataclass(frozen=True, eq=False)
class EvenSteps:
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
    def of(cls, signal: Signal) -> "EvenSteps | None":
        """Average replicates and crowded readings, and bridge gaps; None below three times."""
        time, value = signal.time - signal.time[-1], signal.value - signal.value[-1]
        bins = np.cumsum(np.diff(time, prepend=time[0]) > 0)
        if bins[-1] < 2:
            return None
        if bins[-1] >= _MOST_STEPS:
            share = 1 - time / time[0]
            bins = np.minimum(share * _MOST_STEPS + 1e-6, _MOST_STEPS - 1).astype(int)
        count = np.bincount(bins)
        time, value = (np.bincount(bins, x)[count > 0] / count[count > 0] for x in (time, value))
        steps = max(len(time) - 1, 2)
        step = (time[-1] - time[0]) / steps
        value = np.interp(time[0] + step * np.arange(steps + 1), time, value)
        changes = np.diff(value)
        scale = float(np.sqrt(changes @ changes / steps))
        origin = float(signal.value[-1] + value[-1])
        value, noise = (value - value[-1]) / (scale or 1), _hidden_noise(signal, step)
        return cls(value, float(step), -float(time[-1]), origin, scale, noise)

    def after_running_in(self) -> "EvenSteps":
        """Without the first few steps, if wear was far faster in them than it has been since."""
        changes, first = np.diff(self.value) * np.sign(self.mean_change), 0
        while first < len(changes) - 2 and first <= len(changes) // 4:
            if changes[first] <= _RUNNING_IN * np.sqrt(np.mean(changes[first + 1 :] ** 2)):
                break
            first += 1
        return replace(self, value=self.value[first:])

    @property
    def mean_change(self) -> float:
        return -float(self.value[0]) / (len(self.value) - 1)

    @cached_property
    def recent_change(self) -> float:
        """The change per step, by a line that weighs recent levels most."""
        return float(self._polynomial(1)[0][1]) / (len(self.value) - 1)

    def rate_changes(self, count: int, draws: Draws) -> FloatArray:
        """Changes of rate to come, which no window of past steps can show.

        The rate follows a random walk. If it has been rising, paths also carry on anything from
        minus one to two times that rise, since a speed-up may pass, last or feed itself.
        """
        steps, recent = len(self.value) - 1, self.recent_change
        size = np.hypot(_RATE_CHANGE * recent, recent - self.mean_change)
        changes = size / np.sqrt(steps) * _random_walks(draws)[:count]
        if (rise := self._rate_growth()) * recent > 0:
            # The recent change describes a time about a quarter of a record ago.
            records = (np.arange(count)[:, None] + 0.5) / steps + 0.25
            changes += rise * records * (3 * draws.uniform("rise", 1)[0] - 1)
        return changes

    def _rate_growth(self) -> float:
        """How much the change per step grows in one record, shrunk where noise could explain it."""
        if len(self.value) < _FEWEST_TO_CURVE:
            return 0.0
        coefficients, variance = self._polynomial(2)
        curve, steps = float(coefficients[2]), len(self.value) - 1
        # Neighbouring errors are alike, so a long record counts as eight independent levels.
        variance *= max(steps / 8, 1)
        return 2 * curve / steps * curve**2 / (curve**2 + 4 * variance + 1e-300)

    def _polynomial(self, degree: int) -> tuple[FloatArray, float]:
        """A polynomial in time, counted in record lengths, and its last coefficient's variance."""
        time = np.linspace(-1, 0, len(self.value))
        weight = np.exp(_FADING * time / 2)
        design = weight[:, None] * time[:, None] ** np.arange(degree + 1)
        target = weight * self.value
        inverse = np.linalg.inv(design.T @ design)
        coefficients = inverse @ (target @ design)
        residuals, dof = target - design @ coefficients, max(len(time) - degree - 1, 1)
        return coefficients, float(residuals @ residuals * inverse[-1, -1]) / dof

    def count(self, ahead: FloatArray) -> int:
        """How many steps to take one by one: to the last time, or as far again as the record."""
        needed = max(int((ahead[-1] + self.lag) / self.step) + 2, self._rate_steps)
        return min(needed, max(len(self.value), _LEAST_REACH))

    def forecast(
        self, changes: FloatArray, ahead: FloatArray, details: dict[str, object]
    ) -> Forecast:
        """From `count` rows of sampled changes. Past them, each path keeps its own later rate."""
        steps_ahead, count = ((ahead + self.lag) / self.step)[:, None], len(changes)
        shares = (steps_ahead - np.arange(count)).clip(0, 1)
        shares[:, count // 3 :] += (steps_ahead - count).clip(0) / (count - count // 3)
        paths = self.scale * shares @ changes + self.origin
        rate = changes[: self._rate_steps].mean(axis=0) * (self.scale / self.step)
        return Forecast(ahead, paths, np.full(len(rate), self.noise), rate, details)

    @property
    def _rate_steps(self) -> int:
        """The present rate is the mean over this many steps, since one alone is mostly noise."""
        return 1 + len(self.value) // 4


def _hidden_noise(signal: Signal, step: float) -> float:
    """The noise that was lost by averaging readings less than a step apart.

    That is one to two noise variances, depending on whether the last level is a mean.
    """
    gaps = np.diff(signal.time)
    hidden = 3 * min(np.mean(1 - np.minimum(gaps / step, 1) ** 2), 0.5)
    if hidden < 0.15:
        return 0.0
    return float(np.sqrt(hidden * np.mean(pseudo_residuals(signal.time, signal.value) ** 2)))


def windows(series: FloatArray, lags: int) -> tuple[FloatArray, FloatArray]:
    """A row of the `lags` entries before each entry, the latest first; and those entries."""
    later = np.arange(lags, len(series))
    return series[later[:, None] - np.arange(1, lags + 1)], series[lags:]


def shocks(
    draws: Draws, streams: tuple[str, str], count: int, seen: int, scatter: float, dof: int
) -> FloatArray:
    """Student-t errors for `count` steps. The uncertainty of a drift that was estimated from
    `seen` changes is one lasting shift in all the errors of a path."""
    errors = draws.normal(streams[0], count) + draws.normal(streams[1], 1) / np.sqrt(seen)
    return errors * (scatter * student_factors(draws, dof))


@lru_cache(maxsize=8)
def _random_walks(draws: Draws) -> FloatArray:
    return draws.normal("turns", _MOST_STEPS).cumsum(axis=0)


@lru_cache(maxsize=512)
def student_factors(draws: Draws, dof: int) -> FloatArray:
    """Factors that turn normal draws into Student-t ones, of two or more degrees of freedom."""
    dof = max(dof, 2)
    return np.sqrt(dof / chdtri(dof, draws.uniform("step scale", 1)[0]))
