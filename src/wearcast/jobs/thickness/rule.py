"""The API 570/510-style rule, as an inspector works it on a calculator.

It follows secondary sources and not the standards' text, so its caps are settings.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.jobs.thickness.readings import GROSS, WallReadings

CAPS = {"1": 5.0, "2": 10.0, "3": 10.0, "vessel": 10.0}  # The longest interval, in years.
_SHORT_LIFE, _SHORT_INTERVAL = 4.0, 2.0  # For vessels, in years.


@dataclass(frozen=True, eq=False)
class Working:
    """For each point, the times and thicknesses of the three readings that the rule uses.

    Each array has the rows first, previous and last, with NaN where there is no such reading.
    `rows` are the last readings' rows in their source, and `year` is a year's length on the clock.
    """

    time: FloatArray
    thickness: FloatArray
    rows: IntArray
    year: float

    @classmethod
    def of(cls, readings: WallReadings, thickness: FloatArray, year: float) -> "Working":
        """A last reading that has grown grossly is passed over."""
        first, last = readings.ends
        time, thickness = np.append(readings.time, np.nan), np.append(thickness, np.nan)
        last = last - (
            (last > first) & (thickness[last] > (1 + GROSS) * thickness[np.maximum(last, 0) - 1])
        )
        places = np.array([*np.where(last > first, [first, last - 1], -1), last])
        return cls(time[places], thickness[places], np.append(readings.rows, 0)[last], year)

    @property
    def rates(self) -> FloatArray:
        """The long-term and the short-term loss in a year."""
        lost = self.thickness[:2] - self.thickness[2]
        return lost / (self.time[2] - self.time[:2]) * self.year

    def life(self, required: FloatArray) -> FloatArray:
        """Years left at the larger rate: infinite without loss, NaN without a rate or a limit."""
        margin, rate = self.thickness[2] - required, self.rates.max(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(margin <= 0, 0.0, margin / np.where(rate <= 0, 0.0, rate))


def intervals(life: FloatArray, vessel: BoolArray, cap: FloatArray) -> tuple[FloatArray, Any]:
    """Years from each last reading to the next inspection, and what sets them."""
    short = vessel & (life < _SHORT_LIFE)
    years = np.where(short, np.minimum(life, _SHORT_INTERVAL), life / 2)
    causes = [life == 0, ~(years < cap), short]
    return np.fmin(years, cap), np.select(causes, ["at limit", "cap", "short life"], "half life")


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
        "rates. Next inspection = last reading + half the life, up to the longest interval."
    )
    if "vessel" in caps:
        rule += (
            f" A vessel with under {_SHORT_LIFE:g} years left gets its whole life, up to "
            f"{_SHORT_INTERVAL:g} years."
        )
    return {"Rule": rule, "Caps": "; ".join(f"{k}: {cap:g} years" for k, cap in named.items())}
