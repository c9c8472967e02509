"""A forecast as joint sample paths, and the life that they imply."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import FloatArray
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
        left = np.clip(self.ahead.searchsorted(ahead, "right") - 1, 0, len(self.ahead) - 2)
        share = (ahead - self.ahead[left]) / (self.ahead[left + 1] - self.ahead[left])
        before = self.paths[left]
        return before + share[:, None] * (self.paths[left + 1] - before)

    def readings(self, ahead: FloatArray, draws: Draws) -> FloatArray:
        """Sample readings: the paths with noise."""
        return self.levels(ahead) + self.noise * draws.normal("reading", 1)[0]

    def life(self, limit: float, rising: bool) -> "Life":
        """When each path first reaches the limit."""
        reached = self.paths >= limit if rising else self.paths <= limit
        step, path = reached.argmax(axis=0), np.arange(reached.shape[1])
        last = np.maximum(step - 1, 0)
        before, after = self.paths[last, path], self.paths[step, path]
        share = (limit - before) / np.where(step > 0, after - before, np.inf)
        crossing = self.ahead[last] + share * (self.ahead[step] - self.ahead[last])
        return Life(np.sort(np.where(reached[step, path], crossing, np.inf)))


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
    count = samples.shape[-1]
    ordered, place = np.sort(samples), np.clip(levels * count - 0.5, 0, count - 1)
    below = np.minimum(place.astype(int), count - 2)
    low = ordered[..., below]
    return low + (place - below) * (ordered[..., below + 1] - low)
