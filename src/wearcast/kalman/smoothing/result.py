"""What fitting a series gives, in the user's units: estimates, and a law with intervals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from numpy.typing import ArrayLike

from wearcast.core.arrays import BoolArray, FloatArray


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
