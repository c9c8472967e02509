"""Cutting one asset's readings into screened lives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Event, Signal
from wearcast.screening.downtime import Downtime
from wearcast.screening.noise import Noise, own_noise, usable_noise
from wearcast.screening.outliers import Finding, screen
from wearcast.screening.resets import RARE, find_resets

_GOLDEN = (5**0.5 - 1) / 2
_ROUNDS = 6


@dataclass(frozen=True)
class Norm:
    """What an asset's readings are judged by. `sign` is the direction of wear, or 0 if unknown."""

    noise: Noise
    sign: int
    guessed: bool
    limit: float | None
    false_resets: float = RARE

    def within(self, life: "Record") -> "Norm":
        """Noise may differ from one life to the next, so a long life is judged by its own."""
        own = own_noise(life.running, life.value)
        return replace(self, noise=usable_noise(own, len(life.time), self.noise))


@dataclass(frozen=True, eq=False)
class Stretch:
    """The readings from one renewal to the next, as indices into the asset's signal.

    `began` is None for the first. `findings` are indexed in the same way.
    """

    began: Event | None
    kept: IntArray
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, eq=False)
class Record:
    """The readings to screen. `places` says where each stands in the asset's signal.

    Replicates are not sorted by value here, as that would hide their scatter.
    """

    time: FloatArray
    running: FloatArray
    value: FloatArray
    places: IntArray

    @classmethod
    def of(cls, signal: Signal, downtime: Downtime | None) -> "Record":
        time, places = signal.time, np.arange(len(signal))
        running = time if downtime is None else downtime.running(time)
        record = cls(time, running, signal.value, places)
        if np.count_nonzero(time[1:] == time[:-1]):
            record = record.select(np.lexsort((places * _GOLDEN % 1, time)))
        return record if downtime is None else record.select(~downtime.idle(time))

    def select(self, which: slice | BoolArray | IntArray) -> "Record":
        return Record(self.time[which], self.running[which], self.value[which], self.places[which])


def cut(record: Record, renewals: Sequence[Event], norm: Norm) -> list[Stretch]:
    """Split a record at each logged renewal, then screen each part and look in it for others."""
    if not renewals:
        return _screened(record, None, norm)
    life = _life_numbers(record, [event.time for event in renewals])
    order = np.argsort(life, kind="stable")
    parts = np.split(order, life[order].searchsorted(np.arange(len(renewals)) + 1))
    pairs = zip([None, *renewals], map(record.select, parts), strict=True)
    return [
        stretch for event, part in pairs for stretch in _screened(part, event, norm.within(part))
    ]


def _life_numbers(record: Record, renewals: Sequence[float]) -> IntArray:
    """How many renewals precede each reading.

    A reading at the very time of one may be the old life's last or the new life's first: it goes
    with the level that it is nearer to.
    """
    time, value = record.time, record.value
    life = np.searchsorted(renewals, time, "right")
    for when in renewals:
        first, stop = time.searchsorted(when), time.searchsorted(when, "right")
        if 0 < first < stop:
            old, new = value[first - 1], value[stop if stop < len(value) else 0]
            life[first:stop] -= abs(value[first:stop] - old) < abs(value[first:stop] - new)
    return life


def _screened(record: Record, began: Event | None, norm: Norm) -> list[Stretch]:
    kept, findings = _without_wild(record, norm)
    wear = norm.sign * kept.value
    resets = find_resets(kept.running, wear, norm.noise, norm.false_resets, guessed=norm.guessed)
    if not resets:
        return [Stretch(began, np.sort(kept.places), findings)]
    # A step hides the wild readings beside it, so each life is screened afresh.
    times = [float(kept.time[index - 1] + kept.time[index]) / 2 for index in resets]
    events = [began, *(Event("replacement", time, detected=True) for time in times)]
    edges = pairwise([0, *record.time.searchsorted(times), None])
    parts = [record.select(slice(*ends)) for ends in edges]
    lives = [_without_wild(part, norm.within(part)) for part in parts]
    pairs = zip(events, lives, strict=True)
    return [Stretch(event, np.sort(life.places), found) for event, (life, found) in pairs]


def _without_wild(record: Record, norm: Norm) -> tuple[Record, tuple[Finding, ...]]:
    """A wild reading may hide a lesser one, so the search goes on until it finds no more."""
    findings: list[Finding] = []
    for _ in range(_ROUNDS):
        found = screen(record.running, record.value, norm.noise, norm.sign, norm.limit)
        findings += [replace(one, index=int(record.places[one.index])) for one in found]
        if not (gone := [one.index for one in found if not one.kept]):
            break
        record = record.select(np.delete(np.arange(len(record.time)), gone))
    return record, tuple(findings)
