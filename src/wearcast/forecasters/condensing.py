"""Long records, averaged down to a length that a forecaster can take."""

from dataclasses import replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal

_LONG = 500
_BINS = 250
LARGEST = 1e100  # Absurd numbers are cut to this, so that their sums and squares stay finite.


def condense(asset: Asset) -> tuple[Asset, float]:
    """The asset with a very long record averaged, and the standard deviation that this took out."""
    signal = asset.signal
    if len(signal) <= _LONG:
        return asset, 0.0
    time, value, removed = averaged(signal, _BINS)
    rows = signal.rows[signal.time.searchsorted(time)]
    return replace(asset, signal=Signal(time, value, rows, signal.unit)), removed


def averaged(signal: Signal, most: int) -> tuple[FloatArray, FloatArray, float]:
    """Times and mean values, at most `most` and with no time twice, and the standard deviation
    that the averaging took out, which a forecast of single readings needs back.

    Readings at one time are averaged. If that leaves too many, so are those in even bins of time.
    """
    fresh = signal.time[1:] > signal.time[:-1]
    times = 1 + np.count_nonzero(fresh)
    if times == len(signal) <= most:
        return signal.time, signal.value, 0.0
    level = signal.value.clip(-LARGEST, LARGEST)
    since, change = signal.time - signal.time[0], level - level[0]
    if times > most:
        fresh = np.diff(np.floor(since * ((most - 1) / signal.span) + 0.500001)) > 0
    first = np.append(0, 1 + np.flatnonzero(fresh))
    count = np.diff(first, append=len(signal))
    time, value = (np.add.reduceat(one, first) / count for one in (since, change))
    # The outer bins' means lie a little inside the record, so extrapolate them to its ends.
    if len(time) > 1:
        for end, inner in ((0, min(3, len(time) - 1)), (-1, -min(4, len(time)))):
            slope = (value[end] - value[inner]) / (time[end] - time[inner])
            value[end] += slope * (since[end] - time[end])
            time[end] = since[end]
    removed = float(np.std(change - np.interp(since, time, value)))
    time += signal.time[0]
    time[-1] = signal.time[-1]
    return time, value + level[0], removed
