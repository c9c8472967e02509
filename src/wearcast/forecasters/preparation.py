"""Preparing records for a forecaster: averaging long ones, and choosing sisters to learn from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wearcast.core.arrays import FloatArray, evenly
from wearcast.core.asset import Asset, Signal

LARGEST = 1e100  # Absurd numbers are cut to this, so that their sums and squares stay finite.
_LONG, _BINS = 500, 250  # A record of more readings than the first is averaged to the second.
# A record is not learnt from if its range differs from the median one by over this factor, and also
# by over this many median absolute deviations on a log scale.
_STRANGE_FACTOR, _STRANGE_DEVIATIONS = 10.0, 6.0


def condense(asset: Asset) -> tuple[Asset, float]:
    """The asset with a very long record averaged, and the standard deviation that this took out."""
    signal = asset.signal
    if len(signal) <= _LONG:
        return asset, 0.0
    time, value, scatter = bin_means(signal, _BINS)
    rows = signal.rows[signal.time.searchsorted(time)]
    return replace(asset, signal=Signal(time, value, rows, signal.unit)), scatter


def bin_means(signal: Signal, most: int) -> tuple[FloatArray, FloatArray, float]:
    """Times and mean values, at most `most` and with no time twice, and the standard deviation
    that the averaging took out, which a forecast of single readings needs back.

    Readings at one time are averaged. If that leaves too many, so are those in even bins of time.
    """
    new_bin = signal.time[1:] > signal.time[:-1]
    distinct_times = 1 + np.count_nonzero(new_bin)
    if distinct_times == len(signal) <= most:
        return signal.time, signal.value, 0.0
    level = signal.value.clip(-LARGEST, LARGEST)
    elapsed, change = signal.time - signal.time[0], level - level[0]
    if distinct_times > most:
        new_bin = np.diff(np.floor(elapsed * ((most - 1) / signal.span) + 0.500001)) > 0
    first = np.append(0, 1 + np.flatnonzero(new_bin))
    count = np.diff(first, append=len(signal))
    time, value = (np.add.reduceat(x, first) / count for x in (elapsed, change))
    # The outer bins' means lie a little inside the record, so extrapolate them to its ends.
    if len(time) > 1:
        for end, inner in ((0, min(3, len(time) - 1)), (-1, -min(4, len(time)))):
            slope = (value[end] - value[inner]) / (time[end] - time[inner])
            value[end] += slope * (elapsed[end] - time[end])
            time[end] = elapsed[end]
    scatter = float(np.std(change - np.interp(elapsed, time, value)))
    time += signal.time[0]
    time[-1] = signal.time[-1]
    return time, value + level[0], scatter


def training_records(sisters: Sequence[Asset], most: int) -> list[Asset]:
    """At most `most` records, spread evenly from the oldest to the youngest.

    The choice depends on the readings alone, not on names or order. Strange records, such as one
    in the wrong unit, are left out, so that they cannot spoil the others.
    """
    usable = [asset for asset in sisters if asset.signal.span > 0]
    if len(usable) < 2:
        return usable
    ages = np.array([asset.age for asset in usable])
    first, last = np.array([(a.signal.value[0], a.signal.value[-1]) for a in usable]).T
    # Ages are rounded so that another unit of time gives the same order.
    order = np.lexsort((np.abs(last), np.abs(last - first), -np.round(ages / ages.max(), 9)))
    usable = [usable[index] for index in order[evenly(len(order), most)]]
    ranges = np.array([np.ptp(asset.signal.value) for asset in usable])
    if np.count_nonzero(varies := ranges > 0) < 3:
        return usable
    logs, deviations = np.log(ranges[varies]), np.zeros(len(usable))
    deviations[varies] = np.abs(logs - np.median(logs))
    bound = max(np.log(_STRANGE_FACTOR), _STRANGE_DEVIATIONS * np.median(deviations[varies]))
    return [usable[index] for index in np.flatnonzero(deviations <= bound)]
