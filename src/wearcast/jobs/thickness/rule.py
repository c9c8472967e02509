"""The API 570/510-style rule, as an inspector works it on a calculator.

It follows secondary sources and not the standards' text, so its caps are settings.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.jobs.thickness.readings import GROSS_ERROR, WallReadings
from wearcast.tables.schema.codes import by_code

CAPS = {"1": 5.0, "2": 10.0, "3": 10.0, "vessel": 10.0}  # The longest interval, in years.
STRICTEST_CLASS = "1"
_SHORT_LIFE, _SHORT_INTERVAL = 4.0, 2.0  # For vessels, in years.


class RuleReading(NamedTuple):
    """One reading of each point, with NaN where it has no such reading."""

    time: FloatArray
    wall: FloatArray


class RuleWorking(NamedTuple):
    """The three readings that the rule uses. `year` is a year's length on the clock."""

    first: RuleReading
    previous: RuleReading
    last: RuleReading
    year: float

    @classmethod
    def of(cls, readings: WallReadings, walls: FloatArray, year: float) -> "RuleWorking":
        """`walls` are the typed readings or the corrected ones. A last reading that has grown
        grossly is passed over."""

        def reading(places: IntArray) -> RuleReading:
            return RuleReading(by_code(readings.time, places), by_code(walls, places))

        first, last = readings.first_and_last
        previous = np.where(last > first, last - 1, -1)
        last = last - (reading(last).wall > (1 + GROSS_ERROR) * reading(previous).wall)
        first, previous = np.where(last > first, [first, last - 1], -1)
        return cls(reading(first), reading(previous), reading(last), year)

    @property
    def long_term_rate(self) -> FloatArray:
        return self._yearly_loss_since(self.first)

    @property
    def short_term_rate(self) -> FloatArray:
        return self._yearly_loss_since(self.previous)

    @property
    def larger_rate(self) -> FloatArray:
        return np.maximum(self.long_term_rate, self.short_term_rate)

    def life(self, required: FloatArray) -> FloatArray:
        """Years left at the larger rate: infinite without loss, NaN without a rate or a limit."""
        margin, rate = self.last.wall - required, self.larger_rate
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(margin <= 0, 0.0, margin / np.where(rate <= 0, 0.0, rate))

    def _yearly_loss_since(self, earlier: RuleReading) -> FloatArray:
        return (earlier.wall - self.last.wall) / (self.last.time - earlier.time) * self.year


def intervals(
    life: FloatArray, vessel: BoolArray, cap: FloatArray
) -> tuple[FloatArray, np.ndarray]:
    """Years from each last reading to the next inspection, and the clause that sets them."""
    short = vessel & (life < _SHORT_LIFE)
    years = np.where(short, np.minimum(life, _SHORT_INTERVAL), life / 2)
    clauses = {"at limit": life == 0, "cap": ~(years < cap), "short life": short}
    return np.fmin(years, cap), np.select(list(clauses.values()), list(clauses), "half life")


def class_named(text: object) -> str:
    """The key in `CAPS` that a cell such as 2, "Class II" or "Pressure vessel" means, if any."""
    plain = str(text).casefold().replace("class", "").strip().removesuffix(".0")
    plain = {"i": "1", "ii": "2", "iii": "3"}.get(plain, "vessel" if "vessel" in plain else plain)
    return plain if plain in CAPS else ""


def caps_from(cap: float | Mapping[object, float] | None) -> dict[str, float]:
    """The cap of each class, given one number for them all, or changes to some."""
    changes = cap if isinstance(cap, Mapping) else {} if cap is None else dict.fromkeys(CAPS, cap)
    caps = dict(CAPS)
    for given, years in changes.items():
        if not (name := class_named(given)):
            raise InputError(f'No class is called "{given}". Use {", ".join(CAPS)}.', "cap")
        if not 0 < years <= 100:
            raise InputError(f"A cap is a number of years, above 0 and to 100; got {years}.", "cap")
        caps[name] = float(years)
    return caps


def rule_in_words(caps: Mapping[str, float]) -> dict[str, str]:
    """The rule and the caps of the classes in use, to print beside the answer."""
    rule = (
        "API 570/510-style. Life = (last - required) / the larger of the long- and short-term "
        "rates. Next inspection = last reading + half the life, up to the longest interval."
    )
    if "vessel" in caps:
        rule += (
            f" A vessel with under {_SHORT_LIFE:g} years left gets its whole life, up to "
            f"{_SHORT_INTERVAL:g} years."
        )
    labels = {name: name if name == "vessel" else f"class {name}" for name in sorted(caps)}
    return {"Rule": rule, "Caps": "; ".join(f"{labels[n]}: {caps[n]:g} years" for n in labels)}
