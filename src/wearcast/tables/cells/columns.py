"""Giving columns their types. One with a bad or ambiguous cell stays text, so nothing is lost."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.measures.dates import dates_from_days, dates_from_numbers, days_since_1970
from wearcast.core.measures.units import same_unit
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.dates import DOTTED_TIME, parse_dates, parse_durations
from wearcast.tables.cells.kinds import DATA, Kind, cell_kind, column_kind
from wearcast.tables.cells.numerals import parse_numbers
from wearcast.tables.cells.parsed import Conventions, ParsedColumn
from wearcast.tables.cells.text import (
    as_text,
    distinct,
    is_off_scale,
    is_plain_integer,
    is_text,
    map_distinct,
)
from wearcast.tables.questions import counted, listed, quoted, row_ranges
from wearcast.tables.unit_labels import split_unit

_DIGITS = re.compile(r"\d*[.,]?\d*")
_ORDER_IN_HEADER = re.compile(r"\b(d+\Wm+\Wy+|m+\Wd+\Wy+|y+\Wm+\Wd+)\b")
# Under a header with "date" and one of these, numbers are amounts, as in "Loss to date".
_AMOUNTS = words.WEAR + words.NOMINAL + words.phrases("since, to date, hours, days")
_SPANS = words.phrases("run, running, elapsed, down, test, exposure")
_THICKEST_WALL = 999  # In millimetres or inches.


def parse_column(
    name: str, cells: pd.Series, kind: Kind, unit: str, conventions: Conventions, mark: str | None
) -> ParsedColumn:
    """A column of text as `kind`. `mark` is the decimal mark that the file shows."""
    if kind == "dates":
        return parse_dates(cells, conventions)
    if kind == "durations":
        return parse_durations(cells)
    in_small_unit = any(same_unit(unit, small) for small in ("um", "nm", "mil"))
    largest = _THICKEST_WALL if words.holds(name, words.WALL) and not in_small_unit else np.inf
    return parse_numbers(cells, conventions, mark, unit, largest)


class TypedColumns:
    """A table's columns with their types, and what was learnt in finding those.

    `rows` are the cells' spreadsheet rows, and `mark` is the decimal mark that the file shows.
    Where several columns make one of dates, its `aliases` are the names of the others.
    """

    def __init__(
        self,
        columns: dict[str, pd.Series],
        units: dict[str, str],
        rows: pd.Index,
        conventions: Conventions,
        mark: str | None = None,
        from_file: bool = True,
    ) -> None:
        self.columns, self.units, self.rows = dict(columns), dict(units), rows
        self.conventions = conventions
        self.kinds = {name: column_kind(cells) for name, cells in columns.items()}
        self.styles: dict[str, str] = {}
        self.aliases: dict[str, list[str]] = defaultdict(list)
        self.off_scale: dict[str, list[int]] = {}
        self.notes: list[Note] = []

        self._parse_text(mark, from_file)
        for name in columns:
            self._read_numbers_as_dates(name)
        self._join_year_month_day()
        self._join_times_of_day()

    def _parse_text(self, mark: str | None, from_file: bool) -> None:
        parsed, conventions = {}, self.conventions
        for name, cells in self.columns.items():
            if is_text(cells):
                kind = self.kinds[name] = self._kind_of_text(name, from_file)
                unit = self.units.get(name, "")
                if kind in DATA:
                    with_order = _with_header_order(conventions, f"{name} {unit}")
                    parsed[name] = parse_column(name, cells, kind, unit, with_order, mark)
        orders = {column.dayfirst for column in parsed.values() if not column.ambiguity} - {None}
        for name, column in parsed.items():
            if column.ambiguity and self.kinds[name] == "dates" and len(orders) == 1:
                column = parse_dates(self.columns[name], replace(conventions, dayfirst=any(orders)))
                self._assume(name, f"read as {column.style}, like the other dates in the table.")
            if not column.ambiguity and not column.bad.any():
                self._accept(name, column)

    def _kind_of_text(self, name: str, from_file: bool) -> Kind:
        """The kind of most of a column's cells, unless its header speaks for another."""
        cells, kind = self.columns[name], self.kinds[name]
        if kind == "numbers" and words.holds(name, words.DATE + words.TIME):
            others = [cell for cell in distinct(cells)[1] if not _DIGITS.fullmatch(str(cell))]
            kind = "dates" if "dates" in map(cell_kind, others) else kind
        if kind == "empty" and any(map(is_off_scale, distinct(cells)[1])):
            kind = "numbers"
        measured = words.holds(name, words.READING + words.WEAR) or split_unit(name)[1]
        if kind == "text" and self.conventions.skip_text and measured:
            kind = "numbers" if "numbers" in map(cell_kind, distinct(cells)[1]) else kind
        if kind == "dates" and words.holds(name, words.TIME) and not words.holds(name, words.DATE):
            # 10.05.00 is a time of day under "Time", beside a column that has the dates.
            dated = "dates" in map(self.kinds.get, words.holding(self.kinds, words.DATE))
            kind = "durations" if dated and all(map(DOTTED_TIME.fullmatch, _texts(cells))) else kind
        return "text" if kind in DATA and _holds_names(name, cells, kind, from_file) else kind

    def _accept(self, name: str, column: ParsedColumn) -> None:
        if column.skipped is not None and column.skipped.any():
            cells, rows = self.columns[name][column.skipped], self.rows[column.skipped]
            self.off_scale[name] = rows[map_distinct(cells, is_off_scale)].tolist()
            texts = listed(dict.fromkeys(map(as_text, cells)), most=4)
            what = f"{counted(len(rows), 'cell')} of text ({texts}), in {row_ranges(rows)}"
            message = f"Column {quoted(name)}: skipped {what}."
            self.notes.append(Note("skipped", message, row=int(rows[0])))
        self._set(name, column.values, self.kinds[name], column.style)
        if column.unit:
            self.units[name] = column.unit
        if column.assumed:
            self._assume(name, column.assumed)

    def _read_numbers_as_dates(self, name: str) -> None:
        """Numbers under a header such as "Date" are Excel serials, years or the like."""
        cells, label = self.columns[name], split_unit(name)[0]
        if cells.dtype.kind not in "iuf":
            return
        headed_date = words.holds(label, words.DATE) and not words.holds(label, _AMOUNTS)
        if not headed_date and not words.is_only(name, (*words.TIME, "month")):
            return
        dates, style = dates_from_numbers(cells.to_numpy(float, na_value=np.nan)) or (None, "")
        # A count of time does not spell out valid months and days by chance.
        if style and (headed_date or (style.startswith("yyyy") and not (cells % 1).any())):
            self._set(name, dates, "dates", style)
            self._assume(name, f"its numbers were read as dates ({style}).")
        elif not headed_date and cells.min() > 30_000 and cells.max() < 60_000:  # 1982 to 2064.
            self._assume(name, 'read as plain numbers. If they are Excel dates, head it "Date".')

    def _join_year_month_day(self) -> None:
        """Columns of year, month and perhaps day make one of dates, in the year's place."""
        by_word = {words.plain(name): name for name in self.columns}
        for year, month, day in (("year", "month", "day"), ("年", "月", "日")):
            if year not in by_word or month not in by_word or "dates" in self.kinds.values():
                continue
            names = [by_word[word] for word in (year, month, day) if word in by_word]
            parts = np.array([parse_numbers(self.columns[n], Conventions()).values for n in names])
            if not np.isfinite(parts).all() or (parts % 1).any():
                continue
            if not np.isnan(days := days_since_1970(*parts.astype(np.int64))).any():
                self._set(names[0], dates_from_days(days), "dates", "year, month and day columns")
                for name in names[1:]:
                    self._merge_into(names[0], name)

    def _join_times_of_day(self) -> None:
        """A column of times of day is added to the nearest column of whole days."""
        durations = [name for name, cells in self.columns.items() if cells.dtype.kind == "m"]
        for name in words.lacking(words.holding(durations, (*words.TIME, "hour", "时刻")), _SPANS):
            times, position = self.columns[name], list(self.columns).index
            whole_days = [
                other
                for other, cells in self.columns.items()
                if cells.dtype.kind == "M" and not words.holds(other, words.OTHER_DATE)
                if (cells.dt.normalize() == cells)[cells.notna()].all()
            ]
            if whole_days and not (times > pd.Timedelta(days=1)).any():
                date = min(whole_days, key=lambda other: abs(position(other) - position(name)))
                self._set(date, self.columns[date] + times.fillna(pd.Timedelta(0)), "dates")
                self._merge_into(date, name)

    def _set(self, name: str, values: object, kind: Kind, style: str = "") -> None:
        self.columns[name] = pd.Series(values, self.columns[name].index, copy=False)
        self.kinds[name] = kind
        self.styles[name] = style or self.styles.get(name, "")

    def _merge_into(self, date: str, name: str) -> None:
        del self.columns[name], self.kinds[name]
        self.aliases[date].append(name)
        self._assume(name, f"joined to the dates in {quoted(date)}.")

    def _assume(self, name: str, message: str) -> None:
        self.notes.append(Note("assumed", f"Column {quoted(name)}: {message}"))


