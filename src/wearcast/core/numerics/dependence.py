"""How nearly one column is a function of another: the share of its variance that is left over."""

import numpy as np

from wearcast.core.arrays import FloatArray


def unexplained_by_line(values: FloatArray, along: FloatArray) -> float:
    """The share that a straight line leaves. The values must vary."""
    return float(1 - np.corrcoef(values, along)[0, 1] ** 2) if np.ptp(along) else 1.0


def unexplained_by_curve(values: FloatArray, along: FloatArray) -> float:
    """The share that a smooth curve leaves, judged from neighbours. The values must vary."""
    # Ties are shuffled, or rows in time order would look smooth along a column that hardly varies.
    order = np.lexsort((np.random.default_rng(0).random(len(along)), along))
    return float(np.mean(np.diff(values[order]) ** 2) / (2 * values.var()))
