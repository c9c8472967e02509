"""The forecaster that uses drivers: conditions set how fast the asset ages.

Exposure is time weighted by an acceleration factor, so that a hot or wet day counts for more. An
ordinary forecaster is given the readings against exposure, and its paths are then interpolated at
the exposure expected by each future time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.compiled import compiled
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.drivers.acceleration import AccelerationFactor, Effect, UsesDrivers
from wearcast.forecasters.drivers.acceleration_fit import learn_acceleration
from wearcast.forecasters.drivers.conditions import (
    Environment,
    Ranges,
    environment_of,
    extrapolations,
    ranges_seen,
)
from wearcast.forecasters.kalman import Kalman
from wearcast.forecasters.protocol import Forecaster, time_grid
from wearcast.fusion.windows import Cells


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
