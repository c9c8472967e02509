"""Wider error bars for rows that come in time order.

Neighbouring rows of a log share their errors, and later rows drift away from earlier ones. The
model's own variance is then too small. So it is refitted on the earlier rows and asked for the ones
that follow, and the variance is scaled by what those forecasts needed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray

_FEWEST_ROWS = 20
_ORIGINS, _HORIZON = (4 / 8, 5 / 8, 6 / 8, 7 / 8), 1 / 4  # as shares of the rows
_MOST_SCORED = 100  # rows after each origin
_MARGIN = 1.5  # on the variance, since four overlapping stretches understate the next one's errors

# (how many first rows to train on, rows to predict) -> errors, their variances as the model gives
# them, and the `novelty` of each row
Refit = Callable[[int, slice], tuple[FloatArray, FloatArray, FloatArray]]


@dataclass(frozen=True)
class SerialWidening:
    """A reading's variance grows by `excess` times itself.

    If the residuals are not autocorrelated, only extrapolation is at fault. The excess then applies
    only where the function's variance is above `familiar`, the most at any training row. So data
    that is merely sorted keeps its error bars within its own range.
    """

    excess: float = 0.0
    familiar: float = 0.0

    def of(self, variance: FloatArray) -> FloatArray:
        return self.excess * novelty(variance, self.familiar)


def novelty(variance: FloatArray, familiar: float) -> FloatArray:
    """From 0 where the function's variance is `familiar` or less, to 1 where it is twice that."""
    return np.clip(variance / familiar - 1, 0, 1) if familiar else np.ones(len(variance))


def is_autocorrelated(columns: FloatArray) -> bool:
    """Whether any column's lag-one correlation is over 3.5 standard errors above zero."""
    centred = columns - columns.mean(axis=0)
    lagged, whole = np.sum(centred[1:] * centred[:-1], axis=0), np.sum(centred**2, axis=0)
    return len(columns) >= _FEWEST_ROWS and bool(np.any(lagged * len(columns) ** 0.5 > 3.5 * whole))


def forward_excess(rows: int, refit: Refit, everywhere: bool) -> float:
    """The extra share of variance with which 90 % intervals would have held the later rows."""
    ratios = []
    for origin in _ORIGINS:
        first, last = int(origin * rows), min(int((origin + _HORIZON) * rows), rows)
        errors, variances, new = refit(
            first, slice(first, last, (last - first) // _MOST_SCORED + 1)
        )
        ratios += list((errors**2 / variances)[everywhere | (new > 0.5)])
    if len(ratios) < 5:
        return 0.0
    return max(_MARGIN * float(np.quantile(ratios, 0.9)) / 1.645**2 - 1, 0.0)
