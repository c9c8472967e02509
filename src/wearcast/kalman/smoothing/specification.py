"""What to fit to a series: a law by name or a user's own model, and how to find the variances."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.kalman.laws import families_for

FEWEST_TIMES = 3


@dataclass(frozen=True)
class StateModel:
    """A nonlinear model for the extended filter. The first state is the one with process noise.

    Parameters
    ----------
    start
        Each state's name and a guess at its value at the first reading. An unknown parameter is a
        state whose rate is 0.
    rate
        The state equation: `rate(state, t)` gives each state's rate of change. By default, none.
    measure
        `measure(state, t)` gives the reading without its noise. By default, the first state.
    spread
        The standard deviation of a guess, by name; 0 for a known value. By default, a guess says
        no more than the order of magnitude.
    """

    start: Mapping[str, float]
    rate: Callable[[FloatArray, float], ArrayLike] | None = None
    measure: Callable[[FloatArray, float], float] | None = None
    spread: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        numbers = [*self.start.values(), *self.spread.values()]
        if not self.start or not all(map(_is_number, numbers)):
            raise InputError("A state model needs a finite starting guess for each state.", "law")
        if unknown := [name for name in self.spread if name not in self.start]:
            raise InputError(f'"{unknown[0]}" has a spread but no starting guess.', "law")

    @classmethod
    def of_law(cls, law: Callable[..., float]) -> "StateModel":
        """`law(t, *parameters)` with process noise. The guesses are its defaults, or 1."""
        _, *parameters = inspect.signature(law).parameters.values()
        guesses = {p.name: 1.0 if p.default is p.empty else p.default for p in parameters}
        return cls(
            {"departure": 0.0, **guesses},
            measure=lambda state, t: state[0] + law(t, *state[1:]),
            spread={"departure": 0.0},
        )


@dataclass(frozen=True)
class ModelSpecification:
    """`variances` says how to find those that are not given by hand."""

    law: str | StateModel = "auto"
    variances: str = "auto"
    process_variance: float | None = None
    noise_variance: float | None = None

    def __post_init__(self) -> None:
        custom = isinstance(self.law, StateModel)
        if not custom:
            families_for(str(self.law))  # This refuses an unknown name.
        if self.variances not in ("auto", "ml", "als"):
            message = f'Variances are found by "auto", "ml" or "als"; got "{self.variances}".'
            raise InputError(message, "variances")
        given = {"process_variance": self.process_variance, "noise_variance": self.noise_variance}
        for option, variance in given.items():
            if variance is not None and not (_is_number(variance) and variance >= 0):
                name = option.replace("_", " ")
                raise InputError(f"The {name} must be a number from 0; got {variance}.", option)
        if self.process_variance == 0 and self.noise_variance == 0:
            raise InputError("The two variances cannot both be 0.", "noise_variance")
        if self.variances == "als" and (custom or set(given.values()) != {None}):
            raise InputError(
                'Autocovariance least squares finds both variances, for a named law. Use "ml".',
                "variances",
            )


def count_times(time: FloatArray) -> int:
    """How many distinct times there are among these sorted ones."""
    return int(np.count_nonzero(np.diff(time))) + bool(len(time))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
