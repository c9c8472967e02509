"""Which sisters to learn from."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import evenly
from wearcast.core.asset import Asset

# A record is left out if its range differs from the median one by over this factor, and also by
# over this many median absolute deviations on a log scale.
_STRANGE_FACTOR = 10.0
_STRANGE_DEVIATIONS = 6.0


def training_records(sisters: Sequence[Asset], most: int) -> list[Asset]:
    """At most `most` records, spread evenly from the oldest to the youngest.

    The choice depends on the readings alone, not on names or order. Strange records, such as one
    in the wrong unit, are left out, so that they cannot spoil the others.
    """
    usable = [one for one in sisters if one.signal.span > 0]
    if len(usable) < 2:
        return usable
    ages = np.array([one.age for one in usable])
    first, last = np.array([(one.signal.value[0], one.signal.value[-1]) for one in usable]).T
    # Ages are rounded so that another unit of time gives the same order.
    order = np.lexsort((np.abs(last), np.abs(last - first), -np.round(ages / ages.max(), 9)))
    usable = [usable[place] for place in order[evenly(len(order), most)]]
    ranges = np.array([np.ptp(one.signal.value) for one in usable])
    if np.count_nonzero(ranges) < 3:
        return usable
    logs = np.log(ranges, where=ranges > 0, out=np.zeros(len(ranges)))
    gaps = np.where(ranges > 0, np.abs(logs - np.median(logs[ranges > 0])), 0)
    bound = max(np.log(_STRANGE_FACTOR), _STRANGE_DEVIATIONS * np.median(gaps[ranges > 0]))
    return [one for one, gap in zip(usable, gaps, strict=True) if gap <= bound]
