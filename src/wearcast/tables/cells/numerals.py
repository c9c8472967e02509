"""Reading numbers as people write them: 12,4 and 1 234.5 and 12.4 mm."""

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
from wearcast.tables.cells.parsed import Conventions, ParsedColumn
from wearcast.tables.cells.text import (
    UNCALCULATED,
    clean,
    distinct,
    folded,
    is_no_reading,
    is_off_scale,
)
from wearcast.tables.questions import Question, quoted
from wearcast.tables.unit_labels import is_unit

_WITH_DECIMAL_POINT = re.compile(
    r"[+-]?(?:(?:(?:\d+|[1-9]\d{0,2}(?:[, '’]\d{3})+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
    r"|inf(?:inity)?)",
    re.ASCII,
)
_NUMBER_AND_UNIT = re.compile(r"([+-]?[\d.,]*\d) ?(\D.*)")
_BOUND = re.compile(r"[<>≤≥]=? ?[+-]?[\d.,]+.*")
# What people write in a column of numbers in place of a plain one, such as "8.9*" or "nd".
NUMBER_STAND_IN = re.compile(
    r"[~≈*] ?[\d.,]*\d|[\d.,]*\d ?[*?†]+|n\.?d\.?|bdl|< ?(lod|loq|m?dl)|not detected|未检出"
    f"|{UNCALCULATED.lower()}"
)
_SWAP_MARKS = str.maketrans(",.", ".,")
_DROP_SEPARATORS = str.maketrans("", "", ", '’")
_DIGITS_TO_ONES = str.maketrans("23456789", "1" * 8)
_FAR_APART = 8  # Numbers that differ by this factor from all others may be in another unit.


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
    number = CellNumber(_to_float(text), _to_float(text.translate(_SWAP_MARKS)))
    if isnan(number.value) and (match := _NUMBER_AND_UNIT.fullmatch(clean(cell))):
        digits, unit = match.groups()
        is_tag = len(unit) == 1 and unit.isalpha() and " " not in match[0]  # As "12A" is.
        if is_unit(unit) and unit[0] not in "-/(" and not is_tag:
            return read_number(digits)._replace(unit=unit)
    return number


def is_number(cell: Any) -> bool:
    """Whether a cell belongs in a column of numbers, as a bound such as <0.01 does too."""
    return not isnan(read_number(cell).value) or is_bound(cell)


def is_bound(cell: Any) -> bool:
    """Whether a cell gives only a bound on a reading, as "<0.01" does."""
    return isinstance(cell, str) and bool(_BOUND.fullmatch(folded(cell)))


def parse_numbers(
    cells: pd.Series,
    conventions: Conventions,
    file_mark: str | None = None,
    unit: str = "",
    largest: float = inf,
) -> ParsedColumn:
    """A column as floats. `file_mark` is the file's decimal mark, and `unit` the header's.

    A cell such as 5,985 is ambiguous if reading it as thousands gives more than `largest`.
    """
    codes, uniques = distinct(cells)
    points, commas, units = map(np.array, zip(*map(read_number, uniques), strict=True))
    values, style, ambiguity, assumed = _choose_mark(
        uniques, points, commas, conventions.decimal, file_mark, largest
    )
    bad, skipped = np.zeros((2, len(uniques)), bool)
    for at in np.flatnonzero(np.isnan(values)):
        if not is_no_reading(text := folded(str(uniques[at]))):
            skippable = conventions.skip_text and text != UNCALCULATED.lower()
            skipped[at] = skippable or is_off_scale(text)
            bad[at] = not skipped[at]
    if (units != "").any():
        unit, unclear, converted = _convert_cells(values, units, unit)
        bad |= unclear & ~skipped
        assumed = f"{assumed} {converted}".strip()
    return ParsedColumn(
        values[codes], bad[codes], style, ambiguity, assumed, unit, skipped=skipped[codes]
    )


def decimal_mark(columns: Iterable[list[str]], delimiter: str) -> str | None:
    """The decimal mark that a file's first rows of numbers show, if they show one."""
    columns = [list(set(column)) for column in columns]
    # Cells that differ only in their digits show the same mark, so each shape is read once.
    shapes = set("\0".join(map("\0".join, columns)).translate(_DIGITS_TO_ONES).split("\0"))
    shown = _marks_shown(*np.transpose([read_number(shape)[:2] for shape in shapes]))
    if shown or delimiter != ";":
        return shown.pop() if len(shown) == 1 else None
    # Semicolons go with decimal commas, unless the only marks are points that split no thousands.
    dotted = [column for column in columns if any("." in cell for cell in column)]
    return "," if not dotted or any(_splits_thousands(column, ".") for column in dotted) else "."


