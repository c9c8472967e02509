"""Splitting an asset whose readings at one time are points, grades or runs, and not replicates."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import quoted
from wearcast.tables.schema.codes import extremes, pair_codes
from wearcast.tables.schema.columns import columns_of, without_unit
from wearcast.tables.schema.readings.chronology import restarts
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import point_labels, with_points
from wearcast.tables.schema.roles import is_headed_point, names_points, unit_column
from wearcast.tables.table import Table

_NOT_POINTS = words.REMARK + words.REPLICATE + words.DATE
_NOT_POINTS += words.WALL + words.DERIVED + words.ANY_LIMIT + ("loss",)
_SOON = 0.05  # Readings this close, as a share of the longest gap, are of one visit.


class Clashes:
    """Sets of an asset's readings that cannot be one series, as they share a time or time restarts
    between them. Reading `members[i]` is in the set numbered `sets[i]`, of `count` sets."""

    def __init__(self, layout: Layout):
        complete = np.flatnonzero(layout.complete)
        visits = _visits(layout, complete, layout.naming.codes)
        if layout.origins.any():
            visits = pair_codes(visits, layout.origins[complete])[0]
        shared = np.bincount(visits)[visits] > 1
        sets, shared_visits = pd.factorize(visits[shared])
        before, after = restarts(layout)
        restart_sets = len(shared_visits) + np.arange(len(before))
        self.members = np.concatenate([complete[shared], before, after])
        self.sets = np.concatenate([sets, restart_sets, restart_sets])
        self.count = len(shared_visits) + len(before)
        self.has_restarts = len(before) > 0

    def told_apart(self, labels: IntArray) -> BoolArray:
        """Which sets hold more than one label."""
        least, greatest = extremes(labels[self.members].astype(float), self.sets, self.count)
        return least < greatest


def split_into_points(layout: Layout, besides: Collection[str | None]) -> Layout:
    """The layout with an asset for each point, where columns tell an asset's readings apart."""
    table = layout.table
    taken = {*besides, *layout.used, unit_column(table)}
    free = columns_of(table, "text", "numbers", "durations", besides=taken)
    free = [c for c in free if _is_headed_as_series(table, c) or not words.holds(c, _NOT_POINTS)]
    while free and (split := _best_split(layout, free)):
        column, codes, labels = split
        free.remove(column)
        layout = replace(layout, naming=with_points(layout.naming, codes, labels, column))
        example = layout.name_of(np.flatnonzero((codes >= 0) & (layout.naming.codes >= 0))[0])
        message = (
            f"{quoted(column)} tells readings apart that would otherwise be mixed, so each of its "
            f"values is followed separately, as in {quoted(example)}."
        )
        layout = layout.with_notes(Note("assumed", message))
    return layout.with_notes(*_unnamed_point_notes(layout))


def _best_split(layout: Layout, free: list[str]) -> tuple[str, IntArray, list[Hashable]] | None:
    """The likeliest column to split by, each reading's code in it, and the codes' labels.

    A column of positions comes first, then one headed as a series, then words, then numbers.
    """
    table, assets, clashes, found = layout.table, layout.naming.codes, Clashes(layout), []
    for column in free:
        is_position = is_headed_point(column) and bool(layout.naming.columns)
        is_position = is_position or names_points(table, column)
        if not clashes.count and not is_position:
            continue
        codes, labels = point_labels(table, column)
        codes = codes[layout.index]
        apart = clashes.told_apart(codes)
        headed, is_text = _is_headed_as_series(table, column), table.kinds[column] == "text"
        if is_position:
            if not apart.any() and not _positions_are_followed(layout, codes):
                continue
        else:
            # Under an unknown header, one or a few differences may be chance.
            often = apart.mean() > 0.5 and (apart.sum() > 1 or clashes.has_restarts)
            if not often and not (headed and apart.any()):
                continue
            mixed = np.isin(assets, assets[clashes.members[apart[clashes.sets]]])
            if not _are_series(layout, codes, mixed, headed, is_text):
                continue
            if mixed.mean() <= 0.5:  # Only the few assets that need it are split.
                codes = np.where(mixed, codes, -1)
        if table.kinds[column] == "numbers" and not headed:
            labels = [f"{without_unit(column)} {label}" for label in labels]  # "Velocity 0.5"
        rank = is_position, headed, is_text, apart.sum(), -len(labels)
        found.append((rank, column, codes, labels))
    return max(found, key=lambda split: split[0])[1:] if found else None


def _is_headed_as_series(table: Table, column: str) -> bool:
    """Whether the header itself says that the column tells points or series apart."""
    series = words.is_only(column, (*words.VARIANT, "id", "name", "reading"))
    return series or names_points(table, column)


def _are_series(
    layout: Layout, labels: IntArray, mixed: BoolArray, headed: bool, is_text: bool
) -> bool:
    """Whether each label is read again and again, unlike a serial number or a second measurement.

    Only the `mixed` readings count. Numbers under an unknown header must also settle every clash,
    or recur at nearly every time.
    """
    readings, assets = np.flatnonzero(layout.complete & mixed), layout.naming.codes
    series = pair_codes(assets, labels)[0]
    before, after = (_times_per_series(layout, readings, codes) for codes in (assets, series))
    if after < min(before, 1.5 if headed else 2):
        return False
    if headed or is_text:
        return True
    settled = len(pd.unique(_visits(layout, readings, series))) == len(readings)
    return before > 1 and (settled or after >= 0.8 * before)


def _positions_are_followed(layout: Layout, labels: IntArray) -> bool:
    """Whether positions that never share a time are points all the same.

    They are if each is read repeatedly, or if most are read soon after another. A position that
    only says where each survey found its minimum is neither.
    """
    readings, assets = np.flatnonzero(layout.complete), layout.naming.codes
    series = pair_codes(assets, labels)[0]
    if len(pd.unique(series[readings])) == len(pd.unique(assets[readings])):
        return False
    order = readings[np.lexsort((layout.times[readings], assets[readings]))]
    gaps = np.diff(layout.times[order])[np.diff(assets[order]) == 0]
    soon = (gaps < _SOON * gaps.max()).mean() >= 0.5 or (layout.clock.calendar and gaps.max() < 1)
    return bool(soon) or _times_per_series(layout, readings, series) >= 2.5


def _visits(layout: Layout, readings: IntArray, series: IntArray) -> IntArray:
    """A code for each pair of a series and a time among some readings."""
    moments, times = pd.factorize(layout.times[readings])
    return pd.factorize(series[readings].astype(np.int64) * len(times) + moments)[0]


def _times_per_series(layout: Layout, readings: IntArray, series: IntArray) -> float:
    """At how many different times a series is read, on average."""
    visits = len(pd.unique(_visits(layout, readings, series)))
    return visits / max(len(pd.unique(series[readings])), 1)


def _unnamed_point_notes(layout: Layout) -> list[Note]:
    """A note for each location that has points, and also readings that name none of them."""
    naming, locations = layout.naming, layout.naming.location_codes
    if locations is None or None not in naming.points:
        return []
    has_readings = np.bincount(naming.codes[layout.complete], minlength=len(locations)) > 0
    unnamed = np.array([point is None for point in naming.points])
    mixed = has_readings & unnamed & np.isin(locations, locations[has_readings & ~unnamed])
    message = "Some of its readings name no point, so they are followed apart from its points."
    return [Note("assumed", message, naming.names[asset]) for asset in np.flatnonzero(mixed)]
