"""The times at which paths are drawn."""

import math

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Signal

_GROWTH = 0.12


def time_grid(signal: Signal, reach: float, stride: float) -> FloatArray:
    """Times from 0 to at least `reach`: even at first, then each about an eighth further.

    The first step is a thirtieth of `stride`, or the usual gap between readings if that is less.
    A longer reach only adds times, so the earlier part of a path stays the same.
    """
    scale = stride / min(max(30, len(signal)), 1000) / _GROWTH
    steps = math.ceil(math.asinh(max(reach, 0) / scale) / _GROWTH + 1e-6)
    return scale * np.sinh(_GROWTH * np.arange(max(steps, 1) + 1))
