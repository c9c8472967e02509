"""The units that the jobs understand, beyond the lengths and times of the tables room."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from wearcast.core.arrays import FloatArray
from wearcast.core.clock import Clock
from wearcast.tables.units import factor

# Kelvin = scale * reading + zero.
KELVIN = {"C": (1.0, 273.15), "K": (1.0, 0.0), "F": (5 / 9, 459.67 * 5 / 9)}
KILOGRAMS_A_SECOND = {"kg/s": 1.0, "kg/h": 1 / 3600, "t/h": 1 / 3.6, "lb/h": 0.45359237 / 3600}
CUBIC_METRES_A_SECOND = {"m3/h": 1 / 3600, "l/min": 1e-3 / 60, "gpm": 3.785411784e-3 / 60}
RESISTANCE = {"m²K/W": 1.0, "m²K/kW": 1e-3, "h ft²F/Btu": 0.1761102}

_SPELLINGS = {
    "C": ("degC", "celsius"),
    "F": ("degF", "fahrenheit"),
    "kg/h": ("kg/hr",),
    "t/h": ("t/hr", "tph"),
    "lb/h": ("lb/hr",),
    "m3/h": ("m3/hr",),
    "m²K/W": ("m²C/W", "Km²/W"),
    "m²K/kW": ("m²C/kW", "Km²/kW"),
    "h ft²F/Btu": ("hr ft²F/Btu", "ft²hF/Btu"),
}


def unit_called(text: object, units: Iterable[str]) -> str | None:
    """The one of `units` that the text spells, in any case and with any spaces or dots."""
    for unit in units:
        if _plain(str(text)) in map(_plain, (unit, *_SPELLINGS.get(unit, ()))):
            return unit
    return None


def is_length(unit: object) -> bool:
    return factor(str(unit), "mm") != factor(str(unit), "in")


def days_in_step(clock: Clock) -> float | None:
    """How many days make one unit of the time column, if it says."""
    days = factor(clock.unit, "days")
    return days if days != factor(clock.unit, "hours") else None


def whole_days(clock: Clock, numbers: FloatArray) -> Any:
    """Numbers as the user's times, with dates rounded down to the day."""
    times = clock.times(numbers)
    return times.tz_localize(None).normalize() if clock.calendar else times


def _plain(text: str) -> str:
    return re.sub(r"[\s.·⋅*^°_()\[\]-]", "", unicodedata.normalize("NFKC", text)).casefold()
