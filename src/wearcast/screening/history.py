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
from wearcast.screening.downtime import Downtime
from wearcast.screening.findings import Findings, Screening, screen_batch
from wearcast.screening.lives import EventLog, batch_of
from wearcast.screening.remarks import remarks, unmeasured

_NONE = slice(0)


@dataclass(frozen=True, eq=False)
class History:
    """`asset` is the record as given; `current` and `past` are what forecasters see.

    `origin` is the time from which forecasts run: the last kept reading of the current life. Times
    in `current` are operating time, shifted so that `origin` keeps its place on the user's clock.
    `events` are the declared ones and the detected ones. `measured` is false if nothing has been
    read since the last renewal: `current` then holds one assumed reading, at the renewal.
    `places` says where the kept readings of each measured life stand in the record. `noise` is
    a rough standard deviation of one reading, which short records borrow from their group; it is 0
    where nothing shows it.
    """

    asset: Asset
    current: Asset
    origin: float
    past: tuple[Asset, ...]
    set_aside: Signal
    events: tuple[Event, ...]
    notes: tuple[Note, ...]
    kept: tuple[IntArray, ...] = ()
    downtime: Downtime | None = None
    measured: bool = True
    noise: float = 0.0

    def running_time(self, times: FloatArray) -> FloatArray:
        """How long the asset runs between `origin` and each of these times."""
        elapsed = times - self.origin
        if self.downtime is None:
            return elapsed
        return self.downtime.running(self.origin + elapsed) - self.downtime.running(self.origin)

    def elapsed(self, operating: FloatArray) -> FloatArray:
        """How long after `origin` each amount of running time is reached."""
        if self.downtime is None:
            return operating
        reached = self.downtime.reached(self.downtime.running(self.origin) + operating)
        return np.maximum(reached - self.origin, 0)


def screen(assets: Sequence[Asset], rising: bool | None, clock: Clock) -> list[History]:
    """Each asset's history, from its readings and events.

    An asset's own limits say which way it wears. `rising` says so for those without any.
    """
    if not assets:
        return []
    logs = list(map(EventLog.of, assets))
    screening = screen_batch(batch_of(assets, logs, rising))
    kept, noise = screening.kept, screening.noise.tolist()
    bounds, histories, record = [0, *kept.stops.tolist()], [], 0
    for asset, log in zip(assets, logs, strict=True):
        signal = asset.signal
        if not len(signal.time):
            history = History(asset, asset, math.nan, (), signal, asset.events, ())
        elif asset.events or record in screening.findings:
            history = _history(asset, log, screening, record, clock)
        else:
            origin, none = signal.time.item(-1), signal.select(_NONE)
            places = (kept.place[bounds[record] : bounds[record + 1]],)
            history = History(asset, asset, origin, (), none, (), (), places, noise=noise[record])
        histories.append(history)
        record += 1 + len(log.renewals)
    return histories


def _history(
    asset: Asset, log: EventLog, screening: Screening, first: int, clock: Clock
) -> History:
    """The history of an asset whose records begin at number `first`."""
    signal, records = asset.signal, range(first, first + 1 + len(log.renewals))
    found = [screening.findings.get(record) or Findings() for record in records]
    kept = [screening.kept.place[screening.kept.span(record)] for record in records]
    *earlier, (began, places) = lives = list(_lives(signal, log, kept, found))
    past = [_life(asset, *life) for life in earlier if len(life[1])]
    current, notes = _life(asset, began, places), list(remarks(asset, found, log, clock))
    if past and not len(places) and began is not None:
        side = screening.kept.sides.item(max(r for r in records if screening.kept.counts[r]))
        current = replace(current, signal=_as_renewed(past, began, side))
        notes.append(unmeasured(asset, log, current.signal.value.item(0), clock))
    origin = current.signal.time.item(-1) if len(current.signal) else math.nan
    past = [replace(life, name=f"{asset.name}, life {n}") for n, life in enumerate(past, 1)]
    if log.downtime is not None and len(current.signal):
        current, *past = _in_running_time([current, *past], log.downtime, origin)
    aside = np.ones(len(signal), bool)
    aside[np.concatenate(kept)] = False
    detected = [event for event, _ in lives if event is not None and event.detected]
    return History(
        asset,
        current,
        origin,
        tuple(past),
        signal.select(aside),
        tuple(sorted([*asset.events, *detected], key=lambda event: event.time)),
        tuple(notes),
        tuple(own for _, own in lives if len(own)),
        log.downtime,
        measured=len(places) == len(current.signal),
        noise=screening.noise.item(records[-1]),
    )


def _lives(
    signal: Signal, log: EventLog, kept: Sequence[IntArray], found: Sequence[Findings]
) -> Iterator[tuple[Event | None, IntArray]]:
    """The renewal that began each life, and the places of its kept readings."""
    for logged, places, findings in zip([None, *log.renewals], kept, found, strict=True):
        for start, stop in pairwise([0, *places.searchsorted(findings.resets).tolist(), None]):
            began = logged
            if start:
                midway = (signal.time[places[start - 1]] + signal.time[places[start]]) / 2
                began = Event("replacement", float(midway), detected=True)
            yield began, places[start:stop]


def _life(asset: Asset, began: Event | None, places: IntArray) -> Asset:
    start = asset.start if began is None else began.time
    return replace(asset, signal=asset.signal.select(places), start=start, events=())


def _as_renewed(past: Sequence[Asset], renewal: Event, sign: int) -> Signal:
    """The level to assume after a renewal with no reading yet: where earlier lives began.

    A replacement is taken to be as good as the last new start, or the first if that was better.
    Cleanings that have been leaving more behind each time are taken to go on doing so.
    """
    starts = [float(np.median(life.signal.value[: 1 + len(life.signal) // 20])) for life in past]
    level = starts[-1]
    if renewal.kind == "replacement":
        level = min(starts[0], level, key=lambda start: sign * start)
    elif len(starts) > 1:
        level += sign * max(sign * (level - starts[0]) / (len(starts) - 1), 0)
    rows = np.array([renewal.row or 0])
    return Signal(np.array([renewal.time], float), np.array([level]), rows, past[0].signal.unit)


def _in_running_time(lives: Sequence[Asset], downtime: Downtime, origin: float) -> list[Asset]:
    drivers = {
        name: downtime.shifted(driver.select(~downtime.idle(driver.time)), origin)
        for name, driver in lives[0].drivers.items()
    }
    return [
        replace(
            life,
            signal=downtime.shifted(life.signal, origin),
            start=None if life.start is None else float(downtime.since(origin, life.start)),
            drivers=drivers,
        )
        for life in lives
    ]
