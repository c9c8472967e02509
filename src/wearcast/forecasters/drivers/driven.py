"""The forecaster that uses drivers: conditions set the pace of the asset's own clock.

Time spent hot or wet counts for more. On that clock of exposure an ordinary forecaster sees a
smooth record, of any size and law, and its paths are then read off at the exposure still to come.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.compiled import compiled
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast
from wearcast.forecasters.drivers.acceleration import Pace, logged
from wearcast.forecasters.drivers.conditions import Outlook, outlook_of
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
    pace: Pace | None = None
    shift: Mapping[str, float] = field(default_factory=dict)

    def learn(self, sisters: Sequence[Asset]) -> "Driven":
        from wearcast.forecasters.drivers.acceleration_fit import (
            learn_pace,  # Slow to load, and seldom needed.
        )

        pace = learn_pace(sisters)
        if pace is None:
            return self
        outlooks = ((asset, _outlook(pace, asset)) for asset in sisters)
        exposed = [_exposed(asset, outlook)[0] for asset, outlook in outlooks if outlook]
        return replace(self, inner=self.inner.learn(exposed), pace=pace)

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        outlook = self.pace and _outlook(self.pace, asset)
        if not outlook:
            return None
        exposed, settled = _exposed(asset, outlook)
        steps = self._exposure(outlook, asset.signal.time[-1] + ahead, settled, draws)
        exposure = np.vstack([np.zeros(draws.count), steps.cumsum(axis=0)])
        stride = min(exposed.signal.span or np.inf, 30 * ahead[1])
        inner = self.inner.forecast(
            exposed, time_grid(exposed.signal, exposure.max(), stride), draws
        )
        if inner is None:
            return None
        paths = _read_off(inner.ahead, np.ascontiguousarray(inner.paths), exposure)
        rate = inner.rate * steps[0] / ahead[1]
        return Forecast(ahead, paths, inner.noise, rate, inner.details, inner.notes)

    def shifted(self, by: Mapping[str, float]) -> "Driven":
        total = {name: self.shift.get(name, 0.0) + by.get(name, 0.0) for name in {*self.shift, *by}}
        return replace(self, shift=total)

    def _exposure(
        self, outlook: Outlook, times: FloatArray, settled: FloatArray, draws: Draws
    ) -> FloatArray:
        """Draws of the exposure in each step between `times`.

        An error in the pace matters only as far as it differs from the past's, `settled`, which
        the asset's size has absorbed.
        """
        pace = outlook.pace
        cells = Cells.of(times, pace.step)
        coming = outlook.conditions(cells) + [self.shift.get(name, 0.0) for name in pace.names]
        steps, doubts = pace.exposure(cells, coming)
        errors = (doubts / steps[:, None] - settled) @ draws.normal("pace", len(settled))
        surprises = outlook.surprises(times, draws.normal("conditions", len(steps)))
        return steps[:, None] * np.exp(np.clip(errors, -5, 5)) * surprises


@dataclass(frozen=True)
class DrivenOrPlain:
    """`Driven` as a method of its own: where the drivers say nothing, it goes on without them."""

    driven: Driven = field(default_factory=Driven)
    plain: Forecaster = field(default_factory=Kalman)
    seen: SeenConditions = field(default_factory=SeenConditions)

    @property
    def pace(self) -> Pace | None:
        return self.driven.pace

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
        paths = _read_off(forecast.ahead, np.ascontiguousarray(forecast.paths), clocks)
        notes = (*forecast.notes, *(one.note for one in unseen))
        return Forecast(ahead, paths, forecast.noise, forecast.rate, forecast.details, notes)

    def acts_on(self, asset: Asset) -> bool:
        """Whether the drivers make any difference to this asset's forecast."""
        return self.pace is not None or bool(self.seen.unseen(asset, self.driven.shift))

    def shifted(self, by: Mapping[str, float]) -> "DrivenOrPlain":
        return replace(self, driven=self.driven.shifted(by))


def _outlook(pace: Pace, asset: Asset) -> Outlook | None:
    drivers = logged(asset.drivers, pace.names)
    return outlook_of(pace, drivers) if drivers and len(asset.signal) else None


def _exposed(asset: Asset, outlook: Outlook) -> tuple[Asset, FloatArray]:
    """The asset on its clock of exposure, and the mean doubt about the pace over its record."""
    pace, time = outlook.pace, asset.signal.time
    start = time[0] if asset.start is None else min(asset.start, time[0])
    edges = np.unique(np.r_[start if start < time[-1] else start - pace.step, time])
    cells = Cells.of(edges, pace.step)
    steps, doubts = pace.exposure(cells, outlook.conditions(cells))
    signal = replace(asset.signal, time=np.r_[0, steps.cumsum()][edges.searchsorted(time)])
    exposed = replace(asset, signal=signal, start=None if asset.start is None else 0.0, drivers={})
    read = slice(min(edges.searchsorted(time[0]), len(steps) - 1), None)
    return exposed, doubts[read].sum(axis=0) / steps[read].sum()


@compiled
def _read_off(grid: FloatArray, paths: FloatArray, times: FloatArray) -> FloatArray:
    """Each path at its own rising times."""
    out = np.empty(times.shape)
    for j in range(times.shape[1]):
        k = 0
        for i in range(times.shape[0]):
            while k < len(grid) - 2 and grid[k + 1] < times[i, j]:
                k += 1
            share = (times[i, j] - grid[k]) / (grid[k + 1] - grid[k])
            out[i, j] = paths[k, j] + share * (paths[k + 1, j] - paths[k, j])
    return out
