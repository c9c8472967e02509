"""The readings that the rule may use, for all points at once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.measures.gauge import pseudo_residuals
from wearcast.screening.history import History

# Shares of the wall. A gauge's noise does not make it grow by more than the first, and a reading
# that is off by more than the second is a blunder or belongs to a new part.
MOST_GROWTH, GROSS_ERROR = 0.03, 0.1
SD_PER_MAD = 1.4826  # A normal standard deviation, in median absolute deviations.
_FEWEST_RESIDUALS = 5  # It takes so many readings with two neighbours to show the gauge's scatter.


@dataclass(frozen=True, eq=False)
class WallReadings:
    """The present parts' readings end to end, the thinnest of each point on each date.

    `point` numbers the `count` points. `corrected` is `typed` with any survey offset taken out.
    """

    count: int
    point: IntArray
    time: FloatArray
    typed: FloatArray
    corrected: FloatArray
    rows: IntArray

    @classmethod
    def of(cls, histories: Sequence[History], as_typed: Sequence[Asset]) -> "WallReadings":
        """`as_typed` are the assets of `histories`, before any correction or cut at `as_of`."""
        signals = [history.asset.signal for history in histories]
        counts = list(map(len, signals))
        point = np.repeat(np.arange(len(signals)), counts)
        time = np.concatenate([signal.time for signal in signals])
        typed = np.concatenate([a.signal.value[:n] for a, n in zip(as_typed, counts, strict=True)])
        corrected = np.concatenate([signal.value for signal in signals])
        rows = np.concatenate([signal.rows for signal in signals])
        used = np.flatnonzero(np.concatenate(list(map(_usable, histories))))
        # A signal lists the readings of one date from the thinnest up.
        used = used[(np.diff(point[used], prepend=-1) != 0) | (np.diff(time[used], prepend=0) != 0)]
        return cls(len(signals), point[used], time[used], typed[used], corrected[used], rows[used])

    @cached_property
    def first_and_last(self) -> IntArray:
        """Where each point's first and last readings stand, or -1 if it has none."""
        edges = self.point.searchsorted(np.arange(self.count + 1))
        return np.where(edges[1:] > edges[:-1], [edges[:-1], edges[1:] - 1], -1)

    @cached_property
    def scatter(self) -> float:
        """The standard deviation of a reading, from each one's distance to the line through its
        two neighbours. It is 0 if the register is too small to show it."""
        of_one_point = self.point[:-2] == self.point[2:]
        if of_one_point.sum() < _FEWEST_RESIDUALS:
            return 0.0
        residuals = pseudo_residuals(self.time, self.corrected)[of_one_point]
        return SD_PER_MAD * float(np.median(residuals))


def location_of(asset: Asset) -> Hashable:
    """A location that is read at one point only is an asset itself."""
    return asset.name if asset.location is None else asset.location


def _usable(history: History) -> BoolArray:
    """The readings of the part now in service.

    Statistics must not lengthen the rule's interval, so a reading that screening set aside is left
    out only if it is grossly off, and never if it is the last and low.
    """
    time, wall = history.asset.signal.time, history.asset.signal.value
    if not history.events and not len(history.set_aside):
        return np.ones(len(time), bool)
    kept = np.zeros(len(time), bool)
    if not history.measured or not history.kept:
        return kept
    kept[history.kept[-1]] = True
    renewed = max((event.time for event in history.events), default=-np.inf)
    error = wall / np.interp(time, time[kept], wall[kept] + 1e-300) - 1  # A hole reads 0.
    last_and_low = (time == time[-1]) & (error < 0) & (wall >= 0)
    return kept | ((time > renewed) & ((np.abs(error) <= GROSS_ERROR) | last_and_low))
