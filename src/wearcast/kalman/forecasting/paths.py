"""Sample paths from a mixture: each path takes its own law, variances and state."""

import math

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled
from wearcast.core.numerics.draws import Draws
from wearcast.kalman.forecasting.mixture import Mixture

# Each path scales its rate's process noise by a lognormal factor with this log standard deviation.
_ROUGHNESS = 1.1

# The rows of the paths' starting state.
_LEVEL, _SIZE, _NOISE, _LEVEL_PROCESS, _RATE_PROCESS, _RATE_CHANGE = range(6)


def draw_paths(
    posterior: Mixture,
    moves: FloatArray,
    ahead: FloatArray,
    draws: Draws,
    known: float = 1.0,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Paths, and each one's noise and present rate, in record units.

    `moves` has a row per step of `ahead`. `known` is the length of experience behind the forecast,
    which sisters may make longer than the record. Process noise grows with the log of age, so that
    it adds as much from ten such lengths to twenty as from one to two.
    """
    filtered, steps = posterior.filtered, len(moves)
    picked = _pick(posterior.weight, draws.ranks("kalman cell"))
    paths, state = np.empty((steps + 1, draws.count)), np.empty((_RATE_CHANGE + 1, draws.count))
    _start(
        (posterior.log_noise, posterior.log_noise_spread, posterior.size, posterior.size_spread),
        posterior.rate_changes,
        filtered.end[4:],
        np.exp(filtered.ratios),
        picked,
        draws.normal("kalman start", 5),
        state,
    )
    rate = state[_SIZE] * moves[0].take(picked[1]) / ahead[1]
    _walk(paths, state, picked[1], moves, ahead, known, draws.normal("kalman walk", 3 * steps))
    return paths, state[_NOISE], rate


@compiled
def _pick(weight: FloatArray, ranks: IntArray) -> IntArray:
    """Systematic sampling. For each path: its hypothesis, law and ratio."""
    picked, count = np.empty((3, len(ranks)), np.int64), len(ranks)
    taken, total = 0, 0.0
    for h in range(weight.shape[0]):
        for k in range(weight.shape[1]):
            for v in range(weight.shape[2]):
                total += weight[h, k, v] * count
                while taken < count and not total <= taken + 0.5:
                    j = ranks[taken]
                    picked[0, j], picked[1, j], picked[2, j] = h, k, v
                    taken += 1
    return picked


@compiled
def _start(
    cells: tuple[FloatArray, ...],
    rate_changes: FloatArray,
    end: tuple[FloatArray, ...],
    ratios: FloatArray,
    picked: IntArray,
    z: FloatArray,
    state: FloatArray,
) -> None:
    log_noise, log_noise_spread, first_size, first_size_spread = cells
    level, level_gain, last_size, size_gain, level_variance, size_on_level, size_variance = end
    for j in range(picked.shape[1]):
        h, k, v = picked[0, j], picked[1, j], picked[2, j]
        surprise, rough = (
            math.exp(log_noise_spread[h, k, v] * z[0, j]),
            math.exp(_ROUGHNESS * z[4, j]),
        )
        noise = math.exp(log_noise[h, k, v]) * surprise
        first = first_size[h, k, v] + first_size_spread[h, k, v] * surprise * z[1, j]
        miss = noise * math.sqrt(level_variance[v, k]) * z[2, j]
        size = last_size[v, k] + first * size_gain[v, k] + size_on_level[v, k] * miss
        size += noise * math.sqrt(size_variance[v, k]) * z[3, j]
        rate_process = noise * ratios[v, 2]
        state[_LEVEL, j] = level[v, k] + first * level_gain[v, k] + miss
        state[_SIZE, j], state[_NOISE, j] = size, noise
        state[_LEVEL_PROCESS, j], state[_RATE_PROCESS, j] = (
            noise * ratios[v, 1],
            rate_process * rough,
        )
        state[_RATE_CHANGE, j] = rate_changes[h, k] * rough


@compiled
def _walk(
    paths: FloatArray,
    state: FloatArray,
    law: IntArray,
    moves: FloatArray,
    ahead: FloatArray,
    known: float,
    normal: FloatArray,
) -> None:
    count = len(law)
    # The inner loop writes to fresh arrays only, so that it can work on many paths at once.
    level, size, move = np.empty(count), np.empty(count), np.empty(count)
    level_process, rate_process = state[_LEVEL_PROCESS], state[_RATE_PROCESS]
    rate_change = state[_RATE_CHANGE]
    for j in range(count):
        paths[0, j] = level[j] = state[_LEVEL, j]
        size[j] = state[_SIZE, j]
    for i in range(len(moves)):
        clock = known * math.log((known + ahead[i + 1]) / (known + ahead[i]))
        step, relative_step = math.sqrt(clock), math.sqrt(clock / known)
        for j in range(count):
            move[j] = moves[i, np.uint64(law[j])]
        first, second, third = normal[3 * i], normal[3 * i + 1], normal[3 * i + 2]
        for j in range(count):
            x = rate_change[j] * relative_step * first[j]
            # x + sqrt(1 + x^2) is exp(asinh(x)): a factor as likely to halve as to double.
            later = size[j] * (x + math.sqrt(1 + x * x)) + rate_process[j] * step * second[j]
            shock = level_process[j] * math.sqrt((abs(move[j]) + clock) / 2) * third[j]
            level[j] += (size[j] + later) / 2 * move[j] + shock
            size[j] = later
        for j in range(count):
            paths[i + 1, j] = level[j]
