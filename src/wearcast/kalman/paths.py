"""Sample paths from a mixture: each path takes its own law, variances and state."""

import math

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.compiled import compiled
from wearcast.core.draws import Draws
from wearcast.kalman.mixture import Posterior, level_time

# Some futures are calmer than the past and some far rougher: the log spread of that factor.
_ROUGHNESS = 1.1
# Wear runs away more often than it stops. Paths whose draw is above the onset speed up for a while,
# the more so the more their rate may turn, or has been seen to wander.
_ONSET = 1.0
_RUN_AWAY_BY_TURN = 4.5
_RUN_AWAY_BY_WANDER = 2.6
# A few readings can only hint at an upward curve, so the hint widens the fast side of the band.
_RUN_AWAY_BY_HINT = 130.0


def draw(
    posterior: Posterior,
    moves: FloatArray,
    ahead: FloatArray,
    draws: Draws,
    known: float = 1.0,
    hint: float = 0.0,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Paths, and each one's noise and present rate, in record units.

    `moves` has a row per step of `ahead`. `known` is the length of experience behind the
    forecast, which sisters may make longer than the record. Wander runs on the log of age, so that
    it adds as much from ten such lengths to twenty as from one to two. `hint` is how far the
    readings suggest an upward curve that they cannot confirm.
    """
    filtered, steps = posterior.filtered, len(moves)
    cell, law, ratio, hypothesis = _pick(posterior.weight, draws.ranks("kalman cell"))
    z = draws.normal("kalman start", 6)
    surprise = np.exp(posterior.log_noise_spread.take(cell) * z[0])
    noise = np.exp(posterior.log_noise.take(cell)) * surprise
    first = posterior.size.take(cell) + posterior.size_spread.take(cell) * surprise * z[1]
    paths, size = np.empty((steps + 1, draws.count)), np.empty(draws.count)
    _start(*filtered.end[4:], ratio, law, first, noise * z[2], noise * z[3], paths[0], size)
    rate = size * moves[0].take(law) / ahead[1]
    clock, onset = known * np.log1p(ahead / known), np.exp(ahead / -known)
    clock, onset = clock[1:] - clock[:-1], onset[:-1] - onset[1:]
    rough, wander = np.exp(_ROUGHNESS * z[4]), np.exp(filtered.ratios.T)
    turn, rate_wander = posterior.turns[hypothesis, law], noise * wander[2].take(ratio)
    unsteady = rate_wander / (rate_wander + np.abs(size))
    by_turn = _RUN_AWAY_BY_TURN + _RUN_AWAY_BY_HINT * hint
    growth = np.maximum(z[5] - _ONSET, 0) * (by_turn * turn + _RUN_AWAY_BY_WANDER * unsteady)
    _walk(
        paths,
        size,
        law,
        moves,
        np.sqrt(level_time(moves, clock)),
        np.sqrt(clock),
        noise * wander[1].take(ratio),
        rate_wander * rough,
        turn * rough / math.sqrt(known),
        growth,
        onset,
        draws.normal("kalman walk", 3 * steps),
    )
    return paths, noise, rate


@compiled
def _pick(weight: FloatArray, ranks: IntArray) -> IntArray:
    """Systematic sampling. For each path: its cell's flat index, law, ratio and hypothesis."""
    picked, count = np.empty((4, len(ranks)), np.int64), len(ranks)
    cell, taken, total = 0, 0, 0.0
    for h in range(weight.shape[0]):
        for k in range(weight.shape[1]):
            for v in range(weight.shape[2]):
                total += weight[h, k, v] * count
                while taken < count and not total <= taken + 0.5:
                    j = ranks[taken]
                    picked[0, j], picked[1, j], picked[2, j], picked[3, j] = cell, k, v, h
                    taken += 1
                cell += 1
    return picked


@compiled
def _start(
    level: FloatArray,
    level_gain: FloatArray,
    size: FloatArray,
    size_gain: FloatArray,
    level_variance: FloatArray,
    size_on_level: FloatArray,
    size_variance: FloatArray,
    ratio: IntArray,
    law: IntArray,
    first_size: FloatArray,
    level_shock: FloatArray,
    size_shock: FloatArray,
    levels: FloatArray,
    sizes: FloatArray,
) -> None:
    for j in range(len(law)):
        v, k = ratio[j], law[j]
        miss = math.sqrt(level_variance[v, k]) * level_shock[j]
        levels[j] = level[v, k] + first_size[j] * level_gain[v, k] + miss
        sizes[j] = size[v, k] + first_size[j] * size_gain[v, k] + size_on_level[v, k] * miss
        sizes[j] += math.sqrt(size_variance[v, k]) * size_shock[j]


@compiled
def _walk(
    paths: FloatArray,
    size: FloatArray,
    law: IntArray,
    moves: FloatArray,
    level_root: FloatArray,
    rate_root: FloatArray,
    level_wander: FloatArray,
    rate_wander: FloatArray,
    turn: FloatArray,
    growth: FloatArray,
    onset: FloatArray,
    normal: FloatArray,
) -> None:
    count = len(size)
    move, root = np.empty(count), np.empty(count)
    for i in range(len(moves)):
        for j in range(count):
            move[j], root[j] = moves[i, law[j]], level_root[i, law[j]]
        before, after, step = paths[i], paths[i + 1], rate_root[i]
        first, second, third = normal[3 * i], normal[3 * i + 1], normal[3 * i + 2]
        for j in range(count):
            x = turn[j] * step * first[j] + growth[j] * onset[i]
            # x + sqrt(1 + x^2) is exp(asinh(x)): a factor as likely to halve as to double.
            later = size[j] * (x + math.sqrt(1 + x * x)) + rate_wander[j] * step * second[j]
            after[j] = before[j] + (size[j] + later) / 2 * move[j]
            after[j] += level_wander[j] * root[j] * third[j]
            size[j] = later
