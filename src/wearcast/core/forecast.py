"""A forecast as joint sample paths, and the life that they imply."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.compiled import compiled
from wearcast.core.draws import Draws


@dataclass(frozen=True, eq=False)
class Forecast:
    """Paths of the true level, at times `ahead` of the last reading.

    `ahead` starts at 0 and rises. `paths` has a row per time and a column per path. `noise` is the
    standard deviation of a reading and `rate` the present rate, each with one entry per path.
    `details` holds what the forecaster chose, for the user to see.
    """

    ahead: FloatArray
    paths: FloatArray
    noise: FloatArray
    rate: FloatArray
    details: Mapping[str, object] = field(default_factory=dict)

    def levels(self, ahead: FloatArray) -> FloatArray:
        """The paths at other times within the grid, joined by straight lines."""
        left = self.ahead[1:-1].searchsorted(ahead, "right")
        share = (ahead - self.ahead[left]) / (self.ahead[left + 1] - self.ahead[left])
        before = self.paths.take(left, axis=0)
        levels = self.paths.take(left + 1, axis=0)
        levels -= before
        levels *= share[:, None]
        return np.add(levels, before, out=levels)

    def readings(self, ahead: FloatArray, draws: Draws) -> FloatArray:
        """Sample readings: the paths with noise."""
        return self.levels(ahead) + self.noise * draws.normal("reading", 1)[0]

    def mirrored(self) -> "Forecast":
        """The forecast of the negated signal. Even the noise's draws change sign."""
        return Forecast(self.ahead, -self.paths, -self.noise, -self.rate, self.details)

    def life(self, limit: float, rising: bool) -> "Life":
        """When each path first reaches the limit."""
        times, paths = np.empty(self.paths.shape[1]), np.ascontiguousarray(self.paths)
        _first_crossings(self.ahead, paths, float(limit), 1.0 if rising else -1.0, times)
        times.sort()
        return Life(times)


@compiled
def _first_crossings(
    ahead: FloatArray, paths: FloatArray, limit: float, sign: float, times: FloatArray
) -> None:
    for j in range(len(times)):
        times[j] = 0.0 if sign * (paths[0, j] - limit) >= 0 else np.inf
    for i in range(1, len(ahead)):
        before, after = paths[i - 1], paths[i]
        start, step = ahead[i - 1], ahead[i] - ahead[i - 1]
        for j in range(len(times)):
            crossing = start + step * (limit - before[j]) / (after[j] - before[j])
            first = (sign * (after[j] - limit) >= 0) & (times[j] == np.inf)
            times[j] = crossing if first else times[j]


@dataclass(frozen=True, eq=False)
class Life:
    """Each path's first crossing time, sorted. A path that never crosses is infinite."""

    times: FloatArray

    def quantiles(self, levels: FloatArray) -> FloatArray:
        count = len(self.times)
        return self.times[np.minimum((levels * count).astype(int), count - 1)]

    def probability_within(self, time: float) -> float:
        reached = self.times.searchsorted(min(time, np.finfo(float).max), "right")
        return float(reached / len(self.times))


def sample_quantiles(samples: FloatArray, levels: FloatArray) -> FloatArray:
    """Quantiles along the last axis, taking each sorted sample as the middle of its stratum."""
    below, share = _places(samples.shape[-1], levels.tobytes())
    ordered = np.sort(samples)
    low = ordered.take(below, -1)
    return low + share * (ordered.take(below + 1, -1) - low)


@lru_cache(maxsize=64)
def _places(count: int, levels: bytes) -> tuple[IntArray, FloatArray]:
    place = np.clip(np.frombuffer(levels) * count - 0.5, 0, count - 1)
    below = np.minimum(place.astype(int), count - 2)
    return below, place - below
