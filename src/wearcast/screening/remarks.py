"""What screening and cutting did to an asset's record, in words."""

from collections.abc import Iterator, Sequence

from wearcast.core.asset import Asset
from wearcast.core.clock import Clock
from wearcast.core.notes import Note
from wearcast.screening.lives import Stretch
from wearcast.screening.outliers import Finding


def remarks(
    asset: Asset, stretches: Sequence[Stretch], current: Asset, sign: int, clock: Clock
) -> Iterator[Note]:
    """A note for each doubtful reading, each reset and each assumption."""
    for stretch in stretches:
        if stretch.began is not None and stretch.began.detected:
            yield _reset(asset, stretch.began.time, clock)
        for finding in sorted(stretch.findings, key=lambda finding: finding.index):
            yield from _doubts(asset, finding, sign, clock, ongoing=stretch is stretches[-1])
    yield from _shutdowns(asset, stretches, clock)
    renewal = stretches[-1].began
    if renewal is not None and len(current.signal) > len(stretches[-1].kept):
        message = (
            f"Nothing has been read since the {renewal.kind} at {clock.text(renewal.time)}. The "
            f"level then is assumed to be {current.signal.value[0]:.4g}, from how earlier lives "
            "began. Take a reading; or, if the work is only planned, take it out of the events."
        )
        yield Note("unmeasured", message, asset.name)


def _doubts(
    asset: Asset, finding: Finding, sign: int, clock: Clock, *, ongoing: bool
) -> Iterator[Note]:
    signal, index = asset.signal, finding.index
    time, value, row = signal.time[index], signal.value[index], int(signal.rows[index])
    doubt = f"{value:.6g} at {clock.text(time)} {finding.reason}."
    if not finding.kept:
        yield Note("set_aside", f"{doubt} It is set aside.", asset.name, row)
    if not ongoing or time < signal.time[-1]:
        return
    if finding.kept:
        advice = f"The last reading is suspicious: {doubt} It is kept, since it may be real."
    elif finding.possible and sign * (value - signal.value[max(index - 1, 0)]) < 0:
        advice = (
            f"The last reading, {value:.6g}, would lengthen life, and one reading is too little to "
            "trust. If the asset was replaced or cleaned, log that as an event."
        )
    else:
        advice = f"The last reading, {value:.6g}, is not used."
        if asset.limit is not None and sign * (value - asset.limit) >= 0:
            advice += " If it is right after all, the asset is past its limit."
    yield Note("remeasure", f"{advice} Measure again.", asset.name, row)


def _reset(asset: Asset, when: float, clock: Clock) -> Note:
    signal = asset.signal
    after = int(signal.time.searchsorted(when))
    message = (
        f"Between {clock.text(signal.time[after - 1])} and {clock.text(signal.time[after])} the "
        "readings recover by far more than their noise. This is taken as a replacement or "
        "cleaning that was not logged, and a new life starts there."
    )
    return Note("reset", message, asset.name, int(signal.rows[after]))


def _shutdowns(asset: Asset, stretches: Sequence[Stretch], clock: Clock) -> Iterator[Note]:
    judged = sum(len(s.kept) + sum(not f.kept for f in s.findings) for s in stretches)
    if idle := len(asset.signal) - judged:
        message = f"{idle} readings logged during shutdowns are left out, as they do not show wear."
        yield Note("shutdown", message, asset.name)
    for event in asset.events:
        if event.kind == "shutdown" and event.end is None:
            message = f"The shutdown at {clock.text(event.time)} has no end, so the clock runs on."
            yield Note("shutdown", message, asset.name)
