"""Finding how a table lays out its readings: long, or a column per asset, point or survey."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock, end_of_today
from wearcast.core.measures.units import DAYS_PER_YEAR, convert
from wearcast.core.notes import Note
from wearcast.core.source import FILE_STRIDE, Source
from wearcast.tables import words
from wearcast.tables.building import from_frame
from wearcast.tables.cells.kinds import cell_kind
from wearcast.tables.cells.text import labels_of
from wearcast.tables.formats.sheet import FileForm
from wearcast.tables.future_dates import is_future
from wearcast.tables.questions import Question, counted, listed, quoted
from wearcast.tables.schema.codes import block_heads
from wearcast.tables.schema.columns import (
    columns_of,
    given_columns,
    is_keyword,
    matching_columns,
    one_or_ask,
    without_unit,
)
from wearcast.tables.schema.readings import wide
from wearcast.tables.schema.readings.layouts import Layout, LayoutKind
from wearcast.tables.schema.readings.naming import Naming, name_rows, usual_spellings, with_points
from wearcast.tables.schema.readings.values import choose_values, value_candidates
from wearcast.tables.schema.readings.wide import ReadingColumn
from wearcast.tables.schema.roles import is_headed_point, names_points, quantities, time_columns
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import time_unit

_EARLIEST = -65 * DAYS_PER_YEAR  # The year 1905, in days from 1970.
_LONGEST_GAP = 30 * DAYS_PER_YEAR


def find_layout(
    table: Table,
    asset: Sequence[str] = (),
    time: str | None = None,
    value: Sequence[str] = (),
    group: str | None = None,
    besides: Collection[str] = (),
) -> Layout:
    """The readings of a table. Columns that are not named are found, but not among `besides`."""
    named_times, named_values = matching_columns(table, time), matching_columns(table, value)
    named = {*named_times, *named_values}
    taken = [*besides, *matching_columns(table, asset), group]
    if not named and (surveys := wide.survey_columns(table, taken)):
        return _survey_layout(table, surveys, _distinct(table, asset, "asset"), group, besides)

    dated = [] if is_keyword(table, value, "all") else wide.dated_columns(table, taken)
    # The pair of columns that the user named is the present reading. Naming any other column
    # means that the table is not to be read in pairs.
    dated.sort(key=lambda pair: pair.time not in named_times and pair.value not in named_values)
    if dated and named <= {dated[0].time, dated[0].value}:
        time, value = dated[0].time, [dated[0].value]
    else:
        dated = []
    time = time or one_or_ask(table, time_columns(table, taken + named_values), "time")
    time = table.column(time, "time")
    if time in taken or any(column in (time, *taken) for column in named_values):
        raise InputError("`asset`, `time` and `value` must name different columns.", "value")
    times, clock, notes = _reading_times(table, time)
    taken += [time, *(column for pair in dated for column in (pair.time, pair.value))]
    naming, values = _assets_and_values(table, asset, value, group, times, taken)

    are_assets = naming is None and not is_keyword(table, asset, "none")
    naming = naming or Naming(np.zeros(len(times), np.int64), [without_unit(values[0])])
    if len(values) == 1:
        columns = dated or [ReadingColumn(values[0], time)]
        kind: LayoutKind = "column per point" if columns[0].point else "long"
        guesses = [
            f"Took {quoted(column.value)}, at {quoted(column.time)}, as a reading too."
            for column in columns
            if column.time != time
        ]
    elif are_assets:
        values += words.lacking(columns_of(table, "empty", besides=[time, *values]), words.REMARK)
        kind, columns = "column per asset", [ReadingColumn(column, time) for column in values]
        guesses = [f"Took each of {listed(values, most=4)} as an asset."]
    else:
        points = _unless_repeated([wide.point_label(column) for column in values], values)
        kind = "column per point"
        columns = [ReadingColumn(c, time, point=p) for c, p in zip(values, points, strict=True)]
        guesses = [f"Took {listed(values)} as points, each with its own readings."]
    all_times = [
        times if c.time == time else table.times_on(clock, c.time, "time") for c in columns
    ]
    layout = _stack(table, kind, columns, naming, np.concatenate(all_times), clock)
    return layout.with_notes(*notes, *(Note("assumed", guess) for guess in guesses))


def header_times(table: Table, labels: list[str], where: str) -> tuple[FloatArray, Clock]:
    """The times that headers, or the names of sheets, stand for. `where` is for messages."""
    # Five digits from 30000 to 49999 are a spreadsheet's serial number of a date.
    years_or_serials = all(re.fullmatch(r"(19|20)\d\d|[34]\d{4}", label) for label in labels)
    name = "date" if years_or_serials or "dates" in map(cell_kind, labels) else "time"
    cells = pd.DataFrame({name: labels})
    headers = from_frame(cells, Source(table.source.name), FileForm(), table.conventions)
    try:
        times, clock = headers.times(name)
    except InputError as error:
        message = re.sub(r', column "\w+"(, row \d+)?', f", {where}", str(error), count=1)
        raise Question(message, error.option) from error
    return times, replace(clock, unit=clock.unit or time_unit("", headers.units.get(name, "")))


def _survey_layout(
    table: Table,
    surveys: list[ReadingColumn],
    asset: list[str],
    group: str | None,
    besides: Collection[str],
) -> Layout:
    """The layout of a table with a row for each asset, and a column for each survey."""
    times, clock = header_times(table, [str(survey.when) for survey in surveys], "in the header")
    headers, same_time = [survey.value for survey in surveys], np.zeros(len(table.rows))
    naming = name_rows(table, asset, group, same_time, [*besides, *headers])
    if naming is None:
        column = one_or_ask(table, columns_of(table, "text", besides=headers), "asset")
        naming = name_rows(table, [column], None, same_time, ())
    assert naming is not None
    first, last = clock.text(times.min()), clock.text(times.max())
    message = f"Took {counted(len(surveys), 'column')} as surveys, {first} to {last}."
    order = list(table.kinds)
    between = order[order.index(headers[0]) : order.index(headers[-1])]
    if undated := [c for c in quantities(table, [*headers, *besides]) if c in between]:
        message += f" Left out {listed(undated)}: a survey's header must be its date."
    times = np.repeat(times, len(table.rows))
    layout = _stack(table, "column per survey", surveys, naming, times, clock)
    return layout.with_notes(Note("assumed", message))


def _assets_and_values(
    table: Table,
    asset: Sequence[str],
    value: Sequence[str],
    group: str | None,
    times: FloatArray,
    taken: list[str | None],
) -> tuple[Naming | None, list[str]]:
    """Each row's asset, if a column names it, and the columns of readings.

    The two are found together, since a column of numbers may be either.
    """
    single, every = is_keyword(table, asset, "none"), is_keyword(table, value, "all")
    likely = [] if matching_columns(table, value) else value_candidates(table, times, taken, every)
    # Names that no column has may be what the user calls a wide table's assets and values.
    unknown_names = asset and value and not single and not table.matching(asset[0])
    if unknown_names and wide.are_assets(table, likely):
        asset, every = (), True
    if value and not every:
        likely = _distinct(table, value, "value")
    if single:
        return None, likely if likely and value else choose_values(table, likely, None, taken)

    named = _distinct(table, asset, "asset")
    seems_wide = not named and (every or wide.are_assets(table, likely))
    readings = likely if seems_wide or value or len(likely) == 1 else []
    naming = name_rows(table, named, group, times, [c for c in taken + readings if c != group])
    if every and not named and naming and not words.holds(naming.columns[-1], words.ASSET):
        # With a row for each time, a column of text is a remark, and the columns are the assets.
        naming = naming if len(pd.unique(times)) < len(times) else None
    if likely and (value or (seems_wide and not naming)):
        return naming, likely
    return naming, choose_values(table, likely, naming, taken)


def _reading_times(table: Table, column: str) -> tuple[FloatArray, Clock, list[Note]]:
    """Each row's time. One that is written once for a block of points holds for the block."""
    times, clock = table.times(column, "time")
    notes = _check_dates(table, column, times, clock) if clock.calendar else []
    heads = block_heads(np.isfinite(times), times)
    if heads is None or not any(names_points(table, c) or is_headed_point(c) for c in table.kinds):
        return times, clock, notes
    message = f"Points with no {quoted(column)} were taken to share that of the row above."
    return times[heads], clock, [*notes, Note("assumed", message)]


