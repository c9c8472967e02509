"""A continuous-time Kalman filter and smoother around a law, compiled.

Over a step in which the law's shape moves by `move`:

    level   += size * move + process noise of the level
    size    += process noise of the rate    (the rate is size times the law's slope)
    reading  = level + noise

The covariance of (level, size) is kept factored, as L D L' = [[p, p s], [p s, p s^2 + d]]: p is the
level's variance, s the slope of the size on the level, and d the size's variance given the level.
Both variances are only ever sums and ratios of positive terms, so neither can turn negative.

The start is exactly diffuse. In `filter_grid` the first reading sets the level, and the first size
is carried as an unknown coefficient (de Jong's augmented filter), which may be given any prior.
"""

from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.numerics.compiled import compiled

# No variance is ever subtracted from another, so a start this vague is diffuse to the last digit.
_DIFFUSE = 1e60


class FilterEnd(NamedTuple):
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
    size_on_level: FloatArray  # s
    size_variance: FloatArray  # d


class LevelStates(NamedTuple):
    """The state at every reading, with its factored covariance in units of the noise variance."""

    level: FloatArray
    size: FloatArray
    level_variance: FloatArray  # p
    size_on_level: FloatArray  # s
    size_variance: FloatArray  # d


def estimate_states(
    value: FloatArray,
    precision: FloatArray,
    moves: FloatArray,
    level_steps: FloatArray,
    size_steps: FloatArray,
    *,
    forward: bool = False,
) -> LevelStates:
    """Smooth one series under one law or, with `forward`, filter it from past readings only.

    `precision` is 1 for an ordinary reading and 0 for one to pass over. The last three arrays have
    an entry per step; the last two are process variances, in units of the noise variance.
    """
    out = np.empty((len(value), len(LevelStates._fields)))
    _filter_forward(value, precision, moves, level_steps, size_steps, out)
    if not forward:
        _smooth_backward(moves, level_steps, size_steps, out)
    return LevelStates(*out.T)


@compiled
def _predict(
    p: float, slope: float, d: float, move: float, level_step: float, size_step: float
) -> tuple[float, float, float]:
    """The factors one step later. The determinant is expanded by Cauchy-Binet, into squares.

    `bridge` is the variance that the step adds to the level, given the size at both its ends.
    """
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
def filter_grid(
    value: FloatArray,
    moves: FloatArray,
    level_time: FloatArray,
    rate_time: FloatArray,
    level_process: FloatArray,
    rate_process: FloatArray,
) -> FloatArray:
    """Filter one series under every law and pair of variances, and stack `FilterEnd`'s fields.

    `moves` and `level_time` have a row per step between readings and a column per law. The process
    variances are in units of the noise variance, per unit of `level_time` and of `rate_time`.
    """
    steps, laws = moves.shape
    out = np.zeros((11, len(level_process), laws))
    # Separate fresh arrays tell the compiler that nothing overlaps, so that it works on many laws
    # at once.
    squares, cross, information = np.empty(laws), np.empty(laws), np.empty(laws)
    level, level_gain = np.empty(laws), np.empty(laws)
    size, size_gain = np.empty(laws), np.empty(laws)
    p, slope, d, product = np.empty(laws), np.empty(laws), np.empty(laws), np.empty(laws)
    for v in range(len(level_process)):
        for k in range(laws):
            squares[k] = cross[k] = information[k] = level_gain[k] = size[k] = slope[k] = d[k] = 0.0
            p[k] = size_gain[k] = product[k] = 1.0
            level[k] = value[0]
        for i in range(steps):
            reading, process = value[i + 1], level_process[v]
            size_step = rate_process[v] * rate_time[i]
            for k in range(laws):
                move = moves[i, k]
                predicted, new_slope, d[k] = _predict(
                    p[k], slope[k], d[k], move, process * level_time[i, k], size_step
                )
                weight = 1 / (predicted + 1)  # This is the precision of the innovation.
                gain = predicted * weight
                innovation = reading - level[k] - size[k] * move
                regressor = level_gain[k] + size_gain[k] * move  # The first size's part in it.
                squares[k] += weight * innovation * innovation
                cross[k] += weight * innovation * regressor
                information[k] += weight * regressor * regressor
                product[k] *= weight
                level[k], level_gain[k] = reading - weight * innovation, weight * regressor
                size[k] += gain * new_slope * innovation
                size_gain[k] -= gain * new_slope * regressor
                p[k], slope[k] = gain, new_slope
            # Logarithms are slow, so one is taken of the product of many weights.
            if i % 24 == 23 or i == steps - 1:
                for k in range(laws):
                    out[3, v, k] -= np.log(product[k])
                    product[k] = 1.0
        for k in range(laws):
            out[0, v, k], out[1, v, k], out[2, v, k] = squares[k], cross[k], information[k]
            out[4, v, k], out[5, v, k] = level[k], level_gain[k]
            out[6, v, k], out[7, v, k] = size[k], size_gain[k]
            out[8, v, k], out[9, v, k], out[10, v, k] = p[k], slope[k], d[k]
    return out


