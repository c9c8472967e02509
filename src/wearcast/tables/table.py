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
from wearcast.tables.cells.columns import parse_column
from wearcast.tables.cells.kinds import DATA, Kind, cell_kind
from wearcast.tables.cells.numerals import is_bound, is_number
from wearcast.tables.cells.parsed import Conventions, ParsedColumn
from wearcast.tables.cells.text import UNCALCULATED, as_text, is_text, labels_of
from wearcast.tables.formats.sheet import FileForm
from wearcast.tables.questions import Question, counted, listed, quoted
from wearcast.tables.unit_labels import split_unit, time_unit

_NEVER_CALCULATED = (
    "its formula was never calculated, so the file holds no result. Open the workbook in Excel and "
    "save it."
)
_OR_SKIP = "or skip such cells with `skip_text=True`."


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file or frame, and what is known about them.

    A column with a bad or ambiguous cell is still text in `frame`, and raises only when it is used.
    In the methods, `option` is the argument that named the column, for messages.
    """

    frame: pd.DataFrame
    rows: IntArray  # The number of each row, as a spreadsheet shows it.
    kinds: Mapping[str, Kind]  # What most of each column's cells hold.
    units: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    source: Source = field(default_factory=Source)
    form: FileForm = field(default_factory=FileForm)
    conventions: Conventions = field(default_factory=Conventions)
    styles: Mapping[str, str] = field(default_factory=dict)  # How each column was written.
    aliases: Mapping[str, list[str]] = field(default_factory=dict)  # Each column's other names.
    # For each column that was parsed, a function that gives its cells as they were before.
    original_cells: Mapping[str, Callable[[], pd.Series]] = field(default_factory=dict)
    converted: frozenset[str] = frozenset()  # The columns with cells that were in another unit.
    # For each column, the rows in which a cell such as "Over Range" was read as blank.
    off_scale: Mapping[str, list[int]] = field(default_factory=dict)
    # Each row that held something and is not in `frame`, with the reason.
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
        """The columns that go by this name, in any case and with or without their unit.

        Of the tests, from the strictest to the loosest, the first that any column passes counts.
        """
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
        keys = {_key(text): c for c in self.kinds for text in (c, split_unit(c)[0])}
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
            return self._values_or_error(column, "numbers", option)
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
        unit = time_unit(column, self.units.get(column, ""))
        clock = Clock.of(cells, unit, self.conventions.order)
        return clock.numbers(cells), clock

    def times_on(self, clock: Clock, name: object, option: str | None = None) -> FloatArray:
        """A column of times on the readings' clock. Beside dates, 1998 is a year."""
        column = self.column(name, option)
        times, own_clock = self.times(column, option)
        if not np.isfinite(times).any():
            return times
        if clock.calendar and own_clock.calendar:
            dates = pd.DatetimeIndex(self._time_cells(column, option))
            return clock.numbers(dates if clock.zone else dates.tz_localize(None))
        if not clock.calendar and not own_clock.calendar:
            return times * factor(own_clock.unit, clock.unit, self.place(column), option)
        may_be_dates = clock.calendar and own_clock.unit in ("", "years")
        if may_be_dates and (converted := dates_from_numbers(times)):
            return clock.numbers(converted[0])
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

    def is_off_scale(self, column: str) -> BoolArray:
        """The rows in which a column of numbers says "Over Range" or the like."""
        # After a join, several points may share one row number, and only the blank ones are meant.
        is_blank = self.frame[column].isna().to_numpy()
        return np.isin(self.rows, self.off_scale.get(column, [])) & is_blank

    def problems(self, column: str) -> list[Note]:
        """Each cell that does not fit its column, by spreadsheet row."""
        if not self.is_unread(column):
            return []
        kind = self.kinds[column]
        parsed = self._parse(column, kind)
        return [
            Note("bad_cell", f"Column {quoted(column)}: {_fault(cell, kind, parsed)}", row=int(row))
            for cell, row in zip(self.frame[column][parsed.bad], self.rows[parsed.bad], strict=True)
        ]

    def ambiguity(self, column: str) -> Question | None:
        """The question to ask, if a column's dates or numbers can be read in two ways."""
        return self._parse(column, self.kinds[column]).ambiguity if self.is_unread(column) else None

    def place(self, column: str, row: int | None = None) -> str:
        """Where a message is about: survey.csv, column "Date", row 7."""
        return f"{self.source.name}, column {quoted(column)}" + (f", row {row}" if row else "")

    def is_unread(self, column: str) -> bool:
        """Whether a column of numbers or times was left as text, for a bad or ambiguous cell."""
        return self.kinds[column] in DATA and is_text(self.frame[column])

    def _time_cells(self, column: str, option: str | None) -> pd.Series:
        cells, kind = self.frame[column], self.kinds[column]
        if not is_text(cells):
            return cells
        if kind not in DATA:
            kind = "dates" if words.holds(column, words.DATE) else "numbers"
        return pd.Series(self._values_or_error(column, kind, option))

    def _parse(self, column: str, kind: Kind) -> ParsedColumn:
        cells, unit = self.frame[column], self.units.get(column, "")
        parsed = parse_column(column, cells, kind, unit, self.conventions, self.form.decimal)
        if question := parsed.ambiguity:
            question.args = (f"{self.place(column)}: {question}",)
        return parsed

    def _values_or_error(self, column: str, kind: Kind, option: str | None) -> Any:
        """A column of text as `kind`, unless a cell is bad or ambiguous."""
        parsed = self._parse(column, kind)
        if parsed.bad.any():
            first, others = int(parsed.bad.argmax()), int(parsed.bad.sum()) - 1
            fault = _fault(self.frame[column].iloc[first], kind, parsed)
            more = f" The column has {counted(others, 'other such cell')}." if others else ""
            option = "skip_text" if fault.endswith(_OR_SKIP) else option
            raise InputError(f"{self.place(column, self.rows[first])}: {fault}{more}", option)
        if parsed.ambiguity:
            raise parsed.ambiguity
        return parsed.values


def _key(name: str) -> str:
    """A name without its case, accents, spaces and punctuation."""
    return words.plain(name).replace(" ", "")


def _fault(cell: Any, kind: Kind, parsed: ParsedColumn) -> str:
    """What is wrong with a cell, and the remedy."""
    shown = quoted(as_text(cell))
    if cell == UNCALCULATED:
        return _NEVER_CALCULATED
    if kind == "durations":
        return f"{shown} is not a time such as 14:30. Correct the cell or leave it blank."
    if kind == "dates":
        if cell_kind(cell) != "dates" or not parsed.style:
            return f"{shown} is not a date. Write it as 2024-01-31 or leave it blank."
        return (
            f"{shown} is not a date in this column's format, {parsed.style}. "
            "Write them all in one way, such as 2024-01-31, or check `dayfirst`."
        )
    if is_bound(cell):
        return f"{shown} is a bound, not a reading. Put the number to use, {_OR_SKIP}"
    if is_number(cell):
        return f"{shown} is not in the same unit as the rest of the column. Give every cell's unit."
    return f"{shown} is not a number. Correct it, {_OR_SKIP}"
