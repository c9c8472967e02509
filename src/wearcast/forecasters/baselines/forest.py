"""A random forest on a sliding window of changes.

A forest on time, or on levels, could only repeat its last value beyond the readings.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.stepping import EvenSteps, shocks, windows


@dataclass(frozen=True)
class Forest:
    """Each path feeds its own steps back, with noise the size of the out-of-bag errors."""

    lags: int = 3
    trees: int = 50

    def learn(self, sisters: Sequence[Asset]) -> "Forest":
        return self

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        if (steps := EvenSteps.of(asset.signal)) is None or len(steps.value) < 4:
            return None
        # Rounding keeps ties between splits, and so the trees, the same in any unit.
        seen, count = np.diff(steps.value).round(8), steps.count(ahead)
        lags = min(self.lags, len(seen) // 3)
        rows, target = windows(seen, lags)
        forest = RandomForestRegressor(
            self.trees, min_samples_leaf=2, oob_score=True, random_state=draws.seed % 2**32
        ).fit(rows, target)
        scatter = np.sqrt(np.mean((forest.oob_prediction_ - target) ** 2))
        streams = "forest", "forest drift"
        errors = shocks(draws, streams, count, len(seen), scatter, len(target) - 1)
        changes = np.vstack([np.repeat(seen[-lags:, None], draws.count, axis=1), errors])
        for i in range(count):
            changes[lags + i] += forest.predict(changes[i : lags + i][::-1].T)
        future = changes[lags:] + steps.rate_changes(count, draws)
        return steps.forecast(future, ahead, {"lags": lags, "trees": self.trees})
