"""The API 570/510-style rule, as an inspector works it on a calculator.

It follows secondary sources and not the standards' text, so its caps are settings.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Signal
from wearcast.core.errors import InputError
from wearcast.screening.history import History

CAPS = {"1": 5.0, "2": 10.0, "3": 10.0, "vessel": 10.0}  # The longest interval, in years.
GROSS = 0.1  # A wall does not grow by this share of itself, nor does a good gauge miss by it.
_SHORT_LIFE, _SHORT_INTERVAL = 4.0, 2.0  # For vessels, in years.


@dataclass(frozen=True)
class Reading:
    time: float = math.nan
    thickness: float = math.nan


@dataclass(frozen=True)
class Working:
    """The three readings that the rule uses. `year` is a year's length on their clock."""

    first: Reading
    previous: Reading
    last: Reading
    year: float

    @classmethod
    def of(cls, time: FloatArray, thickness: FloatArray, year: float) -> "Working":
        """From readings sorted by time and then thickness. Of one date's, the thinnest counts."""
        places = np.unique(time, return_index=True)[1]
        found = [Reading(time.item(place), thickness.item(place)) for place in places]
        if len(found) > 1 and found[-1].thickness > (1 + GROSS) * found[-2].thickness:
            found.pop()
        if len(found) < 2:
            return cls(Reading(), Reading(), found[0] if found else Reading(), year)
        return cls(found[0], found[-2], found[-1], year)

    @property
    def long_term_rate(self) -> float:
        return self._rate_since(self.first)

    @property
    def short_term_rate(self) -> float:
        return self._rate_since(self.previous)

    def life(self, required: float) -> float:
        """Years left at the larger rate: infinite without loss, NaN without a rate or a limit."""
        margin = self.last.thickness - required
        rate = max(self.long_term_rate, self.short_term_rate)
        if margin <= 0:
            return 0.0
        return margin * math.inf if rate <= 0 else margin / rate

    def _rate_since(self, then: Reading) -> float:
        return (then.thickness - self.last.thickness) / (self.last.time - then.time) * self.year


def interval(life: float, service_class: str, cap: float) -> tuple[float, str]:
    """Years from the last reading to the next inspection, and what sets them."""
    if life == 0:
        return 0.0, "at limit"
    years, clause = life / 2, "half life"
    if service_class == "vessel" and life < _SHORT_LIFE:
        years, clause = min(life, _SHORT_INTERVAL), "short life"
    return (years, clause) if years < cap else (cap, "cap")


def working_for(history: History, typed: Signal, year: float) -> Working:
    """The rule's working for the part now in service. `typed` is the record before any correction.

    Statistics must not lengthen the rule's interval, so a reading that screening set aside is left
    out only if it is grossly off, and never if it is the last and low.
    """
    signal, kept = history.asset.signal, history.current.signal
    if not len(kept) or not history.measured:
        return Working.of(np.empty(0), np.empty(0), year)
    renewed = max((e.time for e in history.events if e.kind != "shutdown"), default=-np.inf)
    in_life = np.isin(signal.value, kept.value)
    used = (signal.time > renewed) | ((signal.time == renewed) & in_life)
    if len(history.set_aside):
        good = signal.select(used & in_life)
        miss = signal.value / np.interp(signal.time, good.time, good.value) - 1
        last_and_low = (signal.time == signal.time[-1]) & (miss < 0) & (signal.value > 0)
        used &= in_life | (np.abs(miss) <= GROSS) | last_and_low
    return Working.of(typed.time[used], typed.value[used], year)


def class_called(text: object) -> str | None:
    """The key in `CAPS` that a cell such as 2, "Class II" or "Pressure vessel" means."""
    plain = str(text).casefold().replace("class", "").strip().removesuffix(".0")
    plain = {"i": "1", "ii": "2", "iii": "3"}.get(plain, "vessel" if "vessel" in plain else plain)
    return plain if plain in CAPS else None


def caps_from(cap: float | Mapping[object, float] | None) -> dict[str, float]:
    """The cap of each class: one number for them all, or changes to some."""
    changes = cap if isinstance(cap, Mapping) else {} if cap is None else dict.fromkeys(CAPS, cap)
    caps = dict(CAPS)
    for given, years in changes.items():
        if (name := class_called(given)) is None:
            raise InputError(f'No class is called "{given}". Use {", ".join(CAPS)}.', "cap")
        if not 0 < years <= 100:
            raise InputError(f"A cap is a number of years, above 0 and to 100; got {years}.", "cap")
        caps[name] = float(years)
    return caps


def in_words(caps: Mapping[str, float]) -> dict[str, str]:
    """The rule and its settings, to print beside the answer."""
    named = {(name if name == "vessel" else f"class {name}"): cap for name, cap in caps.items()}
    rule = (
        "API 570/510-style. Life = (last - required) / the larger of the long- and short-term "
        "rates. Next inspection = last reading + half the life, up to the cap."
    )
    if "vessel" in caps:
        rule += (
            f" A vessel with under {_SHORT_LIFE:g} years left gets its whole life, up to "
            f"{_SHORT_INTERVAL:g} years."
        )
    return {"Rule": rule, "Caps": "; ".join(f"{k}: {cap:g} years" for k, cap in named.items())}
