"""Which sisters to learn from."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.asset import Asset

# A record is strange if its range is this many times the usual one, and as far out as the fleet's
# own variety allows, in median deviations.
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
    if len(order) > most:
        order = order[np.linspace(0, len(order) - 1, most).round().astype(int)]
    usable = [usable[place] for place in order]
    ranges = np.array([np.ptp(one.signal.value) for one in usable])
    if np.count_nonzero(ranges) < 3:
        return usable
    logs = np.log(ranges, where=ranges > 0, out=np.zeros(len(ranges)))
    gaps = np.where(ranges > 0, np.abs(logs - np.median(logs[ranges > 0])), 0)
    bound = max(np.log(_STRANGE_FACTOR), _STRANGE_DEVIATIONS * np.median(gaps[ranges > 0]))
    return [one for one, gap in zip(usable, gaps, strict=True) if gap <= bound]
