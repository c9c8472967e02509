"""The baseline: a random walk with drift."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.stepping import student_factors


@dataclass(frozen=True)
class Drift:
    """Go on from the last reading at the mean rate so far, with Student-t bands."""

    def learn(self, sisters: Sequence[Asset]) -> "Drift":
        return self

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        signal = asset.signal
        if signal.span == 0:
            return None
        time, survey, count = np.unique(signal.time, return_inverse=True, return_counts=True)
        value = np.bincount(survey, signal.value) / count
        steps, change, dof = np.diff(time), value[-1] - value[0], len(time) - 2
        residuals = np.diff(value) - change * steps / signal.span
        # Two readings cannot show their scatter, so all of their change may be scatter.
        variance = np.sum(residuals**2 / steps) / dof if dof else change**2 / signal.span
        process_noise = np.sqrt(variance) * student_factors(draws, dof)
        z = draws.normal("drift", len(ahead))
        rate = change / signal.span + process_noise * z[0] / np.sqrt(signal.span)
        paths = value[-1] + ahead[:, None] * rate
        paths[1:] += process_noise * np.cumsum(np.sqrt(np.diff(ahead))[:, None] * z[1:], axis=0)
        replicates = len(signal) - len(time)
        noise = np.sqrt(np.sum((signal.value - value[survey]) ** 2) / max(replicates, 1))
        return Forecast(ahead, paths, np.full(draws.count, noise), rate)
