"""The laws that a forecast averages over, and what is believed before any reading is seen.

Times are in records: 0 at the first reading and 1 at the last.
"""

import math
from functools import lru_cache

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.kalman import laws
from wearcast.kalman.mixture import Prior, ratio_grid

_ = np.array
# Curvature must be earned: the more a law bends, and above all upward, the smaller its weight.
_CATALOGUE: tuple[tuple[laws.Law, list[float]], ...] = (
    (laws.Constant(), [10]),
    (laws.Linear(), [15]),
    (laws.Power(_([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.3, 1.8])), [0.4, 0.6, 1, 2, 3, 6, 0.7, 0.3]),
    (laws.PowerTail(_([0.3, 0.3, 0.5, 0.5]), _([0.08, 0.25, 0.3, 0.7])), [6, 6, 6, 6]),
    (laws.Asymptotic(_([0.12, 0.25, 0.45, 0.8, 1.5, 3])), [0.03, 0.2, 1.4, 4, 9, 13]),
    (laws.Exponential(_([0.25, 0.4, 0.65, 1.1, 2.5])), [0.04, 0.2, 0.5, 1, 1.6]),
    (laws.SpeedUp(_([2.5, 5] * 3), _([0.55, 0.55, 0.75, 0.75, 0.9, 0.9])), [0.3] * 6),
)
NAMES = np.array([law.name for law, weights in _CATALOGUE for _weight in weights])
WEIGHTS = np.concatenate([weights for _law, weights in _CATALOGUE], dtype=float)
WEIGHTS /= WEIGHTS.sum()
SPEED_UPS = np.equal(NAMES, "speed_up")
_FIRST = np.sort(np.unique(NAMES, return_index=True)[1])
RATIOS = ratio_grid((-2, -0.5, 1, 2.5, 4), (-1, 0.5, 2, 3.5, 5, 6.5, 8))
# The cells, by law and ratio, of a straight line whose level wanders far more than the noise.
RANDOM_WALKS = np.outer(NAMES == "linear", RATIOS[:, 1] >= 1)

# The typical noise and wanders as shares of the readings' range, and the log spread about each.
SCATTER = np.log([0.03, 0.08, 0.14])
SCATTER_SPREAD = np.array([1.5, 1.2, 1.3])
SIZE_SPREAD = 2.0
TURN = 0.17
# Many things wear at a rate that holds, in small random steps. This hypothesis has that weight.
STEADY = 0.8
STEADY_SCATTER = np.log([0.025, 0.14, 0.015])
STEADY_SPREAD = np.array([1.5, 0.6, 1.0])
STEADY_TURN = 0.14
# A law may raise the rate to at most this many times the present one.
_MOST_GROWTH = 2.0


def past_moves(time: FloatArray, lead: float) -> FloatArray:
    """Each law's move between readings. `lead` is the asset's age at its first reading."""
    shapes = _shapes(time, lead)
    return shapes[1:] - shapes[:-1]


def future_moves(time: FloatArray, lead: float) -> FloatArray:
    """Each law's move over steps from the last reading on."""
    moves, steps = past_moves(time, lead), time[1:] - time[:-1]
    return np.minimum(moves, (_MOST_GROWTH / steps[0] * steps)[:, None] * moves[0])


def _shapes(time: FloatArray, lead: float) -> FloatArray:
    """A column per law, scaled so that its size is the change over the record. That of a
    speed-up is the change had there been none, which is what sisters can be compared with."""
    time = np.concatenate(([0.0, 1.0], time))[:, None]
    age = (time + lead) / (1 + lead)
    columns = [law.shape(age if "power" in law.name else time) for law, _weights in _CATALOGUE]
    shapes = np.concatenate(columns, axis=1)
    change = shapes[1] - shapes[0]
    return shapes[2:] / np.where((change > 0) & ~SPEED_UPS, change, 1)


@lru_cache(maxsize=1024)
def default_priors(readings: int, weight: float = 1.0) -> tuple[Prior, Prior]:
    """The fewer the readings, the more of their range may be noise."""
    noisier = np.array([math.log1p(4 / max(readings - 1, 1) ** 2), 0, 0])
    size, spread = np.zeros(len(NAMES)), np.full(len(NAMES), SIZE_SPREAD)
    straight = np.where(NAMES == "linear", math.log(weight * STEADY), -np.inf)
    return (
        Prior(np.log(weight * WEIGHTS), size, spread, SCATTER + noisier, SCATTER_SPREAD, TURN),
        Prior(straight, size, spread, STEADY_SCATTER + noisier, STEADY_SPREAD, STEADY_TURN),
    )


def likeliest(weights: FloatArray) -> str:
    """The name of the family of laws with the most weight."""
    return str(NAMES[_FIRST[np.add.reduceat(weights, _FIRST).argmax()]])
