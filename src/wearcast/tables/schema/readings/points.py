"""Splitting an asset whose readings at one time are points, grades or runs, and not replicates."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import quoted
from wearcast.tables.schema.codes import extremes, pair_codes
from wearcast.tables.schema.readings.chronology import restarts
from wearcast.tables.schema.readings.identifiers import unit_column
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import point_labels, with_points
from wearcast.tables.schema.roles import LIMITS, is_headed_point, names_points
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

_NOT_POINTS = (
    words.REMARK + words.REPLICATE + words.WALL + words.DERIVED + words.DATE + LIMITS + ("loss",)
)


@dataclass(frozen=True, eq=False)
class Clashes:
    """Sets of readings that cannot belong to one series: they share a time, or time restarts
    between them. Reading `members[i]` is in the set numbered `sets[i]`, of `count` sets."""

    members: IntArray
    sets: IntArray
    count: int
    restarts: int

    def told_apart(self, labels: IntArray) -> BoolArray:
        """Which sets hold more than one label."""
        least, greatest = extremes(labels[self.members].astype(float), self.sets, self.count)
        return least < greatest


def split_into_points(table: Table, layout: Layout, besides: Collection[str | None]) -> Layout:
    """The layout with an asset for each point, where columns tell an asset's readings apart."""
    free = [c for c in table.kinds if c not in besides and c not in layout.used]
    free = [column for column in free if _may_tell_apart(table, column)]
    while free and (found := _best(table, layout, free)):
        column, codes, labels = found
        free.remove(column)
        naming = with_points(layout.naming, codes, labels, column)
        example = naming.names[naming.codes[(codes >= 0) & (naming.codes >= 0)][0]]
        message = (
            f"{quoted(column)} tells readings apart that would otherwise be mixed, so each of its "
            f"values is followed separately, as in {quoted(example)}."
        )
        layout = replace(layout, naming=naming, notes=(*layout.notes, Note("assumed", message)))
    return replace(layout, notes=(*layout.notes, *_unplaced(layout)))


def _unplaced(layout: Layout) -> list[Note]:
    """A note for each location that has points, and also readings that name none of them."""
    naming = layout.naming
    if naming.location_codes is None or None not in naming.points:
        return []
    read = np.zeros(len(naming.names), bool)
    read[naming.codes[layout.complete]] = True
    unnamed = np.array([point is None for point in naming.points])
    mixed = read & unnamed & np.isin(naming.location_codes, naming.location_codes[read & ~unnamed])
    message = "Some of its readings name no point, so they are followed apart from its points."
    return [Note("assumed", message, naming.names[at]) for at in np.flatnonzero(mixed)]


def _may_tell_apart(table: Table, column: str) -> bool:
    if table.kinds[column] in ("empty", "dates") or column == unit_column(table):
        return False
    return _is_headed(table, column) or not words.holds(column, _NOT_POINTS)


def _is_headed(table: Table, column: str) -> bool:
    """Whether the header itself says that the column tells points or series apart."""
    series = words.is_only(column, (*words.VARIANT, "id", "name", "reading"))
    return series or names_points(table, column)


def _best(
    table: Table, layout: Layout, free: list[str]
) -> tuple[str, IntArray, list[Hashable]] | None:
    """The likeliest column to split by, each reading's code in it, and the codes' labels.

    A column of positions comes first, then one headed as a series, then words, then numbers.
    """
    clashes, assets, found = _clashes(layout), layout.naming.codes, []
    for column in free:
        placed = is_headed_point(column) and bool(layout.naming.columns)
        placed = placed or names_points(table, column)
        if not clashes.count and not placed:
            continue
        codes, labels = _labels(table, column)
        codes, apart = codes[layout.index], clashes.told_apart(codes[layout.index])
        headed, worded = _is_headed(table, column), table.kinds[column] == "text"
        splits = bool(apart.any())
        if placed:
            splits = splits or _are_followed(layout, codes)
        elif splits:
            # Under an unknown header, one or a few differences may be chance.
            often = apart.mean() > 0.5 and (apart.sum() > 1 or clashes.restarts > 0)
            mixed = np.isin(assets, assets[clashes.members[apart[clashes.sets]]])
            splits = bool(headed or often) and _are_series(layout, codes, mixed, headed, worded)
            codes = codes if 2 * mixed.sum() > len(mixed) else np.where(mixed, codes, -1)
        if splits:
            found.append(
                ((placed, headed, worded, apart.sum(), -len(labels)), column, codes, labels)
            )
    return max(found, key=lambda one: one[0])[1:] if found else None


def _labels(table: Table, column: str) -> tuple[IntArray, list[Hashable]]:
    """A column's labels as they should read in a name: "Velocity 0.5" for a bare number."""
    codes, labels = point_labels(table, column)
    if table.kinds[column] == "numbers" and not _is_headed(table, column):
        return codes, [f"{split_unit(column)[0]} {label}" for label in labels]
    return codes, labels


def _clashes(layout: Layout) -> Clashes:
    whole = np.flatnonzero(layout.complete)
    moments = _visits(layout, whole, layout.naming.codes)
    if layout.origins.any():
        moments = pair_codes(moments, layout.origins[whole])[0]
    shared = np.bincount(moments)[moments] > 1
    sets, found = pd.factorize(moments[shared])
    before, after = restarts(layout)
    pairs = len(found) + np.arange(len(before))
    members = np.concatenate([whole[shared], before, after])
    return Clashes(
        members, np.concatenate([sets, pairs, pairs]), len(found) + len(pairs), len(pairs)
    )


def _visits(layout: Layout, which: IntArray, codes: IntArray) -> IntArray:
    """A number for each pair of a code and a time among some readings."""
    moments, times = pd.factorize(layout.times[which])
    return pd.factorize(codes[which].astype(np.int64) * len(times) + moments)[0]


def _times_per_series(layout: Layout, which: IntArray, codes: IntArray) -> float:
    return len(pd.unique(_visits(layout, which, codes))) / max(len(pd.unique(codes[which])), 1)


def _are_series(
    layout: Layout, labels: IntArray, mixed: BoolArray, headed: bool, worded: bool
) -> bool:
    """Whether each label is read again and again, unlike a serial number or a second measurement.

    Numbers under an unknown header must also settle every clash, or recur at nearly every time.
    """
    which, assets = np.flatnonzero(layout.complete & mixed), layout.naming.codes
    series = pair_codes(assets, labels)[0]
    before, after = (_times_per_series(layout, which, codes) for codes in (assets, series))
    if after < min(before, 1.5 if headed else 2):
        return False
    if headed or worded:
        return True
    settled = len(pd.unique(_visits(layout, which, series))) == len(which)
    return before > 1 and (settled or after >= 0.8 * before)


def _are_followed(layout: Layout, labels: IntArray) -> bool:
    """Whether positions that never share a time are points all the same.

    They are if each is read repeatedly, or if most are read soon after another. A position that
    only says where each survey found its minimum is neither.
    """
    which, assets = np.flatnonzero(layout.complete), layout.naming.codes
    series = pair_codes(assets, labels)[0]
    if len(pd.unique(series[which])) == len(pd.unique(assets[which])):
        return False
    order = which[np.lexsort((layout.times[which], assets[which]))]
    gaps = np.diff(layout.times[order])[np.diff(assets[order]) == 0]
    soon = (gaps < 0.05 * gaps.max(initial=0)).mean() >= 0.5 or (
        layout.clock.calendar and gaps.max() < 1
    )
    return bool(soon) or _times_per_series(layout, which, series) >= 2.5
