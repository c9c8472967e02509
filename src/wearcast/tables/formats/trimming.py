"""Dropping the rows under a header that are not data: blanks, totals, comments and footers."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray
from wearcast.tables.cells.kinds import DATA, cell_kind
from wearcast.tables.cells.text import as_text, blank, distinct, folded, is_text
from wearcast.tables.formats.header import Header

_SUMMARY = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|average|avg|mean|median|min(imum)?|max(imum)?"
    r"|count|std ?dev|合计|总计|小计|平均值?|最[大小]值)[.:]?"
)
_CLOSING = re.compile(
    r".*:|`+|[-=*_]{3,}|end|(end of|page \d|notes?:|source:|备注|注:|制表|审核).*"
    r"|(exported|printed|generated|prepared|approved|checked|signed|inspected)\b.*"
)
_LONGEST_FOOTER = 50  # rows
_LAST_ROWS = 5  # A lone "Total" this near the end is one, even if its row looks like data.


def trim(cells: pd.DataFrame, header: Header) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows of data, and the first filled cell of each other row that held something."""
    empty = np.ones(len(cells), bool)
    for at in sorted(cells, key=lambda at: is_text(cells[at])):  # Numbers are quicker to check.
        empty[empty] = blank(cells[at] if empty.all() else cells[at][empty])
        if not empty.any():
            break
    if empty.any():
        cells = cells[~empty]
    if cells.empty:
        return cells, {}
    first_column = next((at for at, kind in enumerate(header.kinds) if kind != "empty"), 0)
    not_data = _interruptions(cells, header, first_column)
    not_data[len(cells) - _footer_length(cells, header, first_column) :] = True
    if not not_data.any():
        return cells, {}
    remarks = {
        number: next(filter(None, map(as_text, row)), "")
        for number, *row in cells[not_data].itertuples()
    }
    return cells[~not_data], remarks


def _interruptions(cells: pd.DataFrame, header: Header, first_column: int) -> BoolArray:
    """Subtotals, comments and repeats of the header, known by their first cell."""
    not_data = np.zeros(len(cells), bool)
    if not is_text(cells[first_column]):
        return not_data
    codes, uniques = distinct(cells[first_column])
    names = {name.lower() for name in header.aliases[first_column] if name}
    texts = [cell.strip().lower() if isinstance(cell, str) else "" for cell in uniques]
    suspect = [text in names or text[:1] == "#" or bool(_SUMMARY.fullmatch(text)) for text in texts]
    rows = np.flatnonzero(np.array(suspect)[codes])
    for at, row in zip(rows, cells.iloc[rows].to_numpy(object), strict=True):
        text, kinds = texts[codes[at]], [cell_kind(cell) for cell in row]
        if text in names:
            pairs = zip(row, header.aliases, strict=False)
            not_data[at] = sum(as_text(cell) in aliases for cell, aliases in pairs) > 1
        elif text.startswith("#"):
            not_data[at] = text[1:2] in ("", " ", "#") and not any(kind in DATA for kind in kinds)
        else:
            lacks_data = any(usual != kind for usual, kind in _data_kinds(row, header))
            closes_table = at >= len(cells) - _LAST_ROWS and (codes == codes[at]).sum() == 1
            not_data[at] = "dates" not in kinds and (lacks_data or closes_table)
    return not_data


def _footer_length(cells: pd.DataFrame, header: Header, first_column: int) -> int:
    """How many of the last rows are not data. A first cell that recurs is an asset's name."""
    tail = cells.iloc[-_LONGEST_FOOTER:]
    rows = list(tail.itertuples(index=False))
    name_counts = Counter(filter(None, (as_text(row[first_column]) for row in rows)))
    gaps = np.flatnonzero(np.diff(tail.index) > 1)
    rows_below_gap = len(rows) - 1 - gaps[-1] if len(gaps) else 0
    for count, row in enumerate(reversed(rows)):
        recurs = name_counts[as_text(row[first_column])] > 1
        if recurs or not _is_remark(row, header, stands_apart=count < rows_below_gap):
            return count
    return 0


def _is_remark(row: Any, header: Header, stands_apart: bool) -> bool:
    """A lone name is an asset with no readings, unless it stands apart or reads as a sentence."""
    texts = [folded(text) for text in map(as_text, row) if text]
    if not texts:
        return True
    first, pairs = texts[0], _data_kinds(row, header)
    matches = sum(usual == kind for usual, kind in pairs)
    if _SUMMARY.fullmatch(first) or _CLOSING.fullmatch(first):
        return matches < len(pairs) or first.endswith(":") or len(pairs) == 1
    is_short = len(texts) < sum(kind != "empty" for kind in header.kinds)
    clashes = is_short and any(kind not in (usual, "empty") for usual, kind in pairs)
    is_sentence = len(texts) == 1 and (len(first.split()) > 3 or ": " in first)
    return bool(pairs) and not matches and (clashes or is_sentence or stands_apart)


def _data_kinds(row: Any, header: Header) -> list[tuple[str, str]]:
    """For each column of numbers or times: its kind, and that of the row's cell in it."""
    pairs = zip(header.kinds, row, strict=False)
    return [(usual, cell_kind(cell)) for usual, cell in pairs if usual in DATA]
