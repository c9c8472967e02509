"""Physical laws. Each gives the shape of degradation against age; the filter finds its size.

A parameter may be an array, which gives one curve per entry when `age` is a column.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from wearcast.core.arrays import FloatArray

Parameter = float | FloatArray


class Law(Protocol):
    name: ClassVar[str]

    def shape(self, age: FloatArray) -> FloatArray: ...


@dataclass(frozen=True)
class Constant:
    """No trend."""

    name: ClassVar[str] = "constant"

    def shape(self, age: FloatArray) -> FloatArray:
        return np.zeros_like(age)


@dataclass(frozen=True)
class Linear:
    """A steady rate."""

    name: ClassVar[str] = "linear"

    def shape(self, age: FloatArray) -> FloatArray:
        return age


@dataclass(frozen=True)
class Power:
    """Corrosion, t^n: slowing under a protective layer for n < 1, speeding up for n > 1."""

    exponent: Parameter
    name: ClassVar[str] = "power"

    def shape(self, age: FloatArray) -> FloatArray:
        return age**self.exponent


@dataclass(frozen=True)
class SquareRoot:
    """Wear that diffusion controls, as in oxidation."""

    name: ClassVar[str] = "square_root"

    def shape(self, age: FloatArray) -> FloatArray:
        return np.sqrt(age)


@dataclass(frozen=True)
class Logarithmic:
    """Ageing that slows but never stops, log(1 + t / tau)."""

    tau: Parameter
    name: ClassVar[str] = "logarithmic"

    def shape(self, age: FloatArray) -> FloatArray:
        return np.log1p(age / self.tau)


@dataclass(frozen=True)
class Asymptotic:
    """Kern-Seaton fouling: deposit grows until removal balances it, 1 - exp(-t / tau)."""

    tau: Parameter
    name: ClassVar[str] = "asymptotic"

    def shape(self, age: FloatArray) -> FloatArray:
        return -np.expm1(-age / self.tau)


@dataclass(frozen=True)
class Exponential:
    """Damage that feeds itself, exp(t / tau) - 1; straight after 50 tau, so as to stay finite."""

    tau: Parameter
    name: ClassVar[str] = "exponential"

    def shape(self, age: FloatArray) -> FloatArray:
        folds = age / self.tau
        capped = np.minimum(folds, 50)
        return np.exp(capped) * (1 + folds - capped) - 1


@dataclass(frozen=True)
class PowerTail:
    """Long-term corrosion: t^n until `knee`, then on at the rate reached there."""

    exponent: Parameter
    knee: Parameter
    name: ClassVar[str] = "power_tail"

    def shape(self, age: FloatArray) -> FloatArray:
        tail = np.maximum(age / self.knee - 1, 0)
        return np.minimum(age, self.knee) ** self.exponent * (1 + self.exponent * tail)


@dataclass(frozen=True)
class SpeedUp:
    """A steady rate that becomes `factor` times as fast at `knee`."""

    factor: Parameter
    knee: Parameter
    name: ClassVar[str] = "speed_up"

    def shape(self, age: FloatArray) -> FloatArray:
        return age + (self.factor - 1) * np.maximum(age - self.knee, 0)
