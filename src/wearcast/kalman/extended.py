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
from scipy.optimize import minimize
from scipy.special import ndtri

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.errors import InputError
from wearcast.kalman.fitted import Estimates, FittedLaw, Interval
from wearcast.kalman.recipe import Recipe, StateModel

MOST_READINGS = 10_000
_FOR_VARIANCES = 300  # The variances are fitted to this many readings, from the first.
_NUDGE = 1e-6
_VAGUE = 30.0  # A guess's default spread, in its own units.
_LOST = "The extended filter did not settle on this model. Check its functions and its guesses."


class _Line(NamedTuple):
    """A function near a point: offset + slope @ state."""

    offset: FloatArray
    slope: FloatArray


# Given a reading's index and the filter's state, the step to that reading or its measurement.
_Lines = Callable[[int, FloatArray], _Line]


@dataclass(frozen=True, eq=False)
class _Scaled:
    """The user's functions, on states divided by `unit`."""

    model: StateModel
    unit: FloatArray

    def rates(self, t: float, flat: FloatArray) -> FloatArray:
        if self.model.rate is None:
            return np.zeros_like(flat)
        states = flat.reshape(-1, len(self.unit)) * self.unit
        rates = np.array([np.ravel(self.model.rate(state, t)) for state in states], float)
        if rates.shape != states.shape:
            raise InputError(f"`rate` must give {len(self.unit)} numbers, one per state.", "law")
        return _finite(rates / self.unit).ravel()

    def measure(self, state: FloatArray, t: float) -> float:
        state = state * self.unit
        return state[0] if self.model.measure is None else float(self.model.measure(state, t))

    def moved(self, states: FloatArray, begin: float, end: float) -> FloatArray:
        if self.model.rate is None or begin == end:
            return states
        path = solve_ivp(self.rates, (begin, end), states.ravel(), "LSODA", rtol=1e-8, atol=1e-10)
        if not path.success:
            raise InputError(_LOST, "law")
        return path.y[:, -1].reshape(states.shape)

    def lines(self, time: FloatArray) -> tuple[_Lines, _Lines]:
        def step(i: int, state: FloatArray) -> _Line:
            return _linearised(lambda near: self.moved(near, time[i - 1], time[i]), state)

        def reading(i: int, state: FloatArray) -> _Line:
            return _linearised(lambda near: [self.measure(one, time[i]) for one in near], state)

        return step, reading

    def lines_along(self, time: FloatArray, path: FloatArray) -> tuple[_Lines, _Lines]:
        step, reading = self.lines(time)
        steps = [step(i, path[i - 1]) for i in range(1, len(time))]
        readings = [reading(i, state) for i, state in enumerate(path)]
        return lambda i, _: steps[i - 1], lambda i, _: readings[i]


def _finite(numbers: FloatArray) -> FloatArray:
    if not np.isfinite(numbers).all():
        raise InputError(_LOST, "law")
    return numbers


def _linearised(function: Callable[[FloatArray], ArrayLike], state: FloatArray) -> _Line:
    with np.errstate(all="ignore"):
        values = _finite(
            np.array(function(state + _NUDGE * np.eye(len(state) + 1, len(state), -1)))
        )
    slope = (values[1:] - values[0]).T / _NUDGE
    return _Line(values[0] - slope @ state, slope)


def _triangle(wide: FloatArray) -> FloatArray:
    """A lower triangle L with L L' = wide wide'."""
    return np.linalg.qr(wide.T, "r").T


class _Pass(NamedTuple):
    """Means and covariance roots at each reading, and minus twice the log likelihood."""

    means: FloatArray
    roots: FloatArray
    misfit: float


