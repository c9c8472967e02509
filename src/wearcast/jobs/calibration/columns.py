"""Finding the as-found and as-left columns of a calibration record, and their test points."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wearcast.core.arrays import BoolArray
from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.questions import Question, listed
from wearcast.tables.schema.columns import best_matches, one_or_ask
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

FOUND = ("found", "asfound", "af", "before", "received", "pre", "调整前", "校准前", "调前")
LEFT = ("left", "asleft", "al", "after", "returned", "post", "调整后", "校准后", "调后")
ERROR = ("error", "err", "errors", "deviation", "dev", "误差", "偏差", "abweichung")
NOMINAL = (
    *("nominal", "expected", "ideal", "desired", "target", "reference", "ref", "standard", "std"),
    *("applied", "input", "setpoint", "set point", "true", "标准值", "sollwert"),
)
_NOT_VALUES = (*words.TOLERANCE, "limit", "pass", "fail", "status", "result", "uncertainty", "temp")
_LOW, _HIGH = (
    ("low", "lower", "lo", "min", "minimum", "lsl", "下限"),
    ("high", "upper", "hi", "max", "maximum", "usl", "上限"),
)
_OF_LIMITS = (*words.TOLERANCE, "limit", "spec", "allowed", "allowable", "acceptable", "acceptance")
_FILLERS = ("as", "at", "reading", "value", "output", "of", "span", "cal", "adjustment", "pct")
_VERDICT = ("result", "status", "pass", "verdict", "condition", "outcome", "结论")
_FAILED = ("fail", "failed", "oot", "out of tolerance", "out of tol", "不合格")
_ABOUT = frozenset((*FOUND, *LEFT, *ERROR, *NOMINAL, *_FILLERS))
_SHARE = re.compile(r"(?<![\d.])(?<![\d.] )%|\b(pct|percent|per cent|span|fs)\b")


@dataclass(frozen=True)
class PointColumns:
    """The columns of one test point. `label` is blank where the points are not in columns.

    Where as-found and as-left have a row each, both are one column.
    """

    label: str
    found: str
    left: str | None


def point_columns(
    table: Table, found: Any, left: Any, taken: Collection[str]
) -> list[PointColumns]:
    """The given columns, or else those headed as found and as left, paired by their test point."""
    founds, lefts = _given(table, found, "found"), _given(table, left, "left")
    free = [
        column
        for column, kind in table.kinds.items()
        if column not in (*taken, *founds, *lefts) and not words.holds(column, _NOT_VALUES)
        if kind in ("numbers", "empty") or (kind == "text" and _has_digits(table, column))
    ]
    # "Ref before" is the reference's reading, where another column has the instrument's.
    own = [c for c in free if not words.holds(c, NOMINAL) or words.holds(c, ERROR)]
    free = own if _headed(own, FOUND) else free
    founds = founds or _headed(free, FOUND) or _lone_value(table, free)
    if lefts and len(lefts) != len(founds):
        raise InputError(f"`left` needs one column for each of {listed(founds)}.", "left")
    as_errors = words.holds(founds[0], ERROR)
    others = [c for c in free if words.holds(c, LEFT) and c not in founds]
    others = [c for c in others if words.holds(c, ERROR) == as_errors] or others
    if len(founds) == 1:
        lefts = lefts or ([one_or_ask(table, others, "left")] if others else [])
        return [PointColumns("", founds[0], next(iter(lefts), None))]
    labels = [label_of(column) for column in founds]
    if len(set(labels)) < len(labels):
        if found is None:
            one_or_ask(table, founds, "found", ", once for each test point")
        labels = founds
    by_label = dict(zip(labels, lefts, strict=False)) or {label_of(c): c for c in others}
    if not lefts and (unmatched := [c for c in others if label_of(c) not in labels]):
        raise Question(
            f"{table.source.name}: {listed(unmatched)} cannot be paired with an as-found column. "
            "Name them in matching order with `found` and `left`.",
            "left",
        )
    return [PointColumns(a, b, by_label.get(a)) for a, b in zip(labels, founds, strict=True)]


def limit_columns(table: Table, tolerance: Any, free: Sequence[str]) -> tuple[str, str] | None:
    """The columns of a lower and an upper limit, unless the user gave another tolerance."""
    numbers = {c: split_unit(c)[0] for c in free if table.kinds[c] == "numbers"}
    low, high = (
        [
            c
            for c, name in numbers.items()
            if words.holds(name, end) and words.is_only(name, end + _OF_LIMITS)
        ]
        for end in (_LOW, _HIGH)
    )
    if len(low) != 1 or len(high) != 1:
        return None
    pair = low[0], high[0]
    if tolerance is not None:
        return pair if set(table.matching(tolerance)) & set(pair) else None
    # A bare "Min" and "Max" may be the instrument's range, so one must be headed as a limit.
    stated = any(words.holds(c, (*_OF_LIMITS, "usl", "上限")) for c in pair)
    other = best_matches([c for c in free if c not in pair], words.TOLERANCE)
    return pair if stated and not other else None


def marked_failed(table: Table, used: dict[str, str]) -> BoolArray:
    """The rows whose own verdict, in a column such as "Result", is that the instrument failed."""
    failed = np.zeros(len(table.rows), bool)
    for column in (c for c, kind in table.kinds.items() if kind == "text"):
        if words.holds(column, _VERDICT) and not words.holds(column, LEFT):
            codes, labels = table.labels(column)
            said = [words.plain(str(label)) in _FAILED for label in labels]
            if any(said):
                used[f"verdict {column}"] = column
                failed |= np.array([*said, False])[codes]
    return failed


def left_rows(table: Table, taken: Collection[str]) -> tuple[str, BoolArray] | None:
    """A column that says "as found" or "as left" in each row, and the rows that are as left."""
    for column in (c for c, kind in table.kinds.items() if kind == "text" and c not in taken):
        codes, labels = table.labels(column)
        is_left = np.array([words.holds(str(label), LEFT) for label in labels[:6]])
        is_found = np.array([words.holds(str(label), FOUND) for label in labels[:6]])
        if len(labels) < 6 and is_found.any() and (is_found ^ is_left).all():
            return column, np.append(is_left, False)[codes]
    return None


def label_of(column: str) -> str:
    """What tells a test point's column from the others: "50 %" in "As found 50 % (mA)"."""
    name, unit = split_unit(column)
    text = column if re.search(r"\d", unit) or not re.search(r"\d", name + unit) else name
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name if not re.search(r"\d", text) else text)
    parts = re.findall(r"(?<!\w)-?\d+(?:\.\d+)?|\d+(?:\.\d+)?|[^\W\d_]+|%", text)
    return " ".join(part for part in parts if part.casefold() not in _ABOUT)


