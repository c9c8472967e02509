"""The columns of stress in a table: those that the user names, and those that must be asked about.

Pooling units that were under different stresses would give a wrong life. So a column that looks or
acts like a stress must be named as one, or as none. `readings` is a frame with each reading's
`unit`, `age`, `value` and source `row`.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, quantity_of
from wearcast.core.notes import Note
from wearcast.jobs.lifetime.stresses import RELATIONS, SAME_LEVEL, Stress
from wearcast.tables import words
from wearcast.tables.questions import Question, listed, quoted
from wearcast.tables.schema.codes import block_heads
from wearcast.tables.table import Table

_TEMPERATURE = words.phrases("temp, temperature, temperatur, temperatura, 温度")
_STRESS = words.phrases("stress, humidity, rh, voltage, volts, load, 湿度, 电压, 应力")
_SETTING = re.compile(r"\d ?(°|℃|%|deg|(C|F|K|[mk]?[VAWN]|[kM]Pa|psi|bar|rpm|Hz)\b)")


def named_stresses(table: Table, options: Mapping[str, Any]) -> tuple[list[Stress], list[str]]:
    """The stresses that the user named, and the columns that the user said are not stresses."""
    given, use = options["stress"], options["use"]
    if isinstance(given, str | list | tuple):
        given = dict.fromkeys([given] if isinstance(given, str) else given, "")
    if not isinstance(use or {}, Mapping):
        if len(given or {}) != 1:
            raise InputError("`use` must name each stress, as `use=Temperature=40`.", "use")
        use = dict.fromkeys(given, use)
    relations = {table.column(name, "stress"): how for name, how in (given or {}).items()}
    in_use = {table.column(name, "use"): level for name, level in (use or {}).items()}
    ignored = [column for column, how in relations.items() if str(how).lower() == "none"]
    stresses = []
    for column in relations | in_use:
        if column in ignored:
            continue
        if column not in in_use:
            message = f"What is {quoted(column)} in normal use? Give it as `use={column}=VALUE`."
            raise Question(message, "use")
        is_temperature = _is_temperature(table, column)
        named = relations.get(column) or ("arrhenius" if is_temperature else "power")
        relation = words.plain(str(named)).removeprefix("inverse ").removesuffix(" law")
        if relation not in RELATIONS:
            message = f"No relation is called {quoted(named)}. Use {listed(RELATIONS, 'or')}."
            raise InputError(message, "stress")
        unit = table.units.get(column, "")
        if relation == "arrhenius" or (is_temperature and relation == "power"):
            unit = _temperature_unit(table, column, options["temperature_unit"])
        stress = Stress(column, relation, unit)
        stresses.append(replace(stress, use=stress.parse_use(in_use[column])))
    if sum(stress.relation == "arrhenius" for stress in stresses) > 1:
        raise InputError("Only one stress, the temperature, can follow Arrhenius.", "stress")
    return stresses, ignored


def stress_values(
    table: Table, stress: Stress, readings: pd.DataFrame, notes: list[Note]
) -> FloatArray:
    """The stress at each reading. One that is typed once holds for the rest of its unit, and one
    in merged cells for the units below it."""
    unit, age, rows = (readings[name].to_numpy() for name in ("unit", "age", "row"))
    cells, places = table.numbers(stress.column, "stress"), table.rows.searchsorted(rows)
    typed = np.isfinite(cells)
    heads, stated = block_heads(typed, cells), np.bincount(unit, typed[places]) > 0
    if heads is not None and stated.mean() <= 0.5 and np.diff(cells[typed]).all():
        cells = cells[heads]
        message = f"Rows with no {quoted(stress.column)} were given the one above."
        notes.append(Note("assumed", message))
    values = pd.Series(cells[places]).groupby(unit).ffill().groupby(unit).bfill().to_numpy()
    tested = values[(age > 0) & np.isfinite(values)]
    # No time has passed at age zero, so the stress there, blank or not, does not matter.
    values = np.where(age > 0, values, tested[0] if len(tested) else np.nan)

    if (bad := (age > 0) & ~np.isnan(values) & ~np.isfinite(stress.transform(values))).any():
        place = table.place(stress.column, rows[bad][0])
        raise InputError(f"{place}: {quoted(values[bad][0])} must be {stress.domain}.", "stress")
    differs = np.abs(np.diff(values)) > np.ptp(tested if len(tested) else 0) / SAME_LEVEL
    if (clash := differs & (np.diff(unit) == 0) & (np.diff(age) == 0)).any():
        raise Question(
            f"{table.place(stress.column, rows[1:][clash][0])}: one unit has two stresses at "
            "one age. If names repeat at each level, give `asset` both columns. If each row "
            'is its own specimen, give `asset="none"`.',
            "asset",
        )
    return values


def looks_like_stress(table: Table, column: str) -> bool:
    return _is_temperature(table, column) or words.holds(column, _STRESS)


def acts_like_stress(table: Table, column: str, readings: pd.DataFrame) -> bool:
    """Whether a column holds a few settings, at which the units clearly wear at different rates.

    This is a one-way analysis of variance of the units' log rates. It finds a stress whatever its
    header, as "Tj" or a "Condition" of "85C/85%RH".
    """
    codes, labels = table.labels(column)
    if table.kinds[column] == "text":
        holds_settings = all(_SETTING.search(str(label)) for label in labels)
    else:
        holds_settings = table.kinds[column] == "numbers" and not set(labels) <= {0, 1}
    if not holds_settings:
        return False
    later = readings["age"] > readings["age"].min()
    readings = readings.assign(
        level=codes[table.rows.searchsorted(readings["row"])],
        wear=(readings["value"] - readings["value"][~later].median()).abs(),
    )
    units = readings[later & (readings["level"] >= 0)].groupby("unit")
    rates = units["wear"].sum() / units["age"].sum()
    log_rates = np.log(rates[rates > 0])
    levels = log_rates.groupby(units["level"].first())
    count, dof = levels.ngroups, len(log_rates) - levels.ngroups
    # A second column of ages differs between specimens too, but is no stress.
    if not 1 < count <= dof or readings.groupby("level")["age"].nunique().max() == 1:
        return False
    means = levels.transform("mean")
    between, within = ((means - log_rates.mean()) ** 2).sum(), ((log_rates - means) ** 2).sum()
    f_ratio = between / (count - 1) / max(within / dof, 1e-300)
    return bool(np.ptp(means) > np.log(2) and fdtrc(count - 1, dof, f_ratio) < 1e-3)


def stress_question(table: Table, column: str) -> Question:
    split = "Put each stress in a column of numbers. " if table.kinds[column] == "text" else ""
    return Question(
        f"{table.place(column)}: this looks like a stress that differs between readings. {split}"
        f"Give its value in normal use as `use={column}=VALUE`, or pool all the units "
        f"with `stress={column}=none`.",
        "use",
    )


def _is_temperature(table: Table, column: str) -> bool:
    return bool(_scale_in_header(table, column)) or words.holds(column, _TEMPERATURE)


def _temperature_unit(table: Table, column: str, given: str | None) -> str:
    stated, chosen = _scale_in_header(table, column), _scale_called(given or "")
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


def _scale_in_header(table: Table, column: str) -> str:
    """The temperature scale in a header such as "Oven (°F)", "celsius" or "temp_k", or ""."""
    parts = words.plain(column).split()
    # A lone letter is a scale only beside a word for temperature.
    if len(parts) < 2 or not (words.holds(column, _TEMPERATURE) or parts[0] in ("t", "deg")):
        parts = [part for part in parts if len(part) > 1]
    return next(filter(None, map(_scale_called, [table.units.get(column, ""), *parts])), "")


def _scale_called(label: str) -> str:
    """The usual symbol for a temperature scale, or "" if the label is no such scale."""
    if quantity_of(label) != "temperature":
        return ""
    return next((name for name in ("°C", "°F", "K") if abs(convert(1, label, name) - 1) < 1e-9), "")
