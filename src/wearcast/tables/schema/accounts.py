"""Everything is accounted for: each row and column is used, or named as unused with its reason."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.notes import Note
from wearcast.core.register import Accounts
from wearcast.core.source import FILE_STRIDE, locate
from wearcast.tables import words
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.schema.codes import extremes, pair_codes
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.roles import LIMITS
from wearcast.tables.table import Table

_BY_KIND = {"empty": "empty", "text": "text", "dates": "other dates", "durations": "other times"}
_ROUNDING = 0.003  # Two copies of a reading may differ by this share if one was in another unit.


def unused_columns(
    table: Table, used: Collection[str | None], reasons: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Each column that is not among `used`, with its reason from `reasons` or else its header."""
    return {
        column: (reasons or {}).get(column) or _reason(table, column)
        for column in table.kinds
        if column not in used
    }


def unused_note(
    table: Table, used: Collection[str | None], reasons: Mapping[str, str] | None = None
) -> list[Note]:
    """One note that names every column not among `used`, or no note if there is none."""
    columns = defaultdict(list)
    for column, reason in unused_columns(table, used, reasons).items():
        columns[reason].append(column)
    said = [f"{listed(names, most=100)} ({reason})" for reason, names in columns.items()]
    return [Note("unused", f"Not used: {'; '.join(said)}.")] if said else []


def skipped_note(rows: IntArray, why: str, noun: str = "row") -> list[Note]:
    """A note such as "Skipped 3 rows with no time." at the first of `rows`, if there are any."""
    message = f"Skipped {counted(len(rows), noun)} {why}."
    return [Note("blank", message, row=int(rows.min()))] if len(rows) else []


def assumed_note(guesses: Collection[str]) -> list[Note]:
    """One note for all the guesses, such as '"Date" as the time', or no note if there is none."""
    return [Note("assumed", f"Took {', '.join(guesses)}.")] if guesses else []


def account(
    table: Table,
    layout: Layout,
    limits: FloatArray,
    used: Mapping[str, str],
    reasons: Mapping[str, str],
) -> tuple[BoolArray, Accounts, list[Note]]:
    """Which of the layout's readings count, what became of everything else, and notes that say so.

    `limits` has a row of upper limits and a row of lower ones, by asset.
    """
    codes, values, rows = layout.naming.codes, layout.values, table.rows[layout.index]
    kept = layout.complete
    dropped = pd.Series(list(table.skipped), list(table.skipped.values()), np.int64)
    skipped = {str(why): own.to_numpy() for why, own in dropped.groupby(level=0)}
    notes = []
    if not kept.all():
        # An earlier reading that a row leaves blank was never claimed to exist.
        blank, named = np.isnan(values), codes >= 0
        causes = {
            "blank reading": named & blank & (layout.origins < FILE_STRIDE),
            "infinite reading": named & np.isinf(values),
            "reading with no time": named & np.isfinite(values) & ~np.isfinite(layout.times),
            "reading with no asset": ~named & ~blank,
            "row with no asset or reading": ~named
            & blank
            & (np.arange(len(rows)) < len(table.rows)),
        }
        for cause, which in causes.items():
            if which.any():
                skipped[cause] = rows[which]
                notes += _counts(layout, cause, codes[which], rows[which])
        for at in np.flatnonzero(causes["reading with no time"] & (layout.margins(limits) <= 0)):
            message = f"{values[at]:g} is past the limit, but has no time and is left out. Date it."
            notes.append(Note("remeasure", message, layout.naming.names[codes[at]], int(rows[at])))
    if layout.origins.min() < layout.origins.max():
        repeated, outvoted, conflicts = _given_twice(table, layout, limits)
        kept[repeated] = kept[outvoted] = False
        twice = {"reading given twice": repeated, "reading given with another value": outvoted}
        skipped |= {cause: rows[which] for cause, which in twice.items() if len(which)}
        if len(repeated):
            message = f"Counted {counted(len(repeated), 'reading')} once, though given twice."
            notes.append(Note("assumed", message, row=int(rows[repeated].min())))
        notes += conflicts
    accounts = Accounts(used, unused_columns(table, used, reasons), skipped)
    return kept, accounts, notes + unused_note(table, used, reasons)


