"""The columns that only a thickness register has, and which row of each speaks for a point."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.measures.units import quantity_of
from wearcast.jobs.thickness.readings import location_of
from wearcast.tables import words
from wearcast.tables.schema.columns import one_or_ask
from wearcast.tables.schema.readings.layouts import Layout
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
_KINDS = {"installed": ("dates", "numbers"), "nominal": ("numbers",)}
_FACTORS = ("joint_efficiency", "weld_factor", "y_coefficient")
OPTIONS = tuple(option for option in _HEADERS if option != "replaced")


def found_columns(table: Table, given: Mapping[str, Any]) -> dict[str, list[str]]:
    """The columns for each option that was not given. Sizes and marks may come in several."""
    named = [one for value in given.values() for one in np.ravel(np.array(value, object))]
    taken = {column for name in named if isinstance(name, str) for column in table.matching(name)}
    found = {}
    for option in _HEADERS:
        if given.get(option) is None:
            own = [c for c in table.kinds if c not in taken and _is_for(table, c, option)]
            if option == "design_pressure":
                own = [column for column in own if words.holds(column, ("design",))] or own
            if own:
                found[option] = (
                    own if option in ("size", "replaced") else [one_or_ask(table, own, option)]
                )
                taken.update(own)
    return found


def named_column(table: Table, option: Any) -> str | None:
    """The column that an option names, or None if it is a value."""
    return table.column(option) if isinstance(option, str) and table.matching(option) else None


def header_unit(table: Table, column: str) -> tuple[str, str]:
    """A header's name and its unit, which may also be its last word, as in "stress_ksi"."""
    name, unit = split_unit(column)
    *rest, last = column.replace("_", " ").replace(",", " ").split() or [""]
    if not unit and rest and quantity_of(last) in ("pressure", "length"):
        name, unit = " ".join(rest), last
    return name, table.units.get(column, unit)


def units_column(table: Table, quantity: str, about: Collection[str] = ()) -> str | None:
    """A column whose cells are units of this quantity, and whose header has a word of `about`."""
    for column, kind in table.kinds.items():
        if kind == "text" and (not about or words.holds(column, tuple(about))):
            cells = table.frame[column].dropna().unique()
            if 0 < len(cells) < 20 and all(quantity_of(str(cell)) == quantity for cell in cells):
                return column
    return None


def _is_for(table: Table, column: str, option: str) -> bool:
    name, unit = header_unit(table, column)
    said = set(words.plain(name).replace("o d", "od").split())
    needed, allowed = (set(text.split()) for text in _HEADERS[option])
    if not said & needed or said - needed - allowed:
        return False
    if table.kinds[column] not in _KINDS.get(option, (table.kinds[column],)):
        return False
    letter = len("".join(said)) == 1
    # A lone letter may be the name of a point.
    if option in _FACTORS:
        return not letter or (not unit and _are_factors(table))
    if option in ("design_pressure", "allowable_stress"):
        return quantity_of(unit) == "pressure" or not (unit or letter or said == {"allowable"})
    if option == "installed":  # "Original" alone is a wall.
        return table.kinds[column] == "dates" or bool(said - {"initial", "original"})
    if option == "nominal":
        return not unit or quantity_of(unit) == "length"
    return option != "schedule" or table.kinds[column] != "dates"


def _are_factors(table: Table) -> bool:
    """Whether the columns E, W and Y hold a code's few round factors, beside a pressure or a
    stress, and not readings in inches."""
    letters = {column: words.plain(split_unit(column)[0]) for column in table.kinds}
    for column in (column for column, letter in letters.items() if letter in ("e", "w", "y")):
        values = pd.to_numeric(table.frame[column], errors="coerce").dropna().unique()
        if len(values) > 4 or not np.isin((20 * values).round(9), range(8, 21)).all():
            return False
    loads = ("design_pressure", "allowable_stress")
    piped = any(_is_for(table, column, option) for column in table.kinds for option in loads)
    return piped and not {"n", "x"} & set(letters.values())


@dataclass(frozen=True, eq=False)
class RowOwners:
    """Which rows of the table are each asset's, and each location's."""

    layout: Layout
    assets: Sequence[Asset]

    @cached_property
    def locations(self) -> IntArray:
        return pd.factorize(np.fromiter(map(location_of, self.assets), object))[0]

    def latest(self, known: BoolArray) -> IntArray:
        """For each asset, the latest of its rows that are `known`, or -1."""
        times = np.nan_to_num(self.layout.times, nan=-1e300)
        return self._best(np.where(known[self.layout.index], times, np.nan))

    def greatest(self, values: FloatArray) -> IntArray:
        """For each asset, the first of its rows that has the greatest value, or -1."""
        return self._best(values[self.layout.index])

    def _best(self, keys: FloatArray) -> IntArray:
        """Such facts are often typed only once, so a point with none takes its location's."""
        codes = self.layout.naming.codes
        known = np.flatnonzero(~np.isnan(keys) & (codes >= 0))[::-1]
        order = known[np.argsort(keys[known], kind="stable")]
        own, shared = np.full((2, len(self.assets)), -1)
        own[codes[order]] = self.layout.index[order]
        shared[self.locations[codes[order]]] = self.layout.index[order]
        return np.where(own >= 0, own, shared[self.locations])


def at_rows(values: FloatArray, rows: IntArray) -> FloatArray:
    """The values in these rows, with NaN for row -1."""
    return np.append(values, np.nan)[rows]
