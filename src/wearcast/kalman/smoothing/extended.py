"""A square-root extended filter and an iterated smoother, for a user's own nonlinear model.

Jacobians are taken with respect to the state, by differences. Each state is divided by its own
unit first, so that no step size or tolerance depends on the user's units.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares, minimize
from scipy.special import ndtri

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.errors import InputError
from wearcast.kalman.smoothing.result import Estimates, FittedLaw, Interval
from wearcast.kalman.smoothing.specification import ModelSpecification, StateModel

_DIFFERENCE = 1e-6  # The relative step of a finite difference.
_MOST_READINGS = 10_000
_FOR_VARIANCES = 300  # The variances are fitted to this many readings, from the first.
_GUESS_SPREAD = 300.0  # A guess's default spread, in its own units.
_MOST_ROUNDS = 60
_UNSETTLED = (
    "The extended filter did not settle on this model. Check its functions and its guesses."
)


class Tangent(NamedTuple):
    """A function near a point: offset + slope @ state."""

    offset: FloatArray
    slope: FloatArray


@dataclass(frozen=True, eq=False)
class ScaledModel:
    """The user's functions, on states divided by `unit`."""

    model: StateModel
    unit: FloatArray

    @classmethod
    def of(cls, model: StateModel, size: float) -> "ScaledModel":
        """A state's unit is its guess, or the readings' `size` for a first state like them."""
        unit = np.abs([guess or model.spread.get(name, 0.0) for name, guess in model.start.items()])
        unit = unit.astype(float)
        if model.measure is None or not unit[0]:
            unit[0] = max(unit[0], size)
        return cls(model, np.where(unit > 0, unit, 1.0))

    @property
    def guess(self) -> FloatArray:
        return np.array([*self.model.start.values()]) / self.unit

    def measure(self, state: FloatArray, t: float) -> float:
        state = state * self.unit
        return state[0] if self.model.measure is None else float(self.model.measure(state, t))

    def reading_rate(self, state: FloatArray, t: float, span: float) -> float:
        interval = _DIFFERENCE * span
        later = self.measure(state + interval * self._rates(t, state), t + interval)
        return (later - self.measure(state, t)) / interval

    def propagate(self, states: FloatArray, begin: float, end: float) -> FloatArray:
        if self.model.rate is None or begin == end:
            return states
        path = solve_ivp(self._rates, (begin, end), states.ravel(), "LSODA", rtol=1e-8, atol=1e-10)
        if not path.success:
            raise InputError(_UNSETTLED, "law")
        return path.y[:, -1].reshape(states.shape)

    def noise_free_path(self, state: FloatArray, time: FloatArray) -> FloatArray:
        """The path from this state at the first time, with no process noise."""
        path = [state]
        for i in range(1, len(time)):
            path.append(self.propagate(path[-1], time[i - 1], time[i]))
        return np.array(path)

    def step_tangent(self, state: FloatArray, begin: float, end: float) -> Tangent:
        return _tangent(lambda near: self.propagate(near, begin, end), state)

    def reading_tangent(self, state: FloatArray, t: float) -> Tangent:
        return _tangent(lambda near: [self.measure(each, t) for each in near], state)

    def _rates(self, t: float, flat: FloatArray) -> FloatArray:
        if self.model.rate is None:
            return np.zeros_like(flat)
        states = flat.reshape(-1, len(self.unit)) * self.unit
        with np.errstate(all="ignore"):
            rates = np.array([np.ravel(self.model.rate(state, t)) for state in states], float)
        if rates.shape != states.shape:
            raise InputError(f"`rate` must give {len(self.unit)} numbers, one per state.", "law")
        return _finite(rates / self.unit).ravel()


class Linearisation:
    """Tangents at these times: about `path` as far as it goes, and then about the state given."""

    def __init__(self, scaled: ScaledModel, time: FloatArray, path: FloatArray) -> None:
        self.scaled, self.time = scaled, time
        self._steps = list(map(scaled.step_tangent, path[:-1], time, time[1:]))
        self._readings = list(map(scaled.reading_tangent, path, time))

    def step_to(self, i: int, state: FloatArray) -> Tangent:
        if i <= len(self._steps):
            return self._steps[i - 1]
        return self.scaled.step_tangent(state, self.time[i - 1], self.time[i])

    def reading(self, i: int, state: FloatArray) -> Tangent:
        if i < len(self._readings):
            return self._readings[i]
        return self.scaled.reading_tangent(state, self.time[i])


def _finite(numbers: FloatArray) -> FloatArray:
    if not np.isfinite(numbers).all():
        raise InputError(_UNSETTLED, "law")
    return numbers


