"""Numbers as people write them: 12,4 and 1 234.5 and 12.4 mm."""

import re
from collections import Counter
from collections.abc import Iterable
from math import isnan, nan
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.units import same_unit
from wearcast.tables.cells.text import NO_READING, Parsed, clean, distinct, folded
from wearcast.tables.questions import quoted
from wearcast.tables.units import is_unit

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
_MARKS = {".": "decimal point", ",": "decimal comma"}


def readings(cell: Any) -> tuple[float, float, str]:
    """A cell's value with a decimal point and with a decimal comma, or NaN, and its unit."""
    if not isinstance(cell, str):
        value = float(cell) if isinstance(cell, Number) else nan  # type: ignore[arg-type]
        return value, value, ""
    text = folded(cell)
    point, comma = _value(text), _value(text.translate(_SWAP_MARKS))
    if isnan(point) and isnan(comma) and (match := _BEFORE_UNIT.fullmatch(clean(cell))):
        glued_letter = len(match[2]) == 1 and match[2].isalpha() and " " not in match[0]
        if is_unit(match[2]) and match[2][0] not in "-/(" and not glued_letter:
            return *readings(match[1])[:2], match[2]
    return point, comma, ""


def is_number(cell: Any) -> bool:
    """Whether a cell belongs in a column of numbers, as a bound such as <0.01 does."""
    point, comma, _ = readings(cell)
    return not (isnan(point) and isnan(comma)) or is_bound(cell)


def is_bound(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_BOUND.fullmatch(folded(cell)))


def parse_numbers(cells: pd.Series, mark: str | None = None, unit: str = "") -> Parsed:
    """A column as floats. `mark` is the rest of the file's decimal mark, and `unit` the header's.

    Most cells can be read in one way only. They settle the others, such as 1,250.
    """
    codes, found = distinct(cells)
    points, commas, units = zip(*map(readings, found), strict=True)
    point, comma = np.array(points), np.array(commas)
    shown = _marks_shown(point, comma)
    doubtful = [found[at] for at in np.flatnonzero((point < comma) | (point > comma))]
    if len(shown) == 1:
        mark = shown[0]
    elif mark is None and _are_thousands(found, ","):
        mark = "."
    first, second = (comma, point) if mark == "," else (point, comma)
    values = np.where(np.isnan(first), second, first)
    unit, foreign = _common_unit(units, unit, int((~np.isnan(values)).sum()))
    values[foreign] = nan
    bad = np.isnan(values)
    bad[bad] = [folded(str(found[at])) not in NO_READING for at in np.flatnonzero(bad)]

    doubt = assumed = ""
    if grouped := [cell for cell in doubtful if ("." if mark == "," else ",") in cell]:
        point_value, comma_value, _ = readings(grouped[0])
        assumed = f"{quoted(grouped[0])} was read as {max(point_value, comma_value, key=abs):g}."
        if mark is None or len(shown) == 2:
            doubt = (
                f"{quoted(grouped[0])} may be {point_value:g} or {comma_value:g}. "
                "Save the file with decimal points and without thousands separators."
            )
    elif len(shown) == 2:
        assumed = "both points and commas were read as decimal marks."
    return Parsed(values[codes], bad[codes], _MARKS[mark or "."], unit, doubt, assumed)


def decimal_mark(columns: Iterable[list[str]], delimiter: str) -> str | None:
    """The decimal mark that a file's first rows show, if they show one."""
    columns = [list(set(column)) for column in columns]
    forms = set("\0".join(map("\0".join, columns)).translate(_ALIKE).split("\0"))
    values = np.array([readings(form)[:2] for form in forms])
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


def _common_unit(units: tuple[str, ...], stated: str, numbers: int) -> tuple[str, list[int]]:
    """The column's unit, and the cells that are written in another."""
    written = Counter(filter(None, units)).most_common(1)
    if not written:
        return stated, []
    if not stated and 2 * written[0][1] >= numbers:
        stated = written[0][0]
    same = {u for u in set(units) if same_unit(u, stated)}
    return stated, [at for at, unit in enumerate(units) if unit and unit not in same]
