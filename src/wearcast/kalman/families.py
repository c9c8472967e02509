"""The laws that a series can be smoothed around, and where to look for their parameters."""

from collections.abc import Callable
from dataclasses import dataclass

from wearcast.core.errors import InputError
from wearcast.kalman import laws


@dataclass(frozen=True)
class Range:
    """A parameter's log-uniform prior. A time is a share of the age at the last reading."""

    name: str
    low: float
    high: float
    is_time: bool = False


@dataclass(frozen=True)
class Family:
    """`size` names the factor before the law's shape; `odds` is its prior weight under "auto"."""

    name: str
    law: Callable[..., laws.Law]
    equation: str
    size: str | None
    ranges: tuple[Range, ...] = ()
    odds: float = 1.0


_EXPONENT = Range("n", 0.1, 3.0)
_LIKELY = (
    Family("constant", laws.Constant, "", None, odds=3.0),
    Family("linear", laws.Linear, "{rate} × t", "rate"),
    Family("power", laws.Power, "{F} × t^{n}", "F", (_EXPONENT,), odds=4.0),
    Family(
        "asymptotic",
        laws.Asymptotic,
        "{plateau} × (1 - exp(-t / {tau}))",
        "plateau",
        (Range("tau", 0.03, 5.0, is_time=True),),
    ),
    Family(
        "exponential",
        laws.Exponential,
        "{scale} × (exp(t / {tau}) - 1)",
        "scale",
        (Range("tau", 0.08, 5.0, is_time=True),),
        odds=0.5,
    ),
)
_POWER_TAIL = Family(
    "power_tail",
    laws.PowerTail,
    "{F} × t^{n}, straight after t = {knee}",
    "F",
    (_EXPONENT, Range("knee", 0.03, 1.0, is_time=True)),
)
# Laws of ageing under stress, which a whole test can tell apart but one series seldom can.
AGEING = (
    Family("square_root", laws.SquareRoot, "{F} × √t", "F"),
    Family(
        "logarithmic",
        laws.Logarithmic,
        "{scale} × log(1 + t / {tau})",
        "scale",
        (Range("tau", 0.003, 2.0, is_time=True),),
    ),
)
FAMILIES = {family.name: (family,) for family in (*_LIKELY, _POWER_TAIL, *AGEING)} | {
    "auto": _LIKELY
}


def families_for(law: str) -> tuple[Family, ...]:
    name = str(law).strip().lower().replace("-", "_").replace(" ", "_")
    if name not in FAMILIES:
        raise InputError(f'No law is called "{law}". Use {", ".join(FAMILIES)}.', "law")
    return FAMILIES[name]