def in_percent(table: Table, column: str) -> bool:
    """Whether a column is in per cent, as "Error (% of span)" is and "As found 50 %" is not."""
    return bool(
        _SHARE.search(f"{column} ; {table.units.get(column, '')}".lower().replace("_", " "))
    )


def headed_as(
    table: Table, given: Any, option: str, phrases: Sequence[words.Words], taken: Collection[str]
) -> str | None:
    """The column that the user named, or else the first whose header is one of the phrases."""
    if given is not None:
        none = str(given).lower() == "none" and not table.matching(given)
        return None if none else table.column(given, option)
    free = [c for c, kind in table.kinds.items() if c not in taken and kind in ("text", "numbers")]
    return next(iter(best_matches(free, *phrases)), None)


def _given(table: Table, given: Any, option: str) -> list[str]:
    names = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return [table.column(name, option) for name in names]


def _headed(columns: Sequence[str], phrases: words.Words) -> list[str]:
    """Errors are taken before the readings that they were worked out from."""
    found = [column for column in columns if words.holds(column, phrases)]
    return [column for column in found if words.holds(column, ERROR)] or found


def _lone_value(table: Table, free: Sequence[str]) -> list[str]:
    free = [c for c in free if table.kinds[c] == "numbers" and not words.holds(c, LEFT + NOMINAL)]
    found = best_matches(
        free, ERROR, (*words.READING, "indicated", "indication", "output", "drift")
    )
    several = len({label_of(column) for column in found}) == len(found) > 1
    return found if several else [one_or_ask(table, found, "found")]


def _has_digits(table: Table, column: str) -> bool:
    """A column of numbers with many bad cells counts as text, and must not be passed over."""
    return words.holds(column, FOUND + LEFT) and table.frame[column].str.contains(r"\d").any()
