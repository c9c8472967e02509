"""The compiled passes that measure each reading against those around it."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.compiled import compiled

NEIGHBOURS = 8
ODD = 4.0  # The score from which a reading gets a closer look.
WILD = 7.0  # The least score of a wild reading, however well the noise is known.


@dataclass(frozen=True)
class Fit:
    """What the neighbours say of a reading. `leverage` turns their scatter into that of its miss,
    and `score` is the miss in those units."""

    score: float
    expected: float
    scatter: float
    leverage: float
    freedom: float


@compiled
def extremes(value: FloatArray) -> tuple[float, float, float, float]:
    """The two lowest and the two highest distinct values, in order."""
    low = high = value[0]
    for reading in value:
        low, high = reading if reading < low else low, reading if reading > high else high
    next_low, next_high = high, low
    for reading in value:
        next_low = reading if low < reading < next_low else next_low
        next_high = reading if next_high < reading < high else next_high
    return low, next_low, next_high, high


@compiled
def leaps(value: FloatArray) -> tuple[int, int, float]:
    """Where the greatest rise and fall land, in order, and the lesser over any other change."""
    up = down = 1
    for i in range(2, len(value)):
        up = i if value[i] - value[i - 1] > value[up] - value[up - 1] else up
        down = i if value[i] - value[i - 1] < value[down] - value[down - 1] else down
    rise, fall, other = value[up] - value[up - 1], value[down - 1] - value[down], 0.0
    for i in range(1, len(value)):
        if i != up and i != down and abs(value[i] - value[i - 1]) > other:
            other = abs(value[i] - value[i - 1])
    margin = (rise if rise < fall else fall) / other if other else 0.0
    return (up, down, margin) if up < down else (down, up, margin)


@compiled
def fit_neighbours(
    time: FloatArray, value: FloatArray, noise: float, grain: float, fits: FloatArray
) -> bool:
    """Fill in a `Fit` for each reading, and say whether any is odd.

    Two wild readings close together would hide each other, so one neighbour may be left out if it
    is wild too. The first two and the last two never count as such a pair: they may be a step.
    """
    count, any_odd = len(value), False
    for i in range(count):
        stop = i + 1 + NEIGHBOURS // 2
        stop = NEIGHBOURS + 1 if stop <= NEIGHBOURS else stop
        stop = count if stop > count else stop
        first = stop - NEIGHBOURS - 1 if stop > NEIGHBOURS else 0
        miss, scatter, leverage, _ = _line(time, value, first, stop, i, i)
        freedom = stop - first - 3
        if freedom > 3 and abs(miss) > WILD / 2 * noise and abs(miss) > scatter:
            for j in range(first, stop):
                if j != i and 1 < i + j < 2 * count - 3:
                    own, rest, lever, other = _line(time, value, first, stop, i, j)
                    if rest < scatter and other > WILD * (rest if rest > noise else noise):
                        miss, scatter, leverage, freedom = own, rest, lever, stop - first - 4
        scatter = grain if scatter < grain else scatter
        fits[i, 0] = abs(miss) / (scatter * leverage)
        fits[i, 1] = value[i] - miss
        fits[i, 2] = scatter
        fits[i, 3] = leverage
        fits[i, 4] = freedom
        if count > 2 * NEIGHBOURS and abs(miss) < ODD * noise * leverage:
            fits[i, 0] = 0.0
        any_odd |= fits[i, 0] > ODD
    return any_odd


@compiled
def _line(
    time: FloatArray, value: FloatArray, first: int, stop: int, one: int, other: int
) -> tuple[float, float, float, float]:
    """Fit a line to a window without two of its readings (or one, given twice).

    Returns the first one's miss, the scatter, the miss's leverage, and the other's distance.
    """
    n = mean_t = mean_v = tt = tv = vv = 0.0
    for j in range(first, stop):
        if j != one and j != other:
            n += 1
            mean_t += time[j] - time[one]
            mean_v += value[j] - value[one]
    mean_t, mean_v = mean_t / n, mean_v / n
    for j in range(first, stop):
        if j != one and j != other:
            t, v = time[j] - time[one] - mean_t, value[j] - value[one] - mean_v
            tt, tv, vv = tt + t * t, tv + t * v, vv + v * v
    if tt <= 1e-12 * mean_t * mean_t:  # All at one time: they say nothing of any other.
        return -mean_v, np.sqrt(vv / (n - 1)), np.sqrt(1 + 1 / n) if mean_t == 0 else np.inf, 0.0
    slope, far = tv / tt, time[other] - time[one] - mean_t
    # Two readings cannot show their scatter, so all of their change may be scatter.
    scatter = np.sqrt(abs(vv - slope * tv) / (n - 2) if n > 2 else vv / 2)
    distance = abs(value[other] - value[one] - mean_v - slope * far)
    return (
        slope * mean_t - mean_v,
        scatter,
        np.sqrt(1 + 1 / n + mean_t * mean_t / tt),
        distance / np.sqrt(1 + 1 / n + far * far / tt),
    )
