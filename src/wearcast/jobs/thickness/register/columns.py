"""Finding the columns that only a thickness register has, by their headers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.measures.units import quantity_of
from wearcast.tables import words
from wearcast.tables.schema.columns import (
    columns_of,
    is_keyword,
    matching_columns,
    one_or_ask,
    without_unit,
)
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

# For each option, the words of which its header must have one, and the others that it may have.
# Any further word makes it something else, as in "Insulation class" or "Operating pressure".
_HEADERS = {
    "structural_minimum": (
        "structural struct struc tstruct 结构最小壁厚",
        "minimum min t tmin thickness thk wall required req limit api 574",
    ),
    "size": (
        "nps dn nb od size bore diameter dia diam 公称直径 外径 管径",
        "nominal nom pipe line outside outer external d do",
    ),
    "schedule": ("schedule sch sched", "pipe wall no number"),
    "design_pressure": (
        "pressure press mawp p 设计压力",
        "design des internal gauge max maximum line pipe",
    ),
    "allowable_stress": (
        "stress allowable s sa sh 许用应力",
        "allow allowed design basic max maximum material hot at temp temperature",
    ),
    "joint_efficiency": ("efficiency eff quality e", "joint weld factor longitudinal seam j"),
    "weld_factor": ("reduction w", "weld joint strength factor"),
    "y_coefficient": ("y", "coefficient coeff factor"),
    "nominal": (
        "nominal nom tnom original initial built 公称壁厚 公称厚度 原始壁厚 原始厚度",
        "as t thickness thk thick wall wt pipe",
    ),
    "installed": (
        "installed installation install initial original service commissioned commissioning built "
        "投用日期 安装日期",
        "in date year on of since start pipe spool line component equipment",
    ),
    "service_class": (
        "class 级别 管道级别",
        "piping pipe service api 570 510 inspection circuit",
    ),
    "replaced": ("replaced renewed", "spool pipe component date on y n yes no"),
}
DESIGN_OPTIONS = tuple(option for option in _HEADERS if option != "replaced")
TABLE_OPTIONS = ("asset", "time", "value", "below", "group", "events")
# For each option that is in a unit of pressure, the words that head a column of its units.
UNIT_HEADERS = {"design_pressure": ("pressure", "p"), "allowable_stress": ("stress", "s")}


def guess_columns(table: Table, options: Mapping[str, Any]) -> dict[str, list[str]]:
    """The columns for each option that was not given, and under "replaced" those that mark a
    replacement. Only those marks and the pipe's size may come in several columns."""
    taken = matching_columns(table, *(options[name] for name in (*TABLE_OPTIONS, *DESIGN_OPTIONS)))
    wanted = [option for option in DESIGN_OPTIONS if options[option] is None]
    if not is_keyword(table, options["events"], "none"):
        wanted.append("replaced")
    guessed = {}
    for option in wanted:
        found = [c for c in columns_of(table, besides=taken) if _is_headed_for(table, c, option)]
        if option == "design_pressure":
            found = words.holding(found, ("design",)) or found
        if found:
            several = option in ("size", "replaced")
            guessed[option] = found if several else [one_or_ask(table, found, option)]
            taken += found
    return guessed


def name_and_unit(table: Table, column: str) -> tuple[str, str]:
    """A header's name and its unit, which may also be its last word, as in "stress_ksi"."""
    name, unit = split_unit(column)
    *rest, last = column.replace("_", " ").replace(",", " ").split() or [""]
    if not unit and rest and quantity_of(last) in ("pressure", "length"):
        name, unit = " ".join(rest), last
    return name, table.units.get(column, unit)


def pressure_units_column(table: Table, option: str) -> str | None:
    """The column whose cells give, row by row, the unit of the design pressure or the stress."""
    for column in words.holding(columns_of(table, "text"), UNIT_HEADERS.get(option, ())):
        cells = table.frame[column].dropna().unique()
        if 0 < len(cells) < 20 and all(quantity_of(str(cell)) == "pressure" for cell in cells):
            return column
    return None


def _is_headed_for(table: Table, column: str, option: str) -> bool:
    (name, unit), kind = name_and_unit(table, column), table.kinds[column]
    header = set(words.plain(name).replace("o d", "od").split())
    needed, allowed = (set(text.split()) for text in _HEADERS[option])
    if not header & needed or header - needed - allowed:
        return False
    one_letter = len("".join(header)) == 1  # It may be the name of a point, such as E for east.
    match option:
        case "joint_efficiency" | "weld_factor" | "y_coefficient":
            return not one_letter or (not unit and _letters_are_factors(table))
        case "design_pressure" | "allowable_stress":
            vague = one_letter or header == {"allowable"}
            return quantity_of(unit) == "pressure" if unit else not vague
        case "installed":  # "Original" alone is a wall, unless it holds dates.
            return kind == "dates" or (kind == "numbers" and bool(header - {"initial", "original"}))
        case "nominal":
            return kind == "numbers" and (not unit or quantity_of(unit) == "length")
    return option != "schedule" or kind != "dates"


def _letters_are_factors(table: Table) -> bool:
    """Whether the columns E, W and Y hold the pipe formula's factors, and not readings in inches.

    Factors take a few values, in steps of 0.05 from 0.4 to 1, and stand beside a pressure or a
    stress. A column N or X shows that the letters are compass points or axes.
    """
    letters = {column: words.plain(without_unit(column)) for column in table.kinds}
    for column in (column for column, letter in letters.items() if letter in ("e", "w", "y")):
        values = pd.to_numeric(table.frame[column], errors="coerce").dropna().unique()
        if len(values) > 4 or not np.isin((20 * values).round(9), range(8, 21)).all():
            return False
    has_pressure = any(_is_headed_for(table, c, option) for c in letters for option in UNIT_HEADERS)
    return has_pressure and not {"n", "x"} & set(letters.values())
