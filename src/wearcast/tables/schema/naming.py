"""Which asset each row belongs to."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.roles import share_varying, the_one
from wearcast.tables.table import Table
from wearcast.tables.units import is_measure

JOINT = " / "


@dataclass(frozen=True, eq=False)
class Naming:
    """Each row's asset as an index into `names`, or -1. A name is made of `columns`' cells."""

    codes: IntArray
    names: list[Hashable]
    columns: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()


def name_rows(
    table: Table,
    asset: str | None,
    group: str | None,
    times: FloatArray,
    besides: Collection[str | None],
) -> Naming | None:
    """The assets by the given column or else the likeliest, or None if no column names them."""
    others = [] if asset else _identifiers(table, times, [*besides, group])
    if not asset and not others:
        others = _identifiers(table, times, besides)
    if others:
        asset = max(
            others, key=lambda c: (len(table.labels(c)[1]), words.holds(c, words.IDENTIFIER))
        )
    asset = asset or _by_content(table, times, besides)
    if asset is None:
        return None
    naming = _filled_down(table, Naming(*table.labels(asset, "asset"), (asset,)))
    naming = _one_spelling(naming, times)
    for parent in [*others, group]:
        if parent is not None and parent != asset:
            naming = _within(table, naming, parent, times)
    return naming


def unit_column(table: Table) -> str | None:
    """A column that gives each reading's unit, where "Unit" does not mean a piece of plant."""
    for column, kind in table.kinds.items():
        headed = kind == "text" and words.holds(column, ("unit", "units", "uom", "单位"))
        if headed and all(is_measure(str(name)) for name in table.labels(column)[1]):
            return column
    return None


def _identifiers(table: Table, times: FloatArray, besides: Collection[str | None]) -> list[str]:
    """Columns headed like names, less those that merely number the rows."""
    spots = words.SPOT if _repeats_in_time(times) else ()
    found = [
        column
        for column, kind in table.kinds.items()
        if column not in besides and column not in table.units and column != unit_column(table)
        if (kind == "text" and words.holds(column, words.ASSET + spots))
        or (kind == "numbers" and words.is_only(column, words.ASSET) and _whole(table, column))
        if not words.holds(column, words.REMARK + words.DESCRIPTION + words.READING)
    ]
    repeating = [column for column in found if _repeats(table.labels(column)[0])]
    if repeating or _repeats_in_time(times):
        return repeating or found
    return [column for column in found if not words.is_only(column, ("id", "point", "serial"))]


def _by_content(table: Table, times: FloatArray, besides: Collection[str | None]) -> str | None:
    """A column of recurring labels, or of whole numbers that tell simultaneous rows apart."""
    free = {
        column: kind
        for column, kind in table.kinds.items()
        if column not in besides and not words.holds(column, words.REMARK)
    }
    texts = [c for c in free if free[c] == "text" and c != unit_column(table)]
    texts = [c for c in texts if not words.holds(c, words.READING + words.WALL + words.DATE)]
    labels = {column: table.labels(column)[0] for column in texts}
    found = [c for c in texts if _repeats(labels[c]) and labels[c].max() > 0]
    if _repeats_in_time(times):
        found = found or [c for c in texts if labels[c].max() > 0]
        found = [c for c in found if not _repeats_in_time(times, labels[c])] or found
        numbers = [c for c in free if free[c] == "numbers" and not found and _whole(table, c)]
        for column in numbers:
            codes = table.labels(column)[0]
            if 2 * (codes.max() + 1) <= len(codes) and not _repeats_in_time(times, codes):
                the_one(table, [column, "none"], "asset", ", or pass --asset none for a single one")
    if not found:
        return None
    finest = max(found, key=lambda column: labels[column].max())
    rivals = [c for c in found if c == finest or share_varying(table, c, labels[finest]) > 0]
    return the_one(table, rivals, "asset", ", or pass --asset none for a single one")


def _whole(table: Table, column: str) -> bool:
    cells = table.frame[column]
    return cells.dtype.kind != "f" or bool((cells.dropna() % 1 == 0).all())


def _repeats(codes: IntArray) -> bool:
    return bool((codes >= 0).sum() > codes.max() + 1 or ((codes < 0).any() and codes.max() > 0))


def _repeats_in_time(times: FloatArray, codes: IntArray | None = None) -> bool:
    """Whether two rows share a time, and with `codes` a label too."""
    moments = pd.factorize(times)[0]
    known = (moments >= 0) if codes is None else (moments >= 0) & (codes >= 0)
    keys = moments if codes is None else moments * (codes.max() + 1) + codes
    return len(pd.unique(keys[known])) < known.sum()


def _filled_down(table: Table, naming: Naming) -> Naming:
    """Each name written once, above blanks, heads a block of rows."""
    codes, named = naming.codes, naming.codes >= 0
    if not named[0] or named.sum() > len(naming.names) or 3 * (~named).sum() < len(codes):
        return naming
    above = np.maximum.accumulate(np.where(named, np.arange(len(codes)), 0))
    message = f"Rows with no {quoted(naming.columns[0])} were taken to belong to the one above."
    note = Note("assumed", message, row=int(table.rows[named.argmin()]))
    return replace(naming, codes=codes[above], notes=(*naming.notes, note))


def _one_spelling(naming: Naming, times: FloatArray) -> Naming:
    """p-101 is P-101, unless both were measured at one time."""
    alike = defaultdict(list)
    for code, name in enumerate(naming.names):
        if isinstance(name, str):
            alike[name.casefold()].append(code)
    clashes = [codes for codes in alike.values() if len(codes) > 1]
    if not clashes:
        return naming
    rows = pd.Series(naming.codes).groupby(naming.codes).indices
    target, notes = np.arange(len(naming.names)), list(naming.notes)
    for codes in clashes:
        own = np.concatenate([np.unique(times[rows[code]]) for code in codes])
        usual = max(codes, key=lambda code: len(rows[code]))
        same = not _repeats_in_time(own)
        target[codes] = usual if same else codes
        outcome = "one asset" if same else "different assets, since they share a time"
        message = f"{listed(naming.names[code] for code in codes)} were taken as {outcome}."
        notes.append(Note("assumed", message, naming.names[usual]))
    kept, target = np.unique(target, return_inverse=True)
    names = [naming.names[code] for code in kept]
    return Naming(np.append(target, -1)[naming.codes], names, naming.columns, tuple(notes))


def _within(table: Table, naming: Naming, parent: str, times: FloatArray) -> Naming:
    """Where every line has its own "CML 1", the line becomes part of the name."""
    places, labels = table.labels(parent)
    if len(labels) < 2 or not (varying := share_varying(table, parent, naming.codes)):
        return naming
    known = (naming.codes >= 0) & (places >= 0)
    visits = pd.DataFrame({"asset": naming.codes, "time": times, "place": places})[known].dropna()
    if varying <= 0.5 and not visits.drop_duplicates().duplicated(["asset", "time"]).any():
        return naming
    pairs = np.where(known, places * len(naming.names) + naming.codes, np.nan)
    codes, found = pd.factorize(pairs, sort=True)
    names: list[Hashable] = [
        f"{labels[place]}{JOINT}{naming.names[own]}"
        for place, own in zip(*np.divmod(found.astype(np.int64), len(naming.names)), strict=True)
    ]
    message = (
        f"The same {quoted(naming.columns[-1])} occurs under more than one {quoted(parent)}, "
        f"so assets are named by both, as in {quoted(names[0])}."
    )
    return Naming(
        codes, names, (parent, *naming.columns), (*naming.notes, Note("assumed", message))
    )
