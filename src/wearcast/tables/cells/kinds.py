"""Telling whether a cell or a column holds numbers, dates, durations or text."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date, time, timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd

from wearcast.core.measures.date_patterns import TIME_ONLY, date_style
from wearcast.tables.cells.numerals import NUMBER_STAND_IN, is_number
from wearcast.tables.cells.text import (
    NO_READING,
    distinct,
    folded,
    is_no_reading,
    is_off_scale,
    is_text,
)

Kind = Literal["numbers", "dates", "durations", "text", "empty"]
DATA: tuple[Kind, ...] = ("numbers", "dates", "durations")
_OF_DTYPE: dict[str, Kind] = {"M": "dates", "m": "durations", "b": "text"}
_PLAIN_NUMBER = re.compile(r"-?[0-9]+[.,]?[0-9]*")
_SAMPLE_SIZE = 64


def cell_kind(cell: Any) -> Kind:
    """What one cell holds. "empty" includes such cells as "n/a" and "Over Range"."""
    if isinstance(cell, str):
        text = folded(cell)
        if text in NO_READING:
            return "empty"
        if _PLAIN_NUMBER.fullmatch(text):  # The commonest case, which is quick to tell.
            return "numbers"
        if style := date_style(text):
            return "durations" if style == TIME_ONLY else "dates"
        if is_off_scale(text) or (text.startswith("[-") and is_no_reading(text)):
            return "empty"
        numeric = NUMBER_STAND_IN.fullmatch(text) or (not text[0].isalpha() and is_number(cell))
        return "numbers" if numeric else "text"
    if pd.isna(cell) is True:
        return "empty"
    if isinstance(cell, date | np.datetime64):
        return "dates"
    if isinstance(cell, time | timedelta):
        return "durations"
    return "numbers" if is_number(cell) and not isinstance(cell, bool) else "text"


def commonest_kind(kinds: Iterable[Kind]) -> Kind:
    """The kind of most cells, blanks aside. Text loses a tie, since it may be a slip."""
    counts = Counter(kind for kind in kinds if kind != "empty")
    return max(counts, key=lambda kind: (counts[kind], kind != "text", kind), default="empty")


def column_kind(cells: pd.Series) -> Kind:
    """A column's kind by its type or else by a sample of its cells."""
    if not is_text(cells):
        return _OF_DTYPE.get(cells.dtype.kind, "numbers")
    sample = cells.array[:: 1 + len(cells) // _SAMPLE_SIZE].tolist()
    if (kind := commonest_kind(map(cell_kind, sample))) != "empty":
        return kind
    # A sparse column may have nothing in the sample.
    return commonest_kind(map(cell_kind, distinct(cells)[1][: 4 * _SAMPLE_SIZE]))
