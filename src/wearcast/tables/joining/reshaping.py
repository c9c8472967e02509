"""Bringing tables into a shape in which they can be stacked: dated, named and laid out alike."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.tables import words
from wearcast.tables.cells.labels import labels_by_row
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.joining.part import Part, naming_columns
from wearcast.tables.questions import quoted
from wearcast.tables.schema.readings.arranging import header_times
from wearcast.tables.schema.readings.naming import labels_by_block, point_key
from wearcast.tables.schema.readings.row_units import in_one_unit
from wearcast.tables.schema.readings.wide import point_label
from wearcast.tables.schema.roles import is_wall_register, quantities
from wearcast.tables.table import Table


def reshape(tables: Sequence[Table]) -> list[Part]:
    """The tables as parts that each have their own times and names, in layouts that stack."""
    parts = _dated_by_title([Part.of(in_one_unit(table)) for table in tables])
    if len({frozenset(part.table.kinds) for part in parts}) > 1:
        _check_complete(parts)
    if _are_separate_assets(parts):
        message = "Took it as an asset of its own, named after it."
        return [part.noting(message).with_column("asset", "Asset", part.title) for part in parts]
    return parts if _have_one_layout(parts) else list(map(_to_long, parts))


def _with_times(part: Part, times: FloatArray, clock: Clock, name: str | None = None) -> Part:
    if clock.calendar:
        return part.with_column("time", name or "Date", clock.times(times), "dates")
    name = name or (f"Time ({clock.unit})" if clock.unit else "Time")
    return part.with_column("time", name, times, "numbers", clock.unit)


def _dated_by_title(parts: list[Part]) -> list[Part]:
    """A part with no times of its own is dated by its name, as "Survey 2019-06" is."""
    undated = [part for part in parts if not part.has_times and not part.is_asset_list]
    titled = {part: when for part in undated if (when := time_in_title(part.title))}
    if not titled:
        return parts
    times, clock = header_times(next(iter(titled)).table, list(titled.values()), "in its name")
    dated = {}
    for part, time in zip(titled, times.tolist(), strict=True):
        noted = part.noting(f"Dated its readings {clock.text(time)}, by its name.")
        dated[part] = Part.of(_with_times(noted, np.full(len(part.table.rows), time), clock).table)
    return [dated.get(part, part) for part in parts]


def _check_complete(parts: Sequence[Part]) -> None:
    """Refuse a part whose readings would be skipped, or could not be matched to the others'."""
    any_times = any(part.has_times for part in parts)
    asset = next((part.roles["asset"] for part in parts if "asset" in part.roles), None)
    for part in parts:
        name = part.table.source.name
        if part.error and asset:
            raise part.error
        if any_times and not part.has_times and not part.is_asset_list:
            raise InputError(
                f"{name} has no dates. Add a column of them, or put the date in its name, as in "
                '"2026-10-01".'
            )
        unnamed = part.layout and not part.is_wide and "asset" not in part.roles
        if asset and unnamed and not part.table.matching(asset):
            raise InputError(f"{name} does not name its assets. Add the column {quoted(asset)}.")


def _are_separate_assets(parts: Sequence[Part]) -> bool:
    """Whether parts that name no assets are an asset each, and not stretches of one record.

    They are if they are sheets called "Tank 1" and the like, or give other readings for one period.
    """
    if any(part.is_wide or "asset" in part.roles or "time" not in part.roles for part in parts):
        return False
    tags = [set(map(point_label, quantities(p.table, [p.roles["time"]]))) for p in parts]
    headed = all(words.holds(p.roles.get("value", ""), words.READING + words.WEAR) for p in parts)
    if not headed and not all(2 * len(these & tags[0]) > len(these) for these in tags):
        return False  # Each has columns of its own, which keep them apart.
    if all(part.is_sheet and words.holds(part.title, words.ASSET) for part in parts):
        return True
    try:
        clock = parts[0].table.times(parts[0].roles["time"])[1]
        timed = [(part.table, part.table.times_on(clock, part.roles["time"])) for part in parts]
    except InputError:
        return False  # It is raised again when the times are used.
    timed.sort(key=lambda pair: np.fmin.reduce(pair[1]))
    return any(_disagree(*earlier, *later) for earlier, later in pairwise(timed))


