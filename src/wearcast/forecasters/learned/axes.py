"""The horizons and probabilities at which the network answers, and the scale of its answers.

Time is counted in the asset's time unit, which is usually the length of its record. A change is
counted from the last reading in its value unit, which is usually the range of its readings.
"""

import numpy as np

from wearcast.core.arrays import FloatArray

HORIZONS = np.array(
    [
        *(0, 0.015, 0.05, 0.1, 0.17, 0.26, 0.37, 0.5, 0.66, 0.85),
        *(1.08, 1.36, 1.7, 2.15, 2.75, 3.6, 5, 7.5, 12, 25),
    ]
)
PROBABILITIES = np.array([0.01, 0.05, 0.13, 0.27, 0.5, 0.73, 0.87, 0.95, 0.99])
# What is forecast: a reading, the true level, and the highest and lowest true level until then.
READING, LEVEL, HIGHEST, LOWEST = range(4)
# The names that the network can give to a record's shape, in the order of its outputs. This is not
# the registry in kalman/laws.py: the weights fix this list, and a law added there does not join it.
LABELS = ("constant", "linear", "power", "power_tail", "asymptotic", "exponential", "speed_up")
RATE_UNIT = 0.2


def change_unit(horizons: FloatArray) -> FloatArray:
    """A modest change at each horizon. The network works on asinh(change / this)."""
    return 0.06 + 0.4 * horizons


def compressed(change: FloatArray, horizons: FloatArray = HORIZONS) -> FloatArray:
    """Changes on the network's scale, on which small ones are linear and large ones logarithmic."""
    return asinh(change / change_unit(horizons).astype(change.dtype))


def asinh(x: FloatArray) -> FloatArray:
    """Several times as fast as np.arcsinh, which has no vector instructions on most processors."""
    size = np.minimum(np.abs(x), 1e9)
    size += np.sqrt(size * size + 1)
    return np.copysign(np.log(size, out=size), x, out=size)
