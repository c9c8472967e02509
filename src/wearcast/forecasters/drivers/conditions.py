"""An asset's conditions at any time: logged, planned, or else expected."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Signal
from wearcast.forecasters.drivers.acceleration import AccelerationFactor, conditions
from wearcast.fusion.climate import Fluctuation, Season
from wearcast.fusion.windows import Cells

_MOST_CELLS = 400


@dataclass(frozen=True, eq=False)
class Environment:
    """An asset's drivers. Where one has no rows, its mean and season stand in."""

    factor: AccelerationFactor
    drivers: tuple[Signal, ...]

    def conditions(self, cells: Cells) -> FloatArray:
        known = conditions(self.drivers, cells)
        return known if np.isfinite(known).all() else self._climate[0].fill(cells.middle, known)

    def fluctuations(self, times: FloatArray, normal: FloatArray) -> FloatArray:
        """Draws of the ratio of true to expected exposure, in each step between `times`.

        It is 1 while every driver has a plan, and varies more as the important plans end.
        """
        importance = np.array([effect.importance for effect in self.factor.effects])
        ends = np.array([driver.time[-1] if driver.span else np.inf for driver in self.drivers])
        share = (times[1:, None] > ends) @ importance
        if not share.any():
            return np.ones_like(normal)
        return self._climate[1].factors(times - ends[importance > 0].min(), share, normal)

    @cached_property
    def _climate(self) -> tuple[Season, Fluctuation]:
        """The drivers' season, and how the acceleration factor has varied about its season."""
        factor, last = self.factor, max(driver.time[-1] for driver in self.drivers)
        span = max(last - min(driver.time[0] for driver in self.drivers), 2 * factor.step)
        step = span / min(round(span / factor.step), _MOST_CELLS)
        cells = Cells.of(np.array([last - span, last]), step, _MOST_CELLS)
        time, known = cells.middle, conditions(self.drivers, cells)
        season = Season.of(time, known)
        ratios = factor(season.fill(time, known)) / factor(season.at(time))
        return season, Fluctuation.of(ratios, step, fitted=4 if season.frequencies.all() else 1)


environment_of = lru_cache(maxsize=64)(Environment)  # Assets often share their drivers.
