"""Turning what was recorded into errors and tolerances in one unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor
from wearcast.core.notes import Note
from wearcast.jobs.calibration.columns import (
    ERROR,
    FOUND,
    LEFT,
    NOMINAL,
    PointColumns,
    in_percent,
    label_of,
    limit_columns,
)
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.columns import best_matches, columns_of, find_column
from wearcast.tables.table import Table

_EITHER_WAY = r"±|\+ ?/? ?-"
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_RANGE = rf"^\s*{_NUMBER}[^\d.]*?(?:to|[-–~…]|\.\.+)\s*\+?{_NUMBER}"
_LOW_END = ("lrv", "range low", "range min", "lower range", "low range", "min range")
_HIGH_END = ("urv", "range high", "range max", "upper range", "high range", "max range")
_OF_READING = ("reading", "rdg", "rd", "measured value", "rate", "读数")
_UNCHANGED = (
    r"(?i)\s*(not? ?adj\w*( \w+)?|unadjusted|no change|unchanged|same( as found)?|n/?c)\.?\s*"
)
_OWN_UNIT = r"(?<=\d)\s*[^\d\s.,]\D*(2O)?$"  # As in "1 psi" and "1 inH2O".
_SIGNAL_SPAN = 16.0  # mA, from 4 to 20
_ABSURD = 5  # Values that are typically this many tolerances are readings, and not errors.


@dataclass(eq=False)
class ErrorReader:
    """Reads arrays with a row per entry of `points` and a column per row of the table.

    `asset` is each row's instrument. `used` gathers the columns that were read, by role.
    """

    table: Table
    options: Mapping[str, Any]
    points: Sequence[PointColumns]
    asset: IntArray
    used: dict[str, str]
    notes: list[Note] = field(default_factory=list)

    @property
    def unit(self) -> str:
        column = self.points[0].found
        return "%" if in_percent(self.table, column) else self.table.units.get(column, "")

    def read(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The as-found and as-left errors, and the tolerances."""
        found = np.array([self._values(each.found, "found") for each in self.points])
        left = np.array([self._values(each.left, "left") for each in self.points])
        if not np.isfinite(found).any():
            raise InputError(
                f"{self.table.place(self.points[0].found)}: it has no values.", "found"
            )
        nominal, span = self._nominal(found)
        if nominal is not None:
            found, left = found - nominal, left - self._nominal_when_left(nominal)
        if limits := limit_columns(self.table, self.options.get("tolerance"), self._free()):
            centre, tolerance = self._between(limits, nominal)
            found, left = found - centre, left - centre
        else:
            tolerance = self._tolerance(nominal, span)
        tolerance = np.broadcast_to(tolerance, found.shape)
        if np.nanmedian(np.abs(found) / tolerance) > _ABSURD:
            raise Question(
                f"{self.table.place(self.points[0].found)}: most values are many times the "
                "tolerance. If they are readings and not errors, give `nominal`. Otherwise check "
                "the units of `tolerance`.",
                "nominal",
            )
        return found, left, tolerance

    def _values(self, column: str | None, option: str) -> FloatArray:
        if column is None:
            return np.full(len(self.asset), np.nan)
        table = self.table
        if option == "left" and is_text(cells := table.frame[column]):
            table = _with_cells(
                table, column, cells.mask(cells.str.fullmatch(_UNCHANGED, na=False))
            )
        values, unit = table.numbers(column, option), table.units.get(column, "")
        values = np.where(np.isfinite(values), values, np.nan)
        return values * factor(unit, self.unit, self.table.place(column), option)

    def _free(self) -> list[str]:
        return [c for c in self.table.kinds if c not in self.used.values()]

    def _nominal(self, found: FloatArray) -> tuple[FloatArray | None, float]:
        """What the readings should have been, or None if they are errors already. A 4-20 mA
        signal's span comes with it."""
        given, table = self.options.get("nominal"), self.table
        if given is not None:
            values, unit = self._setting(given, "nominal")
            return convert(values, unit, self.unit, "`nominal`", "nominal") + np.zeros_like(
                found
            ), np.nan
        if words.holds(self.points[0].found, ERROR):
            return None, np.nan
        columns = [c for c in self._free() if table.kinds[c] == "numbers"]
        columns = [c for c in columns if words.holds(c, NOMINAL)]
        candidates: list[tuple[tuple[str, ...], FloatArray]]
        candidates = [((column,), table.numbers(column)[None]) for column in columns]
        if len(self.points) > 1:
            own = {label_of(column): column for column in columns}
            if all(each.label in own for each in self.points):
                paired = tuple(own[each.label] for each in self.points)
                candidates.append((paired, np.array([table.numbers(c) for c in paired])))
            labels = pd.Series([each.label for each in self.points])
            candidates.append(((), _leading_numbers(labels)[:, None]))
        elif point := self.used.get("point"):
            candidates.append(((point,), _leading_numbers(table.frame[point])[None]))
        choices = [(*each, np.nan) for each in candidates]
        choices += [
            (names, 4 + _SIGNAL_SPAN * values / 100, _SIGNAL_SPAN) for names, values in candidates
        ]
        misses = [_typical(found - values) for _, values, _ in choices]
        if not choices or min(misses) > _typical(found) / 5:
            return None, np.nan
        names, values, span = choices[int(np.argmin(misses))]
        self.used |= {f"nominal {n}".removesuffix(" 1"): c for n, c in enumerate(names, 1)}
        source = quoted(names[0]) if names else "the test points in the headers"
        signal = ", as per cent of a 4-20 mA signal" if span > 0 else ""
        self.notes.append(Note("assumed", f"Took errors as the readings less {source}{signal}."))
        return np.broadcast_to(values, found.shape), span

    def _nominal_when_left(self, nominal: FloatArray) -> FloatArray:
        """The reference may be read again after adjusting, as in "Ref before" and "Ref after"."""
        again = [c for c in self._free() if words.holds(c, NOMINAL) and words.holds(c, LEFT)]
        if len(again) != 1 or not words.holds(self.used.get("nominal", ""), FOUND):
            return nominal
        self.used["nominal left"] = again[0]
        values = self._values(again[0], "nominal")
        return np.where(np.isnan(values), nominal, values)

    def _references(self) -> FloatArray | None:
        """The nominal values beside a column of errors, where the tolerance depends on them."""
        free = [c for c in self._free() if self.table.kinds[c] == "numbers"]
        if len(found := best_matches(free, NOMINAL)) != 1:
            return None
        self.used["nominal"] = found[0]
        return self._values(found[0], "nominal")

    def _between(
        self, limits: tuple[str, str], nominal: FloatArray | None
    ) -> tuple[FloatArray, FloatArray]:
        """The error midway between a lower and an upper limit, and half their distance.

        The limits may be on the errors, as -1 and 1 are, or on the readings, as 49 and 51 are.
        """
        self.used |= {"tolerance low": limits[0], "tolerance high": limits[1]}
        low, high = (self._values(column, "tolerance") for column in limits)
        if np.nanmedian(low / high) == 1:  # Both are sizes, as in "minus 0.5, plus 0.5".
            low = -low
        centre, half = (low + high) / 2, np.where(high != low, np.abs(high - low) / 2, np.nan)
        if nominal is None and words.holds(self.points[0].found, ERROR):
            nominal = self._references()
        if nominal is not None and _typical(centre - nominal) < _typical(centre):
            centre = centre - nominal
        if nominal is None or _typical(centre / half) > 1e-6:
            message = "Measured errors from midway between the lower and the upper limit."
            self.notes.append(Note("assumed", message))
        return centre, half

    def _tolerance(self, nominal: FloatArray | None, span: float) -> FloatArray:
        given = self.options.get("tolerance")
        if given is None:
            free = [c for c in self._free() if self.table.kinds[c] in ("numbers", "text")]
            free = [c for c in free if self.table.frame[c].astype("str").str.contains(r"\d").any()]
            found = best_matches(free, words.TOLERANCE, ("limit", "accuracy", "spec", "allowed"))
            if len(found) != 1:
                message = "How large an error is allowed? Give `tolerance`: a number or a column."
                raise Question(f"{self.table.source.name}: {message}", "tolerance", found)
            given = found[0]
        values, unit = self._setting(given, "tolerance")
        values = np.where(values != 0, np.abs(values), np.nan)
        if not np.isfinite(values).any():
            raise InputError("`tolerance` must be a number above zero.", "tolerance")
        shares, of_reading = self._shares(given, unit)
        if not shares.any():
            self._check_plain(values, unit, nominal, span)
        tolerance = values
        if not shares.all():
            tolerance = self._converted(values, "" if unit == "%" else unit, nominal, span)
        if (shares & ~of_reading).any():
            tolerance = np.where(shares, self._converted(values, "%", nominal, span), tolerance)
        if of_reading.any() and (self.unit != "%" or nominal is not None):
            if nominal is None and (nominal := self._references()) is None:
                message = "The tolerance is a share of the reading. Add a column of nominal values."
                raise InputError(f"{self.table.source.name}: {message}", "tolerance")
            parts = np.where(nominal != 0, values / 100 * np.abs(nominal), np.nan)
            tolerance = np.where(of_reading, parts, tolerance)
        return tolerance

    def _shares(self, given: Any, unit: str) -> tuple[BoolArray, BoolArray]:
        """The rows whose tolerance is in per cent, and those where that is of the reading."""
        said = pd.Series(str(given), range(len(self.asset)))
        if (column := self.used.get("tolerance")) and is_text(cells := self._cells(column)):
            said = column + " " + self._filled(cells).fillna("").astype("str")
        shares = said.str.contains("%").to_numpy() | (unit == "%")
        return shares, shares & said.map(lambda text: words.holds(text, _OF_READING)).to_numpy()

    def _check_plain(
        self, values: FloatArray, unit: str, nominal: FloatArray | None, span: float
    ) -> None:
        """Ask about a tolerance that is likelier to be something else, and would hide failures."""
        if nominal is not None and _typical(values - np.abs(nominal)) < _typical(nominal) / 5:
            message = "is about as large as the readings. Give the error allowed, or both limits."
        elif not unit and _typical(values) > span / 100:
            message = 'may be in mA or in per cent of span. Give its unit, as in "0.5 %".'
        else:
            return
        raise Question(f"{self.table.source.name}: `tolerance` {message}", "tolerance")

    def _converted(
        self, values: FloatArray, unit: str, nominal: FloatArray | None, span: float
    ) -> FloatArray:
        """Tolerances in the errors' unit."""
        if not unit or (unit == "%") == (self.unit == "%"):
            return values * factor(unit, self.unit, "`tolerance`", "tolerance")
        spans = np.full(len(values), span) if span > 0 else self._span(nominal, unit)
        if spans is not None:
            self.notes.append(Note("assumed", "Converted the tolerance through the span."))
            return values * spans / 100 if unit == "%" else 100 * values / spans
        if self.unit or nominal is not None:
            message = "Only one of the errors and the tolerance is in per cent. Give `span`."
            raise Question(f"{self.table.source.name}: {message}", "span")
        self.notes.append(
            Note("assumed", "Took the errors to be in per cent, as the tolerance is.")
        )
        return values

    def _span(self, nominal: FloatArray | None, tolerance_unit: str) -> FloatArray | None:
        """From the option, a column, the ends of the range, or else the test points."""
        table, taken = self.table, list(self.used.values())
        wanted = self.unit if tolerance_unit == "%" else tolerance_unit
        low, high = (
            find_column(table, columns_of(table, "numbers", besides=taken), ends)
            for ends in (_LOW_END, _HIGH_END)
        )
        given = self.options.get("span")
        if given is None and low and high:
            self.used |= {"range low": low, "range high": high}
            spans, unit = table.numbers(high) - table.numbers(low), table.units.get(high, "")
        elif given is not None or (
            given := find_column(
                table,
                columns_of(table, "text", "numbers", besides=taken),
                ("span", "range", "量程"),
                option="span",
            )
        ):
            spans, unit = self._setting(given, "span")
        elif nominal is not None:
            ends = pd.DataFrame(nominal.T).groupby(self.asset)
            spans = (
                ends.transform("max").max(axis=1) - ends.transform("min").min(axis=1)
            ).to_numpy()
            unit = wanted
            self.notes.append(
                Note("assumed", "Took each span from the lowest to highest test point.")
            )
        else:
            return None
        spans = np.where(spans != 0, np.abs(spans), np.nan) * factor(unit, wanted, "`span`", "span")
        return spans if np.isfinite(spans).any() else None

    def _setting(self, given: Any, option: str) -> tuple[FloatArray, str]:
        """A number or a column as a value for each row, and its unit. A value that is typed once
        holds for the rest of its instrument."""
        table = self.table
        if not (isinstance(given, str) and table.matching(given)):
            bare = (
                re.sub(rf"{_EITHER_WAY}|(?<=%).*", "", given) if isinstance(given, str) else given
            )
            point, comma, unit = read_number(bare)
            if not isnan(number := comma if isnan(point) else point):
                return np.full(len(self.asset), number), "%" if "%" in str(given) else unit
        column = self.used[option] = table.column(given, option)
        unit = table.units.get(column, "")
        unit = "%" if option == "tolerance" and in_percent(table, column) else unit
        if is_text(cells := self._cells(column)):
            text = cells.astype("str").str.replace(_EITHER_WAY, "", regex=True)
            ends = text.str.extract(_RANGE).astype(float)
            text = text.mask(
                ends[0].notna() & (option == "span"), (ends[1] - ends[0]).astype("str")
            )
            shares = text.dropna().str.contains("%")
            if shares.all():
                text, unit = text.str.replace(r"%.*", "", regex=True), "%"
            elif not self.unit:
                text = text.str.replace(_OWN_UNIT, "", regex=True)
            elif option == "tolerance":
                text = text.str.replace(r"%.*", "", regex=True)
            table = _with_cells(table, column, text)
        values = pd.Series(table.numbers(column, option))
        return (values if option == "nominal" else self._filled(values)).to_numpy(), unit

    def _cells(self, column: str) -> pd.Series:
        """Errors without a unit are each in their own instrument's. So cells such as "1 bar" and
        "1 psi" are wanted as they were typed, and not converted to one unit."""
        table, cells = self.table, self.table.frame[column]
        if self.unit or column not in table.original_cells:
            return cells
        typed = (
            table.original_cells[column]().reindex(table.rows).astype("str").set_axis(cells.index)
        )
        if typed.str.extract(f"({_OWN_UNIT})")[0].str.strip().nunique() < 2:
            return cells
        message = f"The errors have no unit, so {quoted(column)} was used as typed, unconverted."
        if (note := Note("assumed", message)) not in self.notes:
            self.notes.append(note)
        return typed

    def _filled(self, cells: pd.Series) -> pd.Series:
        if not cells.hasnans:
            return cells
        return cells.groupby(self.asset).ffill().groupby(self.asset).bfill()


def _with_cells(table: Table, column: str, cells: pd.Series) -> Table:
    return replace(table, frame=table.frame.assign(**{column: cells}))


def _leading_numbers(cells: pd.Series) -> FloatArray:
    if not is_text(cells):
        return cells.to_numpy(float, na_value=np.nan)
    return cells.astype("str").str.extract(_NUMBER)[0].to_numpy(float, na_value=np.nan)


def _typical(values: FloatArray) -> float:
    known = np.abs(values[np.isfinite(values)])
    return float(np.quantile(known, 0.75)) if len(known) else np.inf
