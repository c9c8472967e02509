"""An asset's record, cut into lives and screened."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.screening.batch import Batch
from wearcast.screening.events import Downtime, EventLog
from wearcast.screening.findings import Findings, screen_batch
from wearcast.screening.notes import screening_notes, unmeasured_note


@dataclass(frozen=True, eq=False)
class History:
    """`asset` is the record as given. Forecasters see its `current` life and its `past` ones.

    Forecasts run from `origin`, the last kept reading of the current life. The lives are in running
    time, which agrees with the calendar at `origin`. `kept` holds the indices in `asset.signal` of
    each measured life's readings. `events` are the logged ones and the detected ones. If nothing
    has been read since the last renewal, `measured` is false and `current` holds one assumed
    reading, at the renewal.

    `unrefuted` is a reading that is left out, such as a logger's code or one logged in a shutdown,
    but that is worse than the last one kept and is followed by none that is kept. No forecaster
    sees it, yet it counts in the status and the life.
    """

    asset: Asset
    current: Asset
    origin: float
    kept: tuple[IntArray, ...] = ()
    events: tuple[Event, ...] = ()
    past: tuple[Asset, ...] = ()
    notes: tuple[Note, ...] = ()
    downtime: Downtime | None = None
    measured: bool = True
    unrefuted: Signal | None = None

    @property
    def set_aside(self) -> Signal:
        """The readings that are in no life."""
        aside = np.ones(len(self.asset.signal), bool)
        for indices in self.kept:
            aside[indices] = False
        return self.asset.signal.select(aside)

    @property
    def unrefuted_past_limit(self) -> Signal | None:
        """The unrefuted reading, if it is at or past a limit."""
        reading = self.unrefuted
        return reading if reading and self.asset.margins(reading.value).item() <= 0 else None

    @property
    def last_time(self) -> float:
        """The time of the reading that governs."""
        reading = self.unrefuted_past_limit
        return reading.time.item() if reading else self.origin

    def running_time(self, times: FloatArray) -> FloatArray:
        """How long the asset runs between `origin` and each of these times."""
        elapsed = times - self.origin
        if self.downtime is None:
            return elapsed
        return self.downtime.running(self.origin + elapsed) - self.downtime.running(self.origin)

    def elapsed(self, running_time: FloatArray) -> FloatArray:
        """How long after `origin` the asset has run for each of these lengths of time."""
        if self.downtime is None:
            return running_time
        times = self.downtime.calendar(self.downtime.running(self.origin) + running_time)
        return np.maximum(times - self.origin, 0)


def screen(assets: Sequence[Asset], rising: bool | None, clock: Clock) -> list[History]:
    """Each asset's history, from its readings and events.

    An asset's own limits say which way it wears. `rising` says so for those without any.
    """
    if not assets:
        return []
    logs = list(map(EventLog.of, assets))
    batch, findings = screen_batch(Batch.of(assets, logs, rising))
    histories, record = [], 0
    for asset, log in zip(assets, logs, strict=True):
        if not len(asset.signal):
            history = History(asset, asset, math.nan, events=asset.events)
        elif not asset.events and record not in findings:
            kept = batch.position[batch.rows_of(record)]
            history = History(asset, asset, asset.signal.time.item(-1), (kept,))
        else:
            records = range(record, record + 1 + len(log.renewals))
            found = [findings.get(number) or Findings() for number in records]
            history = _cut_into_lives(asset, log, batch, records, found, clock)
        histories.append(history)
        record += 1 + len(log.renewals)
    return histories


def _cut_into_lives(
    asset: Asset, log: EventLog, batch: Batch, records: range, found: list[Findings], clock: Clock
) -> History:
    """The history of an asset, from its `records` in the screened batch and what each holds."""
    kept = [batch.position[batch.rows_of(record)] for record in records]
    lives = list(_lives(asset.signal, log, kept, found))
    *earlier, (renewal, indices) = lives
    past = [_as_asset(asset, *life) for life in earlier if len(life[1])]
    past = [replace(life, name=f"{asset.name}, life {n}") for n, life in enumerate(past, 1)]
    current = _as_asset(asset, renewal, indices)
    notes = list(screening_notes(asset, found, log, clock))
    if past and renewal and not len(indices):
        side = batch.bad_side.item(max(record for record in records if batch.counts[record]))
        level = _level_after(renewal, past, side)
        reading = np.array([renewal.time], float), np.array([level]), np.array([renewal.row or 0])
        current = replace(current, signal=Signal(*reading, asset.signal.unit))
        notes.append(unmeasured_note(asset, renewal, level, clock))
    all_kept = sum(map(len, kept)) == len(asset.signal)
    unrefuted = None if all_kept else _unrefuted(asset, log, current.signal)
    if len(current.signal):
        origin = current.signal.time.item(-1)
    else:
        origin = unrefuted.time.item() if unrefuted else math.nan
    if log.downtime and len(current.signal):
        current, *past = _in_running_time([current, *past], log.downtime, origin)
    detected = [event for event, _ in lives if event and event.detected]
    return History(
        asset,
        current,
        origin,
        kept=tuple(life for _, life in lives if len(life)),
        events=tuple(sorted([*asset.events, *detected], key=lambda event: event.time)),
        past=tuple(past),
        notes=tuple(notes),
        downtime=log.downtime,
        measured=len(indices) == len(current.signal),
        unrefuted=unrefuted,
    )


def _lives(
    signal: Signal, log: EventLog, kept: Sequence[IntArray], found: Sequence[Findings]
) -> Iterator[tuple[Event | None, IntArray]]:
    """The renewal that began each life, logged or detected, and the indices of its readings."""
    for renewal, indices, findings in zip([None, *log.renewals], kept, found, strict=True):
        for start, stop in pairwise([0, *indices.searchsorted(findings.resets).tolist(), None]):
            if start:
                midway = (signal.time[indices[start - 1]] + signal.time[indices[start]]) / 2
                renewal = Event("replacement", float(midway), detected=True)
            yield renewal, indices[start:stop]


def _as_asset(asset: Asset, renewal: Event | None, indices: IntArray) -> Asset:
    """One life as an asset of its own."""
    start = renewal.time if renewal else asset.start
    return replace(asset, signal=asset.signal.select(indices), start=start, events=())


def _level_after(renewal: Event, past: Sequence[Asset], bad_side: int) -> float:
    """The level to assume after a renewal with no reading yet: where earlier lives began.

    A replacement is taken to be as good as the last new start, or the first if that was better.
    Cleanings that have been leaving more behind each time are taken to go on doing so.
    """
    starts = [float(np.median(life.signal.value[: 1 + len(life.signal) // 20])) for life in past]
    first, last = starts[0], starts[-1]
    if renewal.kind == "replacement":
        return min(first, last, key=lambda start: bad_side * start)
    return last + bad_side * max(bad_side * (last - first) / max(len(starts) - 1, 1), 0)


def _unrefuted(asset: Asset, log: EventLog, life: Signal) -> Signal | None:
    """The worst reading that was left out after the last kept reading of the present `life`.

    It counts if it is worse than the kept one, and the kept one is within its limits. If the life
    has no reading, it counts if it is at or past a limit.
    """
    since = life.time[-1] if len(life) else -np.inf
    late = (asset.signal.time >= since) & (log.renewals_before(asset) == len(log.renewals))
    margins = np.where(late, asset.margins(asset.signal.value), np.inf)
    worst = int(margins.argmin())
    if len(life):
        last_margin = asset.margins(life.value[life.time == since]).min()
        counts = last_margin > max(margins[worst], 0)
    else:
        counts = margins[worst] <= 0
    return asset.signal.select(slice(worst, worst + 1)) if counts else None


def _in_running_time(lives: Sequence[Asset], downtime: Downtime, origin: float) -> list[Asset]:
    drivers = {
        name: downtime.retimed(driver.select(~downtime.idle(driver.time)), origin)
        for name, driver in lives[0].drivers.items()
    }
    return [
        replace(
            life,
            signal=downtime.retimed(life.signal, origin),
            start=None if life.start is None else float(downtime.anchored(life.start, origin)),
            drivers=drivers,
        )
        for life in lives
    ]
