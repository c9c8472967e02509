"""Cells as text and as names, and the cells that stand for a missing value."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.tables.words import phrases

# Cells that count as blank among names. "NA" or "None" may be a real name.
NO_NAME = frozenset(["", "-", "--", "---", "–", "—", "/", "n/a", "#n/a"])
# Cells that count as blank among numbers and dates: people's notes, spreadsheets' errors and
# historians' states.
NO_READING = NO_NAME.union(
    phrases(
        "na, n.a., nan, -nan, nat, null, none, nil, <na>, ?, missing, no reading, not measured,"
        "no access, not available, no value, 无, 未测,"
        "#div/0!, #value!, #ref!, #num!, #name?, #null!, #spill!, #calc!, #nv, #wert!, #zahl!,"
        "#bezug!, #valeur!, #n/d,"
        "bad, bad input, bad data, bad total, bad output, bad narg, bad quality, bad value,"
        "set to bad, no data, no good data, no lab data, no sample, no result, i/o timeout,"
        "scan timeout, scan off, comm fail, comm failure, calc failed, equip fail, sensor failure,"
        "device failure, intf shut, shutdown, unit down, pt created, configure, out of serv,"
        "out of service, not connect, not connected, arc off-line, invalid data, invalid float,"
        "access denied, tag not found, point not found, waiting for initial data"
    )
)
# These also mean that there is no reading, but only in a column known to hold numbers or dates.
_HISTORIAN_STATE = re.compile(
    r"\[-?\d+\] \D.*|(bad|uncertain)([ _:(-].*|[a-z]{6,})?|err(or)?|invalid|off-?line|stale"
    r"|time ?out|unknown|calc off|wrong type|(dcs|io|i/o|input|sensor) fail(ed|ure)|snapfix"
    r"|(good-)?no[ _]?(data|sample|result)|access ?denied|comm_?fail(ure)?|future data unsupported"
    r"|doubtful|questionable|no good data.*|resize to show all values|[?*#_.-]+|-?1\.#(qnan|ind)0*"
)
# A gauge gave no number because the value was beyond its range, which may be beyond a limit too.
_OFF_SCALE = re.compile(
    r"[+-]?(over|under|out of)[ _-]?(range|rng|flow|load)|inp outrange|calc overflw|overflow_st"
    r"|(over|under) [ul]cl|[+-]over|burnout|-?1\.#inf0*"
)
# Stands for a workbook's formula that has no stored result.
UNCALCULATED = "#UNCALCULATED!"
_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_SPACES = re.compile("[ \u00a0\u2009\u202f\u3000]+")


def is_no_reading(text: str) -> bool:
    """Whether folded text, among numbers or dates, only says that there is none."""
    return text in NO_READING or bool(_HISTORIAN_STATE.fullmatch(text))


def is_off_scale(cell: object) -> bool:
    """Whether a cell says that the value was beyond the instrument's range."""
    return isinstance(cell, str) and bool(_OFF_SCALE.fullmatch(folded(cell)))


def clean(text: str) -> str:
    """Text without stray spaces, and with each accent in one spelling."""
    if text.isascii() and "  " not in text and "\0" not in text:
        return text.strip()
    return _SPACES.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFC", text))).strip()


def folded(text: str) -> str:
    """Clean text in lower case, with full-width digits and typographic signs made plain."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    return clean(text).lower()


def as_text(cell: object) -> str:
    """A cell as a spreadsheet shows it."""
    if isinstance(cell, str):
        return clean(cell)
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell).removesuffix(" 00:00:00")


def is_text(cells: pd.Series) -> bool:
    """Whether a column has no type yet: strings, categories or cells of any sort."""
    return cells.dtype.kind in "OUS"


def distinct(cells: pd.Series) -> tuple[IntArray, list[Any]]:
    """Each row's code, and the distinct cells that the codes index, so that each is parsed once.

    A missing cell has code -1, which picks the empty text at the end of the list.
    """
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.array.codes, [*cells.array.categories.tolist(), ""]
    try:
        codes, uniques = cells.factorize()
    except TypeError:  # A frame's cells may be lists, which cannot be hashed.
        codes, uniques = cells.map(str).factorize()
    return codes, [*uniques.tolist(), ""]


def map_distinct(cells: pd.Series, function: Callable[[Any], Any]) -> np.ndarray:
    """A function of each cell, called once for each distinct one."""
    codes, uniques = distinct(cells)
    return np.array([function(cell) for cell in uniques])[codes]


def blank(cells: pd.Series) -> BoolArray:
    """Which cells hold nothing at all."""
    if not is_text(cells):
        return cells.isna().to_numpy()
    return map_distinct(cells, lambda cell: isinstance(cell, str) and not clean(cell))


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
