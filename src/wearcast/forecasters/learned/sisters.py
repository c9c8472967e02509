"""Sister curves: longer records, stretched in time and scaled, serve as the filter's laws."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast, sample_quantiles
from wearcast.forecasters.choosing import teachers
from wearcast.forecasters.grid import time_grid
from wearcast.forecasters.kalman import Kalman
from wearcast.kalman.mixture import Filtered, Posterior, Prior, ratio_grid, weigh
from wearcast.kalman.pooling import Units

MOST_CURVES = 100
_MOST_LENDERS = 14
# A sister may run faster or slower than the asset: the log spread of that, and a grid over it.
_STRETCH = 0.4
_STRETCH_GRID = np.linspace(-2, 2, 11)
# Once stretched, how far the asset's size may differ, and how it wanders about the curve.
_SIZE_SPREAD = 0.08
_SIZE_FLOOR = 0.03
_WANDER = np.array([0.04, 0.07])
# How much more the rate may turn where the sister has been, and where it has not.
_TURN = 0.08
_BLIND_TURN = 0.25
_RATIOS = ratio_grid((-1, 1, 3), (0, 2, 4))
# No sister is the asset's true law, so the readings count as at most this many in choosing one.
_MOST_EVIDENCE = 15.0
# A sister has its full say if it shows this much more than the asset's age.
_FULL_VIEW = 0.8
_DEPTH = 60.0  # Once tempered, a poor fit still counts, so few are passed over.
# A curve this share of the asset's range above or below it has half the odds.
_LEVEL_GAP = 0.5
# The curve's own roughness adds to the asset's noise, by this factor.
_NOISE = 1.3


@dataclass(frozen=True, eq=False)
class Curve:
    """A record's smoothed level against age, carried on past `end` by its own forecast."""

    name: Hashable
    age: FloatArray
    level: FloatArray
    end: float


@dataclass(frozen=True, eq=False)
class Sisters:
    """Foresees a knee or a run-away that older assets have shown."""

    kalman: Kalman = field(default_factory=Kalman)
    curves: tuple[Curve, ...] = ()

    def learn(self, sisters: Sequence[Asset]) -> "Sisters":
        return Sisters.after(Kalman().learn(sisters), sisters)

    @classmethod
    def after(cls, kalman: Kalman, sisters: Sequence[Asset]) -> "Sisters":
        """Learn from sisters that `kalman` has already learnt from."""
        chosen = teachers(sisters, MOST_CURVES) if len(sisters) > 1 else []
        grown = [one for one in chosen if not kalman.finds_young(one)]
        return cls(kalman, tuple(_curve(kalman, one) for one in grown))

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        if not self.curves:
            return None
        (own, units), signal, count = _weighed(self.kalman, asset), asset.signal, len(asset.signal)
        now = max(asset.age, units.span / 2)
        if not (lenders := self._lenders(asset, now)):
            return None
        # The first row, a unit of time on, sizes the curves even for a record that is shorter.
        times = [signal.time[:1] + units.span, signal.time, signal.time[-1] + ahead[1:]]
        shapes, odds, views = _stretched(lenders, np.concatenate(times) - asset.born, now)
        shapes /= units.scale
        change = np.maximum(np.ptp(shapes[: count + 1], axis=0), 1e-3)
        moves = np.diff(shapes[1:], axis=0) / change
        gap = shapes[1 : count + 1].mean(axis=0) - signal.value.mean() / units.scale
        odds /= 1 + (gap / _LEVEL_GAP) ** 2

        filtered = Filtered.of(own.filtered.time, own.filtered.value, moves[: count - 1], _RATIOS)
        scatter = np.array([np.vdot(own.weight, own.log_noise) + np.log(_NOISE), *np.log(_WANDER)])
        spread = _SIZE_SPREAD * np.sqrt(change) + _SIZE_FLOOR
        turn = _BLIND_TURN + views * (_TURN - _BLIND_TURN)
        prior = Prior(np.zeros(len(change)), change, spread, scatter, np.ones(3), turn)
        posterior = _tempered(weigh(filtered, [prior], depth=_DEPTH), odds, count)
        future = moves[count - 1 :]
        return Forecast(ahead, *self.kalman.paths(asset, posterior, units, future, ahead, draws))

    def _lenders(self, asset: Asset, now: float) -> list[Curve]:
        """Curves that reach past the age `now` at some stretch; of many, those most like it."""
        signal, youngest = asset.signal, now * np.exp(_STRETCH * _STRETCH_GRID[0]) * 1.001
        curves = [c for c in self.curves if c.end > youngest and c.name != asset.name]
        if len(curves) <= _MOST_LENDERS:
            return curves
        ages = signal.time - asset.born
        levels = np.array([np.interp(ages, curve.age, curve.level) for curve in curves])
        gaps = levels - signal.value
        distance = gaps.std(axis=1) + np.abs(gaps.mean(axis=1)) / 4
        views = np.array([curve.end for curve in curves]) / now
        closest = np.argsort(distance / np.minimum(views, 1 + _FULL_VIEW) ** 2, kind="stable")
        return [curves[i] for i in closest[:_MOST_LENDERS]]


