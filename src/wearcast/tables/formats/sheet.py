"""A file's cells under its header, before they are given types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.notes import Note
from wearcast.tables.formats.header import Grid, Header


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

    Where pandas has already turned text into numbers, `read_as_text` gives a column back as typed.
    """

    header: Header
    cells: pd.DataFrame
    form: FileForm
    notes: Sequence[Note] = ()
    read_as_text: Callable[[int], pd.Series] | None = None
    repeated_header_rows: Sequence[int] = ()  # These were taken out of `cells`.


def cells_below(header: Header, grid: Grid) -> pd.DataFrame:
    """The rows under the header, with every cell as it is."""
    rows = np.arange(header.end, len(grid)) + 1
    cells = pd.DataFrame(list(grid[header.end :]), index=rows, dtype=object)
    return cells.reindex(columns=range(max(len(header.names), cells.shape[1])))
