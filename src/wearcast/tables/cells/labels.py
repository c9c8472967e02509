"""Cells as the names of assets and groups."""

from collections.abc import Hashable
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
    codes, found = distinct(cells)
    used = np.zeros(len(found), bool)
    used[codes] = True
    names = [_name(cell) if use else None for cell, use in zip(found, used.tolist(), strict=True)]
    if typed:
        texts = [None if name is None else as_text(name) for name in names]
        whole = all(is_plain_integer(text) for text in texts if text)
        names = [int(text) if text and whole else text for text in texts]
    present = [name for name in dict.fromkeys(names) if name is not None]
    numbers = sorted(name for name in present if isinstance(name, int | float))
    ordered = [*numbers, *sorted((n for n in present if not isinstance(n, int | float)), key=str)]
    places = {name: place for place, name in enumerate(ordered)}
    return np.array([places.get(name, -1) for name in names])[codes], ordered


def is_plain_integer(text: str) -> bool:
    """Whether text comes back unchanged from being a number, as 101 does and 007 does not."""
    return text.isdecimal() and len(text) < 16 and text == str(int(text))


def _name(cell: Any) -> Hashable:
    if isinstance(cell, str):
        name = clean(cell)
        return None if name.lower() in NO_NAME else name
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