def _disagree(first: Table, first_times: FloatArray, second: Table, times: FloatArray) -> bool:
    """Whether most of one table lies within the other's span, without repeating its rows."""
    start, end = np.fmin.reduce(times), min(np.fmax.reduce(first_times), np.fmax.reduce(times))
    inside = [(each >= start) & (each <= end) for each in (first_times, times)]
    if min(map(np.sum, inside)) < 2 or max(map(np.mean, inside)) <= 0.5:
        return False
    return bool(_row_hashes(second)[inside[1]].isin(_row_hashes(first)).mean() <= 0.5)


def _row_hashes(table: Table) -> pd.Series:
    """A hash of each row's numbers. The constant is there because pandas needs some column."""
    numbers = table.frame[sorted(quantities(table))].select_dtypes("number").astype(float)
    return pd.util.hash_pandas_object(numbers.assign(constant=0), index=False)


def _have_one_layout(parts: Sequence[Part]) -> bool:
    """Whether the parts are all long, or all wide in one way, so that they stack as they are.

    A file with just one of the others' columns of readings looks long, but is wide too.
    """
    kinds: set[str] = set()
    wide: set[str] = set()
    long: set[str] = set()
    for layout in filter(None, (part.layout for part in parts)):
        points = [point_key(point_label(column.value)) for column in layout.reading_columns]
        if layout.kind == "long":
            long.add(points[0])
        else:
            kinds.add(layout.kind)
            wide.update(points)
    return not kinds or (len(kinds) == 1 and "column per survey" not in kinds and long <= wide)


def _to_long(part: Part) -> Part:
    """A part whose readings are spread over columns, with a row for each reading."""
    table, layout = part.table, part.layout
    if layout is None or layout.kind == "long":
        return part
    off_scale = np.concatenate([table.is_off_scale(c.value) for c in layout.reading_columns])
    kept = ~np.isnan(layout.values) | off_scale
    # A row with no reading at all stays once, so that its asset is still known and accounted for.
    kept[: len(table.rows)] |= ~kept.reshape(-1, len(table.rows)).any(axis=0)
    readings = np.flatnonzero(kept)[np.argsort(layout.index[kept], kind="stable")]
    rows, naming = layout.index[readings], layout.naming
    kinds = {
        c: kind for c, kind in table.kinds.items() if layout.used.get(c) not in ("time", "value")
    }
    frame = table.frame[list(kinds)].copy()
    for column in naming_columns(part.roles):  # Names as typed, on every row of their block.
        frame[column] = labels_by_row(*labels_by_block(table, column))
    repeated = replace(
        table,
        frame=frame.iloc[rows].reset_index(drop=True),
        rows=table.rows[rows],
        kinds=kinds,
        notes=(*table.notes, *layout.notes),
        form=replace(table.form, format="frame"),
        original_cells={},
    )
    long, codes = Part(repeated, part.roles), naming.codes[readings]
    if layout.kind == "column per asset":
        long = long.with_column("asset", "Asset", labels_by_row(codes, naming.names))
    elif naming.points:
        long = long.with_column("point", "Position", labels_by_row(codes, naming.points))
    long = _with_times(long, layout.times[readings], layout.clock, part.roles.get("time"))
    name = "Thickness" if is_wall_register(table) else "Reading"
    name += f" ({layout.unit})" if layout.unit else ""
    long = long.with_column("value", name, layout.values[readings], "numbers", layout.unit)
    off_scale_rows = {long.roles["value"]: layout.rows[off_scale].tolist()}
    return replace(long, table=replace(long.table, off_scale=off_scale_rows))