@dataclass(frozen=True, eq=False)
class StateFit:
    """`spread` is the prior's, and `path` the smoothed states at `time`, both in scaled units."""

    scaled: _Scaled
    origin: float
    spread: FloatArray
    process_variance: float
    noise_variance: float
    time: FloatArray
    path: _Pass

    def run(
        self, lines: tuple[_Lines, _Lines], time: FloatArray, value: FloatArray, *, forward: bool
    ) -> _Pass:
        """Filter, passing over blank values, and then smooth unless `forward`."""
        unit, noise = self.scaled.unit, self.noise_variance
        size, misfit, back = len(unit), 0.0, []
        means, roots = np.empty((len(time), size)), np.empty((len(time), size, size))
        mean, root = np.array([*self.scaled.model.start.values()]) / unit, np.diag(self.spread)
        joint = np.zeros((2 * size, size + 1))
        for i, reading in enumerate(value):
            if i:
                offset, slope = lines[0](i, mean)
                # The wander comes, on average, halfway through the step.
                wander = np.sqrt(self.process_variance * (time[i] - time[i - 1])) / unit[0] / 2
                joint[:size, :size], joint[size:, :size] = slope @ root, root
                joint[:size, size] = wander * slope[:, 0]
                joint[0, size] += wander
                mean, both = offset + slope @ mean, _triangle(joint)
                root = both[:size, :size]
                back.append((mean, both))
            if not np.isnan(reading):  # Potter's update
                offset, slope = lines[1](i, mean)
                miss, reach = reading - offset - slope @ mean, slope @ root
                variance = reach @ reach + noise
                gain = root @ reach / variance
                mean = mean + gain * miss
                root = root - np.outer(gain, reach) / (1 + np.sqrt(noise / variance))
                misfit += np.log(variance) + miss**2 / variance
            means[i], roots[i] = mean, root
        for i in range(0 if forward else len(back))[::-1]:
            predicted, both = back[i]
            ahead, cross = both[:size], both[size:]
            gain = cross @ np.linalg.pinv(ahead, rcond=1e-13)
            means[i] += gain @ (means[i + 1] - predicted)
            roots[i] = _triangle(np.hstack([cross - gain @ ahead, gain @ roots[i + 1]]))
        return _Pass(means, roots, misfit)

    def estimates(
        self, time: FloatArray, value: FloatArray, used: BoolArray, *, forward: bool = False
    ) -> Estimates:
        scaled, time, value = self.scaled, time - self.origin, np.where(used, value, np.nan)
        if forward:  # Linearised about a vague guess's first wild updates, it would lose its way.
            fit = replace(self, spread=_guarded(self))
            states = fit.run(scaled.lines(time), time, value, forward=True)
        else:
            near = np.column_stack([np.interp(time, self.time, one) for one in self.path.means.T])
            states = self.run(scaled.lines_along(time, near), time, value, forward=False)
        reading, tick = scaled.lines(time)[1], _NUDGE * np.ptp(time)
        rows = []
        for i, (t, mean, root) in enumerate(zip(time, states.means, states.roots, strict=True)):
            level = scaled.measure(mean, t)
            later = scaled.measure(mean + tick * scaled.rates(t, mean), t + tick)
            rows.append(
                (level, np.linalg.norm(reading(i, mean).slope @ root), (later - level) / tick)
            )
        return Estimates(*np.array(rows).T)

    def law(self, level: float = 0.9) -> FittedLaw:
        """The parameters are the states at the first reading, other than those that were known."""
        scaled = self.scaled
        values = self.path.means[0] * scaled.unit
        halves = ndtri(0.5 + level / 2) * np.linalg.norm(self.path.roots[0], axis=1) * scaled.unit
        parameters = {
            name: Interval(value, value - half, value + half)
            for name, value, half in zip(
                scaled.model.start, values.tolist(), halves.tolist(), strict=True
            )
            if scaled.model.spread.get(name) != 0
        }
        return FittedLaw("custom", "your model", parameters, "unclear", self.origin, self._curve)

    def _curve(self, time: ArrayLike) -> FloatArray:
        times, places = np.unique(np.asarray(time, float) - self.origin, return_inverse=True)
        state, now, levels = self.path.means[0], self.time[0], []
        for t in times:
            state, now = self.scaled.moved(state, now, t), t
            levels.append(self.scaled.measure(state, t))
        return np.array(levels)[places]


def _guarded(fit: StateFit) -> FloatArray:
    """The prior's spread, with a default one drawn in to the size of its guess."""
    given = [name in fit.scaled.model.spread for name in fit.scaled.model.start]
    return np.where(given, fit.spread, 1.0)