def _check_dates(table: Table, column: str, times: FloatArray, clock: Clock) -> list[Note]:
    """Refuse a slip such as 2108, or an empty cell's 1900, since it would flatten a rate."""
    odd = (times < _EARLIEST) | (times > end_of_today())
    usual = times[~odd & np.isfinite(times)]
    if 0 < odd.sum() < len(usual):
        gaps = np.maximum(usual.min() - times[odd], times[odd] - usual.max())
        if gaps.min() > _LONGEST_GAP:
            raise InputError(
                f"{table.place(column, table.rows[odd][0])}: {clock.text(times[odd][0])} is "
                "decades from the other dates. Correct the cell or leave it blank.",
                "time",
            )
    future = is_future(clock, times)
    if not 0 < future.sum() < len(usual):
        return []
    message = (
        f"The table has {counted(future.sum(), 'row')} dated after today, such as "
        f"{clock.text(times[future][0])}. If that is a slip, it lengthens the life."
    )
    return [Note("order", message, row=int(table.rows[future][0]))]


def _stack(
    table: Table,
    kind: LayoutKind,
    columns: list[ReadingColumn],
    naming: Naming,
    times: FloatArray,
    clock: Clock,
) -> Layout:
    """The columns end to end, in the first one's unit. `naming` is by row, `times` by reading."""
    headers, rows = [column.value for column in columns], len(table.rows)
    unit = next((table.units[c] for c in headers if c in table.units), "")
    values = [
        convert(table.numbers(c, "value"), table.units.get(c, unit), unit, table.place(c))
        for c in headers
    ]
    index = np.tile(np.arange(rows), len(columns))
    naming = replace(naming, codes=naming.codes[index])
    if kind == "column per asset":
        names = _unless_repeated([without_unit(header) for header in headers], headers)
        codes, labels = labels_of(pd.Series(names), typed=True)
        naming = Naming(np.repeat(codes, rows), labels)
    elif any(column.point for column in columns):
        points = usual_spellings(column.point for column in columns)
        codes, labels = labels_of(pd.Series(points, dtype=object), typed=True)
        naming = with_points(naming, np.repeat(codes, rows), labels)
    # A row's earlier reading may repeat any other row's, so each has an origin of its own.
    origins = (table.rows // FILE_STRIDE)[index]
    earlier = np.repeat([column.time != columns[0].time for column in columns], rows)
    origins[earlier] = FILE_STRIDE + np.arange(earlier.sum())
    return Layout(
        table, kind, columns, naming, times, np.concatenate(values), index, origins, clock, unit
    )


def _distinct(table: Table, names: Sequence[str], option: str) -> list[str]:
    """The columns that an option names, each once."""
    return list(dict.fromkeys(given_columns(table, names, option)))


def _unless_repeated(labels: list[str], headers: list[str]) -> list[str]:
    """Short labels for columns, or their whole headers if two labels are the same."""
    return labels if len(set(labels)) == len(labels) else headers
