"""What the parsers of numbers, dates and names share."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.core.measures.dates import Order

NO_NAME = frozenset(["", "-", "--", "---", "–", "—", "/", "n/a", "#n/a"])
NO_READING = NO_NAME | {
    *("na", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "?", "missing", "no reading"),
    *("not measured", "no access", "无", "未测", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
    *("#null!", "bad", "bad input", "bad data", "no data", "no good data", "i/o timeout"),
    *("comm fail", "calc failed", "scan off", "intf shut", "shutdown", "pt created", "configure"),
    *("out of serv", "not connect", "no sample", "no result", "arc off-line"),
    *(
        "bad total",
        "unit down",
        "bad output",
        "bad narg",
        "bad quality",
        "bad value",
        "no lab data",
    ),
    *("scan timeout", "set to bad", "invalid data", "invalid float", "equip fail", "access denied"),
    *("tag not found", "point not found", "comm failure", "sensor failure", "device failure"),
    *("not connected", "out of service", "no value", "not available", "waiting for initial data"),
    *("#spill!", "#calc!", "#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#n/d", "nil"),
}
# These also say that there is no reading, but only in a column of numbers or dates.
_STATES = re.compile(
    r"\[-?\d+\] \D.*|(bad|uncertain)([ _:(-].*|[a-z]{6,})?|err(or)?|invalid|off-?line|stale"
    r"|time ?out|unknown|calc off|wrong type|(dcs|io|i/o|input|sensor) fail(ed|ure)|snapfix"
    r"|(good-)?no[ _]?(data|sample|result)|access ?denied|comm_?fail(ure)?|future data unsupported"
    r"|doubtful|questionable|no good data.*|resize to show all values|[?*#_.-]+|-?1\.#(qnan|ind)0*"
)
# A gauge gave no number because the value was beyond its range, which may be beyond a limit too.
OFF_SCALE = re.compile(
    r"[+-]?(over|under|out of)[ _-]?(range|rng|flow|load)|inp outrange|calc overflw|overflow_st"
    r"|(over|under) [ul]cl|[+-]over|burnout|-?1\.#inf0*"
)
# Stands for a workbook's formula that has no stored result.
UNCALCULATED = "#UNCALCULATED!"
_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_SPACES = re.compile("[ \u00a0\u2009\u202f\u3000]+")


@dataclass(frozen=True)
class Conventions:
    """What the user has said about how cells are written; see `wearcast.read`.

    They are `shared` when given for several files at once. A file whose own dates show their order
    then keeps it.
    """

    dayfirst: bool | None = None
    yearfirst: bool | None = None
    decimal: str | None = None
    skip_text: bool = False
    shared: bool = False

    @property
    def order(self) -> Order | None:
        if self.yearfirst:
            return "year/month/day"
        if self.dayfirst is None:
            return None
        return "day/month/year" if self.dayfirst else "month/day/year"


@dataclass(frozen=True, eq=False)
class Parsed:
    """A column of text, read as numbers, dates or durations.

    `bad` marks the cells that are neither readable nor blank. `ambiguity` says why the column can
    be read in two ways, and `assumed` what was taken for granted. `style` is how it is written.
    `skipped` marks the cells that were read as blank although they say something.
    """

    values: Any
    bad: BoolArray
    style: str = ""
    unit: str = ""
    ambiguity: str = ""
    assumed: str = ""
    dayfirst: bool | None = None
    skipped: BoolArray | None = None


def is_no_reading(text: str) -> bool:
    """Whether folded text, among numbers or dates, only says that there is none."""
    return text in NO_READING or bool(_STATES.fullmatch(text))


def clean(text: str) -> str:
    """Text without stray spaces, and with each accent in one spelling."""
    if text.isascii() and "  " not in text and "\0" not in text:
        return text.strip()
    return _SPACES.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFC", text))).strip()


def folded(text: str) -> str:
    """Text in lower case, with full-width digits and typographic signs made plain."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    return clean(text).lower()


def distinct(cells: pd.Series) -> tuple[IntArray, list[Any]]:
    """The different cells, and which each row holds, so that each is parsed only once.

    A missing cell has code -1, which picks the empty text at the end of the list.
    """
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.array.codes, [*cells.array.categories.tolist(), ""]
    try:
        codes, found = cells.factorize()
    except TypeError:  # A frame's cells may be lists, which cannot be hashed.
        codes, found = cells.map(str).factorize()
    return codes, [*found.tolist(), ""]


def blank(cells: pd.Series) -> BoolArray:
    """Which cells hold nothing at all."""
    if not is_text(cells):
        return cells.isna().to_numpy()
    codes, found = distinct(cells)
    return np.array([isinstance(cell, str) and not clean(cell) for cell in found])[codes]


def is_text(cells: pd.Series) -> bool:
    """Whether a column has no type yet: strings, categories or cells of any sort."""
    return cells.dtype.kind in "OUS"


def as_text(cell: object) -> str:
    """A cell as a spreadsheet shows it."""
    if isinstance(cell, str):
        return clean(cell)
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell).removesuffix(" 00:00:00")


def row_ranges(rows: Any, most: int = 30) -> str:
    """Sorted row numbers in running text: "row 4" or "rows 2-5, 9, 12"."""
    rows = np.asarray(rows)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1)[:most] + 1)
    shown = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:most])
    more = f" and {len(runs[-1]):,} more" if len(runs) > most else ""
    return f"row{'s' * (len(rows) > 1)} {shown}{more}"
