"""Turning what was recorded into errors: the readings less their nominal values, in one unit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor
from wearcast.core.notes import Note
from wearcast.jobs.calibration import columns
from wearcast.jobs.calibration.columns import ERROR, FOUND, LEFT, NOMINAL, PointColumns
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import quoted
from wearcast.tables.schema.columns import columns_of
from wearcast.tables.table import Table

_PLUS_MINUS = r"±|\+ ?/? ?-"
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_RANGE = rf"^\s*{_NUMBER}[^\d.]*?(?:to|[-–~…]|\.\.+)\s*\+?{_NUMBER}"
_NOT_ADJUSTED = (
    r"(?i)\s*(not? ?adj\w*( \w+)?|unadjusted|no change|unchanged|same( as found)?|n/?c)\.?\s*"
)
_CELL_UNIT = r"(?<=\d)\s*[^\d\s.,]\D*(2O)?$"  # As in "1 psi" and "1 inH2O".
_SIGNAL_ZERO, _SIGNAL_SPAN = 4, 16.0  # In mA.


@dataclass(eq=False)
class ErrorReader:
    """Reads arrays with a row for each of the `points` and a column for each row of the table.

    `asset` is each row's instrument, and `used` gathers the columns that were read, by role.
    `nominal` is what the readings should have been, where that is known, and `signal_span` is
    their span if they are of a 4-20 mA signal.
    """

    table: Table
    options: Mapping[str, Any]
    points: Sequence[PointColumns]
    asset: IntArray
    used: dict[str, str]
    notes: list[Note] = field(default_factory=list)
    nominal: FloatArray | None = None
    signal_span: float = np.nan

    @property
    def unit(self) -> str:
        """The unit of the errors, which is that of the first as-found column."""
        column = self.points[0].found
        return "%" if columns.in_percent(self.table, column) else self.table.units.get(column, "")

    @property
    def headed_as_errors(self) -> bool:
        return words.holds(self.points[0].found, ERROR)

    def free(self, *kinds: str) -> list[str]:
        return columns_of(self.table, *kinds, besides=self.used.values())

    def assume(self, message: str) -> None:
        self.notes.append(Note("assumed", message))

    def errors(self) -> tuple[FloatArray, FloatArray]:
        """The as-found and the as-left errors."""
        found = np.array([self.values(point.found, "found") for point in self.points])
        left = np.array([self.values(point.left, "left") for point in self.points])
        if not np.isfinite(found).any():
            place = self.table.place(self.points[0].found)
            raise InputError(f"{place}: it has no values.", "found")
        if self.options["nominal"] is not None:
            values, unit = self.setting(self.options["nominal"], "nominal")
            self.nominal = convert(values, unit, self.unit, "`nominal`", "nominal")
        elif not self.headed_as_errors:
            self._find_nominal(found)
        if self.nominal is None:
            return found, left
        self.nominal = np.broadcast_to(self.nominal, found.shape)
        return found - self.nominal, left - self._nominal_when_left(self.nominal)

    def values(self, column: str | None, option: str) -> FloatArray:
        """A column in the errors' unit. Words such as "not adjusted" count as a blank as-left."""
        if column is None:
            return np.full(len(self.asset), np.nan)
        cells = self.table.frame[column]
        if option == "left" and is_text(cells):
            cells = cells.mask(cells.str.fullmatch(_NOT_ADJUSTED, na=False))
        values, unit = self._numbers(column, cells, option), self.table.units.get(column, "")
        values = np.where(np.isfinite(values), values, np.nan)
        return values * factor(unit, self.unit, self.table.place(column), option)

    def setting(self, given: Any, option: str) -> tuple[FloatArray, str]:
        """The tolerance, the span or the nominal value of each row, and its unit. `given` is a
        number, such as "±0.5 %", or a column."""
        table, is_word = self.table, isinstance(given, str)
        if not (is_word and table.matching(given)):
            bare = re.sub(rf"{_PLUS_MINUS}|(?<=%).*", "", given) if is_word else given
            if not isnan((number := read_number(bare)).value):
                unit = "%" if "%" in str(given) else number.unit
                return np.full(len(self.asset), number.value), unit
        column = self.used[option] = table.column(given, option)
        cells, unit = self.cells(column), table.units.get(column, "")
        if option == "tolerance" and columns.in_percent(table, column):
            unit = "%"
        if is_text(cells):
            cells = cells.astype("str").str.replace(_PLUS_MINUS, "", regex=True)
            if option == "span":
                ends = cells.str.extract(_RANGE).astype(float)
                cells = cells.mask(ends[0].notna(), (ends[1] - ends[0]).astype("str"))
            all_percent = cells.dropna().str.contains("%").all()
            unit = "%" if all_percent else unit
            if all_percent or (self.unit and option == "tolerance"):
                cells = cells.str.replace(r"%.*", "", regex=True)
            elif not self.unit:
                cells = cells.str.replace(_CELL_UNIT, "", regex=True)
        values = pd.Series(self._numbers(column, cells, option))
        return (values if option == "nominal" else self.filled(values)).to_numpy(), unit

    def cells(self, column: str) -> pd.Series:
        """A column's cells. Errors without a unit are each in their own instrument's. So cells such
        as "1 bar" and "1 psi" are then wanted as they were typed, and not converted to one unit."""
        table, cells = self.table, self.table.frame[column]
        if self.unit or column not in table.original_cells:
            return cells
        typed = table.original_cells[column]().reindex(table.rows).astype("str")
        if typed.str.extract(f"({_CELL_UNIT})")[0].str.strip().nunique() < 2:
            return cells
        message = f"The errors have no unit, so {quoted(column)} was used as typed, unconverted."
        if Note("assumed", message) not in self.notes:
            self.assume(message)
        return typed.set_axis(cells.index)

    def filled(self, cells: pd.Series) -> pd.Series:
        """A value that is typed once holds for the rest of its instrument."""
        return cells.groupby(self.asset).ffill().groupby(self.asset).bfill()

    def _numbers(self, column: str, cells: pd.Series, option: str) -> FloatArray:
        """These cells as numbers, with the table's checks and messages for the column."""
        frame = self.table.frame.assign(**{column: cells})
        return replace(self.table, frame=frame).numbers(column, option)

    def _find_nominal(self, found: FloatArray) -> None:
        """Take the candidate that lies nearest the readings, if it leaves only a small error. Each
        is tried as it stands, and as per cent of a 4-20 mA signal."""
        plain = [(*candidate, False) for candidate in self._nominal_candidates()]
        signals = [(names, _SIGNAL_ZERO + _SIGNAL_SPAN * x / 100, True) for names, x, _ in plain]
        if not plain:
            return
        names, values, is_signal = min(plain + signals, key=lambda c: typical_size(found - c[1]))
        if typical_size(found - values) > typical_size(found) / 5:
            return
        self.nominal, self.signal_span = values, _SIGNAL_SPAN if is_signal else np.nan
        self.used |= {f"nominal {n}".removesuffix(" 1"): c for n, c in enumerate(names, 1)}
        source = quoted(names[0]) if names else "the test points in the headers"
        signal = ", as per cent of a 4-20 mA signal" if is_signal else ""
        self.assume(f"Took errors as the readings less {source}{signal}.")

    def _nominal_candidates(self) -> Iterator[tuple[list[str], FloatArray]]:
        """Each set of values that may be the nominal ones, after the columns that hold it."""
        table, headed = self.table, words.holding(self.free("numbers"), NOMINAL)
        for column in headed:
            yield [column], table.numbers(column)
        if len(self.points) > 1:
            labels = [point.label for point in self.points]
            by_label = {columns.point_label(column): column for column in headed}
            if by_label.keys() >= set(labels):
                paired = [by_label[label] for label in labels]
                yield paired, np.array([table.numbers(column) for column in paired])
            yield [], _leading_numbers(pd.Series(labels))[:, None]
        elif point := self.used.get("point"):
            yield [point], _leading_numbers(table.frame[point])

    def _nominal_when_left(self, nominal: FloatArray) -> FloatArray:
        """The reference may be read again after adjusting, as in "Ref before" and "Ref after"."""
        again = words.holding(words.holding(self.free(), NOMINAL), LEFT)
        if len(again) != 1 or not words.holds(self.used.get("nominal", ""), FOUND):
            return nominal
        self.used["nominal left"] = again[0]
        values = self.values(again[0], "nominal")
        return np.where(np.isnan(values), nominal, values)


def typical_size(values: FloatArray) -> float:
    """The upper quartile of the absolute values, or infinity if all are blank."""
    known = np.abs(values[np.isfinite(values)])
    return float(np.quantile(known, 0.75)) if len(known) else np.inf


def _leading_numbers(cells: pd.Series) -> FloatArray:
    if is_text(cells):
        cells = cells.astype("str").str.extract(_NUMBER)[0]
    return cells.to_numpy(float, na_value=np.nan)
