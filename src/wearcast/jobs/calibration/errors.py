"""Turning what was recorded into errors and tolerances in one unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor
from wearcast.core.notes import Note
from wearcast.jobs.calibration.columns import ERROR, NOMINAL, PointColumns, in_percent, label_of
from wearcast.tables import words
from wearcast.tables.cells.numerals import readings
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.roles import find, named
from wearcast.tables.table import Table

_EITHER_WAY = r"±|\+ ?/? ?-"
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_RANGE = rf"^\s*{_NUMBER}[^\d.]*?(?:to|[-–~…]|\.\.+)\s*\+?{_NUMBER}"
_LOW_END = ("lrv", "range low", "range min", "lower range", "low range", "min range")
_HIGH_END = ("urv", "range high", "range max", "upper range", "high range", "max range")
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
            found, left = found - nominal, left - nominal
        tolerance = np.broadcast_to(self._tolerance(nominal, span), found.shape)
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
        values, unit = self.table.numbers(column, option), self.table.units.get(column, "")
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
        choices += [(names, 4 + 0.16 * values, 16.0) for names, values in candidates]
        misses = [_typical(found - values) for _, values, _ in choices]
        if not choices or min(misses) > _typical(found) / 5:
            return None, np.nan
        names, values, span = choices[int(np.argmin(misses))]
        self.used |= {f"nominal {n}".removesuffix(" 1"): c for n, c in enumerate(names, 1)}
        source = quoted(names[0]) if names else "the test points in the headers"
        signal = ", as per cent of a 4-20 mA signal" if span == 16 else ""
        self.notes.append(Note("assumed", f"Took errors as the readings less {source}{signal}."))
        return np.broadcast_to(values, found.shape), span

    def _tolerance(self, nominal: FloatArray | None, span: float) -> FloatArray:
        given = self.options.get("tolerance")
        if given is None:
            free = [c for c in self._free() if self.table.kinds[c] in ("numbers", "text")]
            free = [c for c in free if self.table.frame[c].astype("str").str.contains(r"\d").any()]
            found = named(free, words.TOLERANCE, ("limit", "accuracy", "spec", "allowed"))
            if len(found) != 1:
                message = "How large an error is allowed? Give `tolerance`: a number or a column."
                raise Question(f"{self.table.source.name}: {message}", "tolerance", found)
            given = found[0]
        values, unit = self._setting(given, "tolerance")
        values = np.where(values != 0, np.abs(values), np.nan)
        if not np.isfinite(values).any():
            raise InputError("`tolerance` must be a number above zero.", "tolerance")
        if unit == "%" and nominal is not None and words.holds(str(given), ("reading", "rdg")):
            return np.where(nominal != 0, values / 100 * np.abs(nominal), np.nan)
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
        low, high = (find(table, ends, besides=taken) for ends in (_LOW_END, _HIGH_END))
        given = self.options.get("span")
        if given is None and low and high:
            self.used |= {"range low": low, "range high": high}
            spans, unit = table.numbers(high) - table.numbers(low), table.units.get(high, "")
        elif given is not None or (
            given := find(table, ("span", "range", "量程"), "labels", "span", taken)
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
            point, comma, unit = readings(bare)
            if not isnan(number := comma if isnan(point) else point):
                return np.full(len(self.asset), number), "%" if "%" in str(given) else unit
        column = self.used[option] = table.column(given, option)
        unit = table.units.get(column, "")
        unit = "%" if option == "tolerance" and in_percent(table, column) else unit
        if is_text(cells := table.frame[column]):
            text = cells.astype("str").str.replace(_EITHER_WAY, "", regex=True)
            ends = text.str.extract(_RANGE).astype(float)
            text = text.mask(
                ends[0].notna() & (option == "span"), (ends[1] - ends[0]).astype("str")
            )
            if text.dropna().str.contains("%").all():
                text, unit = text.str.replace(r"%.*", "", regex=True), "%"
            table = replace(table, frame=table.frame.assign(**{column: text}))
        values = pd.Series(table.numbers(column, option))
        if option != "nominal" and values.hasnans:
            values = values.groupby(self.asset).ffill().groupby(self.asset).bfill()
        return values.to_numpy(), unit


def _leading_numbers(cells: pd.Series) -> FloatArray:
    if not is_text(cells):
        return cells.to_numpy(float, na_value=np.nan)
    return cells.astype("str").str.extract(_NUMBER)[0].to_numpy(float, na_value=np.nan)


def _typical(values: FloatArray) -> float:
    known = np.abs(values[np.isfinite(values)])
    return float(np.quantile(known, 0.75)) if len(known) else np.inf