@compiled
def _filter_forward(
    value: FloatArray,
    precision: FloatArray,
    moves: FloatArray,
    level_steps: FloatArray,
    size_steps: FloatArray,
    out: FloatArray,
) -> None:
    level, size, p, slope, d = value[0], 0.0, _DIFFUSE, 0.0, _DIFFUSE
    for i in range(len(value)):
        if i:
            p, slope, d = _predict(p, slope, d, moves[i - 1], level_steps[i - 1], size_steps[i - 1])
            level += size * moves[i - 1]
        p /= 1 + precision[i] * p
        correction = precision[i] * p * (value[i] - level)
        level += correction
        size += slope * correction
        out[i, 0], out[i, 1], out[i, 2], out[i, 3], out[i, 4] = level, size, p, slope, d


@compiled
def _add_outer(
    p: float, slope: float, d: float, weight: float, level: float, size: float
) -> tuple[float, float, float]:
    """The factors once `weight` times the outer product of (level, size) is added."""
    after, across = p + weight * level * level, size - slope * level
    share = weight / after
    return after, slope + share * level * across, d + share * p * across * across


@compiled
def _smooth_backward(
    moves: FloatArray, level_steps: FloatArray, size_steps: FloatArray, out: FloatArray
) -> None:
    """Rauch, Tung and Striebel's pass, in place, with no subtraction of variances.

    Take P for the filtered covariance, W for the step's process noise carried back to its start,
    and V for the smoothed covariance carried back likewise. For 2 x 2 matrices, with S = P + W,

        gain G = (det(P) I + P adj(W)) / det(S)
        smoothed covariance = G V G' + (det(W) P + det(P) W) / det(S)
    """
    for i in range(len(moves) - 1, -1, -1):
        move, size_step = moves[i], size_steps[i]
        p, slope, d = out[i, 2], out[i, 3], out[i, 4]
        next_p, _, next_d = _predict(p, slope, d, move, level_steps[i], size_step)
        bridge = level_steps[i] + size_step * move * move / 12
        per_det = 1 / (next_p * next_d)
        share_of_w, half = p * d * per_det, 1 + slope * move / 2
        from_rate = size_step * p * half * per_det
        g10 = size_step * (p * slope * half + d * move / 2) * per_det
        g00, g01 = share_of_w + from_rate, bridge * p * slope * per_det + from_rate * move / 2
        g11 = share_of_w + bridge * (p * slope * slope + d) * per_det + g10 * move / 2

        size_error = out[i + 1, 1] - out[i, 1]
        level_error = out[i + 1, 0] - out[i + 1, 1] * move - out[i, 0]
        out[i, 0] += g00 * level_error + g01 * size_error
        out[i, 1] += g10 * level_error + g11 * size_error

        # `own` is det(W) / det(S), the share of P in the smoothed covariance.
        own, next_slope = bridge * size_step * per_det, out[i + 1, 3]
        back = 1 - next_slope * move
        first, second = g00 * back + g01 * next_slope, g10 * back + g11 * next_slope
        # The tiny start keeps the first division finite when the step has no process noise.
        p, slope, d = _add_outer(own * p + 1e-300, slope, own * d, out[i + 1, 2], first, second)
        p, slope, d = _add_outer(p, slope, d, out[i + 1, 4], g01 - g00 * move, g11 - g10 * move)
        p, slope, d = _add_outer(p, slope, d, share_of_w * bridge, 1.0, 0.0)
        p, slope, d = _add_outer(p, slope, d, share_of_w * size_step, -move / 2, 1.0)
        out[i, 2], out[i, 3], out[i, 4] = p, slope, d
