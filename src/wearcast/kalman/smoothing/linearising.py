"""Linearising a user's state equation and measurement function about a state.

Jacobians are taken with respect to the state, by differences. Each state is divided by its own
unit first, so that no step size or tolerance depends on the user's units.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.kalman.smoothing.specification import StateModel

_DIFFERENCE = 1e-6  # The relative step of a finite difference.


def not_settled() -> InputError:
    advice = "Check its functions and its guesses."
    return InputError(f"The extended filter did not settle on this model. {advice}", "law")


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
            raise not_settled()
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
        raise not_settled()
    return numbers


def _tangent(function: Callable[[FloatArray], ArrayLike], state: FloatArray) -> Tangent:
    differences = _DIFFERENCE * np.maximum(np.abs(state), 1)
    with np.errstate(all="ignore"):
        values = _finite(np.array(function(np.vstack([state, state + np.diag(differences)]))))
    slope = (values[1:] - values[0]).T / differences
    return Tangent(values[0] - slope @ state, slope)