def _weighed(kalman: Kalman, asset: Asset) -> tuple[Posterior, Units]:
    weighed = kalman.weigh(asset)
    assert weighed is not None
    return weighed


def _curve(kalman: Kalman, asset: Asset) -> Curve:
    signal, (posterior, units) = asset.signal, _weighed(kalman, asset)
    _, law, ratio = np.unravel_index(posterior.weight.argmax(), posterior.weight.shape)
    past = signal.value[-1] + units.scale * posterior.filtered.smoothed(int(law), int(ratio))
    ahead = time_grid(signal, 6 * signal.span, signal.span)[::2]
    forecast = kalman.forecast(asset, ahead, Draws(0, 64))
    assert forecast is not None
    future = sample_quantiles(forecast.paths, np.array([0.5]))[:, 0]
    time = np.concatenate([signal.time, signal.time[-1] + ahead[1:]])
    level = np.concatenate([past, past[-1] + future[1:] - future[0]])
    # Straight on at both ends: back to age zero, and far past any horizon.
    age, (first, second) = time - asset.born, np.unique(time, return_index=True)[1][:2]
    birth = level[first] - age[0] * (level[second] - level[first]) / (age[second] - age[first])
    far = level[-1] + 1e6 * (level[-1] - level[-2])
    age = np.concatenate([[0], age, [age[-1] + 1e6 * (age[-1] - age[-2])]])
    return Curve(asset.name, age, np.concatenate([[birth], level, [far]]), asset.age)


def _stretched(curves: list[Curve], ages: FloatArray, now: float) -> tuple[FloatArray, ...]:
    """A column for each curve and stretch that sees past `now`, its prior odds, and its view."""
    stretches, columns, odds, views = np.exp(_STRETCH * _STRETCH_GRID), [], [], []
    likely, times = np.exp(-(_STRETCH_GRID**2) / 2), stretches[:, None] * ages
    for curve in curves:
        view = np.minimum((curve.end / stretches / now - 1) / _FULL_VIEW, 1)
        seeing = np.count_nonzero(view > 1e-6)
        columns.append(np.interp(times[:seeing], curve.age, curve.level))
        odds.append((likely * view)[:seeing])
        views.append(view[:seeing])
    return np.concatenate(columns).T.copy(), np.concatenate(odds), np.concatenate(views)


def _tempered(posterior: Posterior, odds: FloatArray, readings: int) -> Posterior:
    evidence = np.maximum(posterior.laws, 1e-300)
    weights = odds * evidence ** (1 / (1 + readings / _MOST_EVIDENCE))
    weights /= weights @ (posterior.laws / evidence)
    return replace(posterior, weight=posterior.weight * (weights / evidence)[:, None], laws=weights)
