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
_LONGEST_FOOTER = 50


def trim(cells: pd.DataFrame, header: Header) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows of data, and the first words of each other row that held something."""
    empty = np.ones(len(cells), bool)
    for at in sorted(cells, key=lambda at: is_text(cells[at])):
        empty[empty] = blank(cells[at] if empty.all() else cells[at][empty])
        if not empty.any():
            break
    if empty.any():
        cells = cells[~empty]
    if cells.empty:
        return cells, {}
    lead = next((at for at, kind in enumerate(header.kinds) if kind != "empty"), 0)
    aside = _interruptions(cells, header, lead)
    aside[len(cells) - _footer(cells, header, lead) :] = True
    if not aside.any():
        return cells, {}
    rows = cells[aside].itertuples()
    return cells[~aside], {row: next(filter(None, map(as_text, rest)), "") for row, *rest in rows}


def _interruptions(cells: pd.DataFrame, header: Header, lead: int) -> BoolArray:
    """Subtotals, comments and repeats of the header, known by their first cell."""
    aside = np.zeros(len(cells), bool)
    if not is_text(cells[lead]):
        return aside
    codes, found = distinct(cells[lead])
    names = {name.lower() for name in header.aliases[lead] if name}
    texts = [cell.strip().lower() if isinstance(cell, str) else "" for cell in found]
    suspects = [
        code
        for code, text in enumerate(texts)
        if text in names or text[:1] == "#" or _SUMMARY.fullmatch(text)
    ]
    if not suspects:
        return aside
    rows = np.flatnonzero(np.isin(codes, suspects))
    for at, row in zip(rows, cells.iloc[rows].itertuples(index=False), strict=True):
        text, kinds = texts[codes[at]], [cell_kind(cell) for cell in row]
        if text in names:
            aside[at] = sum(as_text(c) in a for c, a in zip(row, header.aliases, strict=False)) > 1
        elif text.startswith("#"):
            aside[at] = text[1:2] in ("", " ", "#") and not any(kind in DATA for kind in kinds)
        else:
            unmet = [k in DATA and k != own for k, own in zip(header.kinds, kinds, strict=False)]
            closes = at >= len(cells) - 5 and (codes == codes[at]).sum() == 1
            aside[at] = "dates" not in kinds and (any(unmet) or closes)
    return aside


def _footer(cells: pd.DataFrame, header: Header, lead: int) -> int:
    """How many of the last rows are not data."""
    tail = cells.iloc[-_LONGEST_FOOTER:]
    rows = list(tail.itertuples(index=False))
    firsts = Counter(as_text(row[lead]) for row in rows)
    gaps = np.flatnonzero(np.diff(tail.index) > 1)
    for count, row in enumerate(reversed(rows)):
        apart = len(gaps) > 0 and len(rows) - 1 - count > gaps[-1]
        repeated = as_text(row[lead]) != "" and firsts[as_text(row[lead])] > 1
        if repeated or not _is_remark(row, header, apart):
            return count
    return 0


def _is_remark(row: tuple[Any, ...], header: Header, apart: bool) -> bool:
    """A lone name is an asset with no readings, unless it stands apart or reads as a sentence."""
    said = [folded(text) for text in map(as_text, row) if text]
    pairs = [(k, cell_kind(c)) for k, c in zip(header.kinds, row, strict=False) if k in DATA]
    matches = sum(kind == own for kind, own in pairs)
    if not said or _SUMMARY.fullmatch(said[0]) or _CLOSING.fullmatch(said[0]):
        return not said or matches < len(pairs) or said[0].endswith(":") or len(pairs) == 1
    partial = len(said) < sum(kind != "empty" for kind in header.kinds)
    clash = partial and any(own not in (kind, "empty") for kind, own in pairs)
    sentence = len(said) == 1 and (len(said[0].split()) > 3 or ": " in said[0])
    return bool(pairs) and not matches and (clash or sentence or apart)
