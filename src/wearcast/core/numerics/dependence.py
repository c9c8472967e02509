"""How nearly one column is a function of another: the share of its variance that is left over."""

import numpy as np

from wearcast.core.arrays import FloatArray


def unexplained_by_line(values: FloatArray, along: FloatArray) -> float:
    """The share that a straight line leaves. The values must vary."""
    return float(1 - np.corrcoef(values, along)[0, 1] ** 2) if np.ptp(along) else 1.0


def unexplained_by_curve(values: FloatArray, along: FloatArray) -> float:
    """The share that a smooth curve leaves: half of von Neumann's ratio. The values must vary."""
    return float(np.mean(np.diff(sorted_along(values, along)) ** 2) / (2 * values.var()))


def sorted_along(values: FloatArray, along: FloatArray) -> FloatArray:
    """Ties are shuffled, or rows in time order would look smooth along a near-constant column."""
    return values[np.lexsort((np.random.default_rng(0).random(len(along)), along))]