def fit_states(
    time: FloatArray, value: FloatArray, start: float | None, recipe: Recipe
) -> StateFit:
    """Relinearise about the smoothed path until it settles. `t` counts from `start`."""
    if len(time) > MOST_READINGS:
        message = f"The extended filter takes up to {MOST_READINGS:,} readings. Use a named law."
        raise InputError(message, "law")
    fit = _first_guess(time, value, start, recipe)
    time, path, last = fit.time, fit.path.means, np.inf
    for _ in range(40):
        lines = fit.scaled.lines_along(time, path)
        fit = _with_variances(fit, lines, value, recipe) if last > 0.1 else fit
        found = fit.run(lines, time, value, forward=False)
        step = found.means - path
        last = np.max(np.abs(step) / (np.linalg.norm(found.roots, axis=2) + 1e-7))
        if last < 1e-2:
            return replace(fit, path=found)
        # No state moves by more than half its size at once, as the lines hold only nearby.
        path = path + step / max(1, 2 * np.max(np.abs(step) / (np.abs(path).max(axis=0) + 1)))
    raise InputError(_LOST, "law")


def _first_guess(
    time: FloatArray, value: FloatArray, start: float | None, recipe: Recipe
) -> StateFit:
    """The path that the guesses alone give, and variances that the readings' changes suggest."""
    model, origin = recipe.law, float(time[0] if start is None else start)
    assert isinstance(model, StateModel)
    time, size = time - origin, float(np.ptp(value) or abs(value[0]) or 1)
    guess = np.array([*model.start.values()], float)
    given = np.array([model.spread.get(name, np.nan) for name in model.start])
    unit = np.where(guess != 0, np.abs(guess), np.where(given > 0, given, 1.0))
    unit[0] = (
        max(unit[0] * (guess[0] != 0), size) if model.measure is None or not guess[0] else unit[0]
    )
    scaled, path = _Scaled(model, unit), [guess / unit]
    for begin, end in zip(time[:-1], time[1:], strict=True):
        path.append(scaled.moved(path[-1], begin, end))
    noise = max(float(np.mean(np.diff(value, 2) ** 2)) / 6, (1e-6 * size) ** 2)
    reach = scaled.lines(time)[1](len(time) - 1, path[-1]).slope[0] / unit[0] or 1.0
    spread = np.where(np.isnan(given), _VAGUE, given / unit)
    start_path = _Pass(np.array(path), np.empty(0), 0.0)
    return StateFit(
        scaled, origin, spread, noise / reach**2 / np.ptp(time), noise, time, start_path
    )


def _with_variances(
    fit: StateFit, lines: tuple[_Lines, _Lines], value: FloatArray, recipe: Recipe
) -> StateFit:
    """The likeliest variances. Under "auto" a weak prior keeps them from vanishing."""
    time, value = fit.time[:_FOR_VARIANCES], value[:_FOR_VARIANCES]
    reach = lines[1](len(time) - 1, fit.path.means[0]).slope[0] / fit.scaled.unit[0] or 1.0
    rough = max(float(np.mean(np.diff(value, 2) ** 2)) / 6, 1e-12 * (np.ptp(value) or 1) ** 2)
    usual = rough * np.array([1 / reach**2 / np.ptp(fit.time[: len(time)]), 1])
    given = np.array([recipe.process_variance, recipe.noise_variance], float)
    free = np.isnan(given)

    def with_logs(logs: FloatArray) -> StateFit:
        variances = given.copy()
        variances[free] = usual[free] * np.exp(logs)
        process, noise = variances.tolist()
        return replace(fit, process_variance=process, noise_variance=max(noise, 1e-14 * rough))

    def cost(logs: FloatArray) -> float:
        prior = logs @ logs / 9 if recipe.variances == "auto" else 0.0
        return with_logs(logs).run(lines, time, value, forward=True).misfit + prior

    logs = np.zeros(free.sum())
    if free.any():
        options = {"ftol": 1e-7, "eps": 1e-5}
        logs = minimize(cost, logs, bounds=[(-20, 20)] * len(logs), options=options).x
    return with_logs(logs)
