"""What fitting a series gives, in the user's units: estimates, and a law with intervals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.forecast import sample_quantiles
from wearcast.kalman.laws import Family


class Estimates(NamedTuple):
    """The level at each reading, its standard deviation, and its rate."""

    level: FloatArray
    std: FloatArray
    rate: FloatArray


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.4g} ({self.low:.4g} to {self.high:.4g})"


@dataclass(frozen=True)
class FittedLaw:
    """`equation` counts t from the time `origin`; `curve` takes times on the record's clock.

    `pace` is "slowing", "speeding up", "steady", "unclear" or "no trend".
    """

    name: str
    equation: str
    parameters: Mapping[str, Interval]
    pace: str
    origin: float
    curve: Callable[[ArrayLike], FloatArray] = field(repr=False, compare=False)

    @classmethod
    def of(
        cls,
        family: Family,
        samples: Mapping[str, FloatArray],
        origin: float,
        length: float,
        level: float,
    ) -> "FittedLaw":
        """The law that samples of its parameters describe. The record ends at age `length`."""
        probabilities = 0.5 + level / 2 * np.array([0, -1, 1])
        parameters = {
            name: Interval(*sample_quantiles(drawn, probabilities).tolist())
            for name, drawn in samples.items()
        }
        values = {name: interval.value for name, interval in parameters.items()}
        texts = {name: f"{value:.4g}" for name, value in values.items()}
        terms = texts.get("start"), family.equation.format(**texts)
        equation = " + ".join(filter(None, terms)).replace("+ -", "- ")
        pace, curve = _pace(family, parameters, length), partial(_curve, family, values, origin)
        return cls(family.name, equation, parameters, pace, origin, curve)

    def __str__(self) -> str:
        found = ", ".join(f"{name} = {interval}" for name, interval in self.parameters.items())
        return f"{self.name} law, {self.equation}; {self.pace}; {found}"


class SeriesFit(Protocol):
    """A model fitted to a series. The process variance is per unit of time."""

    @property
    def process_variance(self) -> float: ...

    @property
    def noise_variance(self) -> float: ...

    def law(self, level: float = 0.9) -> FittedLaw: ...

    def estimates(
        self, time: FloatArray, value: FloatArray, used: BoolArray, *, forward: bool = False
    ) -> Estimates:
        """At each of these times, from the `used` readings; with `forward`, from those so far."""


def _curve(
    family: Family, values: Mapping[str, float], origin: float, time: ArrayLike
) -> FloatArray:
    """start + size * shape(time - origin)."""
    law = family.law(*(values[parameter.name] for parameter in family.ranges))
    shape = law.shape(np.maximum(np.asarray(time, float) - origin, 0))
    return values.get("start", 0.0) + values.get(family.size or "", 0.0) * shape


def _pace(family: Family, parameters: Mapping[str, Interval], length: float) -> str:
    """Whether the law bends the same way at both ends of its parameters' intervals."""
    if family.size is None or parameters[family.size].low <= 0 <= parameters[family.size].high:
        return "no trend"
    ends = (np.array(parameters[parameter.name][1:]) for parameter in family.ranges)
    first, middle, last = family.law(*ends).shape(length * np.array([[0.0], [0.5], [1.0]]))
    bend = np.round((last - middle) / (middle - first) - 1, 9)
    if (bend == 0).all():
        return "steady"
    return "slowing" if (bend < 0).all() else "speeding up" if (bend > 0).all() else "unclear"
