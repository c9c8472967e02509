"""Finding the as-found and as-left columns of a calibration record, and their test points."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from wearcast.core.arrays import BoolArray
from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.questions import Question, listed
from wearcast.tables.schema.columns import (
    best_matches,
    columns_of,
    given_columns,
    is_keyword,
    one_or_ask,
)
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

FOUND = words.phrases("found, asfound, af, before, received, pre, 调整前, 校准前, 调前")
LEFT = words.phrases("left, asleft, al, after, returned, post, 调整后, 校准后, 调后")
ERROR = words.phrases("error, err, errors, deviation, dev, 误差, 偏差, abweichung")
NOMINAL = words.phrases(
    "nominal, expected, ideal, desired, target, reference, ref, standard, std, applied, input,"
    "setpoint, set point, true, 标准值, sollwert"
)
_READING = words.READING + words.phrases("indicated, indication, output, drift")
_NOT_VALUES = (*words.TOLERANCE, "limit", "pass", "fail", "status", "result", "uncertainty", "temp")
_FILLERS = words.phrases("as, at, reading, value, output, of, span, cal, adjustment, pct")
_NOT_LABELS = FOUND + LEFT + ERROR + NOMINAL + _FILLERS
_PERCENT = re.compile(r"(?<![\d.])(?<![\d.] )%|\b(pct|percent|per cent|span|fs)\b")


class PointColumns(NamedTuple):
    """The columns of one test point. `label` is blank where the points are not in columns.

    Where as-found and as-left values have a row each, `found` holds both.
    """

    label: str
    found: str
    left: str | None


def point_columns(
    table: Table, given_found: Any, given_left: Any, taken: Collection[str]
) -> list[PointColumns]:
    """The given columns, or else those headed as found and as left, paired by their test point."""
    found = given_columns(table, given_found, "found")
    left = given_columns(table, given_left, "left")
    free = _value_columns(table, [*taken, *found, *left])
    headed = words.holding(free, FOUND)
    # Errors are taken before the readings that they were worked out from.
    found = found or words.holding(headed, ERROR) or headed or _unstaged_columns(table, free)
    if left and len(left) != len(found):
        raise InputError(f"`left` needs one column for each of {listed(found)}.", "left")
    others = [column for column in words.holding(free, LEFT) if column not in found]
    others = [c for c in others if words.holds(c, ERROR) == words.holds(found[0], ERROR)] or others
    if len(found) == 1:
        left = left or others
        return [PointColumns("", found[0], one_or_ask(table, left, "left") if left else None)]

    labels = [point_label(column) for column in found]
    if len(set(labels)) < len(labels):
        if given_found is None:
            one_or_ask(table, found, "found", ", once for each test point")
        labels = found
    if left:
        return list(map(PointColumns, labels, found, left))
    if unmatched := [column for column in others if point_label(column) not in labels]:
        raise Question(
            f"{table.source.name}: {listed(unmatched)} cannot be paired with an as-found column. "
            "Name them in matching order with `found` and `left`.",
            "left",
        )
    by_label = {point_label(column): column for column in others}
    return list(map(PointColumns, labels, found, map(by_label.get, labels)))


def stage_column(table: Table, taken: Collection[str]) -> tuple[str, BoolArray] | None:
    """A column that says "as found" or "as left" in each row, and the rows that are as left."""
    for column in columns_of(table, "text", besides=taken):
        labels = [str(label) for label in table.labels(column)[1]]
        one_stage_each = (words.holds(text, FOUND) != words.holds(text, LEFT) for text in labels)
        if len(labels) < 6 and words.holding(labels, FOUND) and all(one_stage_each):
            return column, table.rows_where(column, lambda label: words.holds(str(label), LEFT))
    return None


def given_or_found(
    table: Table, given: Any, option: str, taken: Collection[str], *vocabularies: words.Words
) -> str | None:
    """The column that the user named, None for "none", or else the first with such a header."""
    if given is not None:
        return None if is_keyword(table, given, "none") else table.column(given, option)
    free = columns_of(table, "text", "numbers", besides=taken)
    return next(iter(best_matches(free, *vocabularies)), None)


def point_label(column: str) -> str:
    """What tells a test point's column from the others: "50 %" in "As found 50 % (mA)"."""
    name, unit = split_unit(column)
    text = column if re.search(r"\d", unit) else name
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    parts = re.findall(r"(?<!\w)-?\d+(?:\.\d+)?|\d+(?:\.\d+)?|[^\W\d_]+|%", text)
    return " ".join(part for part in parts if part.casefold() not in _NOT_LABELS)


def in_percent(table: Table, column: str) -> bool:
    """Whether a column is in per cent, as "Error (% of span)" is and "As found 50 %" is not."""
    header = f"{column} ; {table.units.get(column, '')}"
    return bool(_PERCENT.search(header.lower().replace("_", " ")))


def _value_columns(table: Table, taken: Collection[str]) -> list[str]:
    """The columns that may hold the instrument's errors or readings."""
    # A column of numbers with many bad cells counts as text, and must not be passed over.
    texts = words.holding(columns_of(table, "text"), FOUND + LEFT)
    numeric = columns_of(table, "numbers", "empty")
    numeric += [column for column in texts if table.frame[column].str.contains(r"\d").any()]
    free = words.lacking([c for c in columns_of(table, besides=taken) if c in numeric], _NOT_VALUES)
    # "Ref before" is the reference's reading, where another column has the instrument's.
    of_instrument = [c for c in free if words.holds(c, ERROR) or not words.holds(c, NOMINAL)]
    return of_instrument if words.holding(of_instrument, FOUND) else free


def _unstaged_columns(table: Table, free: Sequence[str]) -> list[str]:
    """Where no header says "as found": one column of values, or one for each test point."""
    free = [c for c in words.lacking(free, LEFT + NOMINAL) if table.kinds[c] == "numbers"]
    found = best_matches(free, ERROR, _READING)
    one_per_point = len({point_label(column) for column in found}) == len(found) > 1
    return found if one_per_point else [one_or_ask(table, found, "found")]
