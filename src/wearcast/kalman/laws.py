"""The physical laws, and the one registry of them that smoothing, forecasts and lifetimes use.

To add a law, write one class here under `register`. A parameter may be an array, which gives one
curve per entry when `age` is a column.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError

Parameter = float | FloatArray


class Law(Protocol):
    """The shape of degradation against age. A fit finds its size."""

    def shape(self, age: FloatArray) -> FloatArray: ...


@dataclass(frozen=True)
class Range:
    """A parameter's log-uniform prior. A time is a share of the age at the last reading."""

    name: str
    low: float
    high: float
    is_time: bool = False


@dataclass(frozen=True)
class Variants:
    """The curves of one law that the `kalman` forecaster averages over, and their prior weights.

    `parameters` has a list for each of the law's parameters, with an entry for each curve. Times
    are multiples of the record's span. The weights of all laws add up to about 100.
    """

    weights: Sequence[float]
    parameters: Sequence[Sequence[float]] = ()
    exact_weight_factor: float = 1.0  # On the weights, for a record that follows its law exactly.
    steady_weight: float = 0.0  # The law's share of records that wear in small, random steps.
    # Whether age counts from when the asset was new, and not from its first reading.
    from_new: bool = False
    # The least share of its present rate that each curve keeps in a forecast. A law that levels off
    # needs one, or it may promise an endless life.
    least_rate: Sequence[float] | float = 0.0
    # Whether the law is a speed-up. Its size is then measured at the rate before the knee.
    speed_up: bool = False


@dataclass(frozen=True)
class Family:
    """A law with its parameters left open. `law(*parameters)` gives one member.

    `size` names the factor before the shape, and is None for a law with no trend. `equation` has
    that name and those of the `ranges` in braces. `odds` is the prior weight among the laws that
    "auto" tries: on any "series", or only on whole ageing "tests", which can tell more laws apart.
    A law without `variants` is not used in forecasts.
    """

    name: str
    law: Callable[..., Law]
    equation: str
    size: str | None
    ranges: tuple[Range, ...] = ()
    odds: float = 1.0
    auto: Literal["series", "tests"] | None = None
    variants: Variants | None = None


LAWS: dict[str, Family] = {}
LawClass = TypeVar("LawClass", bound=type[Law])


def register(name: str, **about: Any) -> Callable[[LawClass], LawClass]:
    """Enter a class in `LAWS`. The keywords are the fields of `Family`."""

    def enter(law: LawClass) -> LawClass:
        LAWS[name] = Family(name, law, **about)
        return law

    return enter


def families_for(law: str, *, whole_test: bool = False) -> tuple[Family, ...]:
    """The law of this name, or those that "auto" tries on a series or on a `whole_test`."""
    name = str(law).strip().lower().replace("-", "_").replace(" ", "_")
    if name == "auto":
        tried = ("series", "tests") if whole_test else ("series",)
        return tuple(family for family in LAWS.values() if family.auto in tried)
    if name not in LAWS:
        raise InputError(f'No law is called "{law}". Use auto, {", ".join(LAWS)}.', "law")
    return (LAWS[name],)


# In forecasts, the more a curve bends, and above all upward, the smaller its weight.
_EXPONENT = Range("n", 0.1, 3.0)
_TAUS = (0.12, 0.25, 0.45, 0.8, 1.5, 3)


@register("constant", equation="", size=None, odds=3.0, auto="series", variants=Variants([10]))
@dataclass(frozen=True)
class Constant:
    """No trend."""

    def shape(self, age: FloatArray) -> FloatArray:
        return np.zeros_like(age)


@register(
    "linear",
    equation="{rate} × t",
    size="rate",
    auto="series",
    variants=Variants([15], steady_weight=1),
)
@dataclass(frozen=True)
class Linear:
    """A steady rate."""

    def shape(self, age: FloatArray) -> FloatArray:
        return age


@register(
    "power",
    equation="{F} × t^{n}",
    size="F",
    ranges=(_EXPONENT,),
    odds=4.0,
    auto="series",
    variants=Variants(
        [0.4, 0.6, 1, 2, 3, 6, 0.7, 0.3],
        [[0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.3, 1.8]],
        from_new=True,
    ),
)
@dataclass(frozen=True)
class Power:
    """Corrosion, t^n: slowing under a protective layer for n < 1, speeding up for n > 1."""

    exponent: Parameter

    def shape(self, age: FloatArray) -> FloatArray:
        return age**self.exponent


