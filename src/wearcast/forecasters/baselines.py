"""Standard forecasters, to compare the others with."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.methods import WithoutSisters
from wearcast.forecasters.stepping import EvenSteps, shocks, student_factors, windows

_ORDERS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0))


@dataclass(frozen=True)
class Drift(WithoutSisters):
    """A random walk from the last reading, at the mean rate so far, with Student-t bands."""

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


@dataclass(frozen=True)
class Arima(WithoutSisters):
    """ARIMA(p, 1, q) with drift. Unless `order` gives (p, q), the least AICc chooses them."""

    order: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if find_spec("statsmodels") is None:
            message = 'ARIMA needs statsmodels. Install it with: pip install "wearcast[arima]"'
            raise InputError(message, "method")

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        from scipy.signal import lfilter  # It is slow to load.

        if (steps := EvenSteps.of(asset.signal)) is None:
            return None
        seen, count = np.diff(steps.value), steps.count(ahead)
        expected, ar, ma = np.full(count, seen.mean()), np.ones(1), np.ones(1)
        variance = seen.var()
        if fitted := self._best_fit(seen):
            expected, variance = fitted.forecast(count), fitted.params[-1]
            ar, ma = fitted.polynomial_ar, fitted.polynomial_ma
        dof = len(seen) - len(ar) - len(ma) + 1
        scatter = np.sqrt(variance * len(seen) / dof)
        errors = shocks(draws, ("arima", "arima drift"), count, len(seen), scatter, dof)
        changes = expected[:, None] + lfilter(ma, ar, errors, axis=0)
        changes += steps.rate_changes(count, draws)
        return steps.forecast(changes, ahead, {"order": (len(ar) - 1, 1, len(ma) - 1)})

    def _best_fit(self, changes: FloatArray) -> Any:
        """The best model of the changes, or None if they are too few or too even for any."""
        from statsmodels.tsa.arima.model import ARIMA

        if changes.std() < 1e-9:
            return None
        fits = []
        for p, q in [self.order] if self.order else _ORDERS:
            if len(changes) < p + q + 5:
                continue
            # A poor start or fit shows in its AICc.
            with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
                fits.append(ARIMA(changes, order=(p, 0, q), trend="c").fit(cov_type="none"))
        fits = [fit for fit in fits if np.isfinite(fit.aicc)]
        return min(fits, key=lambda fit: fit.aicc, default=None)


@dataclass(frozen=True)
class Forest(WithoutSisters):
    """A random forest on a sliding window of changes, since one on levels could not leave them.

    Each path feeds its own steps back, with noise the size of the out-of-bag errors.
    """

    lags: int = 3
    trees: int = 50

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        from sklearn.ensemble import RandomForestRegressor  # It is slow to load.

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
