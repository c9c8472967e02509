"""Doubt goes to the safe side: what would be left out of a table must not hide a bad reading."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, quantity_of
from wearcast.core.notes import Note
from wearcast.core.source import FILE_STRIDE
from wearcast.tables import words
from wearcast.tables.questions import Question, listed, quoted
from wearcast.tables.schema.codes import share_overlapping
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.values import is_headed_as_readings, looks_like_readings
from wearcast.tables.schema.roles import is_wall_register, quantities, share_varying, value_columns
from wearcast.tables.table import Table

_EXTREMES = ("min", "lowest", "thinnest", "worst", "max", "highest", "deepest")
_CLEARLY = 0.02  # Two readings that differ by less than this share may be one, rounded.


def check_nothing_worse(
    table: Table, layout: Layout, limits: FloatArray, used: Collection[str]
) -> None:
    """Ask, if a column that would be left out seems to hold a worse reading than those used.

    Any worse reading counts under a header such as "Retest", or one with the readings' unit. Under
    another header it must be past the limit, and in a register of walls.
    """
    if np.isnan(limits).all() or not (unused := quantities(table, used)):
        return
    codes, readings = (
        layout.naming.codes[: len(table.rows)],
        layout.values.reshape(-1, len(table.rows)),
    )
    above, below = np.where(codes < 0, np.nan, limits[:, codes])
    worst = np.fmin.reduce(np.fmin(above - readings, readings - below))
    middle = (np.fmin.reduce(readings) + np.fmax.reduce(readings)) / 2
    size = np.median(np.abs(layout.values[layout.complete]))
    for column in unused:
        unit = table.units.get(column, layout.unit)
        if unit != layout.unit and quantity_of(unit) != (quantity_of(layout.unit) or ""):
            continue
        own = pd.to_numeric(table.frame[column], errors="coerce").to_numpy(float)
        own = convert(own, unit, layout.unit, table.place(column))
        margin = np.fmin(above - own, own - below)
        worse = (margin <= 0) & ~(worst <= 0)
        headed = is_headed_as_readings(column, _EXTREMES)
        if headed or column in table.units:
            worse |= margin < worst - _CLEARLY * size
        elif not is_wall_register(table):
            continue
        if not worse.any() or not size / 3 < np.nanmedian(np.abs(own)) < 3 * size:
            continue
        extreme = (
            headed and words.holds(column, _EXTREMES) and share_varying(table, column, codes) > 0.5
        )
        if extreme or looks_like_readings(table, column, own, middle, codes):
            at = int(np.where(worse, margin, np.inf).argmin())
            read = [one.value for one in layout.reading_columns]
            message = (
                f"{table.place(column, table.rows[at])}: {own[at]:g} is nearer the limit than what "
                f"is under {listed(read, 'or')}. Is it a reading?"
            )
            if layout.kind == "column per survey":
                raise InputError(f"{message} If so, head it with its date. If not, remove it.")
            remedy = "Name the column of readings with `value`, or several if they are points."
            raise Question(f"{message} {remedy}", "value", [column, *read])


def check_each_file_read(table: Table, layout: Layout, used: Collection[str]) -> None:
    """Ask, if one of several files has dated numbers, and none of them is taken as a reading."""
    if len(table.sources) < 2:
        return
    files = table.rows // FILE_STRIDE
    dated = files[layout.index][np.isfinite(layout.times) & (layout.naming.codes >= 0)]
    read = files[layout.index][np.isfinite(layout.values)]
    for file in np.setdiff1d(dated, read):
        for column in value_columns(table, used):
            filled = table.frame[column].notna().to_numpy()
            own = filled[files == file].any() and not filled[np.isin(files, read)].any()
            if own and not words.holds(column, words.COVARIATE + words.PREVIOUS + ("last",)):
                raise InputError(
                    f"{table.place(column, table.rows[filled][0])}: no column of this file was "
                    f"matched to the readings. Head its readings "
                    f"{quoted(layout.reading_columns[0].value)}."
                )


def check_no_sections(table: Table, layout: Layout) -> None:
    """Ask, if rows such as "Line 100" head blocks in which the same names have other records."""
    if layout.kind != "long" or not layout.naming.columns or len(table.sources) > 1:
        return
    count = len(table.rows)
    codes, times = layout.naming.codes[:count], layout.times[:count]
    bare = np.isnan(times) & np.isnan(layout.values[:count]) & (codes >= 0)
    remarks = [row for row, why in table.skipped.items() if why == "a remark or total"]
    headings = np.sort([*table.rows[bare], *remarks])
    if len(headings) < 2 or headings[0] > table.rows[0]:
        return
    if share_overlapping(codes, headings.searchsorted(table.rows), times) > 0.5:
        raise InputError(
            f"{table.place(layout.naming.columns[-1], headings[1])}: this row seems to head "
            "another block, in which the same names have other readings for the same period. Put "
            'the headings in a column of their own, such as "Line", or delete them.'
        )


def with_strays_kept(table: Table, layout: Layout, limits: FloatArray) -> Layout:
    """The layout in which no reading past its limit is lost for want of a time or a name.

    One with no time counts at its asset's latest time. One with no name is asked about.
    """
    codes, values, rows = layout.naming.codes, layout.values, table.rows[layout.index]
    if layout.complete.all() or not layout.naming.columns:
        return layout
    past = (values >= np.fmin.reduce(limits[0])) | (values <= np.fmax.reduce(limits[1]))
    if (nameless := past & (codes < 0) & np.isfinite(layout.times) & np.isfinite(values)).any():
        at = nameless.argmax()
        raise InputError(
            f"{table.place(layout.naming.columns[-1], rows[at])}: the name is blank, and the "
            f"reading, {values[at]:g}, may be past its limit. Fill in the name, or delete the row."
        )
    undated = (codes >= 0) & np.isnan(layout.times) & (layout.origins < FILE_STRIDE)
    undated &= values != 0  # A formula gives 0 for a row that is yet to be filled in.
    times, notes = layout.times.copy(), list(layout.notes)
    latest = layout.per_asset(np.where(layout.complete, times, np.nan))[1]
    latest = np.where(np.isnan(latest), np.nanmax(latest), latest)
    for at in np.flatnonzero(undated & np.isfinite(values) & (layout.margins(limits) <= 0)):
        times[at] = latest[codes[at]]
        message = (
            f"{values[at]:g} is past the limit, but has no time. It is counted with the latest "
            f"readings, at {layout.clock.text(times[at])}. Date it."
        )
        notes.append(Note("remeasure", message, layout.naming.names[codes[at]], int(rows[at])))
    return replace(layout, times=times, notes=tuple(notes))
