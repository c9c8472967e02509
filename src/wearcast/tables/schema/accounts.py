"""Everything is accounted for: each row and column is used, or named as unused with its reason."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.notes import Note
from wearcast.core.register import Accounts, group_by
from wearcast.core.source import FILE_STRIDE, locate
from wearcast.tables import words
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.schema.codes import extremes, pair_codes
from wearcast.tables.schema.columns import columns_of
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.table import Table

_BY_KIND = {"empty": "empty", "text": "text", "dates": "other dates", "durations": "other times"}
_ROUNDING = 0.003  # Two copies of a reading may differ by this share if one was in another unit.


def unused_note(
    table: Table, used: Collection[str | None], reasons: Mapping[str, str] | None = None
) -> list[Note]:
    """One note that names every column not among `used`, or no note if there is none."""
    by_reason = group_by(columns_of(table, besides=used), lambda c: _why_unused(table, c, reasons))
    parts = [f"{listed(names, most=100)} ({reason})" for reason, names in by_reason.items()]
    return [Note("unused", f"Not used: {'; '.join(parts)}.")] if parts else []


def skipped_note(rows: IntArray, why: str, noun: str = "row") -> list[Note]:
    """A note such as "Skipped 3 rows with no time." at the first of `rows`, if there are any."""
    message = f"Skipped {counted(len(rows), noun)} {why}."
    return [Note("blank", message, row=int(rows.min()))] if len(rows) else []


def assumed_note(guesses: Collection[str]) -> list[Note]:
    """One note for all the guesses, such as '"Date" as the time', or no note if there is none."""
    return [Note("assumed", f"Took {', '.join(guesses)}.")] if guesses else []


def account_for(
    layout: Layout, limits: FloatArray, used: Mapping[str, str], reasons: Mapping[str, str]
) -> tuple[BoolArray, Accounts, list[Note]]:
    """Which of the layout's readings count, what became of everything else, and notes that say so.

    `limits` has a row of upper limits and a row of lower ones, by asset.
    """
    table, kept = layout.table, layout.complete.copy()
    left_out, notes = ({}, []) if kept.all() else _incomplete_readings(layout, limits)
    if layout.origins.min() < layout.origins.max():
        repeated, overruled, repeat_notes = _readings_given_twice(layout, limits)
        kept[repeated] = kept[overruled] = False
        left_out |= {"reading given twice": repeated, "reading given with another value": overruled}
        notes += repeat_notes
    unread = pd.Series(list(table.skipped), list(table.skipped.values()), np.int64)
    skipped = {str(why): rows.to_numpy() for why, rows in unread.groupby(level=0)}
    skipped |= {why: layout.rows[readings] for why, readings in left_out.items() if len(readings)}
    unused = {c: _why_unused(table, c, reasons) for c in columns_of(table, besides=used)}
    return kept, Accounts(used, unused, skipped), notes + unused_note(table, used, reasons)


def _why_unused(table: Table, column: str, reasons: Mapping[str, str] | None) -> str:
    if reasons and reasons.get(column):
        return reasons[column]
    kind = table.kinds[column]
    if kind != "empty" and words.holds(column, ("event", "events", "replaced", "cleaned")):
        return "to use it, name it with `events`"
    if kind != "numbers":
        return _BY_KIND[kind]
    if words.holds(column, words.PREVIOUS):
        return "an earlier reading needs a column with its date"
    return "another limit" if words.holds(column, words.ANY_LIMIT) else "other numbers"


def _incomplete_readings(
    layout: Layout, limits: FloatArray
) -> tuple[dict[str, IntArray], list[Note]]:
    """The readings that lack a value, a time or an asset, by cause, and a note for each asset."""
    assets, values = layout.naming.codes, layout.values
    blank, named = np.isnan(values), assets >= 0
    undated = named & np.isfinite(values) & ~np.isfinite(layout.times)
    in_first_column = np.arange(len(values)) < len(layout.table.rows)
    causes = {
        # An earlier reading that a row leaves blank was never claimed to exist.
        "blank reading": np.flatnonzero(named & blank & (layout.origins < FILE_STRIDE)),
        "infinite reading": np.flatnonzero(named & np.isinf(values)),
        "reading with no time": np.flatnonzero(undated),
        "reading with no asset": np.flatnonzero(~named & ~blank),
        "row with no asset or reading": np.flatnonzero(~named & blank & in_first_column),
    }
    notes = []
    for cause, readings in causes.items():
        noun, joint, why = cause.partition(" with ")
        _, firsts, counts = np.unique(assets[readings], return_index=True, return_counts=True)
        for first, count in zip(readings[firsts].tolist(), counts.tolist(), strict=True):
            message = f"Skipped {counted(count, noun)}{joint}{why}."
            notes.append(layout.note_on(first, "blank", message))
    for at in np.flatnonzero(undated & (layout.margins(limits) <= 0)):
        message = f"{values[at]:g} is past the limit, but has no time and is left out. Date it."
        notes.append(layout.note_on(at, "remeasure", message))
    return causes, notes


def _readings_given_twice(
    layout: Layout, limits: FloatArray
) -> tuple[IntArray, IntArray, list[Note]]:
    """The readings that repeat one from another origin, those that one overrules, and notes.

    For each asset and time, the origin with the reading nearest the limit is kept. Without a
    limit nothing says which is safer, so different values all stay, as replicates.
    """
    values, margins = layout.values, layout.margins(limits)
    others, kept = _pair_with_safest_origin(layout, margins)
    converted = any(column.value in layout.table.converted for column in layout.reading_columns)
    equal = np.isclose(values[others], values[kept], _ROUNDING if converted else 1e-9, 0)
    notes = []
    if equal.any():
        message = f"Counted {counted(int(equal.sum()), 'reading')} once, though given twice."
        notes.append(Note("assumed", message, row=int(layout.rows[others[equal]].min())))
    for other, first in zip(others[~equal].tolist(), kept[~equal].tolist(), strict=True):
        outcome = "Both are used."
        if margins[first] <= margins[other]:
            outcome = "The first is used, as it is nearer the limit."
        message = (
            f"Two values are given for {layout.clock.text(layout.times[other])}: "
            f"{_value_and_place(layout, first)} and {_value_and_place(layout, other)}. {outcome}"
        )
        notes.append(Note("conflict", message, layout.name_of(other)))
    return others[equal], others[~equal & (margins[kept] <= margins[others])], notes


def _pair_with_safest_origin(layout: Layout, margins: FloatArray) -> tuple[IntArray, IntArray]:
    """Where several origins give an asset at one time, the safest is that with the least margin.

    Returns the readings of the other origins, and for each the safest origin's nearest reading.
    """
    complete = np.flatnonzero(layout.complete)
    visits = pair_codes(layout.naming.codes[complete], pd.factorize(layout.times[complete])[0])[0]
    first, last = extremes(layout.origins[complete].astype(float), visits, int(visits.max()) + 1)
    shared = (first < last)[visits]
    at = complete[shared]
    readings = pd.DataFrame({"at": at, "visit": visits[shared], "value": layout.values[at]})
    readings = readings.assign(margin=margins[at], origin=layout.origins[at])
    readings = readings.sort_values(["margin", "origin"])
    safest = readings["origin"] == readings.groupby("visit")["origin"].transform("first")
    others, kept = readings[~safest].sort_values("value"), readings[safest].sort_values("value")
    pairs = pd.merge_asof(others, kept, on="value", by="visit", direction="nearest")
    pairs = pairs.sort_values("at_x")
    return pairs["at_x"].to_numpy(np.int64), pairs["at_y"].to_numpy(np.int64)


def _value_and_place(layout: Layout, reading: int) -> str:
    """A reading as in "9.4 (survey.csv, row 7)", with its column if there are several."""
    file, row = locate(layout.rows[reading], layout.table.sources)
    place = f"{file}, row {row}"
    if len(layout.reading_columns) > 1:
        place += f", {quoted(layout.reading_columns[reading // len(layout.table.rows)].value)}"
    return f"{layout.values[reading]:g} ({place})"
