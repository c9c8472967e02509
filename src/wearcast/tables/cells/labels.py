"""Cells as the names of assets and groups."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import IntArray
from wearcast.tables.cells.text import NO_NAME, as_text, clean, distinct


def labels_of(cells: pd.Series, typed: bool) -> tuple[IntArray, list[Hashable]]:
    """The distinct names in order, and which of them each cell holds (-1 for none).

    Names that were `typed` into a file are integers if all are written as such, and otherwise
    all are text. Other names keep their type.
    """
    codes, uniques = distinct(cells)
    used = np.zeros(len(uniques), bool)  # A categorical column may have categories without rows.
    used[codes] = True
    names = [
        _label(cell) if use else None for cell, use in zip(uniques, used.tolist(), strict=True)
    ]
    if typed:
        texts = [None if name is None else as_text(name) for name in names]
        whole = all(is_plain_integer(text) for text in texts if text)
        names = [int(text) if text and whole else text for text in texts]
    ordered = sorted(
        (name for name in dict.fromkeys(names) if name is not None),
        key=lambda name: (0, name) if isinstance(name, int | float) else (1, str(name)),
    )
    new_codes = {name: code for code, name in enumerate(ordered)}
    return np.array([new_codes.get(name, -1) for name in names])[codes], ordered


def labels_by_row(codes: IntArray, labels: Iterable[Hashable]) -> np.ndarray:
    """The inverse of `labels_of`: each row's label, or None."""
    return np.array([*labels, None], object)[codes]


def is_plain_integer(text: str) -> bool:
    """Whether text comes back unchanged from being a number, as 101 does and 007 does not."""
    return text.isdecimal() and len(text) < 16 and text == str(int(text))


def _label(cell: Any) -> Hashable:
    if isinstance(cell, str):
        name = clean(cell)
        return None if name.lower() in NO_NAME else name
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
