"""A user's state equation and measurement function, as straight lines near a state.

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

LOST = "The extended filter did not settle on this model. Check its functions and its guesses."
_NUDGE = 1e-6


class Line(NamedTuple):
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
        tick = _NUDGE * span
        later = self.measure(state + tick * self._rates(t, state), t + tick)
        return (later - self.measure(state, t)) / tick

    def moved(self, states: FloatArray, begin: float, end: float) -> FloatArray:
        if self.model.rate is None or begin == end:
            return states
        path = solve_ivp(self._rates, (begin, end), states.ravel(), "LSODA", rtol=1e-8, atol=1e-10)
        if not path.success:
            raise InputError(LOST, "law")
        return path.y[:, -1].reshape(states.shape)

    def unaided(self, state: FloatArray, time: FloatArray) -> FloatArray:
        """The path from this state at the first time, with no process noise."""
        path = [state]
        for i in range(1, len(time)):
            path.append(self.moved(path[-1], time[i - 1], time[i]))
        return np.array(path)

    def step(self, state: FloatArray, begin: float, end: float) -> Line:
        return _line(lambda near: self.moved(near, begin, end), state)

    def reading(self, state: FloatArray, t: float) -> Line:
        return _line(lambda near: [self.measure(one, t) for one in near], state)

    def _rates(self, t: float, flat: FloatArray) -> FloatArray:
        if self.model.rate is None:
            return np.zeros_like(flat)
        states = flat.reshape(-1, len(self.unit)) * self.unit
        with np.errstate(all="ignore"):
            rates = np.array([np.ravel(self.model.rate(state, t)) for state in states], float)
        if rates.shape != states.shape:
            raise InputError(f"`rate` must give {len(self.unit)} numbers, one per state.", "law")
        return _finite(rates / self.unit).ravel()


class Lines:
    """The steps and readings at these times: along `path`, and past its end about any state."""

    def __init__(self, scaled: ScaledModel, time: FloatArray, path: FloatArray) -> None:
        self.scaled, self.time = scaled, time
        self._steps = [scaled.step(path[i], time[i], time[i + 1]) for i in range(len(path) - 1)]
        self._readings = [scaled.reading(state, time[i]) for i, state in enumerate(path)]

    def step_to(self, i: int, state: FloatArray) -> Line:
        if i <= len(self._steps):
            return self._steps[i - 1]
        return self.scaled.step(state, self.time[i - 1], self.time[i])

    def reading(self, i: int, state: FloatArray) -> Line:
        if i < len(self._readings):
            return self._readings[i]
        return self.scaled.reading(state, self.time[i])


def _finite(numbers: FloatArray) -> FloatArray:
    if not np.isfinite(numbers).all():
        raise InputError(LOST, "law")
    return numbers


def _line(function: Callable[[FloatArray], ArrayLike], state: FloatArray) -> Line:
    nudges = _NUDGE * np.maximum(np.abs(state), 1)
    with np.errstate(all="ignore"):
        values = _finite(np.array(function(np.vstack([state, state + np.diag(nudges)]))))
    slope = (values[1:] - values[0]).T / nudges
    return Line(values[0] - slope @ state, slope)