def _tangent(function: Callable[[FloatArray], ArrayLike], state: FloatArray) -> Tangent:
    differences = _DIFFERENCE * np.maximum(np.abs(state), 1)
    with np.errstate(all="ignore"):
        values = _finite(np.array(function(np.vstack([state, state + np.diag(differences)]))))
    slope = (values[1:] - values[0]).T / differences
    return Tangent(values[0] - slope @ state, slope)


class _States(NamedTuple):
    """Scaled means and covariance roots at each reading, and minus twice the log likelihood."""

    means: FloatArray
    roots: FloatArray
    deviance: float


def _estimate(
    tangents: Linearisation, value: FloatArray, process: float, noise: float, *, forward: bool
) -> _States:
    """Filter, passing over blank values, and then smooth unless `forward`."""
    model, unit = tangents.scaled.model, tangents.scaled.unit
    spread = np.array([model.spread.get(name, np.nan) for name in model.start]) / unit
    mean, root = tangents.scaled.guess, np.diag(np.nan_to_num(spread, nan=_GUESS_SPREAD))
    size, deviance, steps = len(unit), 0.0, []
    means, roots = np.empty((len(value), size)), np.empty((len(value), size, size))
    shocks = np.sqrt(process * np.diff(tangents.time)) / unit[0]
    joint = np.zeros((2 * size, size + 1))  # A root of the covariance of (next state, this state).
    for i, reading in enumerate(value):
        if i:
            offset, slope = tangents.step_to(i, mean)
            joint[:size, :size], joint[size:, :size] = slope @ root, root
            # The process noise comes, on average, halfway through the step.
            joint[:size, size] = shocks[i - 1] * slope[:, 0] / 2
            joint[0, size] += shocks[i - 1] / 2
            mean, both = offset + slope @ mean, _triangular_root(joint)
            root = both[:size, :size]
            steps.append((mean, both[:size], both[size:]))
        if not np.isnan(reading):  # Potter's update
            offset, slope = tangents.reading(i, mean)
            innovation, loading = reading - offset - slope @ mean, slope @ root
            variance = loading @ loading + noise
            gain = root @ loading / variance
            mean = mean + gain * innovation
            root = root - np.outer(gain, loading) / (1 + np.sqrt(noise / variance))
            deviance += np.log(variance) + innovation**2 / variance
        means[i], roots[i] = mean, root
    if not forward:  # This is Rauch, Tung and Striebel's backward pass.
        for i, (predicted, ahead, cross) in reversed(list(enumerate(steps))):
            gain = cross @ np.linalg.pinv(ahead, rcond=1e-14)
            means[i] += gain @ (means[i + 1] - predicted)
            roots[i] = _triangular_root(np.hstack([cross - gain @ ahead, gain @ roots[i + 1]]))
    return _States(means, roots, deviance)


def _triangular_root(wide: FloatArray) -> FloatArray:
    """A lower triangle L with L L' = wide wide'."""
    return np.asarray(np.linalg.qr(wide.T, "r")).T


@dataclass(frozen=True, eq=False)
class StateFit:
    """`states` are the smoothed ones at the ages `age`, counted from `origin`."""

    scaled: ScaledModel
    origin: float
    age: FloatArray
    states: _States
    process_variance: float
    noise_variance: float

    def estimates(
        self, time: FloatArray, value: FloatArray, used: BoolArray, *, forward: bool = False
    ) -> Estimates:
        """Past the readings that were fitted, the filter linearises about its own estimate."""
        scaled, age = self.scaled, time - self.origin
        known = age[age <= self.age[-1]]
        path = np.column_stack([np.interp(known, self.age, each) for each in self.states.means.T])
        tangents, value = Linearisation(scaled, age, path), np.where(used, value, np.nan)
        variances = self.process_variance, self.noise_variance
        means, roots, _ = _estimate(tangents, value, *variances, forward=forward)
        rows = [
            (
                scaled.measure(mean, t),
                np.linalg.norm(scaled.reading_tangent(mean, t).slope @ root),
                scaled.reading_rate(mean, t, np.ptp(self.age)),
            )
            for t, mean, root in zip(age, means, roots, strict=True)
        ]
        return Estimates(*np.array(rows).T)

    def law(self, level: float = 0.9) -> FittedLaw:
        """The parameters are the states at the first reading, other than those that were known."""
        model, unit = self.scaled.model, self.scaled.unit
        half = ndtri(0.5 + level / 2) * np.linalg.norm(self.states.roots[0], axis=1)
        intervals = unit[:, None] * (self.states.means[0][:, None] + np.outer(half, [0, -1, 1]))
        parameters = {
            name: Interval(*interval)
            for name, interval in zip(model.start, intervals.tolist(), strict=True)
            if model.spread.get(name) != 0
        }
        return FittedLaw("custom", "your model", parameters, "unclear", self.origin, self._curve)

    def _curve(self, time: ArrayLike) -> FloatArray:
        ages, places = np.unique(np.asarray(time, float) - self.origin, return_inverse=True)
        path = self.scaled.noise_free_path(self.states.means[0], np.r_[self.age[0], ages])[1:]
        return np.array([*map(self.scaled.measure, path, ages)])[places]


