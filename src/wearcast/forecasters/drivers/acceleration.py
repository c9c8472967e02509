"""How conditions change the rate: a factor on it, whose logarithm is a sparse sum of terms."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from weakref import WeakKeyDictionary

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.measures.gauge import error_codes
from wearcast.forecasters.methods import Forecaster
from wearcast.fusion.windows import Cells, Integral, average_repeats

_THRESHOLDS = (-1.2, -0.6, 0.0, 0.6, 1.2)  # In standard deviations from a driver's mean.
_MOST_PAIRED = 6  # With more drivers than this, their products are too many to try.
_LARGEST_LOG = 8.0

# Assets often share one long log, and every fold of a backtest reads it again.
_INTEGRALS: WeakKeyDictionary[Signal, Integral] = WeakKeyDictionary()


def cell_means(logs: Sequence[Signal], cells: Cells) -> FloatArray:
    """Each driver's mean over each cell, a column per driver, or NaN where it was not logged."""
    _INTEGRALS.update({log: _integral(log) for log in logs if log not in _INTEGRALS})
    return np.column_stack([_INTEGRALS[log].means(cells.start, cells.end)[0] for log in logs])


def logs_of(asset: Asset, names: Sequence[str]) -> tuple[Signal, ...]:
    """The asset's logs of these drivers, or none if it lacks one."""
    logs = tuple(asset.drivers[name] for name in names if asset.drivers.get(name))
    return logs if len(logs) == len(names) else ()


@lru_cache(maxsize=64)  # Assets often share one log.
def without_codes(log: Signal) -> Signal:
    return log.select(~error_codes(log.value))


def _integral(driver: Signal) -> Integral:
    """Running totals of a driver, in which a row holds for up to twice the gap to its nearest row.

    So the sparse rows of a plan join up, while an outage of a logger stays a gap. A driver with one
    row holds for all time.
    """
    driver = without_codes(driver)
    time, value = average_repeats(driver.time, driver.value)
    if len(time) == 1:
        time, value = time + np.array([-1e12, 1e12]), value.repeat(2)
    gaps = np.concatenate([[np.inf], np.diff(time), [np.inf]])
    return Integral.of(time, value, 2 * np.minimum(gaps[1:], gaps[:-1]))


@dataclass(frozen=True, eq=False)
class Terms:
    """Functions of standardised drivers z: tanh(sharpness (z[driver] - centre)) / sharpness,
    times 2 tanh(z[partner] / 2) where there is a partner (-1 for none).

    A term of low sharpness is nearly a straight line, as Arrhenius's law needs. A sharp one is a
    threshold, such as the humidity at which a surface is wet.
    """

    driver: IntArray
    partner: IntArray
    centre: FloatArray
    sharpness: FloatArray

    @classmethod
    def candidates(cls, count: int) -> "Terms":
        """All terms to try for `count` drivers, starting with the straight line of each."""
        terms = [(k, -1, 0.0, 0.05) for k in range(count)]
        terms += [(k, -1, centre, 1.5) for k in range(count) for centre in _THRESHOLDS]
        if count <= _MOST_PAIRED:
            terms += [(j, k, 0.0, 0.5) for j, k in combinations(range(count), 2)]
        return cls(*map(np.array, zip(*terms, strict=True)))

    def select(self, which: BoolArray) -> tuple["Terms", IntArray]:
        """Those terms, as functions of only the drivers that they use; and those drivers."""
        driver, partner = self.driver[which], self.partner[which]
        used = np.union1d(driver, partner[partner >= 0])
        partner = np.where(partner >= 0, used.searchsorted(partner), -1)
        driver = used.searchsorted(driver)
        return Terms(driver, partner, self.centre[which], self.sharpness[which]), used

    def __call__(self, z: FloatArray) -> FloatArray:
        values = np.tanh(self.sharpness * (z[:, self.driver] - self.centre)) / self.sharpness
        paired = self.partner >= 0
        values[:, paired] *= 2 * np.tanh(z[:, self.partner[paired]] / 2)
        return values


@dataclass(frozen=True)
class Effect:
    """What one driver does. `rate_ratio` is the rate at `high` over that at `low`, the driver's
    90th and 10th percentiles, and `importance` its share of the rate's changes."""

    driver: str
    importance: float
    low: float
    high: float
    rate_ratio: float


class UsesDrivers(ABC):
    """What the pipeline asks of `Driven`, whose own module is slow to load."""

    @property
    @abstractmethod
    def effects(self) -> tuple[Effect, ...]: ...

    @abstractmethod
    def shifted(self, by: Mapping[str, float]) -> Forecaster:
        """The same forecaster, with these amounts added to the future's drivers."""

    @abstractmethod
    def forecaster_of(self, asset: Asset) -> Forecaster:
        """Itself, or the plain forecaster if the drivers make no difference to this asset."""


@dataclass(frozen=True, eq=False)
class AccelerationFactor:
    """The rate under given conditions, as a multiple of the rate under the usual ones.

    Conditions are means over cells about `step` long, with a column for each of `names`. `seen`
    is a sample of the training conditions. The covariance of the `weights` is `root.T @ root`.
    """

    names: tuple[str, ...]
    step: float
    mean: FloatArray
    spread: FloatArray
    terms: Terms
    weights: FloatArray
    root: FloatArray
    seen: FloatArray

    def __call__(self, conditions: FloatArray) -> FloatArray:
        return self._rate(self._basis(conditions))

    def exposure(self, cells: Cells, conditions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each window's exposure, and its change for one standard error of each source of error.

        The sources are the weights, and each driver's slope beyond the range that was seen, which
        is taken to have a standard error of 50 %.
        """
        basis = self._basis(conditions)
        rate, beyond = self._rate(basis), conditions - np.clip(conditions, *self._range)
        sensitivity = np.hstack(
            [basis @ self.root.T, beyond * (self._log_deviations / self.spread / 2)]
        )
        return cells.totals(rate), cells.totals(rate[:, None] * sensitivity)

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        shares = self._log_deviations**2 / (self._log_deviations @ self._log_deviations or 1.0)
        effects = []
        for k, (low, high) in enumerate(np.quantile(self.seen, [0.1, 0.9], axis=0).T):
            ratio = self._with_fixed(k, high).mean() / self._with_fixed(k, low).mean()
            effects.append(Effect(self.names[k], shares[k], low, high, ratio))
        return tuple(effects)

    @cached_property
    def _log_mean(self) -> float:
        return float(np.log(np.exp(self._basis(self.seen) @ self.weights).mean()))

    @cached_property
    def _range(self) -> tuple[FloatArray, FloatArray]:
        return self.seen.min(axis=0), self.seen.max(axis=0)

    @cached_property
    def _log_deviations(self) -> FloatArray:
        """The standard deviation of each driver's part in the log of the factor."""
        without_each = (self._with_fixed(k, mean) for k, mean in enumerate(self.mean))
        return np.array([np.log(self(self.seen) / without).std() for without in without_each])

    def _rate(self, basis: FloatArray) -> FloatArray:
        return np.exp(np.clip(basis @ self.weights - self._log_mean, -_LARGEST_LOG, _LARGEST_LOG))

    def _with_fixed(self, driver: int, value: float) -> FloatArray:
        """The factor under the conditions seen, but with one driver held at a value."""
        return self(np.where(np.arange(len(self.names)) == driver, value, self.seen))

    def _basis(self, conditions: FloatArray) -> FloatArray:
        return self.terms((conditions - self.mean) / self.spread)
