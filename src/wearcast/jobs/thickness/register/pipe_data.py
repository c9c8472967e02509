"""A register's pipe data, row by row. Each item is a column, or one value for all."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor, quantity_of
from wearcast.jobs.thickness.register import pipes
from wearcast.jobs.thickness.register.columns import header_unit, units_column
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import Question, quoted
from wearcast.tables.table import Table

# What messages call each option, with an example of a value.
CALLED = {
    "size": ("pipe size", "NPS 6"),
    "design_pressure": ("design pressure", "4 MPa"),
    "allowable_stress": ("allowable stress", "138 MPa"),
    "structural_minimum": ("structural minimum", "2.8 mm"),
    "nominal": ("nominal wall", "7.11 mm"),
    "joint_efficiency": ("joint efficiency", "0.85"),
    "weld_factor": ("weld strength reduction factor", "1"),
    "y_coefficient": ("coefficient Y", "0.4"),
}
UNIT_HEADERS = {"design_pressure": ("pressure", "p"), "allowable_stress": ("stress", "s")}
_STRONGEST = 1000  # MPa. A higher stress is in another unit, and would make the wall far too thin.
_SIZES = 'a pipe size. Write an NPS, a DN or an outside diameter, as "NPS 6", "DN150" or "168.3 mm"'


@dataclass(frozen=True, eq=False)
class PipeData:
    """`columns` and `values` are by option. `unit` is that of the readings."""

    table: Table
    columns: Mapping[str, list[str]]
    values: Mapping[str, Any]
    unit: str

    def __contains__(self, option: str) -> bool:
        return option in self.columns or option in self.values

    def place(self, option: str, at: int) -> str:
        """The cell, or the option, that a message is about."""
        if option in self.columns:
            return self.table.place(self.columns[option][0], self.table.rows[at])
        return f"`{option}`"

    def diameters(self) -> FloatArray:
        """Outside diameters in millimetres. Of a row's several sizes, the largest."""
        if "size" in self.values:
            diameter = pipes.outside_diameter(self.values["size"], "", "")
            if math.isnan(diameter):
                raise InputError(f"`size`: {quoted(self.values['size'])} is not {_SIZES}.", "size")
            return np.full(len(self.table.rows), diameter)
        return np.fmax.reduce([self._diameters(column) for column in self.columns["size"]])

    def lengths(self, option: str) -> FloatArray:
        """In the unit of the readings, which a bare number is taken to be in."""
        values = self._amounts(option, "length", self.unit)[0]
        return self._checked(option, values, values >= 0, "must not be below zero")

    def pressures(self, option: str) -> tuple[FloatArray, str]:
        """In their own unit, which is returned too. An absolute pressure is made a gauge one."""
        values, unit = self._amounts(option, "pressure", None)
        if unit.casefold() in ("bara", "psia", "kpaa", "mpaa") and option == "design_pressure":
            values, unit = convert(values, unit, unit[:-1] + "g"), unit[:-1] + "g"
        if option != "allowable_stress":
            return self._checked(option, values, values >= 0, "must be above zero"), unit
        most = _STRONGEST * factor("MPa", unit)
        self._checked(option, values, values <= most, f"of a pipe is under {most:.4g} {unit}")
        return self._checked(option, values, values > 0, "must be above zero"), unit

    def fractions(self, option: str) -> FloatArray:
        values = self._amounts(option, "fraction", "m/m")[0]
        sound = (values <= 1) & (values >= 0 if option == "y_coefficient" else values > 0)
        return self._checked(option, values, sound, "must lie between 0 and 1")

    def _diameters(self, column: str) -> FloatArray:
        codes, cells = self.table.labels(column)
        name, unit = header_unit(self.table, column)
        system = pipes.size_system(name, unit)
        found = np.array([*(pipes.outside_diameter(cell, system, unit) for cell in cells), np.nan])
        if (bad := np.isnan(found[codes]) & (codes >= 0)).any():
            place = self.table.place(column, self.table.rows[bad.argmax()])
            cell = quoted(cells[codes[bad.argmax()]])
            if system == "od" and not unit:
                raise Question(
                    f'{place}: {cell} has no unit. Head the column "OD (mm)" or "OD (in)".'
                )
            raise InputError(f"{place}: {cell} is not {_SIZES}.", "size")
        return found[codes]

    def _amounts(self, option: str, quantity: str, wanted: str | None) -> tuple[FloatArray, str]:
        """Each row's number in the `wanted` unit, or else in the commonest of their own."""
        numbers, units = self._cells(option)
        known = ~np.isnan(numbers)
        labels, counts = np.unique(units[known], return_counts=True)
        if wanted is None:
            wanted = str(labels[counts.argmax()]) if len(labels) else "MPa"
        for label in labels.tolist():
            own = known & (units == label)
            if quantity_of(label) != quantity and (label or quantity == "pressure"):
                name, example = CALLED[option]
                fault = f"{quoted(label)} is no unit of the {name}" if label else "it has no unit"
                remedy = "in the header or in each cell" if option in self.columns else "after it"
                raise Question(
                    f"{self.place(option, int(own.argmax()))}: {fault}. Write the unit {remedy}, "
                    f'as in "{example}".',
                    option,
                )
            numbers = np.where(own, convert(numbers, label, wanted), numbers)
        return numbers, wanted

    def _cells(self, option: str) -> tuple[FloatArray, Any]:
        """Each row's number, and its unit: from its cell, a column of units or the header."""
        table, count = self.table, len(self.table.rows)
        if option in self.values:
            given = self.values[option]
            point, comma, unit = read_number(given)
            if "," in str(given) and abs(point - comma) > 0:
                raise InputError(f"`{option}`: write {quoted(given)} without the comma.", option)
            if not math.isfinite(number := comma if math.isnan(point) else point):
                table.column(given, option)
            return np.full(count, number), np.full(count, unit)
        column = self.columns[option][0]
        units = np.full(count, header_unit(table, column)[1], object)
        about = UNIT_HEADERS.get(option)
        if about and (stated := units_column(table, "pressure", about)):
            codes, labels = table.labels(stated)
            units = np.where(codes < 0, units, np.array(labels, object)[codes])
        if is_text(table.frame[column]):
            codes, labels = table.labels(column)
            cells = [read_number(label) for label in labels]
            if cells and all(unit and not math.isnan(number) for number, _, unit in cells):
                numbers, _, own = zip(*cells, strict=True)
                return np.append(numbers, np.nan)[codes], np.array(own)[codes]
        return table.numbers(column, option), units.astype(str)

    def _checked(self, option: str, values: FloatArray, sound: Any, rule: str) -> FloatArray:
        if (bad := ~(sound & np.isfinite(values)) & ~np.isnan(values)).any():
            at = int(bad.argmax())
            message = f"the {CALLED[option][0]} {rule}; got {values[at]:g}. Correct it."
            raise InputError(f"{self.place(option, at)}: {message}", option)
        return values
