"""Bringing parts into a shape in which they can be stacked: dated, named and laid out alike."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.kinds import Kind
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.joining.parts import Part
from wearcast.tables.questions import quoted
from wearcast.tables.schema.readings.arranging import header_times
from wearcast.tables.schema.readings.naming import labels_by_block, point_key
from wearcast.tables.schema.readings.row_units import in_one_unit
from wearcast.tables.schema.readings.wide import point_label
from wearcast.tables.schema.roles import is_wall_register, quantities
from wearcast.tables.table import Table


def prepared(tables: Sequence[Table]) -> list[Part]:
    """The tables as parts that each have their own times and names, in layouts that stack."""
    parts = _dated([Part.of(in_one_unit(table)) for table in tables])
    if len({frozenset(part.table.kinds) for part in parts}) > 1:
        _check_complete(parts)
    if _are_separate_assets(parts):
        note = "Took it as an asset of its own, named after it."
        return [_with_column(_noted(part, note), "asset", "Asset", part.title) for part in parts]
    return parts if _stack_as_they_are(parts) else list(map(_lengthened, parts))


def _noted(part: Part, message: str) -> Part:
    notes = (*part.table.notes, Note("assumed", message))
    return replace(part, table=replace(part.table, notes=notes))


def _with_column(
    part: Part, role: str, name: str, cells: Any, kind: Kind = "text", unit: str = ""
) -> Part:
    """The part with a new column, under a name that it does not have yet."""
    table = part.table
    while name in table.kinds:
        name += "*"
    table = replace(
        table,
        frame=table.frame.assign(**{name: cells}),
        kinds={**table.kinds, name: kind},
        units={**table.units, **({name: unit} if unit else {})},
    )
    return replace(part, table=table, roles={**part.roles, role: name})


def _with_times(part: Part, times: FloatArray, clock: Clock, name: str | None = None) -> Part:
    if clock.calendar:
        return _with_column(part, "time", name or "Date", clock.times(times), "dates")
    name = name or (f"Time ({clock.unit})" if clock.unit else "Time")
    return _with_column(part, "time", name, times, "numbers", clock.unit)


def _dated(parts: list[Part]) -> list[Part]:
    """A part with no times of its own is dated by its name, as "Survey 2019-06" is."""
    undated = [part for part in parts if not part.is_timed and not part.is_asset_list]
    titled = {part: when for part in undated if (when := time_in_title(part.title))}
    if not titled:
        return parts
    times, clock = header_times(next(iter(titled)).table, list(titled.values()), "in its name")
    dated = {}
    for part, time in zip(titled, times.tolist(), strict=True):
        timed = _with_times(part, np.full(len(part.table.rows), time), clock)
        note = f"Dated its readings {clock.text(time)}, by its name."
        dated[part] = Part.of(_noted(timed, note).table)
    return [dated.get(part, part) for part in parts]


def _check_complete(parts: Sequence[Part]) -> None:
    """Refuse a part whose readings would be skipped, or could not be matched to the others'."""
    timed = any(part.is_timed for part in parts)
    asset = next((part.roles["asset"] for part in parts if "asset" in part.roles), None)
    for part in parts:
        name = part.table.source.name
        if part.fault and asset:
            raise part.fault
        if timed and not part.is_timed and not part.is_asset_list:
            raise InputError(
                f"{name} has no dates. Add a column of them, or put the date in its name, as in "
                '"2026-10-01".'
            )
        unnamed = part.layout and part.layout.kind == "long" and "asset" not in part.roles
        if asset and unnamed and not part.table.matching(asset):
            raise InputError(f"{name} does not name its assets. Add the column {quoted(asset)}.")


