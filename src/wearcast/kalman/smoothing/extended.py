"""A square-root extended filter and an iterated smoother, for a user's own nonlinear model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares, minimize
from scipy.special import ndtri

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.errors import InputError
from wearcast.kalman.smoothing.linearising import LOST, Lines, ScaledModel
from wearcast.kalman.smoothing.result import Estimates, FittedLaw, Interval
from wearcast.kalman.smoothing.specification import ModelSpecification, StateModel

MOST_READINGS = 10_000
_FOR_VARIANCES = 300  # The variances are fitted to this many readings, from the first.
_VAGUE = 300.0  # A guess's default spread, in its own units.
_MOST_ROUNDS = 60


class States(NamedTuple):
    """Scaled means and covariance roots at each reading, and minus twice the log likelihood."""

    means: FloatArray
    roots: FloatArray
    misfit: float


def run(lines: Lines, value: FloatArray, process: float, noise: float, *, forward: bool) -> States:
    """Filter, passing over blank values, and then smooth unless `forward`."""
    model, unit = lines.scaled.model, lines.scaled.unit
    spread = np.array([model.spread.get(name, np.nan) for name in model.start]) / unit
    mean, root = lines.scaled.guess, np.diag(np.nan_to_num(spread, nan=_VAGUE))
    size, misfit, steps = len(unit), 0.0, []
    means, roots = np.empty((len(value), size)), np.empty((len(value), size, size))
    shocks = np.sqrt(process * np.diff(lines.time)) / unit[0]
    joint = np.zeros((2 * size, size + 1))  # a root of the next state's and this one's covariance
    for i, reading in enumerate(value):
        if i:
            offset, slope = lines.step_to(i, mean)
            joint[:size, :size], joint[size:, :size] = slope @ root, root
            # The process noise comes, on average, halfway through the step.
            joint[:size, size] = shocks[i - 1] * slope[:, 0] / 2
            joint[0, size] += shocks[i - 1] / 2
            mean, both = offset + slope @ mean, _triangle(joint)
            root = both[:size, :size]
            steps.append((mean, both[:size], both[size:]))
        if not np.isnan(reading):  # Potter's update
            offset, slope = lines.reading(i, mean)
            miss, reach = reading - offset - slope @ mean, slope @ root
            variance = reach @ reach + noise
            gain = root @ reach / variance
            mean = mean + gain * miss
            root = root - np.outer(gain, reach) / (1 + np.sqrt(noise / variance))
            misfit += np.log(variance) + miss**2 / variance
        means[i], roots[i] = mean, root
    states = States(means, roots, misfit)
    return states if forward else _smoothed(states, steps)


def _smoothed(states: States, steps: list[tuple[FloatArray, FloatArray, FloatArray]]) -> States:
    means, roots, _ = states
    for i, (predicted, ahead, cross) in reversed([*enumerate(steps)]):
        gain = cross @ np.linalg.pinv(ahead, rcond=1e-14)
        means[i] += gain @ (means[i + 1] - predicted)
        roots[i] = _triangle(np.hstack([cross - gain @ ahead, gain @ roots[i + 1]]))
    return states


def _triangle(wide: FloatArray) -> FloatArray:
    """A lower triangle L with L L' = wide wide'."""
    return np.asarray(np.linalg.qr(wide.T, "r")).T


@dataclass(frozen=True, eq=False)
class StateFit:
    """`states` are the smoothed ones at the ages `age`, counted from `origin`."""

    scaled: ScaledModel
    origin: float
    age: FloatArray
    states: States
    process_variance: float
    noise_variance: float

    def estimates(
        self, time: FloatArray, value: FloatArray, used: BoolArray, *, forward: bool = False
    ) -> Estimates:
        """Past the readings that were fitted, the filter linearises about its own estimate."""
        scaled, age = self.scaled, time - self.origin
        known = age[age <= self.age[-1]]
        path = np.column_stack([np.interp(known, self.age, one) for one in self.states.means.T])
        variances = self.process_variance, self.noise_variance
        means, roots, _ = run(
            Lines(scaled, age, path), np.where(used, value, np.nan), *variances, forward=forward
        )
        rows = [
            (
                scaled.measure(mean, t),
                np.linalg.norm(scaled.reading(mean, t).slope @ root),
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
        path = self.scaled.unaided(self.states.means[0], np.r_[self.age[0], ages])[1:]
        return np.array([*map(self.scaled.measure, path, ages)])[places]


def fit_states(
    time: FloatArray,
    value: FloatArray,
    start: float | None,
    model: StateModel,
    specification: ModelSpecification,
) -> StateFit:
    """Relinearise about the smoothed path until it settles. The model's t counts from `start`."""
    if len(time) > MOST_READINGS:
        message = f"The extended filter takes up to {MOST_READINGS:,} readings. Use a named law."
        raise InputError(message, "law")
    origin = float(time[0] if start is None else start)
    age, size = time - origin, float(np.ptp(value) or abs(value[0]))
    scaled = ScaledModel.of(_enlarged(ScaledModel.of(model, size), age, value), size)
    path, change = scaled.unaided(scaled.guess, age), np.inf
    for _ in range(_MOST_ROUNDS):
        lines = Lines(scaled, age, path)
        if change > 0.1:
            variances = _variances(lines, value[:_FOR_VARIANCES], specification)
        states = run(lines, value, *variances, forward=False)
        step = states.means - path
        change = np.max(np.abs(step) / (np.linalg.norm(states.roots, axis=2) + 1e-7))
        if change < 0.01:
            return StateFit(scaled, origin, age, states, *variances)
        # The lines hold only nearby, so no state moves by much more than half its size at once.
        path = path + step / max(1, 2 * np.max(np.abs(step) / (np.abs(path).max(axis=0) + 1)))
    raise InputError(LOST, "law")


