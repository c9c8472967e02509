"""A table that was made of several, and still knows where each row came from."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.source import FILE_STRIDE, Source
from wearcast.tables.cells.text import labels_of
from wearcast.tables.questions import Question
from wearcast.tables.table import Table


@dataclass(frozen=True, eq=False)
class JoinedTable(Table):
    """`rows` are numbered as `FILE_STRIDE` describes, and `parts` are the tables as they were read.

    `headers` has, for each part, its own name for each column that it has. A column with a bad cell
    in any part is text in `frame`, and raises its error in `errors` only when it is used.
    """

    parts: tuple[Table, ...] = ()
    headers: tuple[Mapping[str, str], ...] = ()
    errors: Mapping[str, InputError] = field(default_factory=dict)

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(part.source for part in self.parts)

    @property
    def part_of(self) -> IntArray:
        """Each row's part, as an index into `parts`."""
        return self.rows // FILE_STRIDE - 1

    def parts_with(self, column: str) -> BoolArray:
        return np.array([column in headers for headers in self.headers])

    def keys(self, columns: Sequence[str]) -> IntArray:
        """A number for each row's cells in these columns, or -1 if the first is blank."""
        codes = self.frame.groupby(list(columns), sort=False, dropna=False).ngroup().to_numpy()
        return np.where(self.frame[columns[0]].isna(), -1, codes)

    def without(self, dropped: BoolArray, reason: str) -> "JoinedTable":
        """The table with some rows moved to `skipped`."""
        if not dropped.any():
            return self
        rows = np.setdiff1d(self.rows[dropped], self.rows[~dropped]).tolist()
        skipped = {**self.skipped, **dict.fromkeys(rows, reason)}
        frame = self.frame[~dropped].reset_index(drop=True)
        return replace(self, frame=frame, rows=self.rows[~dropped], skipped=skipped)

    def numbers(self, name: object, option: str | None = None) -> FloatArray:
        return super().numbers(self._usable_column(name, option), option)

    def times(self, name: object, option: str | None = None) -> tuple[FloatArray, Clock]:
        return super().times(self._usable_column(name, option), option)

    def labels(self, name: object, option: str | None = None) -> tuple[IntArray, list[Hashable]]:
        return labels_of(self.frame[self.column(name, option)], typed=False)

    def problems(self, column: str) -> list[Note]:
        return [
            replace(note, row=number * FILE_STRIDE + (note.row or 0))
            for number, (part, headers) in enumerate(zip(self.parts, self.headers, strict=True), 1)
            if headers.get(column) in part.kinds
            for note in part.problems(headers[column])
        ]

    def ambiguity(self, column: str) -> Question | None:
        error = self.errors.get(column)
        return error if isinstance(error, Question) else None

    def place(self, column: str, row: int | None = None) -> str:
        if not row:
            return super().place(column)
        number, part_row = divmod(int(row), FILE_STRIDE)
        return self.parts[number - 1].place(self.headers[number - 1].get(column, column), part_row)

    def _usable_column(self, name: object, option: str | None) -> str:
        """The column of this name, unless one of the parts has a bad cell in it."""
        column = self.column(name, option)
        if error := self.errors.get(column):
            error.option = error.option or option
            raise error
        return column
