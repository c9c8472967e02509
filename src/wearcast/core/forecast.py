"""A forecast as joint sample paths, and the life that they imply."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.numerics.draws import Draws

BAND = (0.05, 0.5, 0.95)  # The default quantiles: a 90 % interval and its median.
ENDS = ("low", "median", "high")  # What columns call those three.


@dataclass(frozen=True, eq=False)
class Forecast:
    """Paths of the true level, at times `ahead` of the last reading.

    `ahead` starts at 0 and rises. `paths` has a row per time and a column per path. `noise` is the
    standard deviation of a reading and `rate` the present rate, each with one entry per path.
    `details` holds what the forecaster chose, and `notes` what it has to tell the user.
    """

    ahead: FloatArray
    paths: FloatArray
    noise: FloatArray
    rate: FloatArray
    details: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    @property
    def present(self) -> FloatArray:
        """Each path's level at the last reading."""
        return self.paths[0]

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.paths[-1]).all())

    @property
    def noise_size(self) -> float:
        """The standard deviation of a reading, over all paths."""
        return math.sqrt(self.noise @ self.noise / len(self.noise))

    def levels(self, ahead: FloatArray) -> FloatArray:
        """The paths at other times within the grid, joined by straight lines."""
        return interpolate_rows(ahead, self.ahead, self.paths)

    def readings(self, ahead: FloatArray, draws: Draws) -> FloatArray:
        """Sample readings: the paths with noise."""
        return self.levels(ahead) + self.noise * draws.normal("reading", 1)[0]

    def quantiles(self, ahead: FloatArray, levels: FloatArray, draws: Draws | None) -> FloatArray:
        """A row for each time: quantiles of the true level, or with `draws` of a reading."""
        samples = self.readings(ahead, draws) if draws else self.levels(ahead)
        return sample_quantiles(samples, levels)

    def mirrored(self) -> "Forecast":
        """The forecast of the negated signal. Even the noise's draws change sign."""
        return replace(self, paths=-self.paths, noise=-self.noise, rate=-self.rate)

    def shifted(self, by: FloatArray | float) -> "Forecast":
        """Moved by one amount, or by one for each path."""
        return replace(self, paths=self.paths + by)

    def life(self, above: float | None = None, below: float | None = None) -> "Life":
        """When each path first rises to `above` or falls to `below`, in order."""
        return Life(np.sort(self.crossings(above, below)))

    def crossings(self, above: float | None, below: float | None) -> FloatArray:
        """The same times, path by path. A path that never crosses gets an infinite time."""
        times = np.full(len(self.rate), np.inf)
        for limit, side in ((above, 1), (below, -1)):
            if limit is not None:
                np.minimum(times, _first_zeros(self.ahead, self.margins(limit, side)), out=times)
        return times

    def margins(self, limit: float, side: int) -> FloatArray:
        """How far each path stays short of an upper limit (`side` 1) or a lower one (-1)."""
        return limit - self.paths if side > 0 else self.paths - limit


def interpolate_rows(times: FloatArray, grid: FloatArray, rows: FloatArray) -> FloatArray:
    """Rows given at the times of `grid`, joined by straight lines and read at other times."""
    left = grid[1:-1].searchsorted(times, "right")
    share = (times - grid[left]) / (grid[left + 1] - grid[left])
    before, found = rows.take(left, axis=0), rows.take(left + 1, axis=0)
    found -= before
    found *= share[:, None]
    return np.add(found, before, out=found)


def _first_zeros(ahead: FloatArray, margins: FloatArray) -> FloatArray:
    """When each column first falls to zero, or infinity if it never does."""
    rows, count = margins.shape
    # The first row that has reached zero gets the highest mark. This is faster than argmax.
    marks = np.arange(rows, 0, -1, dtype=np.int16)[:, None]
    row = (rows - ((margins <= 0) * marks).max(axis=0)).astype(np.intp)
    flat = np.minimum(row, rows - 1) * count + np.arange(count)
    before, after = margins.take(flat - count), margins.take(flat)
    start = ahead.take(row - 1)
    with np.errstate(all="ignore"):
        times = start + before / (before - after) * (ahead.take(row, mode="clip") - start)
    times[row == 0], times[row == rows] = 0.0, np.inf
    return times


@dataclass(frozen=True, eq=False)
class Life:
    """Each path's first crossing time, sorted. A path that never crosses is infinite."""

    times: FloatArray

    def quantiles(self, levels: FloatArray) -> FloatArray:
        count = len(self.times)
        return self.times[np.minimum((levels * count).astype(int), count - 1)]

    def probability_within(self, time: float) -> float:
        reached = self.times.searchsorted(min(time, sys.float_info.max), "right")
        return float(reached / len(self.times))


def quantile_levels(quantiles: Sequence[float]) -> FloatArray:
    levels = np.atleast_1d(np.asarray(quantiles, float))
    if not ((levels > 0) & (levels < 1)).all():
        raise InputError(f"Quantiles must lie between 0 and 1; got {quantiles}.", "quantiles")
    return levels


def sample_quantiles(samples: FloatArray, levels: FloatArray) -> FloatArray:
    """Quantiles along the last axis, by Hazen's rule. This is several times as fast as NumPy's."""
    below, share = _hazen_positions(samples.shape[-1], levels.tobytes())
    ordered = np.sort(samples)
    low = ordered.take(below, -1)
    return low + share * (ordered.take(below + 1, -1) - low)


@lru_cache(maxsize=64)
def _hazen_positions(count: int, levels: bytes) -> tuple[IntArray, FloatArray]:
    """The index of the sorted sample below each quantile, and the share of the way to the next."""
    position = np.clip(np.frombuffer(levels) * count - 0.5, 0, count - 1)
    below = np.minimum(position.astype(int), count - 2)
    return below, position - below
