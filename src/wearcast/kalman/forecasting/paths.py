"""Sample paths from a mixture: each path takes its own law, variances and state."""

import math

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled
from wearcast.core.numerics.draws import Draws
from wearcast.kalman.forecasting.mixture import Mixture

# Each path scales its rate's process noise by a lognormal factor with this log standard deviation.
_ROUGHNESS = 1.1


def draw_paths(
    posterior: Mixture, moves: FloatArray, ahead: FloatArray, draws: Draws, experience: float = 1.0
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Paths, and each one's noise and present rate, in record units.

    `moves` has a row per step of `ahead`. `experience` is the length of time behind the forecast,
    which sisters may make longer than the record. Process noise grows with the log of age, so that
    it adds as much from ten such lengths to twenty as from one to two.
    """
    cells = _sample_cells(posterior.weight, draws.ranks("kalman cell"))
    law, ratios = cells[1], np.exp(posterior.filtered.ratios)
    state = _draw_states(posterior, ratios, cells, draws.normal("kalman start", 5))
    paths = _walk(state, law, moves, ahead, experience, draws.normal("kalman walk", 3 * len(moves)))
    size, noise = state[1], state[2]
    return paths, noise, size * moves[0].take(law) / ahead[1]


@compiled
def _sample_cells(weight: FloatArray, ranks: IntArray) -> IntArray:
    """Each path's hypothesis, law and ratio, by systematic sampling in the order of `ranks`."""
    cells, count = np.empty((3, len(ranks)), np.int64), len(ranks)
    taken, total = 0, 0.0
    for h in range(weight.shape[0]):
        for k in range(weight.shape[1]):
            for v in range(weight.shape[2]):
                total += weight[h, k, v] * count
                while taken < count and not total <= taken + 0.5:
                    j = ranks[taken]
                    cells[0, j], cells[1, j], cells[2, j] = h, k, v
                    taken += 1
    return cells


@compiled
def _draw_states(
    posterior: Mixture, ratios: FloatArray, cells: IntArray, normal: FloatArray
) -> FloatArray:
    """Each path's state at the last reading, drawn from the posterior in its cell.

    The state's rows are the level, the size, the standard deviations of the noise and of the
    level's and the rate's process noise, and the prior's `rate_change`.
    """
    end, state = posterior.filtered.end, np.empty((6, cells.shape[1]))
    for j in range(cells.shape[1]):
        h, k, v = cells[0, j], cells[1, j], cells[2, j]
        noise_factor = math.exp(posterior.log_noise_spread[h, k, v] * normal[0, j])
        roughness = math.exp(_ROUGHNESS * normal[4, j])
        noise = math.exp(posterior.log_noise[h, k, v]) * noise_factor
        first_std = posterior.size_spread[h, k, v] * noise_factor
        first = posterior.size[h, k, v] + first_std * normal[1, j]
        error = noise * math.sqrt(end.level_variance[v, k]) * normal[2, j]
        size = end.size[v, k] + first * end.size_gain[v, k] + end.size_on_level[v, k] * error
        size += noise * math.sqrt(end.size_variance[v, k]) * normal[3, j]
        rate_process = noise * ratios[v, 2]
        state[0, j] = end.level[v, k] + first * end.level_gain[v, k] + error
        state[1, j], state[2, j] = size, noise
        state[3, j], state[4, j] = noise * ratios[v, 1], rate_process * roughness
        state[5, j] = posterior.rate_changes[h] * roughness
    return state


@compiled
def _walk(
    state: FloatArray,
    law: IntArray,
    moves: FloatArray,
    ahead: FloatArray,
    experience: float,
    normal: FloatArray,
) -> FloatArray:
    """Carry each path's level and size through the state equation. The result is times x paths."""
    count = len(law)
    paths = np.empty((len(moves) + 1, count))
    # The inner loop writes to fresh arrays only, so that it can work on many paths at once.
    level, size, move = np.empty(count), np.empty(count), np.empty(count)
    level_process, rate_process, rate_change = state[3], state[4], state[5]
    for j in range(count):
        paths[0, j] = level[j] = state[0, j]
        size[j] = state[1, j]
    for i in range(len(moves)):
        clock = experience * math.log((experience + ahead[i + 1]) / (experience + ahead[i]))
        step, relative_step = math.sqrt(clock), math.sqrt(clock / experience)
        for j in range(count):
            move[j] = moves[i, np.uint64(law[j])]
        for_change, for_rate, for_level = normal[3 * i], normal[3 * i + 1], normal[3 * i + 2]
        for j in range(count):
            x = rate_change[j] * relative_step * for_change[j]
            # x + sqrt(1 + x^2) is exp(asinh(x)): a factor as likely to halve as to double.
            later = size[j] * (x + math.sqrt(1 + x * x)) + rate_process[j] * step * for_rate[j]
            shock = level_process[j] * math.sqrt((abs(move[j]) + clock) / 2) * for_level[j]
            level[j] += (size[j] + later) / 2 * move[j] + shock
            size[j] = later
        for j in range(count):
            paths[i + 1, j] = level[j]
    return paths
