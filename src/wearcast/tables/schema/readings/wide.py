"""Wide tables: the readings are in a column for each survey, date, point or asset."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from wearcast.core.measures.units import same_unit
from wearcast.tables import words
from wearcast.tables.cells.kinds import cell_kind
from wearcast.tables.formats.titles import QUARTER, time_in_title
from wearcast.tables.schema import roles
from wearcast.tables.schema.columns import columns_of, without_unit
from wearcast.tables.table import Table

_MEASURE = (*words.MEASURE, "ut")
_TIME = words.WHEN + words.AGE
_NOT_READING_DATES = tuple(word for word in words.OTHER_DATE if word not in words.PREVIOUS)
_FILLERS = ("survey", "inspection", "insp", "of", "on", "mm")
_SURVEY = "|".join((*words.WALL, *words.READING, "survey", "inspection", "ut", "t"))
_WORDS_AROUND_A_TIME = re.compile(
    rf"^(?:(?:{_SURVEY})[ _:=]*)+(?=\d|[a-z]{{3}}\W)|(?<=\d)[ _]*(?:{_SURVEY})$", re.IGNORECASE
)
_REPEAT_MARK = re.compile(r" \(column [A-Z]+\)$|(?<=\D)\.\d+$")
_NUMBERED_POINT = re.compile(
    r"(p|pt|point|pos|position|q|quad|quadrant|r|t|spot)? ?(\d{1,3}|[a-z])"
)
# A date that is qualified by the key may go with a reading that is qualified by the value.
_SYNONYMS = {"": "current", "current": "", "last": "previous", "previous": "last"}
_USUAL_WORDS = dict.fromkeys(words.PREVIOUS, "previous") | dict.fromkeys(words.CURRENT, "current")


@dataclass(frozen=True)
class ReadingColumn:
    """A column of readings. Its times are in the column `time`, or else its header says `when`."""

    value: str
    time: str | None = None
    when: str | None = None
    point: str | None = None


def survey_columns(table: Table, besides: Collection[str | None]) -> list[ReadingColumn]:
    """The columns that are headed by a time, such as "2018-06-21" or "2018 Top"."""
    surveys = []
    for column in columns_of(table, besides=besides):
        if not any(map(str.isdigit, column)):
            continue
        when, point = _split_side(without_unit(re.sub(r" \(column [A-Z]+\)$", "", column)))
        when = _WORDS_AROUND_A_TIME.sub("", when).strip()
        if QUARTER.fullmatch(when):
            when = time_in_title(when) or when
        is_year = table.kinds[column] != "dates" and re.fullmatch(r"(19|20)\d\d", when)
        if is_year or cell_kind(when) == "dates" or cell_kind(column) == "numbers":
            surveys.append(ReadingColumn(column, when=when, point=point))
    if sum(cell_kind(survey.when) == "dates" for survey in surveys) > 1:
        # Among dates, the suffix 年 makes a bare number read as a year.
        return [replace(s, when=re.sub(r"^\d{4}$", r"\g<0>年", str(s.when))) for s in surveys]
    if len(surveys) < 2 or roles.time_columns(table, [*besides, *(s.value for s in surveys)]):
        return []
    return surveys


def dated_columns(table: Table, besides: Collection[str | None]) -> list[ReadingColumn]:
    """Columns of readings that each have their own times, as "Previous (mm)" has "Previous date".

    The present reading comes first. The list is empty unless there are at least two.
    """
    free = columns_of(table, "dates", "numbers", "empty", besides=besides)
    free = words.lacking(free, _NOT_READING_DATES)
    times = {
        c: _qualifier(c, _TIME) for c in free if table.kinds[c] == "dates" or words.holds(c, _TIME)
    }
    if len(times) < 2:
        return []
    unpaired = defaultdict(list)
    for column in roles.value_columns(table, [*besides, *times]):
        rest, point = _split_side(without_unit(without_repeat_mark(column)))
        if roles.is_side(point_label(column)):
            rest, point = "", point_label(column)
        unpaired[_qualifier(rest, _MEASURE)].append(ReadingColumn(column, point=point))

    paired = []
    for time, qualifier in sorted(times.items(), key=lambda item: item[1] not in ("", "current")):
        synonym = _SYNONYMS.get(qualifier, qualifier)
        fitting = unpaired[qualifier] or ([] if synonym in times.values() else unpaired[synonym])
        points = [reading for reading in fitting if reading.point]
        for reading in points if len(points) > 1 else fitting[:1]:
            fitting.remove(reading)
            point = reading.point if len(points) > 1 else None
            paired.append(replace(reading, time=time, point=point))
    several_times = len({reading.time for reading in paired}) > 1
    # The headers must name one kind of wear, as "Previous wall" and "Thickness" do.
    kinds = {frozenset(words.plain(c.value).split()).intersection(words.WEAR) for c in paired}
    kinds.discard(frozenset())
    one_kind = len(kinds) < 2 or all(kind.intersection(words.WALL) for kind in kinds)
    return paired if several_times and one_kind else []


def point_columns(table: Table, columns: list[str]) -> list[str]:
    """Those of the columns that are points of one location, side by side.

    "Top" and "Reading 2" always are. Bare letters and numbers, as in "A" and "P2", are only if
    they are of one size and no other column is headed as the reading.
    """
    labels = {column: point_label(column) for column in columns}
    sides = [c for c in columns if roles.is_side(labels[c])]
    points = [c for c in columns if c in sides or _NUMBERED_POINT.fullmatch(words.plain(labels[c]))]
    readings = words.holding([c for c in columns if c not in points], _MEASURE)
    readings = words.lacking(readings, words.STATISTIC)
    if len(sides) > 1 and _units_agree(table, sides):
        if readings and not any(are_alike(table, [column, *sides]) for column in readings):
            return []
        return points if are_alike(table, points) else sides
    if len(numbered_readings := words.holding(points, _MEASURE)) > 1:
        return numbered_readings if _units_agree(table, numbered_readings) else []
    return points if len(points) > 1 and not readings and are_alike(table, points) else []


def point_label(column: str) -> str:
    """A header without its unit and its word for a reading: "Top thickness (mm)" gives "Top"."""
    label = column if roles.is_side(column) else without_unit(column)
    parts = [part for part in re.split(r"[\s_]+", label) if words.plain(part) not in _MEASURE]
    return " ".join(parts).strip("-@()[],: ") or label


def are_assets(table: Table, columns: list[str]) -> bool:
    """Whether columns are one quantity on several assets, and not several quantities."""
    if len(columns) < 2 or len({table.units[c] for c in columns if c in table.units}) > 1:
        return False
    names = [without_unit(column) for column in columns]
    if any("(column " in name or name.startswith("column ") for name in names):
        return False  # Repeated or missing headers name no assets.
    unnumbered = {re.sub(r"\d+[a-z]?\b|\b[a-z]$", "", words.plain(name)).strip() for name in names}
    if len(unnumbered) == 1 or all(roles.is_side(point_label(column)) for column in columns):
        return True
    return not words.holding(names, words.MEASURE + words.CONDITION) and are_alike(table, columns)


def are_alike(table: Table, columns: list[str]) -> bool:
    """Whether the columns measure one quantity, and their usual sizes are within a factor of 3."""
    cells = (np.abs(roles.numbers_or_nan(table, column)) for column in columns)
    sizes = [float(np.nanmedian(size)) for size in cells if not np.isnan(size).all()]
    return _units_agree(table, columns) and max(sizes, default=0) <= 3 * min(sizes, default=0)


def without_repeat_mark(column: str) -> str:
    """A header without the ".1" or "(column D)" that was added to tell it from an equal one."""
    return _REPEAT_MARK.sub("", column)


def _units_agree(table: Table, columns: list[str]) -> bool:
    """Whether all the units that the columns state are of one quantity."""
    units = [table.units[column] for column in columns if column in table.units]
    return all(same_unit(unit, units[0]) or roles.same_quantity(unit, units[0]) for unit in units)


def _split_side(name: str) -> tuple[str, str | None]:
    """A header split into the rest, and the side that its last or first word names, if any."""
    parts = re.split(r"[\s_]+", name)
    for side, rest in ((parts[-1], parts[:-1]), (parts[0], parts[1:])):
        if rest and roles.is_side(side) and ":" not in side:
            return " ".join(rest), side
    return name, None


def _qualifier(column: str, role_words: words.Words) -> str:
    """What a header says beyond its role: "previous" for both "Prev. date" and "Previous (mm)"."""
    text = words.plain(without_unit(without_repeat_mark(column)))
    for word in role_words:
        if not word.isascii():  # Chinese has no spaces between its words.
            text = text.replace(word, " ")
    parts = [part for part in text.split() if part not in role_words + _FILLERS]
    return " ".join(_USUAL_WORDS.get(part, part) for part in parts)
