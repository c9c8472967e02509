"""Checks that nothing which is left out of a table hides a bad reading."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert
from wearcast.core.source import FILE_STRIDE
from wearcast.tables import words
from wearcast.tables.questions import Question, listed, quoted
from wearcast.tables.schema import roles
from wearcast.tables.schema.codes import by_code, extremes, share_overlapping
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.values import is_headed_as_readings, looks_like_readings
from wearcast.tables.table import Table

_EXTREMES = ("min", "lowest", "thinnest", "worst", "max", "highest", "deepest")
_ROUNDING = 0.02  # Two readings that differ by less than this share may be one, rounded.


def check_no_worse_column(layout: Layout, limits: FloatArray, used: Collection[str]) -> None:
    """Ask, if a column that would be left out seems to hold a worse reading than those used.

    Any worse reading counts under a header such as "Retest", or one with the readings' unit. Under
    another header it must be past the limit, and in a register of walls.
    """
    table, assets = layout.table, layout.row_assets
    if np.isnan(limits).all() or not (unused := roles.quantities(table, used)):
        return
    readings = layout.values.reshape(-1, len(table.rows))
    lowest, highest = np.fmin.reduce(readings), np.fmax.reduce(readings)
    above, below = (by_code(side, assets) for side in limits)
    worst_margin = np.fmin(above - highest, lowest - below)
    size = np.median(np.abs(layout.values[layout.complete]))
    for column in unused:
        unit = table.units.get(column, layout.unit)
        if not roles.same_quantity(unit, layout.unit):
            continue
        values = convert(
            roles.numbers_or_nan(table, column), unit, layout.unit, table.place(column)
        )
        margin = np.fmin(above - values, values - below)
        worse = (margin <= 0) & ~(worst_margin <= 0)
        headed = is_headed_as_readings(column, _EXTREMES)
        if headed or column in table.units:
            worse |= margin < worst_margin - _ROUNDING * size
        elif not roles.is_wall_register(table):
            continue
        if not worse.any() or not size / 3 < np.nanmedian(np.abs(values)) < 3 * size:
            continue
        is_extreme = headed and words.holds(column, _EXTREMES)
        is_extreme = is_extreme and roles.share_varying(table, column, assets) > 0.5
        if is_extreme or looks_like_readings(table, column, values, (lowest + highest) / 2, assets):
            at = int(np.where(worse, margin, np.inf).argmin())
            headers = [reading.value for reading in layout.reading_columns]
            message = (
                f"{table.place(column, table.rows[at])}: {values[at]:g} is nearer the limit than "
                f"what is under {listed(headers, 'or')}. Is it a reading?"
            )
            if layout.kind == "column per survey":
                raise InputError(f"{message} If so, head it with its date. If not, remove it.")
            remedy = "Name the column of readings with `value`, or several if they are points."
            raise Question(f"{message} {remedy}", "value", [column, *headers])


def check_each_file_read(layout: Layout, used: Collection[str]) -> None:
    """Ask, if one of several files has dated numbers, and none of them is taken as a reading."""
    table = layout.table
    if len(table.sources) < 2:
        return
    files = table.rows // FILE_STRIDE
    dated_files = files[layout.index][np.isfinite(layout.times) & (layout.naming.codes >= 0)]
    read_files = files[layout.index][np.isfinite(layout.values)]
    explained = (*words.COVARIATE, *words.PREVIOUS, "last")
    for file in np.setdiff1d(dated_files, read_files):
        for column in words.lacking(roles.value_columns(table, used), explained):
            filled = table.frame[column].notna().to_numpy()
            if file in files[filled] and not np.isin(files[filled], read_files).any():
                raise InputError(
                    f"{table.place(column, table.rows[filled][0])}: no column of this file was "
                    f"matched to the readings. Head its readings {quoted(layout.value_column)}."
                )


def check_no_sections(layout: Layout) -> None:
    """Ask, if rows such as "Line 100" head blocks in which the same names have other records."""
    table, assets = layout.table, layout.row_assets
    if layout.kind != "long" or not layout.naming.columns or len(table.sources) > 1:
        return
    times, values = layout.times[: len(assets)], layout.values[: len(assets)]
    name_only = np.isnan(times) & np.isnan(values) & (assets >= 0)
    remarks = [row for row, why in table.skipped.items() if why == "a remark or total"]
    headings = np.sort([*table.rows[name_only], *remarks])
    if len(headings) < 2 or headings[0] > table.rows[0]:
        return
    if share_overlapping(assets, headings.searchsorted(table.rows), times) > 0.5:
        raise InputError(
            f"{table.place(layout.naming.columns[-1], headings[1])}: this row seems to head "
            "another block, in which the same names have other readings for the same period. Put "
            'the headings in a column of their own, such as "Line", or delete them.'
        )


def keep_readings_past_limit(layout: Layout, limits: FloatArray) -> Layout:
    """The layout in which no reading past its limit is lost for want of a time or a name.

    One with no time counts at its asset's latest time. One with no name is asked about.
    """
    assets, values = layout.naming.codes, layout.values
    if layout.complete.all() or not layout.naming.columns:
        return layout
    past_any = (values >= np.fmin.reduce(limits[0])) | (values <= np.fmax.reduce(limits[1]))
    nameless = past_any & (assets < 0) & np.isfinite(layout.times) & np.isfinite(values)
    if nameless.any():
        place = layout.table.place(layout.naming.columns[-1], layout.rows[nameless][0])
        raise InputError(
            f"{place}: the name is blank, and the reading, {values[nameless][0]:g}, may be past "
            "its limit. Fill in the name, or delete the row."
        )
    undated = (assets >= 0) & np.isnan(layout.times) & (layout.origins < FILE_STRIDE)
    undated &= values != 0  # A formula gives 0 for a row that is yet to be filled in.
    latest = layout.first_and_last_times()[1]
    latest = np.where(np.isnan(latest), np.nanmax(latest), latest)
    times, notes = layout.times.copy(), []
    for at in np.flatnonzero(undated & np.isfinite(values) & (layout.margins(limits) <= 0)):
        times[at] = latest[assets[at]]
        message = (
            f"{values[at]:g} is past the limit, but has no time. It is counted with the latest "
            f"readings, at {layout.clock.text(times[at])}. Date it."
        )
        notes.append(layout.note_on(at, "remeasure", message))
    return replace(layout, times=times).with_notes(*notes)


def check_on_scale(
    table: Table, columns: Sequence[str], assets: IntArray, times: FloatArray | None
) -> None:
    """Refuse a cell such as "Over Range", unless its asset has a later reading that is a number.

    `assets` and `times` are for the cells of `columns`, put end to end. Without `times`, no later
    reading makes up for such a cell. The option `skip_text` says that they may all be skipped.
    """
    off_scale = np.concatenate([table.is_off_scale(column) for column in columns])
    if table.conventions.skip_text or not off_scale.any():
        return
    if times is not None:
        is_number = np.isfinite(np.concatenate([table.numbers(column) for column in columns]))
        _, last_read = extremes(np.where(is_number, times, np.nan), assets, assets.max() + 1)
        off_scale &= ~(times < by_code(last_read, assets))
    if off_scale.any():
        column, row = divmod(int(off_scale.argmax()), len(table.rows))
        raise InputError(
            f"{table.place(columns[column], table.rows[row])}: the instrument was off its scale, "
            "and no later reading rules out that the value is past its limit. Put the number to "
            "use, such as the end of the scale, or skip such cells with `skip_text=True`.",
            "skip_text",
        )
