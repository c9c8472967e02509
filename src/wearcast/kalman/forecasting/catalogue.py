"""The curves that a forecast averages over, and what is believed before any reading is seen.

The arrays here have an entry for each curve: each of the variants of each registered law.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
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
RATIOS = ratio_grid((-2, -0.5, 1, 2.5, 4), (-1, 0.5, 2, 3.5, 5, 6.5, 8))
_WEIGHTS = _per_curve(lambda _, variants: variants.weights)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
_FIRST = np.sort(np.unique(NAMES, return_index=True)[1])  # The first curve of each law.
_SIZE_SPREAD = 2.0  # The prior standard deviation of the change over a record, in its range.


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
    0.8 * _per_curve(lambda _, variants: variants.if_steady),
    (0.025, 0.14, 0.015),
    np.array([1.5, 0.6, 1.0]),
    0.14,
)
EXACT = RecordKind(
    0.3 * _WEIGHTS * _per_curve(lambda _, variants: variants.if_exact),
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
