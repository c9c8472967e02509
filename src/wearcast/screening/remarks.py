"""What screening found in an asset's record, in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from wearcast.core.asset import Asset
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.screening.findings import Findings, Outlier
from wearcast.screening.lives import EventLog
from wearcast.screening.margins import limit_on, margins, side_of
from wearcast.screening.spells import Burst, Excursion

_MOST = 100  # Outliers of one record that get a note each. One more note covers the rest.


def remarks(asset: Asset, found: Sequence[Findings], log: EventLog, clock: Clock) -> Iterator[Note]:
    """A note for each doubtful reading, each reset and each bad spell. `found` has the findings
    of each of the asset's records."""
    for findings in found:
        outliers = sorted(findings.outliers, key=lambda outlier: outlier.index)
        aside = [outlier for outlier in outliers if not outlier.kept]
        notes = [(one.index, _set_aside(asset, one, clock)) for one in aside[:_MOST]]
        notes += [(place, _reset(asset, place, clock)) for place in findings.resets]
        yield from (note for _, note in sorted(notes, key=lambda pair: pair[0]))
        if more := aside[_MOST:]:
            rows = ", ".join(str(asset.signal.rows[one.index]) for one in more)
            message = f"More outliers are set aside, at rows {rows}."
            yield Note("set_aside", message, asset.name)
    present, time = found[-1], asset.signal.time
    for outlier in present.outliers:
        if time[outlier.index + outlier.count - 1] == time[-1]:
            yield _remeasure(asset, outlier, clock)
    if outvoting := sum(findings.outvoting for findings in found):
        message = (
            "Of the readings taken at one time, the one nearest the limit wears faster than the "
            f"rest. It is taken as a point of its own and followed, and {outvoting} others "
            "are left out. A column that names the points would give each its own life."
        )
        yield Note("worst_point", message, asset.name)
    if present.excursion:
        yield _excursion(asset, present.excursion, clock)
    if present.burst:
        yield _burst(asset, present.burst, clock)
    yield from _shutdowns(asset, log, clock)


def unmeasured(asset: Asset, log: EventLog, level: float, clock: Clock) -> Note:
    renewal = log.renewals[-1]
    message = (
        f"Nothing has been read since the {renewal.kind} at {clock.text(renewal.time)}. The level "
        f"then is assumed to be {level:.4g}, from how earlier lives began. Take a reading; or, if "
        "the work is only planned, take it out of the events."
    )
    return Note("unmeasured", message, asset.name)


def _note(kind: str, message: str, asset: Asset, place: int) -> Note:
    return Note(kind, message, asset.name, asset.signal.rows.item(place))


def _is_past(asset: Asset, place: int) -> bool:
    return bool(margins(asset, asset.signal.value[place]) <= 0)


def _why_suspect(asset: Asset, outlier: Outlier, clock: Clock) -> str:
    signal, index = asset.signal, outlier.index
    return f"{signal.value[index]:.6g} at {clock.text(signal.time[index])} {outlier.reason}."


def _set_aside(asset: Asset, outlier: Outlier, clock: Clock) -> Note:
    what = "It is" if outlier.count == 1 else f"It and the next {outlier.count - 1:,} readings are"
    message = f"{_why_suspect(asset, outlier, clock)} {what} set aside."
    return _note("set_aside", message, asset, outlier.index)


def _remeasure(asset: Asset, outlier: Outlier, clock: Clock) -> Note:
    place = outlier.index + outlier.count - 1
    value = asset.signal.value[place]
    if outlier.kept:
        advice = (
            f"The last reading is suspicious: {_why_suspect(asset, outlier, clock)} It is kept, "
            "since no later reading refutes it."
        )
    elif outlier.possible:
        advice = (
            f"The last reading, {value:.6g}, would lengthen life, and one reading is too little to "
            "trust. If the asset was replaced or cleaned, log that as an event."
        )
    else:
        advice = f"The last reading, {value:.6g}, is not used."
        if _is_past(asset, place):
            advice += " If it is right after all, the asset is past its limit."
    return _note("remeasure", f"{advice} Measure again.", asset, place)


def _reset(asset: Asset, place: int, clock: Clock) -> Note:
    before, after = map(clock.text, asset.signal.time[place - 1 : place + 1])
    message = (
        f"Between {before} and {after} the readings recover by far more than their noise. This is "
        "taken as a replacement or cleaning that was not logged, and a new life starts there."
    )
    if _is_past(asset, place - 1):
        message += (
            f" Before it the asset was past its limit, at {asset.signal.value[place - 1]:.6g}."
        )
    return _note("reset", message, asset, place)


def _excursion(asset: Asset, excursion: Excursion, clock: Clock) -> Note:
    places, limit = excursion.places, limit_on(asset, side_of(asset, excursion.worst))
    first, last = map(clock.text, asset.signal.time[places[[0, -1]]])
    when = f"at {first}" if len(places) == 1 else f"for {len(places):,} readings"
    when += f" in {excursion.spells:,} spells" if excursion.spells > 1 else ""
    when += f", from {first} to {last}" if len(places) > 1 else ""
    message = (
        f"It was at or past its limit of {limit:.6g} {when}, and reached {excursion.worst:.6g}. It "
        "has since come back within the limit, and its life is counted from there."
    )
    return _note("excursion", message, asset, places.item(0))


def _burst(asset: Asset, burst: Burst, clock: Clock) -> Note:
    first, last = map(clock.text, asset.signal.time[[burst.first, burst.last]])
    faster = f"{burst.faster:.0f} times as fast as" if burst.faster < 1000 else "far faster than"
    message = (
        f"From {first} to {last} it {'rose' if burst.change > 0 else 'fell'} by "
        f"{abs(burst.change):.3g}, {faster} at other times. That burst is over. Find its cause, "
        "since another would shorten the life."
    )
    return _note("burst", message, asset, burst.last)


def _shutdowns(asset: Asset, log: EventLog, clock: Clock) -> Iterator[Note]:
    idle = np.zeros(0, int) if log.idle is None else log.idle
    if len(idle):
        message = (
            f"{len(idle)} readings logged during shutdowns are left out, as they show no wear."
        )
        yield Note("shutdown", message, asset.name)
        if idle[-1] == len(asset.signal) - 1 and _is_past(asset, -1):
            message = "The last reading is past the limit, but was logged during a shutdown."
            yield _note("remeasure", f"{message} Measure again once it runs.", asset, -1)
    for event in asset.events:
        if event.kind == "shutdown" and event.end is None:
            message = f"The shutdown at {clock.text(event.time)} has no end, so the clock runs on."
            yield Note("shutdown", message, asset.name)
