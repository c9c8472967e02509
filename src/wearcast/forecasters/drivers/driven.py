"""The forecaster that uses drivers: conditions set how fast the asset ages.

Exposure is time weighted by an acceleration factor, so that a hot or wet day counts for more. An
ordinary forecaster is given the readings against exposure, and its paths are then interpolated at
the exposure expected by each future time.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.forecast import Forecast
from wearcast.core.notes import Note
from wearcast.core.numerics.compiled import compiled
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.drivers.acceleration import (
    AccelerationFactor,
    Effect,
    UsesDrivers,
    cell_means,
    logs_of,
    without_codes,
)
from wearcast.forecasters.drivers.acceleration_fit import learn_acceleration
from wearcast.forecasters.kalman import Kalman
from wearcast.forecasters.methods import Forecaster, time_grid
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


@dataclass(frozen=True)
class Driven(UsesDrivers):
    """Forecasts with `exposed`, against exposure, where the drivers have an effect and the asset
    has them. Otherwise `plain` forecasts against time. `shift` is added to the future's drivers."""

    plain: Forecaster = field(default_factory=Kalman)
    exposed: Forecaster = field(default_factory=Kalman)
    factor: AccelerationFactor | None = None
    seen: Ranges = field(default_factory=dict)
    shift: Mapping[str, float] = field(default_factory=dict)

    @property
    def effects(self) -> tuple[Effect, ...]:
        return self.factor.effects if self.factor else ()

    def learn(self, sisters: Sequence[Asset]) -> "Driven":
        return Driven(self.plain.learn(sisters)).learn_drivers(sisters, self.exposed)

    def learn_drivers(self, sisters: Sequence[Asset], untrained: Forecaster) -> "Driven":
        """Learn the drivers' effect, and train a forecaster on the sisters against exposure."""
        factor, exposed = learn_acceleration(sisters), untrained
        if factor:
            environments = ((asset, environment_of(factor, asset)) for asset in sisters)
            exposed = untrained.learn([_against_exposure(a, e)[0] for a, e in environments if e])
        return Driven(self.plain, exposed, factor, ranges_seen(sisters))

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        environment = self.factor and environment_of(self.factor, asset)
        forecast = environment and self._by_exposure(asset, environment, ahead, draws)
        forecast = forecast or self.plain.forecast(asset, ahead, draws)
        if forecast is None or not (unseen := extrapolations(asset, self.seen, self.shift)):
            return forecast
        # Under conditions that no record has seen, each path's clock runs at its own speed.
        middles = asset.signal.time[-1] + (ahead[1:] + ahead[:-1]) / 2
        errors = np.linalg.norm([np.interp(middles, u.time, u.error) for u in unseen], axis=0)
        speeds = np.exp(errors[:, None] * draws.normal("unseen conditions", 1))
        forecast = _on_clocks(forecast, ahead, _clocks(np.diff(ahead)[:, None] * speeds))
        return replace(forecast, notes=(*forecast.notes, *(u.note for u in unseen)))

    def forecaster_of(self, asset: Asset) -> Forecaster:
        return self if self.factor or extrapolations(asset, self.seen, self.shift) else self.plain

    def shifted(self, by: Mapping[str, float]) -> "Driven":
        total = {name: self.shift.get(name, 0.0) + by.get(name, 0.0) for name in {*self.shift, *by}}
        return replace(self, shift=total)

    def _by_exposure(
        self, asset: Asset, environment: Environment, ahead: FloatArray, draws: Draws
    ) -> Forecast | None:
        factor, times = environment.factor, asset.signal.time[-1] + ahead
        retimed, past_sensitivity = _against_exposure(asset, environment)
        cells, shift = Cells.of(times, factor.step), [self.shift.get(n, 0.0) for n in factor.names]
        expected, sensitivity = factor.exposure(cells, environment.conditions(cells) + shift)
        # The asset's fitted rate already makes up for the factor's error over its own record, so
        # only the difference from that matters. A stream's name is its seed, and must not change.
        normal = draws.normal("pace", len(past_sensitivity))
        errors = (sensitivity / expected[:, None] - past_sensitivity) @ normal
        fluctuations = environment.fluctuations(times, draws.normal("conditions", len(expected)))
        steps = expected[:, None] * np.exp(np.clip(errors, -5, 5)) * fluctuations

        exposure, time_scale = _clocks(steps), min(retimed.signal.span or np.inf, 30 * ahead[1])
        grid = time_grid(retimed.signal, exposure.max(), time_scale)
        if (forecast := self.exposed.forecast(retimed, grid, draws)) is None:
            return None
        rate = forecast.rate * steps[0] / ahead[1]
        return replace(_on_clocks(forecast, ahead, exposure), rate=rate)


def _against_exposure(asset: Asset, environment: Environment) -> tuple[Asset, FloatArray]:
    """The asset with exposure as its time, and the relative sensitivity of the exposure over its
    record to each of the factor's sources of error."""
    factor, time, born = environment.factor, asset.signal.time, asset.born
    edges = np.unique(np.r_[born if born < time[-1] else born - factor.step, time])
    cells = Cells.of(edges, factor.step)
    steps, sensitivity = factor.exposure(cells, environment.conditions(cells))
    signal = replace(asset.signal, time=np.r_[0, steps.cumsum()][edges.searchsorted(time)])
    retimed = replace(asset, signal=signal, start=None if asset.start is None else 0.0, drivers={})
    recorded = slice(min(edges.searchsorted(time[0]), len(steps) - 1), None)
    return retimed, sensitivity[recorded].sum(axis=0) / steps[recorded].sum()


def _clocks(steps: FloatArray) -> FloatArray:
    """The running totals of each column of steps, from 0."""
    return np.vstack([np.zeros(steps.shape[1]), steps.cumsum(axis=0)])


def _on_clocks(forecast: Forecast, ahead: FloatArray, clocks: FloatArray) -> Forecast:
    """Each path read at the times that its own clock shows at the times `ahead`."""
    paths = _interpolate_columns(forecast.ahead, np.ascontiguousarray(forecast.paths), clocks)
    return replace(forecast, ahead=ahead, paths=paths)


@compiled
def _interpolate_columns(grid: FloatArray, paths: FloatArray, times: FloatArray) -> FloatArray:
    """Interpolate each column of `paths` at the rising times in the same column of `times`."""
    out = np.empty(times.shape)
    for j in range(times.shape[1]):
        k = 0
        for i in range(times.shape[0]):
            while k < len(grid) - 2 and grid[k + 1] < times[i, j]:
                k += 1
            share = (times[i, j] - grid[k]) / (grid[k + 1] - grid[k])
            out[i, j] = paths[k, j] + share * (paths[k + 1, j] - paths[k, j])
    return out
