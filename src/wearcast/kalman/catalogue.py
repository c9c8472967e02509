"""The laws that a forecast averages over, and what is believed before any reading is seen.

Times are in records: 0 at the first reading and 1 at the last.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import array

from wearcast.core.arrays import FloatArray
from wearcast.kalman import laws
from wearcast.kalman.mixture import Prior, ratio_grid

TAUS = array([0.12, 0.25, 0.45, 0.8, 1.5, 3])
# Curvature must be earned: the more a law bends, and above all upward, the smaller its weight.
CATALOGUE: tuple[tuple[laws.Law, list[float]], ...] = (
    (laws.Constant(), [10]),
    (laws.Linear(), [15]),
    (
        laws.Power(array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.3, 1.8])),
        [0.4, 0.6, 1, 2, 3, 6, 0.7, 0.3],
    ),
    (laws.PowerTail(array([0.3, 0.3, 0.5, 0.5]), array([0.08, 0.25, 0.3, 0.7])), [6, 6, 6, 6]),
    (laws.Asymptotic(TAUS), [0.03, 0.2, 1.4, 4, 9, 13]),
    (laws.Exponential(array([0.25, 0.4, 0.65, 1.1, 2.5])), [0.04, 0.2, 0.5, 1, 1.6]),
    (
        laws.SpeedUp(array([2.5, 5] * 3 + [8]), array([0.55, 0.55, 0.75, 0.75, 0.9, 0.9, 0.96])),
        [0.3] * 6 + [0.1],
    ),
)
NAMES = np.array([law.name for law, weights in CATALOGUE for _ in weights])
WEIGHTS = np.concatenate([weights for _, weights in CATALOGUE], dtype=float)
WEIGHTS /= WEIGHTS.sum()
SPEED_UPS = np.equal(NAMES, "speed_up")
_FIRST = np.sort(np.unique(NAMES, return_index=True)[1])
RATIOS = ratio_grid((-2, -0.5, 1, 2.5, 4), (-1, 0.5, 2, 3.5, 5, 6.5, 8))

SIZE_SPREAD = 2.0


class Belief(NamedTuple):
    """A kind of record: its weight on each law, its typical noise and wanders as shares of the
    readings' range, the log spread about each of those, and its `turn`, as in `Prior`."""

    laws: FloatArray
    scatter: tuple[float, float, float]
    spread: FloatArray
    turn: float


# Most records follow a law loosely. Many wear at a rate that holds, in small random steps. Some
# follow a law exactly, and those may as well speed up as slow down.
LOOSE = Belief(WEIGHTS, (0.03, 0.08, 0.14), array([1.5, 1.2, 1.3]), 0.17)
STEADY = Belief(0.8 * (NAMES == "linear"), (0.025, 0.14, 0.015), array([1.5, 0.6, 1.0]), 0.14)
EXACT = Belief(
    0.3 * WEIGHTS * np.where(NAMES == "exponential", 8, 1) * np.where(NAMES == "asymptotic", 2, 1),
    (0.04, 0.005, 0.015),
    array([1.2, 1.0, 1.0]),
    0.17,
)
OVERALL = LOOSE.laws + STEADY.laws + EXACT.laws
OVERALL /= OVERALL.sum()


@lru_cache(maxsize=1024)
def default_priors(readings: int, weight: float = 1.0) -> tuple[Prior, ...]:
    """The fewer the readings, the more of their range may be noise."""
    noisier = np.array([1 + 8 / max(readings - 1, 1) ** 2, 1 + 4 / readings, 1])
    size, size_spread = np.zeros(len(NAMES)), np.full(len(NAMES), SIZE_SPREAD)
    with np.errstate(divide="ignore"):
        return tuple(
            Prior(np.log(weight * odds), size, size_spread, np.log(noisier * scatter), spread, turn)
            for odds, scatter, spread, turn in (LOOSE, STEADY, EXACT)
        )


def likeliest(weights: FloatArray) -> str:
    """The name of the family of laws with the most weight."""
    return str(NAMES[_FIRST[np.add.reduceat(weights, _FIRST).argmax()]])
