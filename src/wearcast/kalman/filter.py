"""A continuous-time Kalman filter around a law, compiled.

Over a step in which the law's shape moves by `move`:

    level   += size * move + level wander
    size    += rate wander                 (the rate is size times the law's slope)
    reading  = level + noise

The covariance of (level, size) is kept factored, as [[p, p l], [p l, p l^2 + d]], and p and d are
only ever sums and ratios of positive terms, so no variance can turn negative. The start is exactly
diffuse: the first reading sets the level, and the first size is carried as an unknown coefficient
(de Jong's augmented filter), to which the caller may give any prior.
"""

from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.compiled import compiled


class Sweep(NamedTuple):
    """The filter's end state, in units of the noise variance, for each (variances, law) pair.

    With b the first size, minus twice the log likelihood is `log_determinant` plus
    `squares - 2 b cross + b^2 information`. The last level is `level + b level_gain`, and the last
    size is `size + b size_gain`.
    """

    squares: FloatArray
    cross: FloatArray
    information: FloatArray
    log_determinant: FloatArray
    level: FloatArray
    level_gain: FloatArray
    size: FloatArray
    size_gain: FloatArray
    level_variance: FloatArray  # p
    size_on_level: FloatArray  # l
    size_variance: FloatArray  # d


def sweep(
    value: FloatArray,
    moves: FloatArray,
    level_time: FloatArray,
    rate_time: FloatArray,
    level_wander: FloatArray,
    rate_wander: FloatArray,
) -> Sweep:
    """Filter one series under every law and every pair of variances.

    `moves` and `level_time` have a row per step between readings and a column per law. The wanders
    are variances over the noise variance, per unit of `level_time` and of `rate_time`.
    """
    out = np.zeros((len(Sweep._fields), len(level_wander), moves.shape[1]))
    _sweep(value, moves, level_time, rate_time, level_wander, rate_wander, out)
    return Sweep(*out)


@compiled
def _advance(
    p: float, slope: float, d: float, move: float, level_step: float, size_step: float
) -> tuple[float, float, float]:
    """The factors one step later. The determinant is expanded by Cauchy-Binet, into squares."""
    bridge = level_step + size_step * move * move / 12
    whole, half = 1 + slope * move, 1 + slope * move / 2
    after = p * whole * whole + (d + size_step / 4) * move * move + bridge
    covariance = p * whole * slope + (d + size_step / 2) * move
    determinant = (
        p * (d + bridge * slope * slope + size_step * half * half)
        + d * (bridge + size_step * move * move / 4)
        + bridge * size_step
    )
    return after, covariance / after, determinant / after


@compiled
def _sweep(
    value: FloatArray,
    moves: FloatArray,
    level_time: FloatArray,
    rate_time: FloatArray,
    level_wander: FloatArray,
    rate_wander: FloatArray,
    out: FloatArray,
) -> None:
    steps, laws = moves.shape
    # Separate fresh arrays tell the compiler that nothing overlaps, so that it works on many laws
    # at once.
    squares, cross, information = np.empty(laws), np.empty(laws), np.empty(laws)
    level, level_gain = np.empty(laws), np.empty(laws)
    size, size_gain = np.empty(laws), np.empty(laws)
    p, slope, d, product = np.empty(laws), np.empty(laws), np.empty(laws), np.empty(laws)
    for v in range(len(level_wander)):
        for k in range(laws):
            squares[k] = cross[k] = information[k] = level_gain[k] = size[k] = slope[k] = d[k] = 0.0
            p[k] = size_gain[k] = product[k] = 1.0
            level[k] = value[0]
        for i in range(steps):
            reading, wander, size_step = (
                value[i + 1],
                level_wander[v],
                rate_wander[v] * rate_time[i],
            )
            for k in range(laws):
                move = moves[i, k]
                before, lean, d[k] = _advance(
                    p[k], slope[k], d[k], move, wander * level_time[i, k], size_step
                )
                weight = 1 / (before + 1)
                gain = before * weight
                miss = reading - level[k] - size[k] * move
                pull = level_gain[k] + size_gain[k] * move
                squares[k] += weight * miss * miss
                cross[k] += weight * miss * pull
                information[k] += weight * pull * pull
                product[k] *= weight
                level[k], level_gain[k] = reading - weight * miss, weight * pull
                size[k] += gain * lean * miss
                size_gain[k] -= gain * lean * pull
                p[k], slope[k] = gain, lean
            if i % 24 == 23 or i == steps - 1:
                for k in range(laws):
                    out[3, v, k] -= np.log(product[k])
                    product[k] = 1.0
        for k in range(laws):
            out[0, v, k], out[1, v, k], out[2, v, k] = squares[k], cross[k], information[k]
            out[4, v, k], out[5, v, k] = level[k], level_gain[k]
            out[6, v, k], out[7, v, k] = size[k], size_gain[k]
            out[8, v, k], out[9, v, k], out[10, v, k] = p[k], slope[k], d[k]
