"""Readings at one time: replicates of one level, or different points that nothing tells apart."""

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.screening.batch import Batch

# The worst reading must draw away from its survey's mean by this share of its distance and of the
# wear, and by this many standard deviations of its earlier distances.
_SHARE, _DEVIATIONS = 0.2, 1.5


def masking_replicates(batch: Batch) -> BoolArray:
    """The readings that would mask the one nearest the limit.

    Where that one draws away from the others as time passes, it is a point that wears faster. A
    forecast of the middle would then overstate the life, so only that point is followed.
    """
    if not batch.has_replicates:
        return np.zeros(len(batch), bool)
    worst, sizes = batch.envelope(), np.diff(batch.surveys, append=len(batch))
    means = np.add.reduceat(batch.value, batch.surveys) / sizes
    distance, record, survey = np.abs(worst.value - means), worst.record, np.arange(len(worst))
    # The last quarter of a record's surveys is compared with the rest. Surveys of one reading
    # count among the rest only if it has no others.
    last_quarter = np.maximum(worst.stops - 1 - worst.counts // 4, worst.starts + 1)
    recent = (survey >= last_quarter[record]) & (sizes > 1)
    earlier = ~recent & (sizes > 1)
    earlier |= ~recent & (worst.sums(earlier) == 0)[record]

    def mean(values: FloatArray, which: BoolArray) -> FloatArray:
        return worst.sums(values * which) / worst.sums(which)

    now, then = mean(distance, recent), mean(distance, earlier)
    scatter = np.sqrt(mean((distance - then[record]) ** 2, earlier))
    wear = np.abs(mean(means, recent) - mean(means, earlier))
    draws_away = now - then > np.maximum(_SHARE * np.maximum(now, wear), _DEVIATIONS * scatter)
    draws_away &= np.isfinite(batch.above) | np.isfinite(batch.below)

    masking = draws_away[batch.record]
    worst_rows = np.where(batch.value == np.repeat(worst.value, sizes), np.arange(len(batch)), 0)
    masking[np.maximum.reduceat(worst_rows, batch.surveys)] = False
    # With two limits, a reading on the good side of the others may be past the other limit.
    return masking & ((batch.wear_sign[batch.record] != 0) | (batch.margins > 0))
