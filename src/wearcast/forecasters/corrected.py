"""Any forecaster, trained on corrected readings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.methods import Forecaster
from wearcast.kalman.smoothing.fitting import fit_series
from wearcast.kalman.smoothing.specification import FEWEST_TIMES, ModelSpecification, count_times


@dataclass(frozen=True)
class Corrected:
    """The smoothed readings give the forecast's median, and the raw readings give its spread.

    Smoothed readings alone would give too narrow a band. The smoother sees only the asset that it
    is handed, so a backtest cannot look ahead. `trained` has learnt from smoothed sisters.
    """

    forecaster: Forecaster
    trained: Forecaster | None = None

    def learn(self, sisters: Sequence[Asset]) -> "Corrected":
        raw = self.forecaster.learn(sisters)
        if raw is self.forecaster:
            return self
        return Corrected(raw, self.forecaster.learn([*map(self._corrected, sisters)]))

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        raw = self.forecaster.forecast(asset, ahead, draws)
        clean = (self.trained or self.forecaster).forecast(self._corrected(asset), ahead, draws)
        if raw is None or clean is None:
            return raw
        shift = np.median(clean.paths, axis=1) - np.median(raw.paths, axis=1)
        rate = raw.rate + np.median(clean.rate) - np.median(raw.rate)
        return replace(clean, paths=raw.paths + shift[:, None], noise=raw.noise, rate=rate)

    def _corrected(self, asset: Asset) -> Asset:
        time, value = asset.signal.time, asset.signal.value
        if count_times(time) < FEWEST_TIMES:
            return asset
        fit = fit_series(time, value, asset.start, ModelSpecification())
        level = fit.estimates(time, value, np.ones(len(time), bool)).level
        return replace(asset, signal=replace(asset.signal, value=level))
