"""The stresses of a test: how each one speeds up the clock, and the levels that were tested."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, isnan
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, quantity_of
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.questions import listed, quoted

KELVIN_PER_EV = 11_604.518  # The reciprocal of Boltzmann's constant.
RELATIONS = {"arrhenius": "Arrhenius", "power": "inverse power", "exponential": "exponential"}
_FARTHEST_USE = 20  # Use may lie this many times the range of the tested stresses away from them.
_ONE_CHAMBER = 0.08  # The measured stresses of one chamber differ by less than this share.
SAME_LEVEL = 20  # Two stresses are one level if they differ by less than their range over this.
_MOST_LEVELS, _BINS = 16, 4


@dataclass(frozen=True)
class Stress:
    """The clock runs exp(effect × `transform(stress)`) times as fast, where the effect is fitted.

    `use` is the stress in normal use, in the column's `unit`.
    """

    column: str
    relation: str
    unit: str
    use: float = np.nan

    @property
    def parameter(self) -> str:
        """The name of its effect."""
        names = {"power": f"{self.column} exponent", "exponential": f"{self.column} coefficient"}
        return names.get(self.relation, "activation_energy")

    @property
    def domain(self) -> str:
        """The values that `transform` can take, in words."""
        if quantity_of(self.unit) == "temperature":
            return "above absolute zero"
        return "above zero for an inverse power, or else give `stress` as exponential"

    def transform(self, values: Any) -> FloatArray:
        """The regressor: S, ln S or -1/kT. It is NaN where the relation cannot take the value."""
        values = np.asarray(values, float)
        if self.relation == "exponential":
            return values
        if quantity_of(self.unit) == "temperature":
            values = convert(values, self.unit, "K")
        values = np.where(values > 0, values, np.nan)
        return np.log(values) if self.relation == "power" else -KELVIN_PER_EV / values

    def parse_use(self, given: Any) -> float:
        """A value that the user gave, such as 80 or "176 °F", in the column's unit."""
        number, what = read_number(given), f"`use` of {quoted(self.column)}"
        value = convert(number.value, number.unit, self.unit, what, "use")
        if not isfinite(self.transform(value)):
            wanted = "a number" if isnan(value) else self.domain
            raise InputError(f"{what} must be {wanted}; got {quoted(given)}.", "use")
        return float(value)

    def text(self, value: float) -> str:
        return f"{value:.4g} {self.unit}" if self.unit else f"{self.column} {value:.4g}"


def conditions_text(stresses: Sequence[Stress], values: Any) -> str:
    """The stresses in words, as in "85 °C, 60 %"."""
    return ", ".join(each.text(value) for each, value in zip(stresses, values, strict=True))


def varied_stresses(stresses: Sequence[Stress], conditions: FloatArray) -> list[int]:
    """The places of the stresses that need an effect: all but those that stayed at their value in
    use. A test that cannot show one of those effects is refused."""
    regressors = {}
    for at, stress in enumerate(stresses):
        tested, use = stress.transform(conditions[:, at]), stress.transform(stress.use)
        gap = max(tested.min() - use, use - tested.max(), 0)
        if gap > _FARTHEST_USE * np.ptp(tested) + 1e-9 * abs(use):
            raise _cannot_extrapolate(stress, conditions[:, at])
        if np.ptp(tested):
            regressors[at] = tested
    if len(regressors) > 1 and np.linalg.eigvalsh(np.corrcoef([*regressors.values()]))[0] < 1e-3:
        raise InputError(
            f"{listed(stresses[at].column for at in regressors)} change together in this test, so "
            "their effects cannot be told apart. Add units at which only one of them changes.",
            "stress",
        )
    return list(regressors)


def _cannot_extrapolate(stress: Stress, tested: FloatArray) -> InputError:
    low, high, use = tested.min(), tested.max(), stress.text(stress.use)
    if high - low > _ONE_CHAMBER * max(abs(low), abs(high)):
        return InputError(
            f"`use` of {use} is too far from the tested {stress.text(low)} to {stress.text(high)} "
            "to extrapolate. Check its unit.",
            "use",
        )
    return InputError(
        f"{quoted(stress.column)} was tested at one level only, about "
        f"{stress.text(np.median(tested))}, which cannot show how much slower wear is at {use}. "
        "Add units at another level, or leave out `stress` and `use` for the life at the tested "
        "one.",
        "stress",
    )


def stress_levels(conditions: FloatArray, speeds: FloatArray) -> IntArray:
    """Each unit's level of stress, numbered from the lowest of the `speeds` at which they age.

    Close values are one level, as a chamber's measured temperatures are. Stresses that form no
    levels are put in bins by their speeds.
    """
    keys, clustered = np.zeros(len(speeds), int), True
    for values in conditions.T:
        distinct, places = np.unique(values, return_inverse=True)
        gaps = np.diff(distinct, prepend=distinct[0])
        new_level = gaps > np.ptp(distinct) / SAME_LEVEL
        clustered &= gaps[~new_level].sum() <= np.ptp(distinct) / 2
        keys = keys * (SAME_LEVEL + 1) + new_level.cumsum()[places]
    if not clustered or len(np.unique(keys)) > _MOST_LEVELS:
        keys = speeds.argsort().argsort() * _BINS // len(speeds)
    keys = np.unique(keys, return_inverse=True)[1]
    mean_speeds = np.bincount(keys, speeds) / np.bincount(keys)
    return mean_speeds.argsort().argsort()[keys]
