"""Completing each point's record: its new wall, and readings that name no point."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.notes import Note
from wearcast.core.register import group_by
from wearcast.jobs.thickness.readings import MOST_GROWTH
from wearcast.tables.questions import counted


def merge_unnamed_points(assets: Sequence[Asset]) -> tuple[tuple[Asset, ...], list[Note]]:
    """The assets in the same order, with readings that name no point moved to the thinnest point.

    One reading for a location is its thinnest, so it continues that point's record. It is moved
    only if it comes before all of that record, or after it and is no thicker.
    """
    named = [at for at, asset in enumerate(assets) if asset.point is not None and len(asset.signal)]
    named_points = group_by(named, lambda at: assets[at].location)
    merged, moves = list(assets), 0
    for at, asset in enumerate(assets):
        unnamed, points = asset.signal, named_points.get(asset.location)
        if asset.point is not None or not len(unnamed) or not points:
            continue
        before = unnamed.time[-1] < min(assets[point].signal.time[0] for point in points)
        thinnest = min(points, key=lambda point: assets[point].signal.value[0 if before else -1])
        signal, events = assets[thinnest].signal, assets[thinnest].events
        no_thicker = unnamed.value.max() <= (1 + MOST_GROWTH) * signal.value[-1]
        if before or (unnamed.time[0] > signal.time[-1] and no_thicker):
            signal = _inserted(signal, unnamed)
            events = tuple(sorted({*events, *asset.events}, key=lambda event: event.time))
            merged[thinnest] = replace(assets[thinnest], signal=signal, events=events)
            merged[at] = replace(asset, signal=unnamed.select(slice(0)))
            moves += 1
    message = (
        f"At {counted(moves, 'location')}, readings that name no point were taken as those of the "
        "thinnest point."
    )
    return tuple(merged), [Note("assumed", message)] if moves else []


def as_wall(asset: Asset, required: float, nominal: float, installed: float) -> Asset:
    """The point with its limit, no events but replacements, and its new wall as a first reading.

    Readings from before the installation are an older part's. A part that reads thicker than its
    nominal wall did not start there, and counting from there would flatten its rate.
    """
    signal, start = asset.signal, asset.start
    events = [event for event in asset.events if event.kind == "replacement"]
    if len(signal) and not math.isnan(installed):
        older = int(signal.time.searchsorted(installed))  # The readings of an older part.
        following = min(older, len(signal) - 1)
        rows = signal.rows[following : following + 1]
        if not older:
            start = float(installed)
        elif (nominal > 0 or older < len(signal)) and all(e.time != installed for e in events):
            events.append(Event("replacement", float(installed), row=rows.item()))
            events.sort(key=lambda event: event.time)
        no_thicker = signal.value[following] <= (1 + MOST_GROWTH) * nominal
        if no_thicker and signal.time[following] != installed:
            signal = _inserted(signal, Signal(np.array([installed]), np.array([nominal]), rows))
    below = None if math.isnan(required) else float(required)
    return replace(asset, signal=signal, above=None, below=below, start=start, events=tuple(events))


def _inserted(signal: Signal, new: Signal) -> Signal:
    """The signal with new readings, which must all fit in one gap between its times."""
    at = signal.time.searchsorted(new.time[0])
    time, value = np.insert(signal.time, at, new.time), np.insert(signal.value, at, new.value)
    return Signal(time, value, np.insert(signal.rows, at, new.rows), signal.unit)