def _texts(cells: pd.Series) -> list[str]:
    """A column's distinct cells as text, blanks aside."""
    return [text for text in map(as_text, distinct(cells)[1]) if text]


def _holds_names(name: str, cells: pd.Series, kind: Kind, from_file: bool) -> bool:
    """Whether cells that look like data are names: 007 anywhere, or 1.10 under "CML".

    A file has only text, so plain integers under such a header may be read as numbers. In a frame,
    text was the user's own choice.
    """
    if words.is_only(name, words.IDENTIFIER if from_file else words.ASSET + words.GROUP):
        return not (from_file and kind == "numbers" and all(map(is_plain_integer, _texts(cells))))
    if kind != "numbers" or words.holds(name, words.TIME + words.AGE + words.READING + words.WEAR):
        return False
    texts = _texts(cells)
    return all(map(str.isdigit, texts)) and any(len(text) > 1 and text[0] == "0" for text in texts)


def _with_header_order(conventions: Conventions, header: str) -> Conventions:
    """A header may itself give the order, as "Date (dd/mm/yyyy)" does."""
    order = _ORDER_IN_HEADER.search(header.lower())
    if not order or (conventions.order and not conventions.shared):
        return conventions
    first = order[1][0]
    return replace(conventions, yearfirst=first == "y", dayfirst=first == "d", shared=False)
