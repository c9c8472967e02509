"""How rough a record is, whatever its trend."""

import numpy as np

from wearcast.core.arrays import FloatArray


def bends(time: FloatArray, value: FloatArray) -> FloatArray:
    """Each inner reading's distance to the line through its neighbours, scaled so that on a
    straight line it is distributed as the size of the noise."""
    width = time[2:] - time[:-2]
    share = np.divide(time[1:-1] - time[:-2], width, np.full(len(width), 0.5), where=width > 0)
    miss = value[1:-1] - value[:-2] - share * (value[2:] - value[:-2])
    return np.abs(miss) / np.sqrt(1 + share**2 + (1 - share) ** 2)