def fit_states(
    time: FloatArray,
    value: FloatArray,
    start: float | None,
    model: StateModel,
    specification: ModelSpecification,
) -> StateFit:
    """Relinearise about the smoothed path until it settles. The model's t counts from `start`."""
    if len(time) > _MOST_READINGS:
        message = f"The extended filter takes up to {_MOST_READINGS:,} readings. Use a named law."
        raise InputError(message, "law")
    origin = float(time[0] if start is None else start)
    age, size = time - origin, float(np.ptp(value) or abs(value[0]))
    scaled = ScaledModel.of(_with_raised_guesses(ScaledModel.of(model, size), age, value), size)
    path, change = scaled.noise_free_path(scaled.guess, age), np.inf
    for _ in range(_MOST_ROUNDS):
        tangents = Linearisation(scaled, age, path)
        if change > 0.1:
            variances = _fit_variances(tangents, value[:_FOR_VARIANCES], specification)
        states = _estimate(tangents, value, *variances, forward=False)
        step = states.means - path
        # The largest step of any state, in its own standard deviations.
        change = np.max(np.abs(step) / (np.linalg.norm(states.roots, axis=2) + 1e-7))
        if change < 0.01:
            return StateFit(scaled, origin, age, states, *variances)
        # Tangents hold only nearby, so no state moves by much more than half its size at once.
        path = path + step / max(1, 2 * np.max(np.abs(step) / (np.abs(path).max(axis=0) + 1)))
    raise InputError(_UNSETTLED, "law")


def _with_raised_guesses(scaled: ScaledModel, age: FloatArray, value: FloatArray) -> StateModel:
    """The model, with the guesses of a law that least squares finds far too small raised.

    A guess also sets its state's unit and spread, so the filter alone could not get so far.
    """
    model = scaled.model
    if model.rate is not None or model.measure is None:
        return model
    free = np.array([name not in model.spread for name in model.start])
    stride = len(age) // 100 + 1

    def residuals(state: FloatArray) -> FloatArray:
        state = np.where(free, state, scaled.guess)
        fitted = np.array([scaled.measure(state, t) for t in age[::stride]])
        return (fitted - value[::stride]) / (np.abs(value).max() or 1)

    with np.errstate(all="ignore"):
        if not np.abs(residuals(scaled.guess)).max() < 1e50:
            raise InputError(_UNSETTLED, "law")
        found = least_squares(residuals, scaled.guess, x_scale="jac").x
    too_small = free & (np.abs(found) > _GUESS_SPREAD / 10)
    raised = np.where(too_small, found, scaled.guess) * scaled.unit
    return replace(model, start=dict(zip(model.start, raised.tolist(), strict=True)))


def _fit_variances(
    tangents: Linearisation, value: FloatArray, specification: ModelSpecification
) -> tuple[float, float]:
    """The likeliest Q and R, but under "auto" with a weak prior that keeps them from vanishing.

    The prior's middle is the noise that second differences suggest, and as much process noise.
    """
    last, scaled = len(value) - 1, tangents.scaled
    slope = tangents.reading(last, scaled.guess).slope[0] / scaled.unit[0] or 1.0
    roughness = max(np.mean(np.diff(value, 2) ** 2) / 6, 1e-12 * (np.ptp(value) or 1) ** 2)
    usual = roughness * np.array([1 / slope**2 / np.ptp(tangents.time), 1])
    given = np.array([specification.process_variance, specification.noise_variance], float)
    free = np.isnan(given)

    def variances_at(logs: FloatArray) -> tuple[float, float]:
        variances = given.copy()
        variances[free] = usual[free] * np.exp(logs)
        return float(variances[0]), float(max(variances[1], 1e-12 * roughness))

    def cost(logs: FloatArray) -> float:
        prior = logs @ logs / 9 if specification.variances == "auto" else 0.0
        return float(_estimate(tangents, value, *variances_at(logs), forward=True).deviance + prior)

    logs = np.zeros(free.sum())
    if free.any():
        options = {"ftol": 1e-6, "eps": 1e-4}
        logs = minimize(cost, logs, bounds=[(-15, 15)] * len(logs), options=options).x
    return variances_at(logs)
