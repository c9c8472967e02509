"""The stresses of a test: their columns, their units, and how each one speeds up the clock."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, isnan
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, quantity_of
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.questions import Question, listed, quoted
from wearcast.tables.table import Table

KELVIN_PER_EV = 11_604.518  # The reciprocal of Boltzmann's constant.
RELATIONS = {"arrhenius": "Arrhenius", "power": "inverse power", "exponential": "exponential"}
_FARTHEST = 20  # Levels count as one if use lies this many times their range away from them.
_APART = 0.08  # Stresses that differ by more than this share are not one chamber's readings.
_TEMPERATURE = ("temp", "temperature", "temperatur", "temperatura", "温度")
_SETTING = re.compile(r"\d ?(°|℃|%|deg|(C|F|K|[mk]?[VAWN]|[kM]Pa|psi|bar|rpm|Hz)\b)")
_STRESS = ("stress", "humidity", "rh", "voltage", "volts", "load", "湿度", "电压", "应力")


@dataclass(frozen=True)
class Stress:
    """The clock runs exp(effect × `transform(stress)`) times as fast, where the effect is fitted.

    `use` is the stress in normal use, in the column's `unit`.
    """

    column: str
    relation: str
    unit: str
    use: float

    @property
    def parameter(self) -> str:
        """The name of its effect."""
        names = {"power": f"{self.column} exponent", "exponential": f"{self.column} coefficient"}
        return names.get(self.relation, "activation_energy")

    def transform(self, values: Any) -> FloatArray:
        """NaN where the relation cannot take the value."""
        values = np.asarray(values, float)
        if self.relation == "exponential":
            return values
        if quantity_of(self.unit) == "temperature":
            values = convert(values, self.unit, "K")
        values = np.where(values > 0, values, np.nan)
        return np.log(values) if self.relation == "power" else -KELVIN_PER_EV / values

    def level(self, given: Any) -> float:
        """A value that the user gave, such as 80 or "176 °F", in the column's unit."""
        value, unit = _quantity(given)
        value = convert(value, unit, self.unit, f"`use` of {quoted(self.column)}", "use")
        if not isfinite(self.transform(value)):
            wanted = "a number" if isnan(value) else self.domain
            message = f"`use` of {quoted(self.column)} must be {wanted}; got {quoted(given)}."
            raise InputError(message, "use")
        return float(value)

    @property
    def domain(self) -> str:
        if quantity_of(self.unit) == "temperature":
            return "above absolute zero"
        return "above zero for an inverse power, or else give `stress` as exponential"

    def text(self, value: float) -> str:
        return f"{value:.4g} {self.unit}" if self.unit else f"{self.column} {value:.4g}"


def conditions_text(stresses: Sequence[Stress], values: Any) -> str:
    """As "85 °C, 60 %"."""
    return ", ".join(each.text(value) for each, value in zip(stresses, values, strict=True))


def read_stresses(
    table: Table, stress: Any, use: Any, temperature_unit: str | None
) -> tuple[list[Stress], list[str]]:
    """The stresses that the user named, and the columns that the user said are not stresses."""
    if isinstance(stress, str | list | tuple):
        stress = dict.fromkeys([stress] if isinstance(stress, str) else stress, "")
    if not isinstance(use or {}, Mapping):
        if len(stress or {}) != 1:
            raise InputError("`use` must name each stress, as `use=Temperature=40`.", "use")
        use = dict.fromkeys(stress, use)
    relations = {table.column(name, "stress"): how for name, how in (stress or {}).items()}
    levels = {table.column(name, "use"): level for name, level in (use or {}).items()}
    ignored = [column for column, how in relations.items() if str(how).lower() == "none"]
    stresses = []
    for column in dict.fromkeys([*relations, *levels]):
        if column in ignored:
            continue
        if column not in levels:
            raise Question(
                f"What is {quoted(column)} in normal use? Give it as `use={column}=VALUE`.", "use"
            )
        hot = is_temperature(table, column)
        relation = _relation(relations.get(column) or ("arrhenius" if hot else "power"))
        unit = table.units.get(column, "")
        if relation == "arrhenius" or (hot and relation == "power"):
            unit = _temperature_unit(table, column, temperature_unit)
        level = Stress(column, relation, unit, np.nan).level(levels[column])
        stresses.append(Stress(column, relation, unit, level))
    if sum(each.relation == "arrhenius" for each in stresses) > 1:
        raise InputError("Only one stress, the temperature, can follow Arrhenius.", "stress")
    return stresses, ignored