def _reason(table: Table, column: str) -> str:
    kind = table.kinds[column]
    if kind != "empty" and words.holds(column, ("event", "events", "replaced", "cleaned")):
        return "to use it, name it with `events`"
    if kind != "numbers":
        return _BY_KIND[kind]
    if words.holds(column, words.PREVIOUS):
        return "an earlier reading needs a column with its date"
    return "another limit" if words.holds(column, LIMITS) else "other numbers"


def _counts(layout: Layout, cause: str, codes: IntArray, rows: IntArray) -> list[Note]:
    """A note for each asset, with how many readings it lost to one cause and the first row."""
    noun, _, why = cause.partition(" with ")
    assets, first, counts = np.unique(codes, return_index=True, return_counts=True)
    names = [*layout.naming.names, None]
    return [
        Note("blank", f"Skipped {counted(count, noun)}{why and f' with {why}'}.", names[code], row)
        for code, row, count in zip(assets, rows[first].tolist(), counts.tolist(), strict=True)
    ]


def _given_twice(
    table: Table, layout: Layout, limits: FloatArray
) -> tuple[IntArray, IntArray, list[Note]]:
    """The readings that repeat one from another origin, those that lose to one, and notes on those.

    For each asset and time, the origin with the reading nearest the limit is kept. Without a
    limit nothing says which is safer, so different values all stay, as replicates.
    """
    whole = np.flatnonzero(layout.complete)
    moments = pair_codes(layout.naming.codes[whole], pd.factorize(layout.times[whole])[0])[0]
    first, last = extremes(layout.origins[whole].astype(float), moments, int(moments.max()) + 1)
    shared = (first < last)[moments]
    at, margins = whole[shared], layout.margins(limits)
    found = pd.DataFrame(
        {"at": at, "moment": moments[shared], "margin": margins[at], "origin": layout.origins[at]}
    ).sort_values(["margin", "origin"])
    wins = found["origin"] == found.groupby("moment")["origin"].transform("first")
    winners = found[wins].assign(value=layout.values[found["at"][wins]]).sort_values("value")
    losers = found[~wins].assign(value=layout.values[found["at"][~wins]]).sort_values("value")
    pairs = pd.merge_asof(losers, winners, on="value", by="moment", direction="nearest")
    lost, won = pairs.sort_values("at_x")[["at_x", "at_y"]].to_numpy(np.int64).T
    converted = any(one.value in table.converted for one in layout.reading_columns)
    same = np.isclose(layout.values[lost], layout.values[won], _ROUNDING if converted else 1e-9, 0)
    notes = []
    for loser, winner in zip(lost[~same].tolist(), won[~same].tolist(), strict=True):
        values = [
            f"{layout.values[one]:g} ({_place(table, layout, one)})" for one in (winner, loser)
        ]
        outcome = (
            "The first is used, as it is nearer the limit."
            if margins[winner] <= margins[loser]
            else "Both are used."
        )
        when = layout.clock.text(layout.times[loser])
        message = f"Two values are given for {when}: {' and '.join(values)}. {outcome}"
        notes.append(Note("conflict", message, layout.naming.names[layout.naming.codes[loser]]))
    return lost[same], lost[~same & (margins[won] <= margins[lost])], notes


def _place(table: Table, layout: Layout, reading: int) -> str:
    name, row = locate(table.rows[layout.index[reading]], table.sources)
    column = layout.reading_columns[reading // len(table.rows)].value
    return f"{name}, row {row}" + (f", {quoted(column)}" if len(layout.reading_columns) > 1 else "")
