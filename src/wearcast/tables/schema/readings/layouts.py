"""A table's readings listed one by one, whichever way the table laid them out."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.schema.codes import extremes
from wearcast.tables.schema.readings.naming import Naming
from wearcast.tables.schema.readings.wide import ReadingColumn
from wearcast.tables.table import Table

LayoutKind = Literal["long", "column per asset", "column per point", "column per survey"]


@dataclass(frozen=True, eq=False)
class Layout:
    """The `reading_columns` of a table put end to end, blanks included.

    Each reading has a time, a value, an asset in `naming.codes`, and the position of its row in
    `index`. Readings with different `origins`, such as two files or the columns "Thickness" and
    "Previous", may be one reading given twice. An origin is a file's number, or else at least
    `FILE_STRIDE` for a reading from a column of earlier ones.

    For each asset whose counter was reset, `counters` has a row for each stretch between resets:
    the count at which it ends, and what was added to its times.
    """

    table: Table
    kind: LayoutKind
    reading_columns: list[ReadingColumn]
    naming: Naming
    times: FloatArray
    values: FloatArray
    index: IntArray
    origins: IntArray
    clock: Clock
    unit: str
    notes: tuple[Note, ...] = ()
    counters: Mapping[Hashable, FloatArray] = field(default_factory=dict)
    is_wall: bool = False  # The caller says that the readings are of a wall, whatever their header.

    @property
    def value_column(self) -> str:
        """The first column of readings, whose header stands for them all."""
        return self.reading_columns[0].value

    @property
    def time_column(self) -> str | None:
        """The column of the present readings' times, or None if the times are in the headers."""
        return self.reading_columns[0].time

    @property
    def columns(self) -> dict[str, str]:
        """The column that plays each role, where a single one does."""
        value = self.value_column if self.kind == "long" else None
        roles = {"time": self.time_column, "value": value}
        return self.naming.roles | {role: column for role, column in roles.items() if column}

    @property
    def used(self) -> dict[str, str]:
        """The role of each column that gave names, times or readings."""
        used = {column.value: "value" for column in self.reading_columns}
        used |= {column.time: "time" for column in self.reading_columns if column.time}
        return used | {column: role for role, column in self.naming.roles.items()}

    @cached_property
    def rows(self) -> IntArray:
        """Each reading's row number in its source."""
        return self.table.rows[self.index]

    @cached_property
    def complete(self) -> BoolArray:
        """Which readings have an asset, a time and a value."""
        return (self.naming.codes >= 0) & np.isfinite(self.times) & np.isfinite(self.values)

    @property
    def row_assets(self) -> IntArray:
        """For each row of the table, the asset of its first reading."""
        return self.naming.codes[: len(self.table.rows)]

    def measures_wall(self, limit_column: str) -> bool:
        """Whether the readings are of a wall, by the caller's word, their header or the limit's."""
        walls = words.holding([self.value_column, limit_column], words.OF_A_WALL)
        return self.is_wall or bool(words.lacking(walls, words.CONDITION))

    def name_of(self, reading: int | np.integer) -> Hashable:
        """The name of the asset that a reading belongs to, or None if it has none."""
        code = self.naming.codes[reading]
        return self.naming.names[code] if code >= 0 else None

    def note_on(self, reading: int | np.integer, kind: str, message: str) -> Note:
        """A note that cites a reading's asset and row."""
        return Note(kind, message, self.name_of(reading), int(self.rows[reading]))

    def with_notes(self, *notes: Note) -> "Layout":
        return replace(self, notes=(*self.notes, *notes))

    def margins(self, limits: FloatArray) -> FloatArray:
        """How far each reading is from its nearer limit: negative past it, and NaN without one.

        `limits` has a row of upper limits and a row of lower ones, by asset.
        """
        above, below = limits[:, self.naming.codes]
        return np.fmin(above - self.values, self.values - below)

    def per_asset(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each asset's least and greatest value, given one for each reading.

        A point that has none takes its location's, since a limit is often typed only once.
        """
        naming, locations = self.naming, self.naming.location_codes
        finite = np.where(np.isfinite(values), values, np.nan)
        least, greatest = extremes(finite, naming.codes, len(naming.names))
        if locations is not None and (blank := np.isnan(least)).any():
            count, own_locations = len(naming.locations), locations[blank]
            least[blank] = extremes(least, locations, count)[0][own_locations]
            greatest[blank] = extremes(greatest, locations, count)[1][own_locations]
        return least, greatest

    def first_and_last_times(self) -> tuple[FloatArray, FloatArray]:
        """The times of each asset's first and last complete readings."""
        return self.per_asset(np.where(self.complete, self.times, np.nan))
