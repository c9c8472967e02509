"""Planned conditions that lie outside those under which the readings were taken."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.measures.error_codes import error_codes
from wearcast.core.notes import Note
from wearcast.forecasters.extrapolation import clock_error, unseen_note

_RARE = 0.02  # A plan may leave the range for this share of its rows, as the weather does.


class UnseenPlan(NamedTuple):
    """The standard error of the logarithm of the rate at each time, and its cause in words."""

    time: FloatArray
    error: FloatArray
    note: Note


@dataclass(frozen=True)
class SeenConditions:
    """For each driver, its lowest and highest value up to a last reading in the group."""

    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, sisters: Sequence[Asset]) -> "SeenConditions":
        ends: dict[tuple[str, Signal], float] = defaultdict(lambda: -np.inf)
        for asset in sisters:
            for log in asset.drivers.items():  # Assets often share one log.
                ends[log] = max(ends[log], asset.signal.time[-1])
        values: dict[str, list[FloatArray]] = defaultdict(list)
        for (name, driver), end in ends.items():
            values[name] += [_sound(driver.until(end)).value]
        joined = {name: np.concatenate(own) for name, own in values.items()}
        return cls({name: (own.min(), own.max()) for name, own in joined.items() if len(own)})

    def unseen(self, asset: Asset, shift: Mapping[str, float]) -> list[UnseenPlan]:
        """The drivers that will leave their range. After its plan ends, one stays at its mean."""
        found, now = [], asset.signal.time[-1]
        for name in sorted(asset.drivers.keys() & self.ranges.keys()):
            log, (low, high) = _sound(asset.drivers[name]), self.ranges[name]
            if not len(log):
                continue
            plan = log.select(log.time > now)
            time = np.append(plan.time, np.nextafter(max(now, log.time[-1]), np.inf))
            coming = np.append(
                plan.value, log.until(now).value.mean() if log.time[0] <= now else np.nan
            )
            coming += shift.get(name, 0.0)
            error = clock_error(coming, low, high)
            if np.mean(error > 0) > _RARE:
                note = unseen_note(asset, name, coming[error.argmax()], low, high)
                found.append(UnseenPlan(time, error, note))
        return found


@lru_cache(maxsize=64)  # Assets often share one log.
def _sound(log: Signal) -> Signal:
    return log.select(~error_codes(log.value))
