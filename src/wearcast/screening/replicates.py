"""Readings at one time: replicates of one level, or different points that nothing tells apart."""

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.screening.batch import Batch

_SHARE = 0.2  # The worst reading must draw away by this share of its distance and of the wear.
_CLEAR = 1.5  # And by this many standard deviations of its earlier distances.


def outvoting(batch: Batch) -> BoolArray:
    """The readings that would outvote the one nearest the limit.

    Where that one draws away from the others as time passes, it is a point that wears faster. A
    forecast of the middle would then overstate the life, so only that point is followed.
    """
    if not batch.has_replicates:
        return np.zeros(len(batch), bool)
    worst, sizes = batch.envelope(), np.diff(batch.heads, append=len(batch))
    means = np.add.reduceat(batch.value, batch.heads) / sizes
    distance, record = np.abs(worst.value - means), worst.record
    recent = np.arange(len(worst)) >= (worst.stops - 1 - worst.counts // 4)[record]
    recent &= (np.arange(len(worst)) > worst.firsts[record]) & (sizes > 1)
    earlier = ~recent & (sizes > 1)
    earlier |= ~recent & (worst.sums(earlier) == 0)[record]  # Lone readings, if there are no more.

    def mean(values: FloatArray, which: BoolArray) -> FloatArray:
        return worst.sums(values * which) / worst.sums(which)

    now, then = mean(distance, recent), mean(distance, earlier)
    scatter = np.sqrt(mean((distance - then[record]) ** 2, earlier))
    wear = np.abs(mean(means, recent) - mean(means, earlier))
    apart = now - then > np.maximum(_SHARE * np.maximum(now, wear), _CLEAR * scatter)
    apart &= np.isfinite(batch.above) | np.isfinite(batch.below)
    # With two limits, a reading on the good side of the others may be past the other limit.
    ties = np.where(batch.value == np.repeat(worst.value, sizes), np.arange(len(batch)), 0)
    others = apart[batch.record]
    others[np.maximum.reduceat(ties, batch.heads)] = False
    return others & ((batch.wear[batch.record] != 0) | (batch.margins > 0))


def readings_at(batch: Batch, first: int, stop: int) -> IntArray:
    """The indices of the readings at the batch's times from number `first` up to `stop`."""
    heads = batch.heads
    return np.arange(heads[first], heads[stop] if stop < len(heads) else len(batch))
