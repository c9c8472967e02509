"""Finding a table's readings in any layout, and listing them one by one."""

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
from wearcast.tables.cells.labels import labels_of
from wearcast.tables.formats.sheet import FileForm
from wearcast.tables.questions import Question, counted, listed, quoted
from wearcast.tables.schema.codes import block_heads
from wearcast.tables.schema.columns import is_keyword, one_or_ask
from wearcast.tables.schema.readings import spreads
from wearcast.tables.schema.readings.layouts import Layout, LayoutKind
from wearcast.tables.schema.readings.naming import Naming, name_rows, usual_spellings, with_points
from wearcast.tables.schema.readings.spreads import ReadingColumn
from wearcast.tables.schema.readings.values import candidates, chosen_values
from wearcast.tables.schema.roles import is_headed_point, names_points, quantities, time_columns
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit, time_unit

_EARLIEST, _LONGEST_GAP = -65 * DAYS_PER_YEAR, 30 * DAYS_PER_YEAR  # 1905, and 30 years.


def find_layout(
    table: Table,
    asset: Sequence[str] = (),
    time: str | None = None,
    value: Sequence[str] = (),
    group: str | None = None,
    besides: Collection[str] = (),
) -> Layout:
    """The readings of a table in any layout. `besides` are columns that have other roles."""
    timed, valued = (
        [column for name in names if name for column in table.matching(name)]
        for names in ([time], value)
    )
    free = [*besides, *(column for name in asset for column in table.matching(name)), group]
    if not timed and not valued and (surveys := spreads.survey_columns(table, free)):
        return _by_survey(table, surveys, _found(table, asset, "asset"), group, besides)

    dated = [] if is_keyword(table, value, "all") else spreads.dated_columns(table, free)
    dated.sort(key=lambda one: one.time not in timed and one.value not in valued)
    if dated and not ({*timed, *valued} <= {dated[0].time, dated[0].value}):
        dated = []
    if dated:
        time, value = dated[0].time, [dated[0].value]
    time = table.column(
        time or one_or_ask(table, time_columns(table, free + valued), "time"), "time"
    )
    if time in free or any(column in (time, *free) for column in valued):
        raise InputError("`asset`, `time` and `value` must name different columns.", "value")
    times, clock, notes = _times(table, time)
    taken = [*free, time, *(column for one in dated for column in (one.time, one.value))]
    naming, columns = _assets_and_values(table, asset, value, group, times, taken)
    if len(columns) > 1 and naming is None and not is_keyword(table, asset, "none"):
        return _by_asset(table, columns, time, times, clock, notes)
    naming = naming or Naming(np.zeros(len(times), np.int64), [split_unit(columns[0])[0]])
    if len(columns) > 1:
        return _by_point(table, columns, naming, time, times, clock, notes)
    read = dated or [ReadingColumn(columns[0], time)]
    return _by_date(table, read, naming, times, clock, notes)


def _assets_and_values(
    table: Table,
    asset: Sequence[str],
    value: Sequence[str],
    group: str | None,
    times: FloatArray,
    taken: list[str | None],
) -> tuple[Naming | None, list[str]]:
    """Each row's asset, if a column says, and the columns of readings.

    The two are found together, since a column of numbers may be either.
    """
    single, every = is_keyword(table, asset, "none"), is_keyword(table, value, "all")
    likely = [] if any(map(table.matching, value)) else candidates(table, times, taken, every)
    # Names that no column has can be what the user calls a wide table's assets and values.
    unmet = asset and value and not single and not table.matching(asset[0])
    if unmet and spreads.are_assets(table, likely):
        asset, every = (), True
    if value and not every:
        likely = _found(table, value, "value")
    named = [] if single else _found(table, asset, "asset")
    wide = not single and not named and (every or spreads.are_assets(table, likely))
    readings = likely if wide or value or len(likely) == 1 else []
    others = [column for column in [*taken, *readings] if column != group]
    naming = None if single else name_rows(table, named, group, times, others)
    if every and not named and naming and not _tells_rows_apart(naming, times):
        naming = None
    if likely and (value or (wide and not naming)):
        return naming, likely
    return naming, chosen_values(table, likely, naming, taken)


def _found(table: Table, names: Sequence[str], option: str) -> list[str]:
    return list(dict.fromkeys(table.column(name, option) for name in names))


def _tells_rows_apart(naming: Naming, times: FloatArray) -> bool:
    return words.holds(naming.columns[-1], words.ASSET) or len(pd.unique(times)) < len(times)


def _times(table: Table, column: str) -> tuple[FloatArray, Clock, list[Note]]:
    """The readings' times. A slip such as 2108, or an empty cell's 1900, would flatten a rate."""
    times, clock = table.times(column, "time")
    notes: list[Note] = []
    if clock.calendar:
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
        if 0 < (ahead := times > end_of_today() + 1).sum() < len(usual):
            message = (
                f"{counted(ahead.sum(), 'row')} dated after today, such as "
                f"{clock.text(times[ahead][0])}. If that is a slip, it lengthens the life."
            )
            notes.append(Note("order", f"The table has {message}", row=int(table.rows[ahead][0])))
    heads = block_heads(np.isfinite(times), times)
    if heads is None or not any(names_points(table, c) or is_headed_point(c) for c in table.kinds):
        return times, clock, notes
    message = f"Points with no {quoted(column)} were taken to share that of the row above."
    return times[heads], clock, [*notes, Note("assumed", message)]


