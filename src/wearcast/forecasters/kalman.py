"""The Kalman forecaster: every law and variance, weighted by evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast
from wearcast.kalman import laws
from wearcast.kalman.mixture import Prior, draw, weigh

LAWS = (
    laws.Constant(),
    laws.Linear(),
    laws.Power(np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.25, 1.6, 2.2])),
    laws.Asymptotic(np.array([0.12, 0.25, 0.45, 0.8, 1.5, 3.0])),
    laws.Exponential(np.array([0.35, 0.6, 1.1, 2.5])),
    laws.PowerTail(np.array([0.3, 0.5, 0.5]), np.array([0.15, 0.3, 1.0])),
)
_W = np.log([0.1, 0.3] + [0.035] * 6 + [0.01] * 3 + [0.02] * 6 + [0.01] * 4 + [0.03] * 3)


@dataclass(frozen=True)
class Kalman:
    def learn(self, sisters: Sequence[Asset]) -> "Kalman":
        return self

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        t, y, span = asset.signal.time, asset.signal.value, asset.signal.span
        if span == 0:
            return None
        scale = np.ptp(y) or abs(y[0]) * 1e-6 or 1e-12
        start = t[0] if asset.start is None else min(asset.start, t[0])
        age = (np.r_[t, t[-1] + ahead[1:]] - start)[:, None] / (t[-1] - start)
        shapes = np.hstack([law.shape(age) for law in LAWS])
        total = shapes[len(t) - 1] - shapes[0]
        moves = np.diff(shapes, axis=0) / np.where(total > 0, total, 1)
        prior = Prior(_W, 0.0, 1.5, np.log([0.06, 0.07, 0.25]), np.array([1.5, 1.2, 1.0]))
        post = weigh((t - t[0]) / span, (y - y[-1]) / scale, moves[: len(t) - 1], prior)
        paths, noise, rate = draw(post, moves[len(t) - 1 :], ahead / span, draws, 0.3)
        return Forecast(ahead, y[-1] + scale * paths, scale * noise, rate * scale / span)
