"""The three layouts of readings: a row each, a column per asset, or a column per survey."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.clock import DAYS_PER_YEAR, Clock
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.units import factor
from wearcast.tables import words
from wearcast.tables.cells.dates import today
from wearcast.tables.cells.kinds import cell_kind
from wearcast.tables.cells.labels import labels_of
from wearcast.tables.questions import Question, counted, listed
from wearcast.tables.reader import load
from wearcast.tables.schema.naming import Naming, name_rows, unit_column
from wearcast.tables.schema.roles import (
    named,
    quantities,
    share_varying,
    the_one,
    time_columns,
    value_columns,
)
from wearcast.tables.table import Table
from wearcast.tables.units import split_unit, time_unit

_EARLIEST, _LONGEST_GAP = -65 * DAYS_PER_YEAR, 30 * DAYS_PER_YEAR  # 1905, and 30 years.
_SURVEY = "|".join((*words.WALL, *words.READING, "survey", "inspection", "t"))
_AROUND_A_TIME = re.compile(
    rf"^(?:(?:{_SURVEY})[ _:=]*)+(?=\d|[a-z]{{3}}\W)|(?<=\d)[ _]*(?:{_SURVEY})$", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Layout:
    """Every reading, blank or not, with its asset in `naming` and its row of the frame in `index`.

    `columns` maps roles to the columns that play them, and `spread` lists a wide layout's columns.
    """

    kind: Literal["long", "column per asset", "column per survey"]
    naming: Naming
    times: FloatArray
    values: FloatArray
    index: IntArray
    clock: Clock
    unit: str
    columns: dict[str, str]
    spread: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()


def arrange(
    table: Table,
    asset: str | None,
    time: str | None,
    value: str | None,
    group: str | None,
    besides: Collection[str],
) -> Layout:
    """The readings of a table in any layout. `besides` are columns that have other roles."""
    taken = [*besides, *(c for name in (asset, time, value) if name for c in table.matching(name))]
    long = any(name and table.matching(name) for name in (time, value))
    if not long and (surveys := _surveys(table, [*taken, group])):
        return _by_survey(table, surveys, asset and table.column(asset, "asset"), group, besides)

    time = table.column(
        time or the_one(table, time_columns(table, [*taken, group]), "time"), "time"
    )
    likely = value_columns(table, [*taken, time, group]) if not table.matching(value or "") else []
    # Names that no column has can be what the user calls a wide table's assets and values.
    unmet = asset and value and not table.matching(asset) and not _says(table, asset, "none")
    if _says(table, value, "all") or (unmet and _are_assets(table, likely)):
        return _by_asset(table, likely, time)
    value = value and table.column(value, "value")
    return _by_row(table, asset, time, [value] if value else likely, group, [*taken, time])


def _by_row(
    table: Table,
    asset: str | None,
    time: str,
    likely: list[str],
    group: str | None,
    taken: list[str],
) -> Layout:
    """The long layout, with one of the `likely` values, unless they turn out to be assets."""
    single = _says(table, asset, "none")
    asset = table.column(asset, "asset") if asset and not single else None
    if asset == time or likely in ([asset], [time]):
        raise InputError("--asset, --time and --value must name different columns.", "value")
    times, clock = _times(table, time)
    wide = not single and asset is None and _are_assets(table, likely)
    values = likely if wide or len(likely) == 1 else named(likely, words.READING + words.WEAR)
    naming = None if single else name_rows(table, asset, group, times, [*taken, *values])
    if naming is None and wide:
        return _by_asset(table, likely, time)
    value = (
        likely[0] if likely and likely[0] in taken else _value_column(table, likely, naming, taken)
    )
    naming = naming or Naming(np.zeros(len(times), np.int64), [split_unit(value)[0]])
    readings, unit = _values(table, value)
    columns = _naming_columns(naming) | {"time": time, "value": value}
    return Layout("long", naming, times, readings, np.arange(len(times)), clock, unit, columns)


def _says(table: Table, given: str | None, word: str) -> bool:
    return isinstance(given, str) and given.lower() == word and not table.matching(given)


def _naming_columns(naming: Naming) -> dict[str, str]:
    """The asset column, and then any that its names are "within", from the inside out."""
    roles = ["asset", "within", *(f"within {depth}" for depth in range(2, len(naming.columns)))]
    return dict(zip(roles, reversed(naming.columns), strict=False))


def _times(table: Table, column: str) -> tuple[FloatArray, Clock]:
    """The readings' times. A slip such as 2108, or an empty cell's 1900, would flatten a rate."""
    times, clock = table.times(column, "time")
    if clock.calendar:
        odd = (times < _EARLIEST) | (times > today())
        usual = times[~odd & np.isfinite(times)]
        if 0 < odd.sum() < len(usual):
            gaps = np.maximum(usual.min() - times[odd], times[odd] - usual.max())
            if gaps.min() > _LONGEST_GAP:
                raise InputError(
                    f"{table.place(column, table.rows[odd][0])}: {clock.text(times[odd][0])} is "
                    "decades from the other dates. Correct the cell or leave it blank.",
                    "time",
                )
    return times, clock


def _value_column(table: Table, likely: list[str], naming: Naming | None, taken: list[str]) -> str:
    likely = [column for column in likely if naming is None or column not in naming.columns]
    codes = naming.codes if naming else np.zeros(len(table.rows), np.int64)
    least = [c for c in quantities(table, [*likely, *taken]) if words.holds(c, words.LOWER_LIMIT)]
    likely = likely + [c for c in least if share_varying(table, c, codes) > 0.5]
    found = named(likely, words.READING + words.WEAR, ("mm", "mils", "inches")) or likely
    if len(found) > 1:
        found = [column for column in found if share_varying(table, column, codes) > 0] or found
    remedy = "" if naming or not found else ", or pass --value all if each column is an asset"
    return the_one(table, found, "value", remedy)


def _values(table: Table, column: str) -> tuple[FloatArray, str]:
    """The readings and their unit. A column of units beside them must not disagree with itself."""
    values, unit = table.numbers(column, "value"), table.units.get(column, "")
    if (stated := unit_column(table)) is None:
        return values, unit
    units = [str(name) for name in table.labels(stated)[1]]
    if len({name.casefold() for name in units}) > 1:
        message = f"the readings are in {listed(units)}. Convert them to one, or split the table."
        raise InputError(f"{table.place(stated)}: {message}")
    return values, unit or units[0]


def _are_assets(table: Table, columns: list[str]) -> bool:
    """Whether columns are one quantity on several assets, and not several quantities."""
    if len(columns) < 2 or len({table.units[c] for c in columns if c in table.units}) > 1:
        return False
    labels = [split_unit(column)[0] for column in columns]
    if any("(column " in label or label.startswith("column ") for label in labels):
        return False
    stems = {re.sub(r"\d+[a-z]?\b|\b[a-z]$", "", words.plain(label)).strip() for label in labels}
    if len(stems) == 1:
        return True
    if any(words.holds(label, words.READING + words.WEAR + words.CONDITION) for label in labels):
        return False
    sizes = np.array(
        [pd.to_numeric(table.frame[c], errors="coerce").abs().median() for c in columns]
    )
    return bool(np.nanmax(sizes, initial=0) <= 3 * np.nanmin(sizes, initial=np.inf))


def _stacked(table: Table, columns: list[str]) -> tuple[FloatArray, IntArray, str]:
    """The columns end to end in the first one's unit, with each value's row of the frame."""
    unit = next((table.units[column] for column in columns if column in table.units), "")
    parts = [table.numbers(c) * factor(table.units.get(c, unit), unit) for c in columns]
    return np.concatenate(parts), np.tile(np.arange(len(table.rows)), len(columns)), unit


def _by_asset(table: Table, columns: list[str], time: str) -> Layout:
    times, clock = _times(table, time)
    if not columns:
        the_one(table, columns, "value")
    unread = [c for c, kind in table.kinds.items() if kind == "empty" and c != time]
    columns = columns + [c for c in unread if not words.holds(c, words.REMARK)]
    labels = [split_unit(column)[0] for column in columns]
    labels = labels if len(set(labels)) == len(labels) else columns
    codes, names = labels_of(pd.Series(labels), typed=True)
    values, index, unit = _stacked(table, columns)
    note = Note("assumed", f"Took each of {listed(columns, most=4)} as an asset.")
    naming = Naming(np.repeat(codes, len(times)), names)
    roles, spread = {"time": time}, tuple(columns)
    return Layout(
        "column per asset", naming, times[index], values, index, clock, unit, roles, spread, (note,)
    )


def _surveys(table: Table, besides: Collection[str | None]) -> dict[str, str]:
    """The columns that are headed by a time, and that time as text."""
    headed = {}
    for column, kind in table.kinds.items():
        if column not in besides and any(map(str.isdigit, column)):
            label = split_unit(re.sub(r" \(column [A-Z]+\)$", "", column))[0]
            label = _AROUND_A_TIME.sub("", label).strip()
            bare = kind != "dates" and re.fullmatch(r"(19|20)\d\d", label)
            if cell_kind(label) == "dates" or bare or (cell_kind(column) == "numbers"):
                headed[column] = label
    dated = {c: label for c, label in headed.items() if cell_kind(label) == "dates"}
    if len(dated) > 1:
        return {c: f"{t}年" if re.fullmatch(r"\d{4}", t) else t for c, t in headed.items()}
    return headed if len(headed) > 1 and not time_columns(table, [*besides, *headed]) else {}


def _survey_times(table: Table, surveys: dict[str, str]) -> tuple[FloatArray, Clock]:
    labels = list(surveys.values())
    years = all(re.fullmatch(r"(19|20)\d\d|[34]\d{4}", label) for label in labels)
    name = "date" if years or "dates" in map(cell_kind, labels) else "time"
    headers = load(pd.DataFrame({name: labels}), dayfirst=table.dayfirst, name=table.source.name)
    try:
        times, clock = headers.times(name)
    except InputError as error:
        message = re.sub(r', column "\w+"(, row \d+)?', ", in the header", str(error), count=1)
        raise Question(message, error.option) from error
    return times, replace(clock, unit=clock.unit or time_unit("", headers.units.get(name, "")))


def _by_survey(
    table: Table,
    surveys: dict[str, str],
    asset: str | None,
    group: str | None,
    besides: Collection[str],
) -> Layout:
    times, clock = _survey_times(table, surveys)
    count = len(table.rows)
    naming = name_rows(table, asset, group, np.zeros(count), [*besides, *surveys])
    if naming is None:
        texts = [c for c, kind in table.kinds.items() if kind == "text" and c not in surveys]
        naming = name_rows(table, the_one(table, texts, "asset"), None, np.zeros(count), ())
    assert naming is not None
    values, index, unit = _stacked(table, list(surveys))
    first, last = clock.text(times.min()), clock.text(times.max())
    message = f"Took {counted(len(surveys), 'column')} as surveys, {first} to {last}."
    order = list(table.kinds)
    among = order[order.index(next(iter(surveys))) : order.index(next(reversed(surveys)))]
    if strays := [c for c in quantities(table, [*surveys, *besides]) if c in among]:
        message += f" Left out {listed(strays)}: a survey's header must be its date."
    note = Note("assumed", message)
    return Layout(
        "column per survey",
        replace(naming, codes=naming.codes[index]),
        np.repeat(times, count),
        values,
        index,
        clock,
        unit,
        _naming_columns(naming),
        tuple(surveys),
        (note,),
    )
