"""A forecast as joint sample paths, and the life that they imply."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.draws import Draws
from wearcast.core.notes import Note


@dataclass(frozen=True, eq=False)
class Forecast:
    """Paths of the true level, at times `ahead` of the last reading.

    `ahead` starts at 0 and rises. `paths` has a row per time and a column per path. `noise` is the
    standard deviation of a reading and `rate` the present rate, each with one entry per path.
    `details` holds what the forecaster chose, and `notes` what it has to tell the user.

    A forecaster may also give, in the shape of `paths`, the readings that would be `observed`, and
    the `highest` and `lowest` level up to each time. Otherwise these follow from the paths.
    """

    ahead: FloatArray
    paths: FloatArray
    noise: FloatArray
    rate: FloatArray
    details: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    observed: FloatArray | None = None
    highest: FloatArray | None = None
    lowest: FloatArray | None = None

    def levels(self, ahead: FloatArray) -> FloatArray:
        """The paths at other times within the grid, joined by straight lines."""
        return self._between(self.paths, ahead)

    def _between(self, paths: FloatArray, ahead: FloatArray) -> FloatArray:
        left = self.ahead[1:-1].searchsorted(ahead, "right")
        share = (ahead - self.ahead[left]) / (self.ahead[left + 1] - self.ahead[left])
        before = paths.take(left, axis=0)
        levels = paths.take(left + 1, axis=0)
        levels -= before
        levels *= share[:, None]
        return np.add(levels, before, out=levels)

    def readings(self, ahead: FloatArray, draws: Draws) -> FloatArray:
        """Sample readings: the paths with noise."""
        if self.observed is not None:
            return self._between(self.observed, ahead)
        return self.levels(ahead) + self.noise * draws.normal("reading", 1)[0]

    def mirrored(self) -> "Forecast":
        """The forecast of the negated signal. Even the noise's draws change sign."""
        flipped = self._each(np.negative)
        flipped["highest"], flipped["lowest"] = flipped["lowest"], flipped["highest"]
        return replace(self, noise=-self.noise, rate=-self.rate, **flipped)

    def shifted(self, by: FloatArray | float) -> "Forecast":
        """Moved by one amount, or by one for each path."""
        return replace(self, **self._each(lambda paths: paths + by))

    def _each(self, change: Callable[[FloatArray], FloatArray]) -> dict[str, Any]:
        series = {name: getattr(self, name) for name in ("paths", "observed", "highest", "lowest")}
        return {name: None if one is None else change(one) for name, one in series.items()}

    def life(self, above: float | None = None, below: float | None = None) -> "Life":
        """When each path first rises to `above` or falls to `below`, in order."""
        return Life(np.sort(self.crossings(above, below)))

    def crossings(self, above: float | None, below: float | None) -> FloatArray:
        """The same times, path by path. A path that never crosses gets an infinite time."""
        columns = np.arange(self.paths.shape[1])
        times = np.full(len(columns), np.inf)
        sides = (above, np.greater_equal, self.highest), (below, np.less_equal, self.lowest)
        for limit, reaches, extreme in sides:
            if limit is None:
                continue
            paths = self.paths if extreme is None else extreme
            row = reaches(paths, limit).argmax(axis=0)
            before, after = paths[row - 1, columns], paths[row, columns]
            with np.errstate(all="ignore"):
                overshoot = (after - limit) / (after - before)
                time = self.ahead[row] - overshoot * (self.ahead[row] - self.ahead[row - 1])
            time[row == 0] = 0.0
            np.minimum(times, time, out=times, where=reaches(after, limit))
        return times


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
