"""A file's cells under its header, before they are given types."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wearcast.core.notes import Note
from wearcast.tables.cells.text import as_text
from wearcast.tables.formats.header import HEAD_ROWS, Grid, Header, find_header
from wearcast.tables.questions import NoRows


@dataclass(frozen=True)
class FileForm:
    """How a file is written. What does not apply to its format is None."""

    format: str = "frame"
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    header_row: int | None = None


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` has a column for each of the header's, and is indexed by spreadsheet row.

    Where parsing has already turned text into numbers, `retype` gives a column back as typed.
    `skipped` has the rows that were taken out, with the reason.
    """

    header: Header
    cells: pd.DataFrame
    form: FileForm = field(default_factory=FileForm)
    notes: tuple[Note, ...] = ()
    retype: Callable[[int], pd.Series] | None = None
    skipped: Mapping[int, str] = field(default_factory=dict)


def head_of(grid: Grid, name: str) -> Header:
    """The header of a grid that may begin with any number of empty rows."""
    start = next((at for at, row in enumerate(grid) if any(map(as_text, row))), None)
    if start is None:
        raise NoRows(f"{name} is empty. It needs a header row with the readings below it.")
    return find_header(grid[: start + HEAD_ROWS])


def cells_of(grid: Grid, header: Header) -> pd.DataFrame:
    """The rows under the header, with every cell as it is."""
    rows = np.arange(header.start, len(grid)) + 1
    cells = pd.DataFrame(list(grid[header.start :]), index=rows, dtype=object)
    return cells.reindex(columns=range(max(len(header.names), cells.shape[1])))