def _to_float(text: str) -> float:
    return float(text.translate(_DROP_SEPARATORS)) if _WITH_DECIMAL_POINT.fullmatch(text) else nan


def _marks_shown(points: FloatArray, commas: FloatArray) -> set[str]:
    """The decimal marks of the cells that can be read with only one of the two."""
    one_way = np.isnan(points) != np.isnan(commas)
    return set(np.where(np.isnan(points[one_way]), ",", ".").tolist())


def _splits_thousands(cells: list[Any], separator: str) -> bool:
    """Whether cells are like 500, 750 and 1,000. Had the last three decimals, so would the rest."""
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    hundreds = sum(len(text) == 3 and text.isdigit() for text in texts)
    return hundreds > 1 and any(separator in text and text.endswith("0") for text in texts)


def _choose_mark(
    cells: list[Any],
    points: FloatArray,
    commas: FloatArray,
    given_mark: str | None,
    file_mark: str | None,
    largest: float,
) -> tuple[FloatArray, str, Question | None, str]:
    """The values, their style, any question to ask, and what was assumed.

    Most cells can be read with one decimal mark only. They settle the others, such as 1,250.
    """
    shown = _marks_shown(points, commas)
    marks = shown | {given_mark} if given_mark else shown
    if not marks and (file_mark or _splits_thousands(cells, ",")):
        marks = {file_mark or "."}
    style = "decimal comma" if marks == {","} else "decimal point"
    preferred, other = (commas, points) if marks == {","} else (points, commas)
    values = np.where(np.isnan(preferred), other, preferred)

    two_ways = (points < commas) | (points > commas)
    as_decimals = np.where(np.abs(points) < np.abs(commas), points, commas)
    if given_mark and len(marks) == 2:
        values = np.where(two_ways, as_decimals, values)
    as_thousands = two_ways & (values != as_decimals)
    if given_mark or not as_thousands.any():
        mixed = "both points and commas were read as decimal marks." if len(shown) == 2 else ""
        return values, style, None, mixed

    # 5,985 among 6.1 and 6.0 is more likely a slip of the hand than a thousandfold jump.
    if len(certain := np.abs(values[~two_ways & ~np.isnan(values)])):
        largest = _FAR_APART**2 * certain.max()
    first = as_thousands.argmax()
    if len(marks) == 1 and np.abs(values[as_thousands]).min() <= largest:
        return values, style, None, f"{quoted(cells[first])} was read as {values[first]:g}."
    problem = f"{quoted(cells[first])} may be {points[first]:g} or {commas[first]:g}."
    question = Question(f'{problem} Give `decimal` as "." or ",".', "decimal", (".", ","))
    return values, style, question, ""


def _convert_cells(values: FloatArray, units: np.ndarray, unit: str) -> tuple[str, BoolArray, str]:
    """Convert, in place, the cells that name a unit other than the column's.

    Returns the column's unit, the cells whose unit is unclear, and what to say of the conversion.
    """
    labelled = units != ""
    bare = ~labelled & ~np.isnan(values)
    counts = Counter(units[labelled].tolist())
    commonest, count = counts.most_common(1)[0]
    if not unit and count >= bare.sum():
        unit = commonest
    unclear, converted = np.zeros(len(values), bool), []
    for label in sorted(label for label in counts if not same_unit(label, unit)):
        cells = units == label
        if quantity_of(label) and quantity_of(label) == quantity_of(unit):
            values[cells] = convert(values[cells], label, unit)
            converted.append(label)
        else:
            unclear |= cells
    # With 0.96 beside "94%", or 0.25 beside "6.1 mm", the bare numbers are in some other unit.
    bare_sizes, sizes = (np.abs(values[cells & (values != 0)]) for cells in (bare, labelled))
    if len(bare_sizes) and len(sizes) and not unclear.any():
        gap = max(bare_sizes.min() / sizes.max(), sizes.min() / bare_sizes.max())
        if gap > _FAR_APART:
            unclear = bare if len(bare_sizes) <= len(sizes) else labelled
    values[unclear] = nan
    remark = f"cells in {' and '.join(converted)} were converted to {unit}." if converted else ""
    return unit, unclear, remark
