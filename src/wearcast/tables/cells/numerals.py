"""Numbers as people write them: 12,4 and 1 234.5 and 12.4 mm."""

import re
from collections import Counter
from collections.abc import Iterable
from math import inf, isnan, nan
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.measures.units import convert, quantity_of, same_unit
from wearcast.tables.cells.text import (
    OFF_SCALE,
    UNCALCULATED,
    Conventions,
    Parsed,
    clean,
    distinct,
    folded,
    is_no_reading,
)
from wearcast.tables.questions import quoted
from wearcast.tables.unit_labels import is_unit

_WITH_POINT = re.compile(
    r"[+-]?(?:(?:(?:\d+|[1-9]\d{0,2}(?:[, '’]\d{3})+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
    r"|inf(?:inity)?)",
    re.ASCII,
)
_ALIKE = str.maketrans("23456789", "1" * 8)
_SWAP_MARKS = str.maketrans(",.", ".,")
_SEPARATORS = str.maketrans("", "", ", '’")
_BEFORE_UNIT = re.compile(r"([+-]?[\d.,]*\d) ?(\D.*)")
_BOUND = re.compile(r"[<>≤≥]=? ?[+-]?[\d.,]+.*")
_NEARLY_A_NUMBER = re.compile(
    r"[~≈*] ?[\d.,]*\d|[\d.,]*\d ?[*?†]+|n\.?d\.?|bdl|< ?(lod|loq|m?dl)|not detected|未检出"
    f"|{UNCALCULATED.lower()}"
)
_FAR_APART = 8  # Numbers that differ by this factor from all others may be in another unit.
_MARKS = {".": "decimal point", ",": "decimal comma"}


class CellNumber(NamedTuple):
    """A cell's number under each decimal mark, or NaN where that mark does not fit."""

    point: float
    comma: float
    unit: str = ""

    @property
    def value(self) -> float:
        """The number, with a decimal point if both marks fit. It is NaN for other text."""
        return self.comma if isnan(self.point) else self.point


def read_number(cell: Any) -> CellNumber:
    """The number in one cell or option, such as 12.4, "12,4" or "12.4 mm"."""
    if not isinstance(cell, str):
        value = float(cell) if isinstance(cell, Number) else nan  # type: ignore[arg-type]
        return CellNumber(value, value)
    text = folded(cell)
    point, comma = _value(text), _value(text.translate(_SWAP_MARKS))
    if isnan(point) and isnan(comma) and (match := _BEFORE_UNIT.fullmatch(clean(cell))):
        glued_letter = len(match[2]) == 1 and match[2].isalpha() and " " not in match[0]
        if is_unit(match[2]) and match[2][0] not in "-/(" and not glued_letter:
            return read_number(match[1])._replace(unit=match[2])
    return CellNumber(point, comma)


def is_number(cell: Any) -> bool:
    """Whether a cell belongs in a column of numbers, as a bound such as <0.01 does."""
    point, comma, _ = read_number(cell)
    return not (isnan(point) and isnan(comma)) or is_bound(cell)


def stands_for_number(text: str) -> bool:
    """Whether folded text such as "8.9*" or "nd" is what people write in a column of numbers."""
    return bool(_NEARLY_A_NUMBER.fullmatch(text))


def is_bound(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_BOUND.fullmatch(folded(cell)))


def parse_numbers(
    cells: pd.Series,
    stated: Conventions,
    mark: str | None = None,
    unit: str = "",
    most: float = inf,
) -> Parsed:
    """A column as floats. `mark` is the file's decimal mark, and `unit` the header's.

    A cell such as 5,985 is in doubt if reading it as thousands gives more than `most`.
    """
    codes, found = distinct(cells)
    points, commas, units = zip(*map(read_number, found), strict=True)
    values, mark, ambiguity, assumed = _settled(
        found, np.array(points), np.array(commas), stated, mark, most
    )
    unread = np.flatnonzero(np.isnan(values))
    texts = [folded(str(found[at])) for at in unread]
    bad, skipped = np.zeros((2, len(found)), bool)
    bad[unread] = [not is_no_reading(text) for text in texts]
    skipped[unread] = [
        text != UNCALCULATED.lower() if stated.skip_text else OFF_SCALE.fullmatch(text) is not None
        for text in texts
    ]
    skipped &= bad
    if any(units):
        unit, foreign, converted = _in_one_unit(values, np.array(units), unit)
        bad |= foreign
        assumed = f"{assumed} {converted}".strip()
    bad &= ~skipped
    return Parsed(
        values[codes], bad[codes], _MARKS[mark], unit, ambiguity, assumed, skipped=skipped[codes]
    )


