"""An asset's conditions at any time: logged, planned, or else expected."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Signal
from wearcast.forecasters.drivers.acceleration import Pace, conditions
from wearcast.fusion.climate import Fluctuation, Season
from wearcast.fusion.windows import Cells

_MOST_CELLS = 400


@dataclass(frozen=True, eq=False)
class Outlook:
    """Where a driver has no rows, its mean and season stand in."""

    pace: Pace
    drivers: tuple[Signal, ...]

    def conditions(self, cells: Cells) -> FloatArray:
        known = conditions(self.drivers, cells)
        return known if np.isfinite(known).all() else self._climate[0].fill(cells.middle, known)

    def surprises(self, times: FloatArray, normal: FloatArray) -> FloatArray:
        """Draws of a factor on the exposure in each step between `times`: 1 while all drivers
        are planned, and further from it as the more important ones run out."""
        importance = np.array([effect.importance for effect in self.pace.effects])
        ends = np.array([driver.time[-1] if driver.span else np.inf for driver in self.drivers])
        share = (times[1:, None] > ends) @ importance
        if not share.any():
            return np.ones_like(normal)
        return self._climate[1].factors(times - ends[importance > 0].min(), share, normal)

    @cached_property
    def _climate(self) -> tuple[Season, Fluctuation]:
        """The drivers' season, and how the true pace has strayed from the season's."""
        pace, last = self.pace, max(driver.time[-1] for driver in self.drivers)
        span = max(last - min(driver.time[0] for driver in self.drivers), 2 * pace.step)
        step = span / min(round(span / pace.step), _MOST_CELLS)
        cells = Cells.of(np.array([last - span, last]), step, _MOST_CELLS)
        time, known = cells.middle, conditions(self.drivers, cells)
        season = Season.of(time, known)
        strays = pace(season.fill(time, known)) / pace(season.at(time))
        return season, Fluctuation.of(strays, step, fitted=4 if season.frequencies.all() else 1)


outlook_of = lru_cache(maxsize=64)(Outlook)  # Assets often share their drivers.
