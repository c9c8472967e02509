"""ARIMA, fitted by statsmodels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.stepping import EvenSteps, shocks

_ORDERS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0))


@dataclass(frozen=True)
class Arima:
    """ARIMA(p, 1, q) with drift. Unless `order` gives (p, q), the least AICc chooses them."""

    order: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if find_spec("statsmodels") is None:
            message = 'ARIMA needs statsmodels. Install it with: pip install "wearcast[arima]"'
            raise InputError(message, "method")

    def learn(self, sisters: Sequence[Asset]) -> "Arima":
        return self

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
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # A poor start or fit shows in its AICc.
                try:
                    fits.append(ARIMA(changes, order=(p, 0, q), trend="c").fit(cov_type="none"))
                except np.linalg.LinAlgError:
                    continue
        fits = [fit for fit in fits if np.isfinite(fit.aicc)]
        return min(fits, key=lambda fit: fit.aicc, default=None)