def check_levels(stresses: Sequence[Stress], conditions: FloatArray) -> list[int]:
    """The stresses whose effect can be fitted. One that never left its value in use needs none."""
    varied = []
    for at, stress in enumerate(stresses):
        tested, use = stress.transform(conditions[:, at]), stress.transform(stress.use)
        gap = max(tested.min() - use, use - tested.max(), 0)
        if gap > _FARTHEST * np.ptp(tested) + 1e-9 * abs(use):
            low, high = conditions[:, at].min(), conditions[:, at].max()
            if high - low > _APART * max(abs(low), abs(high)):
                raise InputError(
                    f"`use` of {stress.text(stress.use)} is too far from the tested "
                    f"{stress.text(low)} to {stress.text(high)} to extrapolate. Check its unit.",
                    "use",
                )
            raise InputError(
                f"{quoted(stress.column)} was tested at one level only, about "
                f"{stress.text(np.median(conditions[:, at]))}, which cannot show how much slower "
                f"wear is at {stress.text(stress.use)}. Add units at another level, or leave out "
                "`stress` and `use` for the life at the tested one.",
                "stress",
            )
        varied += [at] if np.ptp(tested) else []
    columns = [stresses[at].transform(conditions[:, at]) for at in varied]
    if len(varied) > 1 and np.linalg.eigvalsh(np.corrcoef(columns))[0] < 1e-3:
        raise InputError(
            f"{listed(stresses[at].column for at in varied)} change together in this test, so "
            "their effects cannot be told apart. Add units at which only one of them changes.",
            "stress",
        )
    return varied


def is_temperature(table: Table, column: str) -> bool:
    return bool(_stated_scale(table, column)) or words.holds(column, _TEMPERATURE)


def looks_like_stress(table: Table, column: str) -> bool:
    return is_temperature(table, column) or words.holds(column, _STRESS)


def acts_like_stress(
    table: Table, column: str, rows: IntArray, unit: IntArray, age: FloatArray, value: FloatArray
) -> bool:
    """Whether a column holds a few settings, at which the units clearly wear at different rates.

    This finds a stress whatever its header, as "Tj" or a "Condition" of "85C/85%RH".
    """
    codes, labels = table.labels(column)
    if table.kinds[column] == "text":
        settings = all(_SETTING.search(str(label)) for label in labels)
    else:
        settings = table.kinds[column] == "numbers" and not set(labels) <= {0, 1}
    wear = np.abs(value - np.median(value[age == age.min()]))
    readings = pd.DataFrame(
        {"level": codes[table.rows.searchsorted(rows)], "age": age, "wear": wear}
    )
    units = readings[(age > age.min()) & (readings["level"] >= 0)]
    units = units.groupby(unit[units.index]).agg({"level": "first", "age": "sum", "wear": "sum"})
    rates = np.log((units["wear"] / units["age"]).loc[lambda rate: rate > 0])
    levels = rates.groupby(units["level"])
    count, freedom = levels.ngroups, len(rates) - levels.ngroups
    # A second column of ages differs between specimens too, but is no stress.
    ages = readings.groupby("level")["age"].nunique()
    if not settings or not 1 < count <= freedom or ages.max() == 1:
        return False
    means = levels.transform("mean")
    between, within = ((means - rates.mean()) ** 2).sum(), ((rates - means) ** 2).sum()
    ratio = between / (count - 1) / max(within / freedom, 1e-300)
    return bool(np.ptp(means) > np.log(2) and fdtrc(count - 1, freedom, ratio) < 1e-3)


def _relation(given: Any) -> str:
    name = words.plain(str(given)).removeprefix("inverse ").removesuffix(" law")
    if name not in RELATIONS:
        message = f"No relation is called {quoted(given)}. Use {listed(RELATIONS, 'or')}."
        raise InputError(message, "stress")
    return name


def _stated_scale(table: Table, column: str) -> str:
    """The temperature scale in a header such as "Oven (°F)", "celsius" or "temp_k"."""
    parts = words.plain(column).split()
    symbols = len(parts) > 1 and (words.holds(column, _TEMPERATURE) or parts[0] in ("t", "deg"))
    labels = [table.units.get(column, ""), *(p for p in parts if len(p) > 1 or symbols)]
    return next(filter(None, map(_scale_called, labels)), "")


def _scale_called(label: str) -> str:
    if quantity_of(label) != "temperature":
        return ""
    return next((name for name in ("°C", "°F", "K") if abs(convert(1, label, name) - 1) < 1e-9), "")


def _temperature_unit(table: Table, column: str, given: str | None) -> str:
    stated, chosen = _stated_scale(table, column), _scale_called(given or "")
    if given and not chosen:
        message = f"`temperature_unit` must be C, F or K; got {quoted(given)}."
        raise InputError(message, "temperature_unit")
    if stated and chosen and stated != chosen:
        message = f"its header says {stated}, but `temperature_unit` says {chosen}. Correct one."
        raise InputError(f"{table.place(column)}: {message}", "temperature_unit")
    if not stated and not chosen:
        raise Question(
            f"{table.place(column)}: is this temperature in °C, °F or kelvin? Put the unit in its "
            "header, or give `temperature_unit` as C, F or K.",
            "temperature_unit",
            ("C", "F", "K"),
        )
    return stated or chosen


def _quantity(given: Any) -> tuple[float, str]:
    point, comma, unit = read_number(given)
    return comma if isnan(point) else point, unit
