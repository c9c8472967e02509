"""An RVR pooled over the fleet, which predicts the coming rate directly for each horizon.

    coming rate = usual rate + pace * sum of weight * lever * feature

The levers are the mean rate so far, its recent change and the fleet's typical rate. The features
are linear and Gaussian kernels of age, horizon, level, pace and the asset's covariates. With no
vector kept, the forecast is the asset's own rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast
from wearcast.forecasters.choosing import teachers
from wearcast.rvm.training import Posterior, Target, train_on_blocks

_MOST_TEACHERS = 150
_MOST_ROWS = 500
_MOST_COVARIATES = 8
_CENTRES = 30
_GAMMA = 0.25
# Rows from one record overlap, so together they count as this many independent ones.
_ROWS_PER_RECORD = 6
# The recent rate looks back over about this share of the record, and has this share in the usual.
_MEMORY = 0.15
_RECENT_SHARE = 0.3
# Errors on assets left out are wider than those on the rows that were fitted.
_WIDEN = 1.3

_MEAN, _RECENT, _LEVEL, _AGE, _MISS, _COVARIATES = range(6)


@dataclass(frozen=True, eq=False)
class _Rows:
    """States and horizons, in the terms that the regression uses."""

    inputs: FloatArray
    levers: FloatArray
    recovery: FloatArray
    usual: FloatArray
    pace: FloatArray
    doubt: FloatArray

    @classmethod
    def of(cls, states: FloatArray, horizon: FloatArray, typical: float) -> "_Rows":
        mean, recent, level, age, miss = states.T[:_COVARIATES]
        pace = np.sqrt((mean**2 + recent**2) / 2 + (0.3 * typical) ** 2)
        inputs = [np.log(age), np.log(horizon / age), level, np.log(pace), states[:, _COVARIATES:]]
        return cls(
            np.column_stack(inputs),
            np.column_stack([mean / pace, (recent - mean) / pace, typical / pace]),
            miss / horizon / pace,
            mean + _RECENT_SHARE * (recent - mean),
            pace,
            np.minimum(horizon / age, 1) ** -0.25,
        )


@dataclass(frozen=True, eq=False)
class _Basis:
    """Inputs are held near the range that was seen: the kernels say nothing beyond it."""

    middle: FloatArray
    spread: FloatArray
    bounds: tuple[FloatArray, FloatArray]
    centres: FloatArray

    @classmethod
    def of(cls, inputs: FloatArray) -> "_Basis":
        known = np.isfinite(inputs)
        middle = np.where(known, inputs, 0).sum(axis=0) / known.sum(axis=0).clip(1)
        centred = np.where(known, inputs - middle, 0)
        spread = centred.std(axis=0)
        spread[spread <= 1e-9 * np.abs(middle)] = np.inf
        spread[:2][spread[:2] < 1e-9] = np.inf
        scaled = centred / spread
        centres = scaled[np.linspace(0, len(inputs) - 1, min(_CENTRES, len(inputs))).astype(int)]
        return cls(middle, spread, _widened_range(scaled, 0.1), centres)

    def design(self, rows: _Rows) -> FloatArray:
        z = np.clip(np.nan_to_num((rows.inputs - self.middle) / self.spread), *self.bounds)
        distance = (
            (z**2).sum(axis=1)[:, None] + (self.centres**2).sum(axis=1) - 2 * z @ self.centres.T
        )
        local = np.exp(-_GAMMA * 4 / z.shape[1] * distance)
        features = np.hstack(
            [np.ones((len(z), 1)), z, z[:, :1] * z[:, 1:], z[:, 1:2] * z[:, 2:], local]
        )
        design = (rows.levers[:, :, None] * features[:, None]).reshape(len(z), -1)
        design = np.column_stack([design, rows.recovery])
        return np.where(np.abs(design) < 1e-9, 0, design)


@dataclass(frozen=True, eq=False)
class _Model:
    covariates: tuple[str, ...]
    typical: float
    basis: _Basis
    bounds: tuple[FloatArray, FloatArray]
    posterior: Posterior
    error: float


@dataclass(frozen=True, eq=False)
class Pooled:
    """Learns how the rate changes with age, level and conditions from every sister's record."""

    model: _Model | None = None

    def learn(self, sisters: Sequence[Asset]) -> "Pooled":
        chosen = teachers([one for one in sisters if len(one.signal) >= 4], _MOST_TEACHERS)
        if not chosen or len(sisters) < 2:
            return Pooled()
        covariates = tuple(sorted({name for one in chosen for name in one.covariates}))
        covariates = covariates[:_MOST_COVARIATES]
        origins = min(max(_MOST_ROWS // 3 // len(chosen), 2), 8)
        lessons = [lesson for one in chosen for lesson in _lessons(one, origins, covariates)]
        if len(lessons) < 8:
            return Pooled()
        states, horizon, rate = map(np.array, zip(*lessons, strict=True))
        typical = float(np.median(np.abs(states[:, _MEAN])))
        if typical == 0:
            return Pooled()
        rows = _Rows.of(states, horizon, typical)
        basis = _Basis.of(rows.inputs)
        design, count = basis.design(rows), min(len(rate), _ROWS_PER_RECORD * len(chosen))
        posterior, error = _resistant_fit(
            design, (rate - rows.usual) / rows.pace, rows.doubt, count
        )
        bounds = _widened_range(design[:, posterior.active], 0.5)
        return Pooled(_Model(covariates, typical, basis, bounds, posterior, error))

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        model = self.model
        if model is None or asset.signal.span == 0:
            return None
        state, horizon = _state(asset, len(asset.signal), model.covariates), ahead[1:]
        rows = _Rows.of(np.tile(state, (len(horizon), 1)), horizon, model.typical)
        design = np.clip(model.basis.design(rows)[:, model.posterior.active], *model.bounds)
        z = draws.normal("pooled", design.shape[1] + 3)
        error = _WIDEN * model.error * z[0] * np.exp(0.3 * z[1])
        departure = design @ model.posterior.sample(z[2:])[1] + rows.doubt[:, None] * error
        rate = rows.usual[0] + rows.pace[0] * departure
        paths = np.full((len(ahead), draws.count), state[_LEVEL])
        paths[1:] += rate * horizon[:, None]
        now = rate[min(horizon.searchsorted(asset.age / 4), len(rate) - 1)]
        return Forecast(ahead, paths, np.zeros(draws.count), now)


def _state(asset: Asset, readings: int, covariates: tuple[str, ...]) -> FloatArray:
    """What the first so many readings show, in the order of the names at the top of this file."""
    time, value = asset.signal.time[:readings], asset.signal.value[:readings]
    span, back = time[-1] - time[0], time - time[-1]
    weight, previous = np.exp(back / (_MEMORY * span)), back.searchsorted(0) - 1
    weight[previous] = max(weight[previous], 0.2)
    weight /= weight.sum()
    middle, mean = weight @ back, weight @ value
    lever = weight * (back - middle)
    recent = lever @ (value - mean) / (lever @ (back - middle))
    level = (mean - recent * middle + value[-1]) / 2
    own = ((level - value[0]) / span, recent, level, time[-1] - asset.born, value[-1] - level)
    return np.array([*own, *(asset.covariates.get(name, np.nan) for name in covariates)])


def _lessons(
    asset: Asset, origins: int, covariates: tuple[str, ...]
) -> list[tuple[FloatArray, float, float]]:
    """States along one record, each with a near, a middle and a far horizon and the rate to it."""
    time, value, last = asset.signal.time, asset.signal.value, len(asset.signal) - 1
    low, high = max(2, 0.3 * (last + 1)), max(2, min(last - 1, 0.85 * (last + 1)))
    lessons = []
    for i in sorted({round(low + (high - low) * k / (origins - 1)) for k in range(origins)}):
        if time[i] > time[0]:
            state = _state(asset, i + 1, covariates)
            for j in sorted({last - int((last - i) * share) for share in (0.8, 0.45, 0)}):
                if (horizon := time[j] - time[i]) > 0:
                    lessons.append((state, horizon, (value[j] - state[_LEVEL]) / horizon))
    return lessons


def _resistant_fit(
    design: FloatArray, target: FloatArray, doubt: FloatArray, count: int
) -> tuple[Posterior, float]:
    """Train twice, the second time with Student-t weights; also gives the errors' spread."""
    weight, columns = doubt**-2, np.arange(design.shape[1])
    for _ in range(2):
        goal = Target.of(target, weight, intercept=False, count=count)
        posterior = train_on_blocks([design.T.copy()], goal, columns)
        misses = (target - posterior.predict(design[:, posterior.active])) / doubt
        error = float(np.sqrt(np.pi / 2) * np.abs(misses).mean()) + 1e-9
        weight = 5 / (4 + (misses / error) ** 2) / doubt**2
    return posterior, error


def _widened_range(columns: FloatArray, share: float) -> tuple[FloatArray, FloatArray]:
    low, high = columns.min(axis=0), columns.max(axis=0)
    return low - share * (high - low), high + share * (high - low)
