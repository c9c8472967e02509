"""Very long records, averaged down to a length that every forecaster can take."""

from dataclasses import replace

import numpy as np

from wearcast.core.asset import Asset, Signal

_LONG = 500
_BINS = 250


def condense(asset: Asset) -> tuple[Asset, float]:
    """The asset with its readings averaged in even bins of time, and the standard deviation that
    the averaging took out, which a forecast of single readings needs back."""
    signal = asset.signal
    if len(signal) <= _LONG:
        return asset, 0.0
    since, change = signal.time - signal.time[0], signal.value - signal.value[0]
    bins = np.floor(since * (_BINS / (signal.span or 1)) + 0.500001)
    first = np.flatnonzero(np.diff(bins, prepend=-1))
    count = np.diff(first, append=len(bins))
    time, value = (np.add.reduceat(one, first) / count for one in (since, change))
    # The outer bins' means stand a little inside the record: carry them out to its ends.
    if len(time) > 1:
        for end, inner in ((0, 1), (-1, -2)):
            slope = (value[end] - value[inner]) / (time[end] - time[inner])
            value[end] += slope * (since[end] - time[end])
            time[end] = since[end]
    removed = float(np.std(change - np.interp(since, time, value)))
    time += signal.time[0]
    time[-1] = signal.time[-1]
    short = Signal(time, value + signal.value[0], signal.rows[first], signal.unit)
    return replace(asset, signal=short), removed
