"""What screening found in an asset's record, in words."""

from collections.abc import Iterator, Sequence

from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.screening.events import EventLog
from wearcast.screening.findings import Findings
from wearcast.screening.outliers import Outlier
from wearcast.screening.spells import Burst, Excursion

_MOST_NOTES = 100  # Outliers of one record that get a note each. One more note covers the rest.


def screening_notes(
    asset: Asset, found: Sequence[Findings], log: EventLog, clock: Clock
) -> Iterator[Note]:
    """A note for each outlier, reset and bad spell. `found` has the findings of each record."""
    for findings in found:
        aside = sorted((o for o in findings.outliers if not o.kept), key=lambda o: o.index)
        notes = [(o.index, _set_aside(asset, o, clock)) for o in aside[:_MOST_NOTES]]
        notes += [(index, _reset(asset, index, clock)) for index in findings.resets]
        yield from (note for _, note in sorted(notes, key=lambda pair: pair[0]))
        if more := aside[_MOST_NOTES:]:
            rows = ", ".join(str(asset.signal.rows[outlier.index]) for outlier in more)
            message = f"More outliers are set aside, at rows {rows}."
            yield Note("set_aside", message, asset.name)
    present, time = found[-1], asset.signal.time
    for outlier in present.outliers:
        if time[outlier.index + outlier.count - 1] == time[-1]:
            yield _remeasure(asset, outlier, clock)
    if masking := sum(findings.masking for findings in found):
        message = (
            "Of the readings taken at one time, the one nearest the limit wears faster than the "
            f"rest. It is taken as a point of its own and followed, and {masking} others "
            "are left out. A column that names the points would give each its own life."
        )
        yield Note("worst_point", message, asset.name)
    if present.excursion:
        yield _excursion(asset, present.excursion, clock)
    if present.burst:
        yield _burst(asset, present.burst, clock)
    yield from _shutdowns(asset, log, clock)


def unmeasured_note(asset: Asset, renewal: Event, level: float, clock: Clock) -> Note:
    message = (
        f"Nothing has been read since the {renewal.kind} at {clock.text(renewal.time)}. The level "
        f"then is assumed to be {level:.4g}, from how earlier lives began. Take a reading; or, if "
        "the work is only planned, take it out of the events."
    )
    return Note("unmeasured", message, asset.name)


def unrefuted_note(asset: Asset, reading: Signal) -> Note:
    effect = "the low end of life is counted from it"
    if asset.margins(reading.value).item() <= 0:
        effect = "the asset counts as past its limit"
    message = (
        f"{reading.value.item():.6g} is left out of the rate, but no later reading refutes it, so "
        f"{effect}. Measure again, or delete the row if it is no measurement."
    )
    return Note("unrefuted", message, asset.name, reading.rows.item())


def _note(kind: str, message: str, asset: Asset, index: int) -> Note:
    return Note(kind, message, asset.name, asset.signal.rows.item(index))


def _is_past(asset: Asset, index: int) -> bool:
    return bool(asset.margins(asset.signal.value[index]) <= 0)


def _why_suspect(asset: Asset, outlier: Outlier, clock: Clock) -> str:
    signal, index = asset.signal, outlier.index
    return f"{signal.value[index]:.6g} at {clock.text(signal.time[index])} {outlier.reason}."


def _set_aside(asset: Asset, outlier: Outlier, clock: Clock) -> Note:
    subject = (
        "It is" if outlier.count == 1 else f"It and the next {outlier.count - 1:,} readings are"
    )
    message = f"{_why_suspect(asset, outlier, clock)} {subject} set aside."
    return _note("set_aside", message, asset, outlier.index)


def _remeasure(asset: Asset, outlier: Outlier, clock: Clock) -> Note:
    index = outlier.index + outlier.count - 1
    value = asset.signal.value[index]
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
        if _is_past(asset, index):
            advice += " If it is right after all, the asset is past its limit."
    return _note("remeasure", f"{advice} Measure again.", asset, index)


def _reset(asset: Asset, index: int, clock: Clock) -> Note:
    before, after = map(clock.text, asset.signal.time[index - 1 : index + 1])
    message = (
        f"Between {before} and {after} the readings recover by far more than their noise. This is "
        "taken as a replacement or cleaning that was not logged, and a new life starts there."
    )
    if _is_past(asset, index - 1):
        message += (
            f" Before it the asset was past its limit, at {asset.signal.value[index - 1]:.6g}."
        )
    return _note("reset", message, asset, index)


def _excursion(asset: Asset, excursion: Excursion, clock: Clock) -> Note:
    indices, limit = excursion.indices, asset.limit_on(asset.nearer_side(excursion.worst))
    first, last = map(clock.text, asset.signal.time[indices[[0, -1]]])
    when = f"at {first}" if len(indices) == 1 else f"for {len(indices):,} readings"
    when += f" in {excursion.spells:,} spells" if excursion.spells > 1 else ""
    when += f", from {first} to {last}" if len(indices) > 1 else ""
    message = (
        f"It was at or past its limit of {limit:.6g} {when}, and reached {excursion.worst:.6g}. It "
        "has since come back within the limit, and its life is counted from there."
    )
    return _note("excursion", message, asset, indices.item(0))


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
    if len(idle := log.idle):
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
