"""Completing each point's record: its new wall, and readings that name no point."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.notes import Note
from wearcast.jobs.thickness.readings import GROWTH
from wearcast.tables.questions import counted


def with_unnamed_points(assets: Sequence[Asset]) -> tuple[tuple[Asset, ...], list[Note]]:
    """The assets in the same order, with readings that name no point moved to the thinnest point.

    One reading for a location is its thinnest, so it continues that point's record. It is moved
    only if it comes before all of that record, or after it and is no thicker.
    """
    points, found, moved = defaultdict(list), list(assets), 0
    for at, asset in enumerate(assets):
        if asset.point is not None and len(asset.signal):
            points[asset.location].append(at)
    for at, asset in enumerate(assets):
        whole = asset.signal
        if asset.point is not None or not len(whole) or asset.location not in points:
            continue
        own = points[asset.location]
        before = whole.time[-1] < min(assets[other].signal.time[0] for other in own)
        to = min(own, key=lambda other: assets[other].signal.value[0 if before else -1])
        signal = assets[to].signal
        thinner = whole.value.max() <= (1 + GROWTH) * signal.value[-1]
        if before or (whole.time[0] > signal.time[-1] and thinner):
            events = sorted({*assets[to].events, *asset.events}, key=lambda event: event.time)
            signal = _inserted(signal, 0 if before else len(signal), whole)
            found[to] = replace(assets[to], signal=signal, events=tuple(events))
            found[at], moved = replace(asset, signal=whole.select(slice(0))), moved + 1
    message = (
        f"At {counted(moved, 'location')}, readings that name no point were taken as those of the "
        "thinnest point."
    )
    return tuple(found), [Note("assumed", message)] if moved else []


def as_a_wall(asset: Asset, limit: float, nominal: float, installed: float) -> Asset:
    """The point with its limit, its replacements, and its new wall as a first reading.

    Readings from before the installation are an older part's. A part that reads thicker than its
    nominal wall did not start there, and counting from there would flatten its rate.
    """
    signal, below = asset.signal, limit if limit == limit else None
    events = tuple(event for event in asset.events if event.kind == "replacement")
    if installed == installed and len(signal):
        place = int(signal.time.searchsorted(installed))
        at = min(place, len(signal) - 1)
        renewed = place and (nominal > 0 or place < len(signal))
        if renewed and not any(event.time == installed for event in events):
            fitted = Event("replacement", installed, row=int(signal.rows[at]))
            events = tuple(sorted((*events, fitted), key=lambda event: event.time))
        if signal.time[at] != installed and signal.value[at] <= (1 + GROWTH) * nominal:
            new = Signal(np.array([installed]), np.array([nominal]), signal.rows[at : at + 1])
            signal = _inserted(signal, place, new)
        if not place:
            return replace(
                asset, signal=signal, above=None, below=below, events=events, start=installed
            )
    if signal is asset.signal and (asset.above, asset.below, asset.events) == (None, below, events):
        return asset
    return replace(asset, signal=signal, above=None, below=below, events=events)


def _inserted(signal: Signal, place: int, new: Signal) -> Signal:
    pairs: Any = (signal.time, new.time), (signal.value, new.value), (signal.rows, new.rows)
    time, value, rows = (np.concatenate([old[:place], one, old[place:]]) for old, one in pairs)
    return Signal(time, value, rows, signal.unit)
