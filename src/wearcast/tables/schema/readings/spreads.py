"""Readings that are spread over several columns: by survey, by point, or with earlier readings."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wearcast.core.measures.units import quantity_of, same_unit
from wearcast.tables import words
from wearcast.tables.cells.kinds import cell_kind
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.schema.roles import is_side, time_columns, value_columns
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

_MEASURE = (*words.READING, *words.WEAR, "ut")
_OCCASION = ("survey", "inspection", "insp", "of", "on")
_SURVEY = "|".join((*words.WALL, *words.READING, "survey", "inspection", "ut", "t"))
_AROUND_A_TIME = re.compile(
    rf"^(?:(?:{_SURVEY})[ _:=]*)+(?=\d|[a-z]{{3}}\W)|(?<=\d)[ _]*(?:{_SURVEY})$", re.IGNORECASE
)
_REPEATED = re.compile(r" \(column [A-Z]+\)$|(?<=\D)\.\d+$")
# What else a column of readings may be called, beside dates that are called by the key.
_SYNONYMS = {"": ("current",), "current": ("",), "last": ("previous",), "previous": ("last",)}
_NUMBERED = re.compile(r"(p|pt|point|pos|position|q|quad|quadrant|r|t|spot)? ?(\d{1,3}|[a-z])")


@dataclass(frozen=True)
class ReadingColumn:
    """A column of readings, with the column of their times or else the time in its header."""

    value: str
    time: str | None = None
    when: str | None = None
    point: str | None = None


def survey_columns(table: Table, besides: Collection[str | None]) -> list[ReadingColumn]:
    """The columns that are headed by a time, such as "2018-06-21" or "2018 Top"."""
    headed = {}
    for column, kind in table.kinds.items():
        if column not in besides and any(map(str.isdigit, column)):
            label, point = _without_side(split_unit(re.sub(r" \(column [A-Z]+\)$", "", column))[0])
            label = _AROUND_A_TIME.sub("", label).strip()
            if re.fullmatch(r"q[1-4]\W?\d{4}|\d{4}\W?q[1-4]", label, re.IGNORECASE):
                label = time_in_title(label) or label
            bare = kind != "dates" and re.fullmatch(r"(19|20)\d\d", label)
            if cell_kind(label) == "dates" or bare or cell_kind(column) == "numbers":
                headed[column] = label, point
    if sum(cell_kind(label) == "dates" for label, _ in headed.values()) > 1:
        # Among dates, 年 makes a bare number read as a year.
        headed = {c: (re.sub(r"^\d{4}$", r"\g<0>年", t), p) for c, (t, p) in headed.items()}
    elif len(headed) < 2 or time_columns(table, [*besides, *headed]):
        return []
    return [ReadingColumn(column, None, when, point) for column, (when, point) in headed.items()]


def dated_columns(table: Table, besides: Collection[str | None]) -> list[ReadingColumn]:
    """Columns of readings that each have their own times, as "Previous (mm)" has "Previous date".

    The present reading comes first. The list is empty unless there are at least two.
    """
    planned = tuple(word for word in words.OTHER_DATE if word not in words.PREVIOUS)
    timely = words.DATE + words.TIME + words.AGE
    times = [
        column
        for column, kind in table.kinds.items()
        if column not in besides and not words.holds(column, planned)
        if kind == "dates" or (kind in ("numbers", "empty") and words.holds(column, timely))
    ]
    if len(times) < 2:
        return []
    likely, values = value_columns(table, [*besides, *times]), defaultdict(list)
    for column in likely:
        rest, point = _without_side(split_unit(without_repeat_mark(column))[0])
        rest, point = ("", point_label(column)) if is_side(point_label(column)) else (rest, point)
        values[_qualifier(rest, _MEASURE)].append(ReadingColumn(column, point=point))
    keys = {time: _qualifier(time, timely) for time in times}
    found: list[ReadingColumn] = []
    for time in sorted(times, key=lambda time: keys[time] not in ("", "current")):
        spare = [key for key in _SYNONYMS.get(keys[time], ()) if key not in keys.values()]
        own = next(filter(None, (values[key] for key in (keys[time], *spare))), [])
        points = [one for one in own if one.point]
        for one in points if len(points) > 1 else own[:1]:
            own.remove(one)
            found.append(replace(one, time=time, point=one.point if len(points) > 1 else None))
    stems = {frozenset(words.plain(pair.value).split()) & set(words.WEAR) for pair in found}
    one_quantity = len(stems - {frozenset()}) < 2 or all(s & set(words.WALL) for s in stems if s)
    return found if len({one.time for one in found}) > 1 and one_quantity else []


def point_columns(table: Table, columns: list[str]) -> list[str]:
    """Those of the columns that are points of one location, side by side.

    "Top" and "Reading 2" always are. Bare letters and numbers, as in "A" and "P2", are only if
    they are of one size and no other column is headed as the reading.
    """
    labels = {column: point_label(column) for column in columns}
    sides = [column for column in columns if is_side(labels[column])]
    marked = [c for c in columns if _NUMBERED.fullmatch(words.plain(labels[c])) or c in sides]
    headed = [c for c in columns if c not in marked and words.holds(c, _MEASURE)]
    headed = [column for column in headed if not words.holds(column, words.STATISTIC)]
    if len(sides) > 1 and _one_quantity(table, sides):
        if headed and not any(are_alike(table, [column, *sides]) for column in headed):
            return []
        return marked if are_alike(table, marked) else sides
    worded = [column for column in marked if words.holds(column, _MEASURE)]
    if len(worded) > 1:
        return worded if _one_quantity(table, worded) else []
    return marked if len(marked) > 1 and not headed and are_alike(table, marked) else []


def point_label(column: str) -> str:
    """A header without its unit and its word for a reading: "Top thickness (mm)" gives "Top"."""
    label = column if is_side(column) else split_unit(column)[0]
    parts = [part for part in re.split(r"[\s_]+", label) if words.plain(part) not in _MEASURE]
    return " ".join(parts).strip("-@()[],: ") or label


def are_assets(table: Table, columns: list[str]) -> bool:
    """Whether columns are one quantity on several assets, and not several quantities."""
    if len(columns) < 2 or len({table.units[c] for c in columns if c in table.units}) > 1:
        return False
    labels = [split_unit(column)[0] for column in columns]
    if any("(column " in label or label.startswith("column ") for label in labels):
        return False
    stems = {re.sub(r"\d+[a-z]?\b|\b[a-z]$", "", words.plain(label)).strip() for label in labels}
    if len(stems) == 1 or all(is_side(point_label(column)) for column in columns):
        return True
    if any(words.holds(label, words.READING + words.WEAR + words.CONDITION) for label in labels):
        return False
    return are_alike(table, columns)


def are_alike(table: Table, columns: list[str]) -> bool:
    """Whether the columns measure one quantity, and their usual sizes are within a factor of 3."""
    cells = (pd.to_numeric(table.frame[column], errors="coerce").dropna() for column in columns)
    sizes = [float(np.median(np.abs(own))) for own in cells if len(own)]
    return _one_quantity(table, columns) and max(sizes, default=0) <= 3 * min(sizes, default=0)


def _one_quantity(table: Table, columns: list[str]) -> bool:
    units = [table.units[column] for column in columns if column in table.units]
    return all(
        same_unit(unit, units[0]) or quantity_of(unit) == (quantity_of(units[0]) or "")
        for unit in units
    )


def _without_side(label: str) -> tuple[str, str | None]:
    """A header split into the rest, and the point that its first or last word names."""
    parts = re.split(r"[\s_]+", label)
    for side, rest in ((parts[-1], parts[:-1]), (parts[0], parts[1:])):
        if rest and is_side(side) and ":" not in side:
            return " ".join(rest), side
    return label, None


def without_repeat_mark(column: str) -> str:
    """A header without what was added to tell it from an equal one."""
    return _REPEATED.sub("", column)


def _qualifier(column: str, vocabulary: words.Words) -> str:
    """What a header says beyond its role: "previous" for both "Prev. date" and "Previous (mm)"."""
    text = words.plain(split_unit(without_repeat_mark(column))[0])
    for word in vocabulary:
        text = text if word.isascii() else text.replace(word, " ")
    parts = [part for part in text.split() if part not in (*vocabulary, *_OCCASION, "mm")]
    usual = dict.fromkeys(words.PREVIOUS, "previous") | dict.fromkeys(words.CURRENT, "current")
    return " ".join(usual.get(part, part) for part in parts)
