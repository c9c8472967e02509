"""A table that was made of several, and still knows where each row came from."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.source import FILE_STRIDE, Source
from wearcast.tables.cells.kinds import Kind
from wearcast.tables.cells.labels import labels_of
from wearcast.tables.questions import Question
from wearcast.tables.table import Table


@dataclass(frozen=True, eq=False)
class JoinedTable(Table):
    """`rows` are numbered as `FILE_STRIDE` describes, and `parts` are the tables as they were read.

    `headers` has, for each part, its own name for each column that it has. A column with a bad cell
    in any part is text in `frame`, and raises its error in `faults` only when it is used.
    """

    parts: tuple[Table, ...] = ()
    headers: tuple[Mapping[str, str], ...] = ()
    faults: Mapping[str, InputError] = field(default_factory=dict)

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(part.source for part in self.parts)

    @property
    def part_of(self) -> IntArray:
        """Each row's part, as an index into `parts`."""
        return self.rows // FILE_STRIDE - 1

    def having(self, column: str) -> BoolArray:
        """Which parts have a column."""
        return np.array([column in headers for headers in self.headers])

    def keys(self, columns: Sequence[str]) -> IntArray:
        """A number for each row's cells in these columns, or -1 if the first is blank."""
        codes = self.frame.groupby(list(columns), sort=False, dropna=False).ngroup().to_numpy()
        return np.where(self.frame[columns[0]].isna(), -1, codes)

    def without(self, gone: BoolArray, why: str) -> "JoinedTable":
        """The table with some rows moved to `skipped`."""
        if not gone.any():
            return self
        rows = np.setdiff1d(self.rows[gone], self.rows[~gone]).tolist()
        skipped = {**self.skipped, **dict.fromkeys(rows, why)}
        frame = self.frame[~gone].reset_index(drop=True)
        return replace(self, frame=frame, rows=self.rows[~gone], skipped=skipped)

    def numbers(self, name: object, option: str | None = None) -> FloatArray:
        return super().numbers(self._sound(name, option), option)

    def times(self, name: object, option: str | None = None) -> tuple[FloatArray, Clock]:
        return super().times(self._sound(name, option), option)

    def labels(self, name: object, option: str | None = None) -> tuple[IntArray, list[Hashable]]:
        return labels_of(self.frame[self.column(name, option)], typed=False)

    def problems(self, column: str, kind: Kind | None = None) -> list[Note]:
        return [
            replace(note, row=number * FILE_STRIDE + (note.row or 0))
            for number, (part, own) in enumerate(zip(self.parts, self.headers, strict=True), 1)
            if own.get(column) in part.kinds
            for note in part.problems(own[column], kind)
        ]

    def ambiguity(self, column: str) -> InputError | None:
        fault = self.faults.get(column)
        return fault if isinstance(fault, Question) else None

    def place(self, column: str, row: int | None = None) -> str:
        if not row:
            return super().place(column)
        number, own = divmod(int(row), FILE_STRIDE)
        return self.parts[number - 1].place(self.headers[number - 1].get(column, column), own)

    def _sound(self, name: object, option: str | None) -> str:
        column = self.column(name, option)
        if fault := self.faults.get(column):
            fault.option = fault.option or option
            raise fault
        return column