def _stacked(
    table: Table,
    kind: LayoutKind,
    naming: Naming,
    read: Sequence[ReadingColumn],
    times: FloatArray,
    clock: Clock,
    notes: Sequence[Note],
) -> Layout:
    """The columns end to end, in the first one's unit. `naming` is by row, `times` by reading."""
    columns = [one.value for one in read]
    unit = next((table.units[c] for c in columns if c in table.units), "")
    values = np.concatenate(
        [
            convert(table.numbers(c, "value"), table.units.get(c, unit), unit, table.place(c))
            for c in columns
        ]
    )
    index = np.tile(np.arange(len(table.rows)), len(read))
    naming = replace(naming, codes=naming.codes[index])
    if any(one.point for one in read):
        codes, labels = labels_of(
            pd.Series(usual_spellings(one.point for one in read), dtype=object), typed=True
        )
        naming = with_points(naming, np.repeat(codes, len(table.rows)), labels)
    origins = (table.rows // FILE_STRIDE)[index]
    return Layout(kind, naming, times, values, index, origins, clock, unit, (*read,), (*notes,))


def _distinct(labels: list[str], columns: list[str]) -> list[str]:
    return labels if len(set(labels)) == len(labels) else columns


def _by_date(
    table: Table,
    read: list[ReadingColumn],
    naming: Naming,
    times: FloatArray,
    clock: Clock,
    notes: list[Note],
) -> Layout:
    """The present readings, which are at `times`, and any earlier ones with their own dates."""
    earlier = [one for one in read if one.time != read[0].time]
    for one in earlier:
        message = f"Took {quoted(one.value)}, at {quoted(one.time)}, as a reading too."
        notes.append(Note("assumed", message))
    own = [table.times_on(clock, one.time, "time") if one in earlier else times for one in read]
    kind: LayoutKind = "column per point" if read[0].point else "long"
    layout = _stacked(table, kind, naming, read, np.concatenate(own), clock, notes)
    # Each row's earlier reading may repeat another row's, so each has an origin of its own.
    again = np.repeat([one in earlier for one in read], len(times))
    layout.origins[again] = FILE_STRIDE + np.arange(again.sum())
    return layout


def _by_point(
    table: Table,
    columns: list[str],
    naming: Naming,
    time: str,
    times: FloatArray,
    clock: Clock,
    notes: list[Note],
) -> Layout:
    labels = _distinct([spreads.point_label(column) for column in columns], columns)
    read = [ReadingColumn(c, time, point=p) for c, p in zip(columns, labels, strict=True)]
    note = Note("assumed", f"Took {listed(columns)} as points, each with its own readings.")
    times = np.tile(times, len(read))
    return _stacked(table, "column per point", naming, read, times, clock, [*notes, note])


def _by_asset(
    table: Table, columns: list[str], time: str, times: FloatArray, clock: Clock, notes: list[Note]
) -> Layout:
    unread = [c for c, kind in table.kinds.items() if kind == "empty" and c not in (time, *columns)]
    columns = columns + [c for c in unread if not words.holds(c, words.REMARK)]
    labels = _distinct([split_unit(column)[0] for column in columns], columns)
    codes, names = labels_of(pd.Series(labels), typed=True)
    note = Note("assumed", f"Took each of {listed(columns, most=4)} as an asset.")
    read, rows = [ReadingColumn(column, time) for column in columns], len(times)
    unnamed, times = Naming(np.zeros(rows, np.int64), []), np.tile(times, len(read))
    layout = _stacked(table, "column per asset", unnamed, read, times, clock, [*notes, note])
    return replace(layout, naming=Naming(np.repeat(codes, rows), names))


def header_times(table: Table, labels: list[str], where: str) -> tuple[FloatArray, Clock]:
    """The times that headers, or the names of sheets, stand for."""
    years = all(re.fullmatch(r"(19|20)\d\d|[34]\d{4}", label) for label in labels)
    name = "date" if years or "dates" in map(cell_kind, labels) else "time"
    cells = pd.DataFrame({name: labels})
    headers = from_frame(cells, Source(table.source.name), FileForm(), table.conventions)
    try:
        times, clock = headers.times(name)
    except InputError as error:
        message = re.sub(r', column "\w+"(, row \d+)?', f", {where}", str(error), count=1)
        raise Question(message, error.option) from error
    return times, replace(clock, unit=clock.unit or time_unit("", headers.units.get(name, "")))


def _by_survey(
    table: Table,
    read: list[ReadingColumn],
    asset: list[str],
    group: str | None,
    besides: Collection[str],
) -> Layout:
    times, clock = header_times(table, [str(one.when) for one in read], "in the header")
    surveys, together = [one.value for one in read], np.zeros(len(table.rows))
    naming = name_rows(table, asset, group, together, [*besides, *surveys])
    if naming is None:
        texts = [c for c, kind in table.kinds.items() if kind == "text" and c not in surveys]
        naming = name_rows(table, [one_or_ask(table, texts, "asset")], None, together, ())
    assert naming is not None
    first, last = clock.text(times.min()), clock.text(times.max())
    message = f"Took {counted(len(surveys), 'column')} as surveys, {first} to {last}."
    order = list(table.kinds)
    among = order[order.index(surveys[0]) : order.index(surveys[-1])]
    if strays := [c for c in quantities(table, [*surveys, *besides]) if c in among]:
        message += f" Left out {listed(strays)}: a survey's header must be its date."
    times, notes = np.repeat(times, len(together)), [Note("assumed", message)]
    return _stacked(table, "column per survey", naming, read, times, clock, notes)