def _enlarged(scaled: ScaledModel, age: FloatArray, value: FloatArray) -> StateModel:
    """The model, with the guesses of a law that least squares finds far too small raised.

    A guess also sets its state's unit and spread, so the filter alone could not get so far.
    """
    model = scaled.model
    if model.rate is not None or model.measure is None:
        return model
    free, some = np.array([name not in model.spread for name in model.start]), len(age) // 100 + 1

    def misses(state: FloatArray) -> FloatArray:
        state = np.where(free, state, scaled.guess)
        fitted = np.array([scaled.measure(state, t) for t in age[::some]])
        return (fitted - value[::some]) / (np.abs(value).max() or 1)

    with np.errstate(all="ignore"):
        if not np.abs(misses(scaled.guess)).max() < 1e50:
            raise InputError(LOST, "law")
        found = least_squares(misses, scaled.guess, x_scale="jac").x
    raised = np.where(free & (np.abs(found) > _VAGUE / 10), found, scaled.guess) * scaled.unit
    return replace(model, start=dict(zip(model.start, raised.tolist(), strict=True)))


def _variances(
    lines: Lines, value: FloatArray, specification: ModelSpecification
) -> tuple[float, float]:
    """The likeliest, but under "auto" with a weak prior that keeps them from vanishing.

    The prior's middle is the noise that second differences suggest, and as much process noise.
    """
    last, scaled = len(value) - 1, lines.scaled
    reach = lines.reading(last, scaled.guess).slope[0] / scaled.unit[0] or 1.0
    rough = max(np.mean(np.diff(value, 2) ** 2) / 6, 1e-12 * (np.ptp(value) or 1) ** 2)
    usual = rough * np.array([1 / reach**2 / np.ptp(lines.time), 1])
    given = np.array([specification.process_variance, specification.noise_variance], float)
    free = np.isnan(given)

    def pair(logs: FloatArray) -> tuple[float, float]:
        variances = given.copy()
        variances[free] = usual[free] * np.exp(logs)
        return float(variances[0]), float(max(variances[1], 1e-12 * rough))

    def cost(logs: FloatArray) -> float:
        prior = logs @ logs / 9 if specification.variances == "auto" else 0.0
        return float(run(lines, value, *pair(logs), forward=True).misfit + prior)

    logs = np.zeros(free.sum())
    if free.any():
        options = {"ftol": 1e-6, "eps": 1e-4}
        logs = minimize(cost, logs, bounds=[(-15, 15)] * len(logs), options=options).x
    return pair(logs)
