"""From a user's two tables to logs on one clock: named columns of numbers, in order of time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.measures.gauge import error_codes
from wearcast.core.notes import Note
from wearcast.core.source import cited
from wearcast.fusion.pairing import SampledLog
from wearcast.fusion.validation import FEWEST_ROWS
from wearcast.tables import words
from wearcast.tables.questions import counted, listed
from wearcast.tables.schema.columns import (
    columns_of,
    find_column,
    given_columns,
    one_or_ask,
    without_unit,
)
from wearcast.tables.schema.roles import quantities, time_columns
from wearcast.tables.table import Table

_START = (*words.START, "in", "installed", "inserted", "immersed", "放入")
_END = (*words.END, "out", "removed", "retrieved", "取出")
_TIMES = words.DATE + words.TIME + words.AGE
_MOST_COLUMNS = 500


@dataclass(frozen=True, eq=False)
class FusionSide:
    """The drivers or the targets. `name` is what messages call their table."""

    name: str
    log: SampledLog
    clock: Clock
    time_column: str
    notes: tuple[Note, ...]

    @property
    def extent(self) -> str:
        log, text = self.log, self.clock.text
        first = log.time[0] if log.start is None else log.start.min()
        return f"{self.name} runs from {text(first)} to {text(log.time[-1])}"


def read_sides(tables: Sequence[Table], options: Mapping[str, Any]) -> list[FusionSide]:
    """The drivers, then the targets. A named column of times need be in only one of the tables."""
    time, start, end = options["time"], options["start"], options["end"]
    columns = options["driver_columns"], options["target_columns"]
    roles = ("driver", "target")
    tables = [  # Messages call a table that came from no file by its role.
        t if t.source.digest else replace(t, source=replace(t.source, name=f"the {role} table"))
        for t, role in zip(tables, roles, strict=True)
    ]
    for option, name in {"time": time, "start": start, "end": end}.items():
        if name is not None and not any(table.matching(name) for table in tables):
            tables[0].column(name, option)  # This raises the error, with the nearest name.
    times = [_time_columns(table, time, start, end) for table in tables]
    clock = _common_clock(tables, times)
    return [_read_side(*side, clock) for side in zip(tables, roles, columns, times, strict=True)]


def _time_columns(table: Table, time: str | None, start: str | None, end: str | None) -> list[str]:
    """The column of times; or the columns of ends and of starts, if samples cover intervals."""
    time, start, end = (
        table.column(name) if name and table.matching(name) else None for name in (time, start, end)
    )
    start = start or _interval_column(table, _START, "start", end)
    end = end or _interval_column(table, _END, "end", start)
    if start and (last := end or time) and last != start:
        return [last, start]
    return [time or one_or_ask(table, time_columns(table), "time")]


def _interval_column(
    table: Table, edge: words.Words, option: str, besides: str | None
) -> str | None:
    """A column of starts or ends. A numeric header such as "Flow in" does not count."""
    candidates = [
        column
        for column in columns_of(table, "dates", "numbers", besides=[besides])
        if table.kinds[column] == "dates" or words.is_only(without_unit(column), edge + _TIMES)
    ]
    return find_column(table, candidates, edge, option=option)


def _common_clock(tables: Sequence[Table], times: Sequence[list[str]]) -> Clock:
    """The longer table's clock, unless only the other has a time zone."""
    clocks = [table.times(names[0], "time")[1] for table, names in zip(tables, times, strict=True)]
    if clocks[0].calendar != clocks[1].calendar:
        dated, plain = (t.source.name for t in (tables if clocks[0].calendar else tables[::-1]))
        message = f"The times are dates in {dated} but numbers in {plain}. Put both on one clock."
        raise InputError(message, "time")
    return clocks[max((0, 1), key=lambda k: (clocks[k].zone is not None, len(tables[k].rows)))]


def _read_side(
    table: Table, role: str, columns: Sequence[str] | None, times: list[str], clock: Clock
) -> FusionSide:
    """`times` names the column of times, or those of ends and starts. `keys` holds their values."""
    name, keys = table.source.name, [table.times_on(clock, column, "time") for column in times]
    frame, notes = _read_numbers(table, role, columns, times)
    if clock.zone and not table.times(times[0])[1].zone:
        notes.append(Note("assumed", f"Its times have no zone, and are taken as {clock.zone}."))
    if undated := int((~np.isfinite(keys).all(axis=0)).sum()):
        notes.append(Note("blank", f"Skipped {counted(undated, 'row')} with no time."))
    if len(keys) == 2 and (backward := keys[0] <= keys[1]).any():
        place = table.place(times[0], table.rows[backward.argmax()])
        raise InputError(f'{place}: a sample must end after its start, "{times[1]}".', "end")
    frame = _one_row_per_time(table, frame, keys, times, notes)
    frame = _drop_uninformative(frame, name, role, notes)
    ends, *starts = (frame.index.get_level_values(k).to_numpy(float) for k in range(len(keys)))
    log = SampledLog(ends, frame.to_numpy(float), tuple(frame.columns), *starts)
    notes = [replace(note, message=f"In {name}: {note.message}") for note in (*table.notes, *notes)]
    return FusionSide(name, log, clock, times[0], tuple(notes))


