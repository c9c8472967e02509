"""A register's design data: pipe data, nominal walls, installation dates and classes."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor, quantity_of
from wearcast.core.notes import Note
from wearcast.core.register import Register, label_codes
from wearcast.jobs.thickness.readings import location_of
from wearcast.jobs.thickness.register import pipes
from wearcast.jobs.thickness.register.columns import name_and_unit, pressure_units_column
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.codes import by_code
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.table import Table

# What messages call each option, and an example of its value.
WORDING = {
    "size": ("pipe size", "NPS 6"),
    "design_pressure": ("design pressure", "4 MPa"),
    "allowable_stress": ("allowable stress", "138 MPa"),
    "structural_minimum": ("structural minimum", "2.8 mm"),
    "nominal": ("nominal wall", "7.11 mm"),
    "joint_efficiency": ("joint efficiency", "0.85"),
    "weld_factor": ("weld strength reduction factor", "1"),
    "y_coefficient": ("coefficient Y", "0.4"),
}
_HIGHEST_STRESS = 1000  # MPa. A higher one is in another unit, and would give far too thin a wall.


@dataclass(frozen=True, eq=False)
class DesignData:
    """Each option is in some `columns` of the table, or has one of the `values` for all rows.

    The first methods choose the row that speaks for each point. The others read an option, giving
    a checked value for each row, or NaN where it is blank or was not given.
    """

    table: Table
    register: Register
    layout: Layout
    columns: Mapping[str, list[str]]
    values: Mapping[str, Any]

    def __contains__(self, option: str) -> bool:
        return option in self.columns or option in self.values

    @cached_property
    def locations(self) -> IntArray:
        """A code for each point's location."""
        return label_codes(map(location_of, self.register.assets))

    def greatest_rows(self, values: FloatArray) -> IntArray:
        """For each point, the first of its rows that has the greatest value, or -1."""
        return self._rows_with_greatest(values[self.layout.index])

    def latest_rows(self, eligible: BoolArray) -> IntArray:
        """For each point, the latest of its rows that are eligible, or -1."""
        times = np.nan_to_num(self.layout.times, nan=-np.inf)
        return self._rows_with_greatest(np.where(eligible[self.layout.index], times, np.nan))

    def _rows_with_greatest(self, keys: FloatArray) -> IntArray:
        """`keys` are by reading. Design data is often typed only once for a location, so a point
        that has no key takes its location's row."""
        points, rows = self.layout.naming.codes, self.layout.index
        known = np.flatnonzero(~np.isnan(keys) & (points >= 0))[::-1]
        order = known[np.argsort(keys[known], kind="stable")]  # The last to be assigned wins.
        of_point, of_location = np.full((2, len(self.locations)), -1)
        of_point[points[order]] = of_location[self.locations[points[order]]] = rows[order]
        return np.where(of_point >= 0, of_point, of_location[self.locations])

    def place(self, option: str, row: int) -> str:
        """The cell, or the option, that a message is about."""
        if option in self.columns:
            return self.table.place(self.columns[option][0], self.table.rows[row])
        return f"`{option}`"

    def note(self, kind: str, option: str, row: int, point: int, problem: str) -> Note:
        """A note on a point's location about one cell."""
        location = location_of(self.register.assets[point])
        return Note(kind, f"{self.place(option, row)}: {problem}", location)

    def labels(self, option: str) -> tuple[IntArray, list[Hashable]]:
        """The distinct cells, and which of them each row has (-1 for none)."""
        if option in self.columns:
            return self.table.labels(self.columns[option][0], option)
        return np.full(len(self.table.rows), 0 if option in self else -1), [self.values.get(option)]

    def diameters(self) -> FloatArray:
        """Outside diameters in millimetres. Of a row's several sizes, the largest."""
        return np.fmax.reduce([self._diameters(c) for c in self.columns.get("size", [""])])

    def lengths(self, option: str) -> FloatArray:
        """In the unit of the readings, which a bare number is taken to be in."""
        values = self._converted(option, "length", self.register.unit)[0]
        return self._checked(option, values, values >= 0, "must not be below zero")

    def fractions(self, option: str) -> FloatArray:
        values = self._converted(option, "fraction", "m/m")[0]
        valid = (values <= 1) & (values >= 0 if option == "y_coefficient" else values > 0)
        return self._checked(option, values, valid, "must lie between 0 and 1")

    def pressures(self) -> tuple[FloatArray, str]:
        """The design pressures, as gauge pressures, and their unit."""
        values, unit = self._converted("design_pressure", "pressure")
        if unit.casefold() in ("bara", "psia", "kpaa", "mpaa"):
            values, unit = convert(values, unit, unit[:-1] + "g"), unit[:-1] + "g"
        return self._checked("design_pressure", values, values >= 0, "must be above zero"), unit

    def stresses(self) -> tuple[FloatArray, str]:
        option = "allowable_stress"
        values, unit = self._converted(option, "pressure")
        most = _HIGHEST_STRESS * factor("MPa", unit)
        self._checked(option, values, values <= most, f"of a pipe is under {most:.4g} {unit}")
        return self._checked(option, values, values > 0, "must be above zero"), unit

    def _diameters(self, column: str) -> FloatArray:
        """From a column of sizes, or without a column from the option's one value."""
        codes, cells = self.table.labels(column) if column else self.labels("size")
        name, unit = name_and_unit(self.table, column)
        system = pipes.size_system(name, unit)
        diameters = by_code([pipes.outside_diameter(cell, system, unit) for cell in cells], codes)
        if (bad := np.isnan(diameters) & (codes >= 0)).any():
            place = self.table.place(column, self.table.rows[bad.argmax()]) if column else "`size`"
            about = f"{place}: {quoted(cells[codes[bad.argmax()]])}"
            if system == "od" and not unit:
                raise Question(f'{about} has no unit. Head the column "OD (mm)" or "OD (in)".')
            raise InputError(
                f"{about} is not a pipe size. Write an NPS, a DN or an outside diameter, as "
                '"NPS 6", "DN150" or "168.3 mm".',
                "size",
            )
        return diameters

    def _converted(
        self, option: str, quantity: str, wanted: str | None = None
    ) -> tuple[FloatArray, str]:
        """Each row's number in the `wanted` unit, or else in the commonest one; and that unit."""
        numbers, row_units = self._numbers_and_units(option)
        known = ~np.isnan(numbers)
        units, counts = np.unique(row_units[known], return_counts=True)
        if wanted is None:
            wanted = str(units[counts.argmax()]) if len(units) else "MPa"
        for unit in units.tolist():
            rows = known & (row_units == unit)
            if quantity_of(unit) != quantity and (unit or quantity == "pressure"):
                name, example = WORDING[option]
                fault = f"{quoted(unit)} is no unit of the {name}" if unit else "it has no unit"
                where = "in the header or in each cell" if option in self.columns else "after it"
                message = f'{fault}. Write the unit {where}, as in "{example}".'
                raise Question(f"{self.place(option, int(rows.argmax()))}: {message}", option)
            numbers = np.where(rows, convert(numbers, unit, wanted), numbers)
        return numbers, wanted

    def _numbers_and_units(self, option: str) -> tuple[FloatArray, np.ndarray]:
        """Each row's number, and its unit: from its cell, a column of units or the header."""
        table, count = self.table, len(self.table.rows)
        if option not in self.columns:
            number = read_number(given := self.values.get(option))
            if "," in str(given) and abs(number.point - number.comma) > 0:
                raise InputError(f"`{option}`: write {quoted(given)} without the comma.", option)
            if given is not None and not math.isfinite(number.value):
                table.column(given, option)  # It must be a misspelt column, so this raises.
            return np.full(count, number.value), np.full(count, number.unit)
        column = self.columns[option][0]
        if table.is_unread(column):
            # The comma of "20,000 psi" groups thousands. Were that wrong, a stress would be refused
            # as too high, and any other value would err on the safe side.
            codes, labels = table.labels(column)
            cells = list(map(read_number, labels))
            if all(cell.unit and not math.isnan(cell.point) for cell in cells):
                numbers, _, units = zip(*cells, strict=True)
                return by_code(numbers, codes), np.array(units)[codes]
        header_unit = name_and_unit(table, column)[1]
        units_column = pressure_units_column(table, option)
        codes, labels = table.labels(units_column) if units_column else (np.full(count, -1), [])
        return table.numbers(column, option), by_code(np.array(labels, str), codes, header_unit)

    def _checked(self, option: str, values: FloatArray, valid: BoolArray, rule: str) -> FloatArray:
        if (bad := ~(valid & np.isfinite(values)) & ~np.isnan(values)).any():
            row = int(bad.argmax())
            message = f"the {WORDING[option][0]} {rule}; got {values[row]:g}. Correct it."
            raise InputError(f"{self.place(option, row)}: {message}", option)
        return values
