"""How rough a record is, whatever its trend."""

import math

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.compiled import compiled


def bends(time: FloatArray, value: FloatArray) -> FloatArray:
    """Each inner reading's distance to the line through its neighbours, scaled so that on a
    straight line it is distributed as the size of the noise."""
    distances = np.empty(max(len(time) - 2, 0))
    _bends(time, value, distances)
    return distances


@compiled
def _bends(time: FloatArray, value: FloatArray, distances: FloatArray) -> None:
    for i in range(len(distances)):
        width = time[i + 2] - time[i]
        share = (time[i + 1] - time[i]) / width if width > 0 else 0.5
        miss = value[i + 1] - value[i] - share * (value[i + 2] - value[i])
        distances[i] = abs(miss) / math.sqrt(1 + share * share + (1 - share) * (1 - share))
