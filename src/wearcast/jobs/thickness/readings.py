"""The readings that the rule may use, for all points at once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.measures.gauge import pseudo_residuals
from wearcast.screening.history import History

GROSS = 0.1  # A wall does not grow by this share of itself, nor does a good gauge miss by it.
GROWTH = 0.03  # A share of the wall that is too much growth, however noisy the gauge.
_FEWEST = 5  # Readings with two neighbours that it takes to show the gauge's scatter.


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
    def of(cls, histories: Sequence[History], typed: Sequence[Asset]) -> "WallReadings":
        """`typed` are the same assets as in `histories`, before any correction."""
        signals = [history.asset.signal for history in histories]
        counts = list(map(len, signals))
        columns = (
            np.repeat(np.arange(len(signals)), counts),
            np.concatenate([signal.time for signal in signals]),
            np.concatenate([a.signal.value[:n] for a, n in zip(typed, counts, strict=True)]),
            np.concatenate([signal.value for signal in signals]),
            np.concatenate([signal.rows for signal in signals]),
        )
        used = np.ones(len(columns[0]), bool)
        for history, end, count in zip(histories, np.cumsum(counts), counts, strict=True):
            if history.events or len(history.set_aside):
                used[end - count : end] = _usable(history)
        at = np.flatnonzero(used)
        at = at[
            (np.diff(columns[0][at], prepend=-1) != 0) | (np.diff(columns[1][at], prepend=0) != 0)
        ]
        return cls(len(signals), *(column[at] for column in columns))

    @cached_property
    def ends(self) -> IntArray:
        """Where each point's first and last readings stand, or -1 if it has none."""
        edges = self.point.searchsorted(np.arange(self.count + 1))
        return np.where(edges[1:] > edges[:-1], [edges[:-1], edges[1:] - 1], -1)

    @cached_property
    def scatter(self) -> float:
        """The standard deviation of a reading, from each one's distance to the line through its
        two neighbours. It is 0 if the register is too small to show it."""
        at = np.flatnonzero(self.point[:-2] == self.point[2:])
        if len(at) < _FEWEST:
            return 0.0
        return 1.4826 * float(np.median(pseudo_residuals(self.time, self.corrected)[at]))


def location_of(asset: Asset) -> Hashable:
    """A location that is read at one point only is an asset itself."""
    return asset.name if asset.location is None else asset.location


def _usable(history: History) -> BoolArray:
    """The readings of the part now in service.

    Statistics must not lengthen the rule's interval, so a reading that screening set aside is left
    out only if it is grossly off, and never if it is the last and low.
    """
    signal = history.asset.signal
    kept = np.zeros(len(signal), bool)
    if not history.measured or not history.kept:
        return kept
    kept[history.kept[-1]] = True
    renewed = max((event.time for event in history.events), default=-np.inf)
    miss = signal.value / np.interp(signal.time, signal.time[kept], signal.value[kept] + 1e-300) - 1
    last_and_low = (signal.time == signal.time[-1]) & (miss < 0) & (signal.value >= 0)
    return kept | ((signal.time > renewed) & ((np.abs(miss) <= GROSS) | last_and_low))
