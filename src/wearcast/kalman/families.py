"""What is known about a law besides its shape. The laws themselves are in `laws`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from wearcast.core.arrays import FloatArray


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
    are in record lengths. The weights of all laws add up to about 100; `if_exact` multiplies them
    for a record that follows its law exactly, and `if_steady` is the law's share among records that
    wear steadily in small random steps.
    """

    weights: Sequence[float]
    parameters: Sequence[Sequence[float]] = ()
    if_exact: float = 1.0
    if_steady: float = 0.0
    # Whether age counts from when the asset was new, and not from its first reading.
    from_new: bool = False
    # The least share of its present rate that each curve keeps in a forecast.
    least_rate: Sequence[float] | float = 0.0
    # Whether the law is a speed-up, whose size is the change there would have been without it.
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