def _are_separate_assets(parts: Sequence[Part]) -> bool:
    """Whether parts that name no assets are an asset each, and not stretches of one record.

    They are if they are sheets called "Tank 1" and the like, or give other readings for one period.
    """
    for part in parts:
        wide = part.layout is not None and part.layout.kind != "long"
        if wide or "asset" in part.roles or "time" not in part.roles:
            return False
    tags = [set(map(point_label, quantities(p.table, [p.roles["time"]]))) for p in parts]
    headed = all(words.holds(p.roles.get("value", ""), words.READING + words.WEAR) for p in parts)
    if not headed and not all(2 * len(own & tags[0]) > len(own) for own in tags):
        return False  # Each has columns of its own, which keep them apart.
    if all(part.is_sheet and words.holds(part.title, words.ASSET) for part in parts):
        return True
    try:
        clock = parts[0].table.times(parts[0].roles["time"])[1]
        timed = [(part, part.table.times_on(clock, part.roles["time"])) for part in parts]
    except InputError:
        return False  # It is raised again when the times are used.
    timed.sort(key=lambda pair: np.fmin.reduce(pair[1]))
    return any(_disagree(*earlier, *later) for earlier, later in pairwise(timed))


def _disagree(first: Part, before: FloatArray, second: Part, after: FloatArray) -> bool:
    """Whether most of one part lies within the other's span, without repeating its rows."""
    start, end = np.fmin.reduce(after), min(np.fmax.reduce(before), np.fmax.reduce(after))
    inside = [(own >= start) & (own <= end) for own in (before, after)]
    if min(map(np.sum, inside)) < 2 or max(map(np.mean, inside)) <= 0.5:
        return False
    earlier, later = (_row_hashes(part.table) for part in (first, second))
    return bool(later[inside[1]].isin(earlier).mean() <= 0.5)


def _row_hashes(table: Table) -> pd.Series:
    numbers = table.frame[sorted(quantities(table))].select_dtypes("number").astype(float)
    return pd.util.hash_pandas_object(numbers.assign(none=0), index=False)


def _stack_as_they_are(parts: Sequence[Part]) -> bool:
    """Whether the parts are all long, or all wide in one way. A file with just one of the others'
    columns of readings looks long, but is wide too."""
    layouts = [part.layout for part in parts if part.layout]
    wide: set[str] = set()
    long: set[str] = set()
    for layout in layouts:
        if layout.kind == "long":
            long.add(point_key(point_label(layout.reading_columns[0].value)))
        else:
            wide.update(point_key(point_label(one.value)) for one in layout.reading_columns)
    kinds = {layout.kind for layout in layouts} - {"long"}
    return not kinds or (len(kinds) == 1 and "column per survey" not in kinds and long <= wide)


def _lengthened(part: Part) -> Part:
    """A part whose readings are spread over columns, with a row for each reading."""
    table, layout = part.table, part.layout
    if layout is None or layout.kind == "long":
        return part
    # A row with no reading at all stays, so that its asset is still known and accounted for.
    read = ~np.isnan(layout.values)
    read[: len(table.rows)] |= ~read.reshape(len(layout.reading_columns), -1).any(axis=0)
    order = np.flatnonzero(read)[np.argsort(layout.index[read], kind="stable")]
    index, naming = layout.index[order], layout.naming
    kinds = {
        c: kind for c, kind in table.kinds.items() if layout.used.get(c) not in ("time", "value")
    }
    frame = table.frame[list(kinds)].copy()
    for column in part.names:  # Names as typed, on every row of their block.
        codes, names = labels_by_block(table, column)
        frame[column] = np.array([*names, None], object)[codes]
    rows = replace(
        table,
        frame=frame.iloc[index].reset_index(drop=True),
        rows=table.rows[index],
        kinds=kinds,
        notes=(*table.notes, *layout.notes),
        form=replace(table.form, format="frame"),
        original_cells={},
    )
    long = Part(rows, part.roles)
    if layout.kind == "column per asset":
        long = _with_column(
            long, "asset", "Asset", np.array(naming.names, object)[naming.codes[order]]
        )
    elif naming.points:
        points = np.array([*naming.points, None], object)[naming.codes[order]]
        long = _with_column(long, "point", "Position", points)
    long = _with_times(long, layout.times[order], layout.clock, part.roles.get("time"))
    name = "Thickness" if is_wall_register(table) else "Reading"
    name += f" ({layout.unit})" if layout.unit else ""
    return _with_column(long, "value", name, layout.values[order], "numbers", layout.unit)
