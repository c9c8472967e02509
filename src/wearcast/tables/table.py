"""A table once it is read, with checked access to its columns."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.measures.dates import dates_from_numbers
from wearcast.core.measures.units import factor
from wearcast.core.notes import Note
from wearcast.core.source import Source
from wearcast.tables import words
from wearcast.tables.cells.columns import parse
from wearcast.tables.cells.kinds import DATA, Kind, cell_kind
from wearcast.tables.cells.labels import labels_of
from wearcast.tables.cells.numerals import is_bound, is_number
from wearcast.tables.cells.text import UNCALCULATED, Conventions, Parsed, as_text, is_text
from wearcast.tables.formats.sheet import FileForm
from wearcast.tables.questions import Question, counted, listed, quoted
from wearcast.tables.unit_labels import split_unit, time_unit

_NEVER_CALCULATED = (
    "its formula was never calculated, so the file holds no result. Open the workbook in Excel and "
    "save it."
)


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` numbers the frame's rows as a spreadsheet does.

    `kinds` says what most of each column's cells hold, and `styles` how they were written. A column
    with a bad or doubtful cell is still text in `frame`, and raises only when it is used. `aliases`
    are a column's other names, and `typed` gives back its cells as they were before parsing.
    `skipped` has each row that held something and is not in `frame`, with the reason.

    In the methods, `option` is the argument that named the column, for messages.
    """

    frame: pd.DataFrame
    rows: IntArray
    kinds: Mapping[str, Kind]
    units: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    source: Source = field(default_factory=Source)
    form: FileForm = field(default_factory=FileForm)
    conventions: Conventions = field(default_factory=Conventions)
    styles: Mapping[str, str] = field(default_factory=dict)
    aliases: Mapping[str, list[str]] = field(default_factory=dict)
    original_cells: Mapping[str, Callable[[], pd.Series]] = field(default_factory=dict)
    converted: frozenset[str] = frozenset()  # The columns with cells that were in another unit.
    skipped: Mapping[int, str] = field(default_factory=dict)

    @property
    def reading_options(self) -> dict[str, Any]:
        """The options with which to `load` a table that goes with this one, such as its events."""
        return vars(self.conventions) | {"shared": True}

    @property
    def sources(self) -> tuple[Source, ...]:
        """The files or sheets that the rows came from."""
        return (self.source,)

    def matching(self, name: object) -> list[str]:
        """The columns that go by this name, in any case and with or without their unit."""
        text = as_text(name)
        if text in self.kinds:
            return [text]
        key, (bare, unit) = _key(text), split_unit(text)
        tests: list[Callable[[str], bool]] = [
            lambda column: column.casefold() == text.casefold(),
            lambda column: _key(column) == key,
            lambda column: _key(split_unit(column)[0]) == key,
            lambda column: key in map(_key, self.aliases.get(column, ())),
            lambda column: _key(column) == _key(bare) and self.units.get(column, unit) == unit,
        ]
        found = (list(filter(test, self.kinds)) for test in tests)
        return next(filter(None, found), []) if key else []

    def column(self, name: object, option: str | None = None) -> str:
        """The one column of this name, or an error that gives the nearest."""
        found = self.matching(name)
        if len(found) == 1:
            return found[0]
        give = f"Give `{option}`" if option else "Use"
        if found:
            message = f"{quoted(name)} may be {listed(found, 'or')}. {give} the full name."
            raise Question(f"{self.source.name}: {message}", option, found)
        keys = {
            _key(text): column
            for column in self.kinds
            for text in (column, *split_unit(column)[:1])
        }
        near = get_close_matches(_key(as_text(name)), keys, 1)
        hint = f" Did you mean {quoted(keys[near[0]])}?" if near else ""
        raise Question(
            f"{self.source.name} has no column {quoted(name)}.{hint} "
            f"{give} one of {listed(self.kinds, 'or', 12)}.",
            option,
            list(self.kinds),
        )

    def numbers(self, name: object, option: str | None = None) -> FloatArray:
        """A column as floats, with NaN for a blank."""
        column = self.column(name, option)
        cells = self.frame[column]
        if cells.dtype.kind in "Mm":
            remedy = f"Give `{option}` another column." if option else "Use another column."
            message = f"it holds {self.kinds[column]}, not numbers. {remedy}"
            raise InputError(f"{self.place(column)}: {message}", option)
        if is_text(cells):
            return self._checked(column, "numbers", option).values
        values = cells.to_numpy(float, na_value=np.nan)
        in_xls = self.form.format == "xls" and self.units.get(column) == "%"
        if in_xls and not (np.abs(values) > 1.5).any():
            raise InputError(
                f"{self.place(column)}: an xls file does not tell whether 0.41 is shown as 41% or "
                "means 0.41%. Save it as xlsx.",
                option,
            )
        return values

    def times(self, name: object, option: str | None = None) -> tuple[FloatArray, Clock]:
        """A column of dates, durations or numbers as floats, with the clock that they count on."""
        column = self.column(name, option)
        cells = self._time_cells(column, option)
        clock = Clock.of(
            cells, time_unit(column, self.units.get(column, "")), self.conventions.order
        )
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(float, na_value=np.nan), clock
        return clock.numbers(cells), clock

    def times_on(self, clock: Clock, name: object, option: str | None = None) -> FloatArray:
        """A column of times on the readings' clock. Beside dates, 1998 is a year."""
        column = self.column(name, option)
        times, own = self.times(column, option)
        if not np.isfinite(times).any():
            return times
        if clock.calendar and own.calendar:
            dates = pd.DatetimeIndex(self._time_cells(column, option))
            return clock.numbers(dates if clock.zone else dates.tz_localize(None))
        if not clock.calendar and not own.calendar:
            return times * factor(own.unit, clock.unit, self.place(column), option)
        if clock.calendar and own.unit in ("", "years") and (found := dates_from_numbers(times)):
            return clock.numbers(found[0])
        held, wanted = ("numbers", "dates") if clock.calendar else ("dates", "numbers")
        raise InputError(
            f"{self.place(column)}: it holds {held}, but the readings' times are {wanted}. "
            f"Write these as {wanted} too.",
            option,
        )

    def labels(self, name: object, option: str | None = None) -> tuple[IntArray, list[Hashable]]:
        """A column's distinct names in order, and which of them each row has (-1 for none)."""
        column = self.column(name, option)
        cells = self.frame[column]
        if column in self.original_cells:
            cells = self.original_cells[column]().loc[self.rows]
        codes, names = labels_of(cells, typed=self.form.format not in ("frame", "parquet"))
        if UNCALCULATED in names:
            row = self.rows[np.argmax(codes == names.index(UNCALCULATED))]
            raise InputError(f"{self.place(column, row)}: {_NEVER_CALCULATED}", option)
        return codes, names

    def rows_where(self, column: str, test: Callable[[Any], object]) -> BoolArray:
        """The rows whose label in a column passes a test. A blank cell never does."""
        codes, labels = self.labels(column)
        return np.array([*map(bool, map(test, labels)), False])[codes]

    def problems(self, column: str, kind: Kind | None = None) -> list[Note]:
        """Each cell that does not fit its column, by spreadsheet row."""
        kind = kind or self.kinds[column]
        if kind not in DATA or not is_text(self.frame[column]):
            return []
        parsed = self._parsed(column, kind)
        return [
            Note("bad_cell", f"Column {quoted(column)}: {_fault(cell, kind, parsed)}", row=int(row))
            for cell, row in zip(self.frame[column][parsed.bad], self.rows[parsed.bad], strict=True)
        ]

    def ambiguity(self, column: str) -> InputError | None:
        """The question to ask, if a column's dates or numbers can be read in two ways."""
        kind = self.kinds[column]
        if kind not in DATA or not is_text(self.frame[column]):
            return None
        return self._question(column, kind, self._parsed(column, kind))

    def place(self, column: str, row: int | None = None) -> str:
        """Where a message is about: survey.csv, column "Date", row 7."""
        return f"{self.source.name}, column {quoted(column)}" + (f", row {row}" if row else "")

    def _time_cells(self, column: str, option: str | None) -> pd.Series:
        cells, kind = self.frame[column], self.kinds[column]
        if not is_text(cells):
            return cells
        if kind not in DATA:
            kind = "dates" if words.holds(column, words.DATE) else "numbers"
        return pd.Series(self._checked(column, kind, option).values)

    def _parsed(self, column: str, kind: Kind) -> Parsed:
        unit = self.units.get(column, "")
        return parse(self.frame[column], kind, self.conventions, self.form.decimal, unit, column)

    def _checked(self, column: str, kind: Kind, option: str | None) -> Parsed:
        parsed = self._parsed(column, kind)
        if parsed.bad.any():
            first, others = int(parsed.bad.argmax()), int(parsed.bad.sum()) - 1
            fault = _fault(self.frame[column].iloc[first], kind, parsed)
            more = f" The column has {counted(others, 'other such cell')}." if others else ""
            option = "skip_text" if "`skip_text" in fault else option
            raise InputError(f"{self.place(column, self.rows[first])}: {fault}{more}", option)
        if question := self._question(column, kind, parsed):
            raise question
        return parsed

    def _question(self, column: str, kind: Kind, parsed: Parsed) -> InputError | None:
        if not parsed.ambiguity:
            return None
        message = f"{self.place(column)}: {parsed.ambiguity}"
        if kind != "dates":
            return Question(f'{message} Give `decimal` as "." or ",".', "decimal", (".", ","))
        if "with its year" in parsed.ambiguity:
            remedy = "Give `yearfirst=True`, or else `dayfirst=True` or `dayfirst=False`."
            return Question(f"{message}\n{remedy}", "yearfirst")
        return Question(f"{message}\nGive `dayfirst=True` or `dayfirst=False`.", "dayfirst")


def _key(name: str) -> str:
    return words.plain(name).replace(" ", "")


def _fault(cell: Any, kind: Kind, parsed: Parsed) -> str:
    """What is wrong with a cell, and the remedy."""
    shown, mend = quoted(as_text(cell)), "Correct the cell or leave it blank."
    if cell == UNCALCULATED:
        return _NEVER_CALCULATED
    if kind == "durations":
        return f"{shown} is not a time such as 14:30. {mend}"
    if kind == "dates":
        if cell_kind(cell) != "dates" or not parsed.style:
            return f"{shown} is not a date. Write it as 2024-01-31 or leave it blank."
        return (
            f"{shown} is not a date in this column's format, {parsed.style}. "
            "Write them all in one way, such as 2024-01-31, or check `dayfirst`."
        )
    skip = "or skip such cells with `skip_text=True`."
    if is_bound(cell):
        return f"{shown} is a bound, not a reading. Put the number to use, {skip}"
    if is_number(cell):
        return f"{shown} is not in the same unit as the rest of the column. Give every cell's unit."
    return f"{shown} is not a number. Correct it, {skip}"