@register(
    "power_tail",
    equation="{F} × t^{n}, straight after t = {knee}",
    size="F",
    ranges=(_EXPONENT, Range("knee", 0.03, 1.0, is_time=True)),
    variants=Variants([6] * 4, [[0.3, 0.3, 0.5, 0.5], [0.08, 0.25, 0.3, 0.7]], from_new=True),
)
@dataclass(frozen=True)
class PowerTail:
    """Long-term corrosion: t^n until `knee`, then on at the rate reached there."""

    exponent: Parameter
    knee: Parameter

    def shape(self, age: FloatArray) -> FloatArray:
        tail = np.maximum(age / self.knee - 1, 0)
        return np.minimum(age, self.knee) ** self.exponent * (1 + self.exponent * tail)


@register(
    "asymptotic",
    equation="{plateau} × (1 - exp(-t / {tau}))",
    size="plateau",
    ranges=(Range("tau", 0.03, 5.0, is_time=True),),
    auto="series",
    # A gentle curve does not prove a plateau, which would promise an endless life. So if the rate
    # fell to a share s over the record, a forecast keeps at least s^3 of the present rate.
    variants=Variants(
        [0.03, 0.2, 1.4, 4, 9, 13],
        [_TAUS],
        exact_weight_factor=2,
        least_rate=[np.exp(-3 / t) for t in _TAUS],
    ),
)
@dataclass(frozen=True)
class Asymptotic:
    """Kern-Seaton fouling: deposit grows until removal balances it, 1 - exp(-t / tau)."""

    tau: Parameter

    def shape(self, age: FloatArray) -> FloatArray:
        return -np.expm1(-age / self.tau)


@register(
    "exponential",
    equation="{scale} × (exp(t / {tau}) - 1)",
    size="scale",
    ranges=(Range("tau", 0.08, 5.0, is_time=True),),
    odds=0.5,
    auto="series",
    variants=Variants(
        [0.04, 0.2, 0.5, 1, 1.6], [[0.25, 0.4, 0.65, 1.1, 2.5]], exact_weight_factor=8
    ),
)
@dataclass(frozen=True)
class Exponential:
    """Damage that feeds itself, exp(t / tau) - 1; straight after 50 tau, so as to stay finite."""

    tau: Parameter

    def shape(self, age: FloatArray) -> FloatArray:
        folds = age / self.tau
        capped = np.minimum(folds, 50)
        return np.exp(capped) * (1 + folds - capped) - 1


@register(
    "speed_up",
    equation="{rate} × t, and {factor} times as fast after t = {knee}",
    size="rate",
    ranges=(Range("factor", 1.0, 30.0), Range("knee", 0.1, 1.0, is_time=True)),
    variants=Variants(
        [0.3] * 6 + [0.1],
        [[2.5, 5] * 3 + [8], [0.55, 0.55, 0.75, 0.75, 0.9, 0.9, 0.96]],
        speed_up=True,
    ),
)
@dataclass(frozen=True)
class SpeedUp:
    """A steady rate that becomes `factor` times as fast at `knee`."""

    factor: Parameter
    knee: Parameter

    def shape(self, age: FloatArray) -> FloatArray:
        return age + (self.factor - 1) * np.maximum(age - self.knee, 0)


@register("square_root", equation="{F} × √t", size="F", auto="tests")
@dataclass(frozen=True)
class SquareRoot:
    """Wear that diffusion controls, as in oxidation."""

    def shape(self, age: FloatArray) -> FloatArray:
        return np.sqrt(age)


@register(
    "logarithmic",
    equation="{scale} × log(1 + t / {tau})",
    size="scale",
    ranges=(Range("tau", 0.003, 2.0, is_time=True),),
    auto="tests",
)
@dataclass(frozen=True)
class Logarithmic:
    """Ageing that slows but never stops, log(1 + t / tau)."""

    tau: Parameter

    def shape(self, age: FloatArray) -> FloatArray:
        return np.log1p(age / self.tau)
