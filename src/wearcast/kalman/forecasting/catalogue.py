"""The curves that a forecast averages over: their prior weights, and how far each moves.

The arrays here have an entry for each curve: each of the variants of each registered law.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.numerics.compiled import compiled
from wearcast.kalman.forecasting.mixture import Prior, ratio_grid
from wearcast.kalman.laws import LAWS, Family, Variants

_USED = [(family, family.variants) for family in LAWS.values() if family.variants]


def _per_curve(value: Callable[[Family, Variants], Any]) -> np.ndarray:
    return np.concatenate([np.broadcast_to(value(f, v), len(v.weights)) for f, v in _USED])


NAMES = _per_curve(lambda family, _: family.name)
TRENDING = _per_curve(lambda family, _: family.size is not None)
SPEED_UPS = _per_curve(lambda _, variants: variants.speed_up)
FROM_NEW = _per_curve(lambda _, variants: variants.from_new)
LEAST_RATES = _per_curve(lambda _, variants: variants.least_rate)
# The logarithms of the level's and of the rate's process noise, over the noise of a reading.
RATIOS = ratio_grid((-2, -0.5, 1, 2.5, 4), (-1, 0.5, 2, 3.5, 5, 6.5, 8))
_WEIGHTS = _per_curve(lambda _, variants: variants.weights)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
_FIRST = np.sort(np.unique(NAMES, return_index=True)[1])  # The first curve of each law.
_SIZE_SPREAD = 2.0  # The prior standard deviation of a record's change, over the readings' range.


class RecordKind(NamedTuple):
    """A prior for one kind of record; see `Prior`.

    `deviations` are the typical standard deviations of the noise and of the two process noises, as
    shares of the readings' range. `spread` is the standard deviation of the log of each.
    """

    laws: FloatArray
    deviations: tuple[float, float, float]
    spread: FloatArray
    rate_change: float


# Most records follow a law loosely. Many wear at a steady rate, in small random steps. Some follow
# a law exactly, and those may as well speed up as slow down.
LOOSE = RecordKind(_WEIGHTS, (0.03, 0.08, 0.14), np.array([1.5, 1.2, 1.3]), 0.17)
STEADY = RecordKind(
    0.8 * _per_curve(lambda _, variants: variants.steady_weight),
    (0.025, 0.14, 0.015),
    np.array([1.5, 0.6, 1.0]),
    0.14,
)
EXACT = RecordKind(
    0.3 * _WEIGHTS * _per_curve(lambda _, variants: variants.exact_weight_factor),
    (0.04, 0.005, 0.015),
    np.array([1.2, 1.0, 1.0]),
    0.17,
)
OVERALL = LOOSE.laws + STEADY.laws + EXACT.laws  # Each curve's weight over all kinds of record.
OVERALL /= OVERALL.sum()


def shapes(age: FloatArray) -> FloatArray:
    """A row for each age, in record lengths, and a column for each curve."""
    laws = (family.law(*map(np.array, variants.parameters)) for family, variants in _USED)
    return np.hstack([law.shape(age[:, None]) for law in laws])


@lru_cache(maxsize=1024)
def default_priors(readings: int, weight: float = 1.0) -> tuple[Prior, ...]:
    """The fewer the readings, the more of their range may be noise or process noise."""
    noisier = np.array([1 + 8 / max(readings - 1, 1) ** 2, 1 + 4 / readings, 1])
    with np.errstate(divide="ignore"):
        return tuple(
            Prior(np.log(weight * odds), 0.0, _SIZE_SPREAD, np.log(noisier * usual), spread, change)
            for odds, usual, spread, change in (LOOSE, STEADY, EXACT)
        )


def likeliest_law(weights: FloatArray) -> str:
    """The name of the law whose curves have the most weight."""
    return str(NAMES[_FIRST[np.add.reduceat(weights, _FIRST).argmax()]])


# The table's ages are 0, and then each a quarter of a per cent past the last, from a millionth of
# a record to ten thousand. Between and beyond them the laws are taken as straight.
_YOUNGEST, _STEP = 1e-6, math.log(10) / 900
_AGES = np.concatenate([[0], _YOUNGEST * np.exp(_STEP * np.arange(9001))])
_SHAPES = shapes(_AGES)

# A law may raise the rate to at most this many times the present one.
_MOST_GROWTH = 3.0


def law_moves(time: FloatArray, first_age: float) -> FloatArray:
    """A row per step and a column per curve, with bounds on the rates past time 1.

    Times are in record lengths, and `first_age` is the asset's age at its first reading. Each law
    is scaled so that its size is the change over the record. A speed-up's size is the change had
    there been none, so that sisters' sizes can be compared.
    """
    shapes = _look_up(time, first_age, _AGES, _SHAPES, FROM_NEW)
    return _bounded_moves(time, shapes, SPEED_UPS, LEAST_RATES)


@compiled
def _look_up(
    time: FloatArray, first_age: float, ages: FloatArray, table: FloatArray, from_new: BoolArray
) -> FloatArray:
    """Interpolate the shapes at each time, and then at times 0 and 1."""
    shapes = np.empty((len(time) + 2, len(from_new)))
    for i in range(len(shapes)):
        since = time[i] if i < len(time) else float(i - len(time))
        for counts_from_new in (False, True):
            age = (since + first_age) / (1 + first_age) if counts_from_new else since
            position = math.log(age / _YOUNGEST) / _STEP + 1 if age > _YOUNGEST else 0.0
            row = int(position) if position < len(ages) - 2 else len(ages) - 2
            share = (age - ages[row]) / (ages[row + 1] - ages[row])
            for k in range(len(from_new)):
                if from_new[k] == counts_from_new:
                    shapes[i, k] = table[row, k] + share * (table[row + 1, k] - table[row, k])
    return shapes


@compiled
def _bounded_moves(
    time: FloatArray, shapes: FloatArray, speed_up: BoolArray, least_rate: FloatArray
) -> FloatArray:
    """The differences of the shapes. In a forecast, the `first` step's rate bounds them."""
    moves, first = np.empty((len(time) - 1, len(least_rate))), 0
    while first < len(moves) and time[first] < 1 - 1e-9:
        first += 1
    for k in range(len(least_rate)):
        change = shapes[-1, k] - shapes[-2, k]
        scale = 1 / change if change > 0 and not speed_up[k] else 1.0
        for i in range(len(moves)):
            move = (shapes[i + 1, k] - shapes[i, k]) * scale
            if i > first and time[i + 1] > 1 + 1e-9:
                length = time[i + 1] - time[i]
                straight = moves[first, k] * length / (time[first + 1] - time[first])
                move = max(min(move, _MOST_GROWTH * straight), least_rate[k] * straight)
            moves[i, k] = move
    return moves
