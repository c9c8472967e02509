"""Arrays of codes. A code is an index into a list of labels, and -1 stands for a blank."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Signal


def by_code(values: Any, codes: IntArray, blank: Any = np.nan) -> np.ndarray:
    """`values[codes]`, with `blank` wherever the code is -1."""
    return np.append(values, blank)[codes]


def extremes(values: FloatArray, codes: IntArray, count: int) -> tuple[FloatArray, FloatArray]:
    """The least and the greatest value for each of `count` codes, or NaN where it has none."""
    least, greatest = np.full((2, count + 1), np.nan)  # The last entry collects the blanks.
    np.fmin.at(least, codes, values)
    np.fmax.at(greatest, codes, values)
    return least[:count], greatest[:count]


def pair_codes(outer: IntArray, inner: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """A new code for each pair of codes that occurs, and the two parts of each new code.

    A row whose `outer` code is blank stays blank. A blank `inner` code counts like any other.
    """
    width = int(inner.max(initial=0)) + 2
    pairs = np.where(outer >= 0, outer.astype(float) * width + inner + 1, np.nan)
    codes, found = pd.factorize(pairs, sort=True)
    first, second = np.divmod(found.astype(np.int64), width)
    return codes, first, second - 1


def block_heads(filled: BoolArray, cells: np.ndarray) -> IntArray | None:
    """The row that heads each row's block, if a column is written once above blank cells.

    That is so if the first cell is filled, a third are blank, and none repeats the one above.
    """
    repeated = (filled[1:] & filled[:-1] & (cells[1:] == cells[:-1])).any()
    if not filled[0] or repeated or 3 * (~filled).sum() < len(filled):
        return None
    return last_marked(filled)


def last_marked(marked: BoolArray) -> IntArray:
    """For each row, the nearest marked row at or above it, or 0 if there is none."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def share_overlapping(codes: IntArray, parts: IntArray, times: FloatArray) -> float:
    """Where a code recurs in another part of a table, how often both cover the same period."""
    known_times = pd.Series(np.where(codes < 0, np.nan, times))
    spans = known_times.groupby([codes, parts]).agg(["min", "max"]).dropna().sort_values("min")
    previous_end = spans.groupby(level=0)["max"].shift().dropna()
    if previous_end.empty:
        return 0.0
    return float((spans["min"][previous_end.index] <= previous_end).mean())


def repeats_in_time(times: FloatArray, codes: IntArray | None = None) -> bool:
    """Whether two rows share a time. With `codes`, they must share a code too."""
    if codes is None:
        known = times[~np.isnan(times)]
        # In a long table the first rows usually settle it.
        return any(len(pd.unique(part)) < len(part) for part in (known[:1000], known))
    moments = pd.factorize(times)[0]
    keys = (moments * (codes.max() + 1) + codes)[(moments >= 0) & (codes >= 0)]
    return len(pd.unique(keys)) < len(keys)


def split_signals(
    codes: IntArray, count: int, times: FloatArray, values: FloatArray, rows: IntArray, unit: str
) -> list[Signal]:
    """A signal for each of `count` codes, without the rows that lack a code, a time or a value."""
    order = np.flatnonzero((codes >= 0) & np.isfinite(times) & np.isfinite(values))
    order = order[_sort_order(codes[order], times[order], values[order])]
    times, values, rows = times[order], values[order], rows[order]
    edges = np.searchsorted(codes[order], np.arange(count + 1)).tolist()
    return [Signal.unchecked(times[a:b], values[a:b], rows[a:b], unit) for a, b in pairwise(edges)]


def _sort_order(codes: IntArray, times: FloatArray, values: FloatArray) -> IntArray:
    """As `np.lexsort((values, times, codes))`. On two million rows it is thirty times as quick if
    they are already in order, and twice as quick if they are shuffled."""
    step = np.diff(codes)
    if ((step > 0) | ((step == 0) & (np.diff(times) > 0))).all():
        return np.arange(len(codes))
    ranks = np.unique(times, return_inverse=True)[1]
    keys = codes.astype(np.int64) * (ranks.max() + 1) + ranks
    order = np.argsort(keys)
    tied = np.diff(keys[order]) == 0
    is_replicate = np.append(tied, False) | np.append(False, tied)
    replicates = order[is_replicate]
    order[is_replicate] = replicates[np.lexsort((replicates, values[replicates], keys[replicates]))]
    return order
