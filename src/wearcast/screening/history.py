"""An asset's record, cut into lives and screened."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.clock import Clock
from wearcast.core.notes import Note
from wearcast.screening.downtime import Downtime
from wearcast.screening.lives import Norm, Record, Stretch, cut
from wearcast.screening.noise import directions, group_noise, own_noise, usable_noise
from wearcast.screening.remarks import remarks
from wearcast.screening.resets import RARE

_NONE = slice(0)
_COMMON = 3  # The fewest assets with resets that say something of their whole group.


@dataclass(frozen=True, eq=False)
class History:
    """`asset` is the record as given; `current` and `past` are what forecasters see.

    `origin` is the time from which forecasts run: the last kept reading of the current life. Times
    in `current` are operating time, shifted so that `origin` keeps its place on the user's clock.
    `events` are the declared ones and the detected ones. `measured` is false if nothing has been
    read since the last renewal: `current` then holds one assumed reading, at the renewal.
    `places` says where the kept readings of each measured life stand in the record.
    """

    asset: Asset
    current: Asset
    origin: float
    past: tuple[Asset, ...]
    set_aside: Signal
    events: tuple[Event, ...]
    notes: tuple[Note, ...]
    places: tuple[IntArray, ...] = ()
    downtime: Downtime | None = None
    measured: bool = True

    def operating(self, elapsed: FloatArray) -> FloatArray:
        """How much of each time after `origin` is spent running."""
        if self.downtime is None:
            return elapsed
        return self.downtime.running(self.origin + elapsed) - self.downtime.running(self.origin)

    def elapsed(self, operating: FloatArray) -> FloatArray:
        """How long after `origin` each amount of running time is reached."""
        if self.downtime is None:
            return operating
        reached = self.downtime.reached(self.downtime.running(self.origin) + operating)
        return np.maximum(reached - self.origin, 0)


def trace(assets: tuple[Asset, ...], rising: bool | None, clock: Clock) -> list[History]:
    """Each asset's history, from its readings and events."""
    groups: dict[Hashable, list[Asset]] = defaultdict(list)
    for asset in assets:
        groups[asset.group].append(asset)
    traced = {name: _trace_group(group, rising, clock) for name, group in groups.items()}
    return [next(traced[asset.group]) for asset in assets]


def _trace_group(assets: Sequence[Asset], rising: bool | None, clock: Clock) -> Iterator[History]:
    downtimes = [Downtime.of(asset.events) if asset.events else None for asset in assets]
    records = list(map(Record.of, (asset.signal for asset in assets), downtimes))
    noises = [own_noise(record.running, record.value) for record in records]
    lent = group_noise(noises)
    if rising is None:
        signs = directions([record.value for record in records])
    else:
        signs = [1 if rising else -1] * len(assets)
    norms = [
        Norm(usable_noise(noise, len(record.time), lent), sign, rising is None, asset.limit)
        for asset, record, noise, sign in zip(assets, records, noises, signs, strict=True)
    ]
    histories = list(map(partial(_history, clock=clock), assets, records, downtimes, norms))
    # Where resets prove common, a fainter one is more likely real than not.
    reset = sum(any(event.detected for event in history.events) for history in histories)
    false_resets = reset / len(assets) / 3
    if reset >= _COMMON and lent.freedom and false_resets > RARE:
        norms = [replace(norm, false_resets=false_resets) for norm in norms]
        return map(partial(_history, clock=clock), assets, records, downtimes, norms)
    return iter(histories)


def _history(
    asset: Asset, record: Record, downtime: Downtime | None, norm: Norm, clock: Clock
) -> History:
    signal = asset.signal
    if not len(signal):
        return History(asset, asset, math.nan, (), signal, asset.events, ())
    renewals = sorted((e for e in asset.events if e.kind != "shutdown"), key=lambda e: e.time)
    stretches = cut(record, renewals, norm)
    if not asset.events and len(stretches) == 1 and not stretches[0].findings:
        origin, places = signal.time.item(-1), (stretches[0].kept,)
        return History(asset, asset, origin, (), signal.select(_NONE), (), (), places)
    *earlier, last = stretches
    past = [_life(asset, stretch) for stretch in earlier if len(stretch.kept)]
    current = _life(asset, last)
    if past and not len(last.kept) and last.began is not None:
        current = replace(current, signal=_as_renewed(past, last.began, norm.sign))
    origin = current.signal.time.item(-1) if len(current.signal) else math.nan
    past = [replace(life, name=f"{asset.name}, life {n}") for n, life in enumerate(past, 1)]
    if downtime is not None and len(current.signal):
        current, *past = _in_running_time([current, *past], downtime, origin)
    aside = np.ones(len(signal), bool)
    aside[np.concatenate([stretch.kept for stretch in stretches])] = False
    detected = [s.began for s in stretches if s.began is not None and s.began.detected]
    return History(
        asset,
        current,
        origin,
        tuple(past),
        signal.select(aside),
        tuple(sorted([*asset.events, *detected], key=lambda event: event.time)),
        tuple(remarks(asset, stretches, current, norm.sign, clock)),
        tuple(stretch.kept for stretch in stretches if len(stretch.kept)),
        downtime,
        measured=len(last.kept) == len(current.signal),
    )


def _life(asset: Asset, stretch: Stretch) -> Asset:
    start = asset.start if stretch.began is None else stretch.began.time
    return replace(asset, signal=asset.signal.select(stretch.kept), start=start, events=())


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
