"""The network's answer for one asset, and the sample paths that it implies."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.draws import strata
from wearcast.core.forecast import Forecast
from wearcast.core.notes import Note
from wearcast.forecasters.learned.axes import (
    HIGHEST,
    HORIZONS,
    LEVEL,
    LOWEST,
    PROBABILITIES,
    READING,
    change_unit,
)

SCORES = np.array([NormalDist().inv_cdf(p) for p in PROBABILITIES])
_FOR_EVER = 1e7  # Past the last horizon, each quantile goes straight on to this one.
_KNOTS = np.append(HORIZONS, _FOR_EVER)
_MIDDLE = slice(len(SCORES) // 2, len(SCORES) // 2 + 1)


@dataclass(frozen=True, eq=False)
class QuantileForecast:
    """`changes` go by series, horizon and probability, and count from the reading `last`.

    `unit` is negative for a signal whose damage is a fall. `rate` and `noise` are in the user's
    own units.
    """

    changes: FloatArray
    last: float
    unit: float
    time_unit: float
    rate: FloatArray
    noise: float
    details: Mapping[str, object]
    notes: tuple[Note, ...] = ()

    def sampled(self, count: int) -> Forecast:
        """Each path keeps to one quantile. Life comes from the highest and lowest levels, so it
        allows for a signal that touches its limit and turns back."""
        spread, changes = _spread(count), self.changes.astype(float)
        paths = (self.last + self.unit * changes).reshape(-1, len(SCORES)) @ spread
        paths = paths.reshape(len(changes), len(_KNOTS), count)
        highest, lowest = (HIGHEST, LOWEST) if self.unit > 0 else (LOWEST, HIGHEST)
        return Forecast(
            _KNOTS * self.time_unit,
            paths[LEVEL],
            np.full(count, self.noise),
            self.rate @ spread,
            self.details,
            self.notes,
            paths[READING],
            paths[highest],
            paths[lowest],
        )


def decoded(
    outputs: FloatArray, irreversible: FloatArray, scatter: FloatArray, clock_error: FloatArray
) -> FloatArray:
    """The network's quantiles as plain changes, by asset, series, horizon and probability.

    `scatter` is the standard deviation that averaging took out of the readings, and `clock_error`
    that of the logarithm of the asset's acceleration factor.
    """
    changes = np.sinh(outputs.clip(-12, 12)) * change_unit(HORIZONS).astype(np.float32)[:, None]
    if scatter.any():
        changes[:, READING] = _widened(changes[:, READING], scatter[:, None, None] * SCORES)
    if clock_error.any():
        worn = np.abs(changes[..., _MIDDLE] - changes[:, :, :1, _MIDDLE])
        changes[:] = _widened(changes, worn * np.expm1(clock_error[:, None, None, None] * SCORES))
    slope = np.sort(changes[:, :, -1] - changes[:, :, -2]) / np.diff(HORIZONS[-2:])
    far = changes[:, :, -1] + slope * (_FOR_EVER - HORIZONS[-1])
    changes = np.concatenate([changes, far[:, :, None].astype(np.float32)], axis=2)
    level, highest, lowest = changes[:, LEVEL], changes[:, HIGHEST], changes[:, LOWEST]
    changes[irreversible, : LEVEL + 1] = np.maximum.accumulate(
        changes[irreversible, : LEVEL + 1], 2
    )
    highest[:, 0] = lowest[:, 0] = level[:, 0]
    np.maximum.accumulate(np.maximum(highest, level), axis=1, out=highest)
    np.minimum.accumulate(np.minimum(lowest, level), axis=1, out=lowest)
    return changes


def _widened(quantiles: FloatArray, more: FloatArray) -> FloatArray:
    """With an independent error added, whose own quantiles are `more`."""
    median = quantiles[..., _MIDDLE]
    return median + np.sign(SCORES) * np.hypot(quantiles - median, more)


@lru_cache(maxsize=4)
def _spread(count: int) -> FloatArray:
    """The matrix that interpolates the quantiles, in normal scores, at `count` even strata."""
    scores = strata(count)
    left = np.clip(SCORES.searchsorted(scores) - 1, 0, len(SCORES) - 2)
    share = (scores - SCORES[left]) / np.diff(SCORES)[left]
    matrix = np.zeros((len(SCORES), count))
    matrix[left, np.arange(count)], matrix[left + 1, np.arange(count)] = 1 - share, share
    return matrix
