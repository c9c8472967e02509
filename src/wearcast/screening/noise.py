"""What is ordinary for a record: how much it scatters, and which way it wears."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri, stdtrit

from wearcast.core.arrays import FloatArray
from wearcast.core.compiled import compiled
from wearcast.core.roughness import bends

LONG = 16  # From this many readings, a record shows its own noise even with a few wild ones.
_LENDERS = 5  # The fewest assets whose median noise one or two bad records cannot move.
_MOST_FREEDOM = 30  # Real scatter has heavy tails, so no noise level is trusted beyond this.


@dataclass(frozen=True)
class Noise:
    """A standard deviation, and the degrees of freedom that it is worth.

    `grain` is the least scatter that the gauge could show. Without freedom, `size` is just that.
    """

    size: float = 0.0
    freedom: int = 0
    grain: float = 0.0

    def bar(self, freedom: int, chance: float) -> float:
        """The score that noise alone passes with this chance, given more degrees of freedom."""
        return _student(max(freedom + self.freedom, 1), chance)


def own_noise(time: FloatArray, value: FloatArray) -> Noise:
    """From each reading's distance to the line through its two neighbours.

    The lower third of the distances is used, since each wild reading spoils three of them.
    """
    if len(time) < 3:
        return Noise()
    distances, grain = bends(time, value), _grain(value)
    rank = len(distances) // 3
    distances.partition(rank)
    size = distances.item(rank) / _usual_distance(rank, len(distances))
    return Noise(max(size, grain), min(len(distances) // 2, _MOST_FREEDOM), grain)


def group_noise(noises: Sequence[Noise]) -> Noise:
    """The noise that a group lends to its short records."""
    sizes = sorted(noise.size for noise in noises if noise.freedom)
    if len(sizes) < _LENDERS:
        return Noise()
    return Noise(sizes[len(sizes) // 2], min(len(sizes), _MOST_FREEDOM))


def usable_noise(own: Noise, readings: int, lent: Noise) -> Noise:
    """A long record's own noise; for a short one, whatever its group or its other lives lend."""
    if readings >= LONG:
        return own
    return Noise(max(lent.size, own.grain), lent.freedom, own.grain)


def directions(values: Sequence[FloatArray]) -> list[int]:
    """Which way each record of a group wears, or 0. One too short to tell follows the others."""
    leans = np.array([_lean(value) for value in values])
    lent = leans.mean() / np.sqrt([len(value) + 1 for value in values])
    return np.sign(leans + lent).astype(int).tolist()


def _lean(value: FloatArray) -> float:
    """From -1 to 1: how far rises outnumber falls. A reset or a wild reading is just one vote."""
    if len(value) < 2:
        return 0.0
    # A long lag sees through noise, and a short one through frequent resets.
    longest = min(1 + len(value) // 40, 12 + len(value) // 1000)
    votes = [np.sign(value[lag:] - value[:-lag]).mean() for lag in {1, 1 + longest // 4, longest}]
    return float(sum(votes) / len(votes))


@lru_cache(maxsize=1024)
def _student(freedom: int, chance: float) -> float:
    return -float(stdtrit(freedom, chance))


@lru_cache(maxsize=1024)
def _usual_distance(rank: int, count: int) -> float:
    """The median of that order statistic of absolute standard normal values."""
    return float(ndtri(0.5 + 0.5 * (rank + 0.7) / (count + 0.4)))


@compiled
def _grain(value: FloatArray) -> float:
    """Half a gauge's step, where readings repeat."""
    step, changes = np.inf, 0
    for i in range(1, len(value)):
        change = abs(value[i] - value[i - 1])
        if change > 0:
            changes += 1
            step = change if change < step else step
    if changes == 0 or changes == len(value) - 1:
        return 1e-3 * step if changes else 0.0
    # The only change in a steady record may be a wild reading, not the gauge's step.
    level = abs(value[len(value) // 2])
    return 0.05 * level if changes <= 2 and step > 0.1 * level > 0 else step / 2