def decimal_mark(columns: Iterable[list[str]], delimiter: str) -> str | None:
    """The decimal mark that a file's first rows show, if they show one."""
    columns = [list(set(column)) for column in columns]
    forms = set("\0".join(map("\0".join, columns)).translate(_ALIKE).split("\0"))
    values = np.array([read_number(form)[:2] for form in forms])
    shown = _marks_shown(values[:, 0], values[:, 1])
    if shown or delimiter != ";":
        return shown[0] if len(shown) == 1 else None
    # Semicolons go with decimal commas, unless the only marks are points that split no thousands.
    dotted = [column for column in columns if any("." in cell for cell in column)]
    return "," if not dotted or any(_are_thousands(column, ".") for column in dotted) else "."


def _value(text: str) -> float:
    return float(text.translate(_SEPARATORS)) if _WITH_POINT.fullmatch(text) else nan


def _marks_shown(point: np.ndarray, comma: np.ndarray) -> list[str]:
    pairs = ((".", point, comma), (",", comma, point))
    return [mark for mark, own, other in pairs if (~np.isnan(own) & np.isnan(other)).any()]


def _are_thousands(cells: list[Any], separator: str) -> bool:
    """500, 750 and 1,000: whatever wrote three decimals in the last would have in the others."""
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    hundreds = sum(len(text) == 3 and text.isdigit() for text in texts)
    return hundreds > 1 and any(separator in text and text.endswith("0") for text in texts)


def _settled(
    cells: list[Any],
    point: FloatArray,
    comma: FloatArray,
    stated: Conventions,
    mark: str | None,
    most: float,
) -> tuple[FloatArray, str, str, str]:
    """The values, the decimal mark, any ambiguity, and what was assumed.

    Most cells can be read in one way only. They settle the others, such as 1,250.
    """
    shown, twofold = _marks_shown(point, comma), (point < comma) | (point > comma)
    if stated.decimal:
        marks = {stated.decimal, *shown}
    elif shown:
        marks = set(shown)
    else:
        marks = {mark} if mark else {"."} if _are_thousands(cells, ",") else set()
    mark = "," if marks == {","} else "."
    first, second = (comma, point) if mark == "," else (point, comma)
    values = np.where(np.isnan(first), second, first)
    small = np.where(np.abs(point) < np.abs(comma), point, comma)
    if stated.decimal and len(marks) == 2:
        values = np.where(twofold, small, values)
    grouped = np.flatnonzero(twofold & (values != small))
    if stated.decimal or not len(grouped):
        both = len(shown) == 2
        return values, mark, "", "both points and commas were read as decimal marks." * both
    at, sure = grouped[0], np.abs(values[~twofold & ~np.isnan(values)])
    # 5,985 among 6.1 and 6.0 is more likely a slip of the hand than a thousandfold jump.
    most = _FAR_APART**2 * sure.max() if len(sure) else most
    if len(marks) != 1 or np.abs(values[grouped]).min() > most:
        return values, mark, f"{quoted(cells[at])} may be {point[at]:g} or {comma[at]:g}.", ""
    return values, mark, "", f"{quoted(cells[at])} was read as {values[at]:g}."


def _in_one_unit(values: FloatArray, units: np.ndarray, unit: str) -> tuple[str, BoolArray, str]:
    """Convert, in place, the cells that name a unit other than the column's.

    Returns the column's unit, the cells whose unit is unclear, and what was converted.
    """
    bare = (units == "") & ~np.isnan(values)
    commonest, count = Counter(units[units != ""].tolist()).most_common(1)[0]
    if not unit and count >= bare.sum():
        unit = commonest
    foreign, converted = np.zeros(len(values), bool), []
    for label in sorted(set(units.tolist()) - {""}):
        own = units == label
        if same_unit(label, unit):
            continue
        if quantity_of(label) is None or quantity_of(label) != quantity_of(unit):
            foreign |= own
        else:
            values[own] = convert(values[own], label, unit)
            converted.append(label)
    # 0.96 beside "94%", or 0.25 beside "6.1 mm": the bare numbers are not in the labelled unit.
    plain, labelled = (np.abs(values[own & (values != 0)]) for own in (bare, units != ""))
    if len(plain) and len(labelled) and not foreign.any():
        gap = max(plain.min() / labelled.max(), labelled.min() / plain.max())
        if gap > _FAR_APART:
            foreign = bare if len(plain) <= len(labelled) else units != ""
    values[foreign] = nan
    said = f"cells in {' and '.join(converted)} were converted to {unit}." if converted else ""
    return unit, foreign, said
