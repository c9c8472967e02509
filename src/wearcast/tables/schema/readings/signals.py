"""Cutting columns of times and values into one signal for each asset."""

from itertools import pairwise

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Signal


def split_signals(
    codes: IntArray, count: int, times: FloatArray, values: FloatArray, rows: IntArray, unit: str
) -> list[Signal]:
    """A signal for each code from 0 to `count`, without the rows that lack any of the three."""
    order = np.flatnonzero((codes >= 0) & np.isfinite(times) & np.isfinite(values))
    order = order[_sorting(codes[order], times[order], values[order])]
    times, values, rows = times[order], values[order], rows[order]
    edges = np.searchsorted(codes[order], np.arange(count + 1)).tolist()
    return [Signal(times[a:b], values[a:b], rows[a:b], unit) for a, b in pairwise(edges)]


def _sorting(codes: IntArray, times: FloatArray, values: FloatArray) -> IntArray:
    """As `np.lexsort((values, times, codes))`, but several times quicker on long tables."""
    if not len(codes):
        return codes
    step = np.diff(codes)
    if ((step > 0) | ((step == 0) & (np.diff(times) > 0))).all():
        return np.arange(len(codes))
    ranks = np.unique(times, return_inverse=True)[1]
    keys = codes.astype(np.int64) * (ranks.max() + 1) + ranks
    order = np.argsort(keys)
    tied = np.diff(keys[order]) == 0
    replicates = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
    among = order[replicates]
    order[replicates] = among[np.lexsort((among, values[among], keys[among]))]
    return order