def _read_numbers(
    table: Table, role: str, columns: Sequence[str] | None, times: list[str]
) -> tuple[pd.DataFrame, list[Note]]:
    """The named columns, or every quantity but the times."""
    option, notes = f"{role}_columns", []
    if columns:
        used = given_columns(table, columns, option)
    else:
        used = [column for column in _measured_columns(table) if column not in times]
        if others := columns_of(table, besides=[*used, *times]):
            notes.append(Note("set_aside", f"Left out {listed(others)}: not a measured quantity."))
    numbers = {column: table.numbers(column, option) for column in used}
    for column in used:
        for what, find in {"error code": error_codes, "outlier": _gross_outliers}.items():
            if (bad := find(numbers[column])).any():
                numbers[column] = np.where(bad, np.nan, numbers[column])
                message = f'Left out {counted(bad.sum(), what)} of "{column}".'
                notes.append(Note("set_aside", message, row=int(table.rows[bad.argmax()])))
    frame = pd.DataFrame(numbers, pd.RangeIndex(len(table.rows)))
    return frame.where(np.isfinite(frame)), cited(notes, table.sources)


def _gross_outliers(values: FloatArray) -> BoolArray:
    """A value, such as a slipped decimal point, that lies many times the others' range from them.

    It would decide every correlation. Few values may well be skewed, so they must lie further.
    """
    known = values[np.isfinite(values)]
    if len(known) < 2 * FEWEST_ROWS:
        return np.zeros(len(values), bool)
    low, high = np.partition(known, [1, -2])[[1, -2]]
    reach = (high - low or np.inf) * (5 + 500 / len(known))
    return (values < low - reach) | (values > high + reach)


def _measured_columns(table: Table) -> list[str]:
    """The columns of numbers, but not those of whole numbers under a header such as "Sample"."""
    found = quantities(table)
    fractional = [c for c, cells in table.frame.select_dtypes("float").items() if (cells % 1).any()]
    return [column for column in table.kinds if column in found or column in fractional]


def _one_row_per_time(
    table: Table, frame: pd.DataFrame, keys: list[FloatArray], times: list[str], notes: list[Note]
) -> pd.DataFrame:
    """A row per time. Where times repeat, a column of names that tells them apart spreads the
    table to a column per name; any other repeats are averaged."""
    groups, count = frame.groupby(keys), int(np.isfinite(keys).all(axis=0).sum())
    if groups.ngroups == count or frame.columns.empty:
        return groups.mean()
    besides = [*times, *_measured_columns(table), *columns_of(table, "dates")]
    for column in columns_of(table, besides=besides):
        codes, labels = table.labels(column)
        by_label = frame.groupby([*keys, np.where(codes < 0, np.nan, codes)])
        few = len(labels) <= min(_MOST_COLUMNS, count // FEWEST_ROWS)
        if few and by_label.ngroups > 1.2 * groups.ngroups:
            wide = by_label.mean().unstack()
            wide.columns = [f"{name} {labels[int(code)]}" for name, code in wide.columns]
            notes.append(Note("assumed", f'Each name in "{column}" is a series of its own.'))
            return wide
    repeats = counted(count - groups.ngroups, "row")
    notes.append(Note("assumed", f"Averaged {repeats} with others of the same time."))
    return groups.mean()


def _drop_uninformative(
    frame: pd.DataFrame, name: str, role: str, notes: list[Note]
) -> pd.DataFrame:
    """Without the columns that are constant or nearly empty, and the rows that are blank."""
    if len(frame) < FEWEST_ROWS:
        raise InputError(f"At least {FEWEST_ROWS} times are needed, and {name} has {len(frame)}.")
    useful = (frame.count() >= FEWEST_ROWS) & (frame.max() > frame.min())
    if not 0 < useful.sum() <= _MOST_COLUMNS:
        raise InputError(
            f"From 1 to {_MOST_COLUMNS} columns of numbers that vary are needed, and {name} has "
            f"{useful.sum()}.",
            f"{role}_columns",
        )
    if not useful.all():
        idle = listed(frame.columns[~useful])
        notes.append(Note("set_aside", f"Left out {idle}: constant or nearly empty."))
    return frame.loc[:, useful].dropna(how="all")
