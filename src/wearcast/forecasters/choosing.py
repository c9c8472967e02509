"""Which sisters to learn from."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.asset import Asset

# A record is strange if its range is this many times the usual one, and as far out as the fleet's
# own variety allows, in median deviations.
_STRANGE_FACTOR = 10.0
_STRANGE_DEVIATIONS = 6.0


def teachers(sisters: Sequence[Asset], most: int) -> list[Asset]:
    """At most `most` records, spread evenly from the oldest to the youngest.

    The choice depends on the readings alone, not on names or order. Strange records, such as one
    in the wrong unit, are left out, so that they cannot spoil the others.
    """
    usable = [one for one in sisters if one.signal.span > 0]
    usable.sort(
        key=lambda one: (-float(f"{one.age:.9g}"), one.signal.value[-1], one.signal.value[0])
    )
    if len(usable) > most:
        usable = [usable[i] for i in np.linspace(0, len(usable) - 1, most).round().astype(int)]
    ranges = np.array([one.signal.value.max() - one.signal.value.min() for one in usable])
    if np.count_nonzero(ranges) < 3:
        return usable
    logs = np.log(ranges, where=ranges > 0, out=np.zeros(len(ranges)))
    gaps = np.where(ranges > 0, np.abs(logs - np.median(logs[ranges > 0])), 0)
    bound = max(np.log(_STRANGE_FACTOR), _STRANGE_DEVIATIONS * np.median(gaps[ranges > 0]))
    return [one for one, gap in zip(usable, gaps, strict=True) if gap <= bound]
