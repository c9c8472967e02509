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
from wearcast.forecasters.drivers.acceleration import AccelerationFactor, Effect, logged
from wearcast.forecasters.drivers.acceleration_fit import learn_acceleration
from wearcast.forecasters.drivers.conditions import Environment, environment_of
from wearcast.forecasters.drivers.unseen import SeenConditions
from wearcast.forecasters.grid import time_grid
from wearcast.forecasters.kalman import Kalman
from wearcast.forecasters.protocol import Forecaster
from wearcast.fusion.windows import Cells


@dataclass(frozen=True)
class Driven:
    """`inner` forecasts on the clock of exposure. `shift` is added to the future's drivers.

    There is no forecast unless the drivers were seen to matter and the asset has them.
    """

    inner: Forecaster = field(default_factory=Kalman)
    factor: AccelerationFactor | None = None
    shift: Mapping[str, float] = field(default_factory=dict)

    @property
    def effects(self) -> tuple[Effect, ...]:
        return self.factor.effects if self.factor else ()

    def learn(self, sisters: Sequence[Asset]) -> "Driven":
        factor = learn_acceleration(sisters)
        if factor is None:
            return self
        environments = ((asset, _environment(factor, asset)) for asset in sisters)
        exposed = [
            _exposed(asset, environment)[0] for asset, environment in environments if environment
        ]
        return replace(self, inner=self.inner.learn(exposed), factor=factor)

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        environment = self.factor and _environment(self.factor, asset)
        if not environment:
            return None
        exposed, absorbed = _exposed(asset, environment)
        steps = self._exposure(environment, asset.signal.time[-1] + ahead, absorbed, draws)
        exposure = np.vstack([np.zeros(draws.count), steps.cumsum(axis=0)])
        stride = min(exposed.signal.span or np.inf, 30 * ahead[1])
        inner = self.inner.forecast(
            exposed, time_grid(exposed.signal, exposure.max(), stride), draws
        )
        if inner is None:
            return None
        paths = _interpolated(inner.ahead, np.ascontiguousarray(inner.paths), exposure)
        rate = inner.rate * steps[0] / ahead[1]
        return Forecast(ahead, paths, inner.noise, rate, inner.details, inner.notes)

    def shifted(self, by: Mapping[str, float]) -> "Driven":
        total = {name: self.shift.get(name, 0.0) + by.get(name, 0.0) for name in {*self.shift, *by}}
        return replace(self, shift=total)

    def _exposure(
        self, environment: Environment, times: FloatArray, absorbed: FloatArray, draws: Draws
    ) -> FloatArray:
        """Draws of the exposure in each step between `times`.

        `absorbed` is the mean error of the acceleration factor over the asset's record. Its fitted
        rate already makes up for that, so only the difference from it matters.
        """
        factor = environment.factor
        cells = Cells.of(times, factor.step)
        coming = environment.conditions(cells) + [
            self.shift.get(name, 0.0) for name in factor.names
        ]
        steps, sensitivity = factor.exposure(cells, coming)
        normal = draws.normal("pace", len(absorbed))  # The name seeds it: another changes results.
        errors = (sensitivity / steps[:, None] - absorbed) @ normal
        fluctuations = environment.fluctuations(times, draws.normal("conditions", len(steps)))
        return steps[:, None] * np.exp(np.clip(errors, -5, 5)) * fluctuations


@dataclass(frozen=True)
class DrivenOrPlain:
    """Forecasts with `driven` where the drivers have an effect, and otherwise with `plain`."""

    driven: Driven = field(default_factory=Driven)
    plain: Forecaster = field(default_factory=Kalman)
    seen: SeenConditions = field(default_factory=SeenConditions)

    @property
    def effects(self) -> tuple[Effect, ...]:
        return self.driven.effects

    def learn(self, sisters: Sequence[Asset], plain: Forecaster | None = None) -> "DrivenOrPlain":
        """`plain` is the forecaster without drivers, if it has already learnt."""
        plain = plain or self.plain.learn(sisters)
        return DrivenOrPlain(self.driven.learn(sisters), plain, SeenConditions.of(sisters))

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        """Under conditions that no record has seen, each path's clock runs at its own speed."""
        forecast = self.driven.forecast(asset, ahead, draws)
        forecast = forecast or self.plain.forecast(asset, ahead, draws)
        if forecast is None or not (unseen := self.seen.unseen(asset, self.driven.shift)):
            return forecast
        middles = asset.signal.time[-1] + (ahead[1:] + ahead[:-1]) / 2
        errors = np.linalg.norm([np.interp(middles, one.time, one.error) for one in unseen], axis=0)
        speeds = np.exp(errors[:, None] * draws.normal("unseen conditions", 1))
        clocks = np.vstack(
            [np.zeros(draws.count), (np.diff(ahead)[:, None] * speeds).cumsum(axis=0)]
        )
        paths = _interpolated(forecast.ahead, np.ascontiguousarray(forecast.paths), clocks)
        notes = (*forecast.notes, *(one.note for one in unseen))
        return Forecast(ahead, paths, forecast.noise, forecast.rate, forecast.details, notes)

    def acts_on(self, asset: Asset) -> bool:
        """Whether the drivers make any difference to this asset's forecast."""
        return bool(self.driven.factor) or bool(self.seen.unseen(asset, self.driven.shift))

    def shifted(self, by: Mapping[str, float]) -> "DrivenOrPlain":
        return replace(self, driven=self.driven.shifted(by))


def _environment(factor: AccelerationFactor, asset: Asset) -> Environment | None:
    drivers = logged(asset.drivers, factor.names)
    return environment_of(factor, drivers) if drivers and len(asset.signal) else None


def _exposed(asset: Asset, environment: Environment) -> tuple[Asset, FloatArray]:
    """The asset with exposure as its time, and the factor's mean error terms over its record."""
    factor, time = environment.factor, asset.signal.time
    start = time[0] if asset.start is None else min(asset.start, time[0])
    edges = np.unique(np.r_[start if start < time[-1] else start - factor.step, time])
    cells = Cells.of(edges, factor.step)
    steps, sensitivity = factor.exposure(cells, environment.conditions(cells))
    signal = replace(asset.signal, time=np.r_[0, steps.cumsum()][edges.searchsorted(time)])
    exposed = replace(asset, signal=signal, start=None if asset.start is None else 0.0, drivers={})
    read = slice(min(edges.searchsorted(time[0]), len(steps) - 1), None)
    return exposed, sensitivity[read].sum(axis=0) / steps[read].sum()


@compiled
def _interpolated(grid: FloatArray, paths: FloatArray, times: FloatArray) -> FloatArray:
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
