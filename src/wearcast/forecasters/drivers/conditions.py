"""An asset's conditions at any time: logged, planned or expected, and whether they were seen."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.notes import Note
from wearcast.forecasters.drivers.acceleration import (
    AccelerationFactor,
    cell_means,
    logs_of,
    without_codes,
)
from wearcast.forecasters.widening import extrapolation_error, extrapolation_note
from wearcast.fusion.climate import Fluctuation, Season
from wearcast.fusion.windows import Cells

Ranges = Mapping[str, tuple[float, float]]  # Each driver's lowest and highest value.

_MOST_CELLS = 400
_RARE = 0.02  # A plan may leave the range seen for this share of its rows, as the weather does.


@dataclass(frozen=True, eq=False)
class Environment:
    """An asset's drivers. Where one has no rows, its mean and season stand in."""

    factor: AccelerationFactor
    drivers: tuple[Signal, ...]

    def conditions(self, cells: Cells) -> FloatArray:
        known = cell_means(self.drivers, cells)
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
        time, known = cells.middle, cell_means(self.drivers, cells)
        season = Season.of(time, known)
        ratios = factor(season.fill(time, known)) / factor(season.at(time))
        return season, Fluctuation.of(ratios, step, fitted=4 if season.frequencies.all() else 1)


_shared_environment = lru_cache(maxsize=64)(Environment)  # Assets often share their drivers.


def environment_of(factor: AccelerationFactor, asset: Asset) -> Environment | None:
    """None if the asset lacks a driver that the factor needs."""
    logs = logs_of(asset, factor.names)
    return _shared_environment(factor, logs) if logs else None


def ranges_seen(sisters: Sequence[Asset]) -> Ranges:
    """The range of each driver up to the last readings of a group."""
    ends: dict[tuple[str, Signal], float] = defaultdict(lambda: -np.inf)
    for asset in sisters:
        for named_log in asset.drivers.items():  # Assets often share one log.
            ends[named_log] = max(ends[named_log], asset.signal.time[-1])
    ranges: dict[str, tuple[float, float]] = {}
    for (name, log), end in ends.items():
        if len(values := np.append(without_codes(log.until(end)).value, ranges.get(name, ()))):
            ranges[name] = values.min(), values.max()
    return ranges


class Extrapolation(NamedTuple):
    """The standard error of the logarithm of the rate at each time, and its cause in words."""

    time: FloatArray
    error: FloatArray
    note: Note


def extrapolations(asset: Asset, seen: Ranges, shift: Mapping[str, float]) -> list[Extrapolation]:
    """The drivers that will leave the range seen. After its plan ends, one stays at its mean."""
    found, now = [], asset.signal.time[-1]
    for name in sorted(asset.drivers.keys() & seen.keys()):
        if not len(log := without_codes(asset.drivers[name])):
            continue
        past, plan = log.until(now), log.select(log.time > now)
        time = np.append(plan.time, np.nextafter(max(now, log.time[-1]), np.inf))
        coming = np.append(plan.value, past.value.mean() if len(past) else np.nan)
        coming += shift.get(name, 0.0)
        error = extrapolation_error(coming, *seen[name])
        if np.mean(error > 0) > _RARE:
            note = extrapolation_note(asset, name, coming[error.argmax()], *seen[name])
            found.append(Extrapolation(time, error, note))
    return found
