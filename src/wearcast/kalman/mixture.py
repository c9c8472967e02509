"""Averaging the filter over laws and variances by their evidence, and drawing paths from that.

Everything here is in record units: the readings span one unit of time and one unit of value.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from wearcast.core.arrays import FloatArray
from wearcast.core.compiled import compiled
from wearcast.core.draws import Draws
from wearcast.kalman.filter import Sweep, sweep

P = dict(share=0.5, temper=1.0, tn=1e9)

# Log ratios of the level's and the rate's wander to the noise, as standard deviations.
_LEVEL, _RATE = (g.ravel() for g in np.meshgrid(np.linspace(-2, 4, 5), np.linspace(-1, 8, 7)))
RATIOS = np.array([np.zeros_like(_LEVEL), _LEVEL, _RATE])


@dataclass(frozen=True)
class Prior:
    """Log weights of the laws; normal priors on the first size, and on the log standard
    deviations of the noise, the level's wander and the rate's wander."""

    laws: FloatArray
    size: FloatArray | float
    size_spread: FloatArray | float
    scatter: FloatArray
    scatter_spread: FloatArray


@dataclass(frozen=True)
class Posterior:
    weight: FloatArray
    log_noise: FloatArray
    log_noise_spread: FloatArray
    end: Sweep
    prior: Prior
    ratios: FloatArray


def level_time(moves, steps):
    return P["share"] * np.abs(moves) + (1 - P["share"]) * steps[:, None]


def weigh(time, value, moves, prior, ratios=RATIOS) -> Posterior:
    steps = np.diff(time)
    end = sweep(value, moves, level_time(moves, steps), steps, *np.exp(2 * ratios[1:]))
    precision = prior.scatter_spread**-2.0
    gaps = prior.scatter[:, None] - ratios
    tight = precision.sum()
    centre = precision @ gaps / tight
    misfit = (precision @ (gaps - centre) ** 2)[:, None]
    centre = centre[:, None]
    info = end.information
    has = info > 0
    best = end.cross / np.where(has, info, 1)
    residual = np.maximum(end.squares - best * end.cross, 1e-12)
    free = len(steps) - has * 1.0
    s = (free * np.log(residual / np.maximum(free, 1)) + tight * centre) / (2 * free + tight)
    for _ in range(3):
        fit = residual * np.exp(-2 * s)
        s = s + np.clip((fit - free - tight * (s - centre)) / (2 * fit + tight), -1.5, 1.5)
    var = np.exp(2 * s)
    fit = residual / var
    widen = 1 + prior.size_spread**2 * info / var
    like = -0.5 * (
        end.log_determinant
        + fit
        + 2 * len(steps) * s
        + np.log(widen)
        + (best - prior.size) ** 2 * info / var / widen
    )
    temper = P["temper"] / (1 + len(steps) / P["tn"])
    log = (
        temper * like
        - 0.5 * (misfit + tight * (s - centre) ** 2 + np.log(2 * fit + tight))
        + prior.laws
    )
    weight = np.exp(log - log.max())
    return Posterior(weight / weight.sum(), s, (2 * fit + tight) ** -0.5, end, prior, ratios)


def draw(post, moves, ahead, draws, turn, stream="kalman"):
    z = draws.normal(stream + " start", 4)
    V, K = post.weight.shape
    cum = post.weight.T.cumsum()
    k, v = np.divmod(
        np.minimum(cum.searchsorted(draws.uniform(stream + " cell", 1)[0]), V * K - 1), V
    )
    cell = v * K + k
    e = Sweep(*(a.ravel()[cell] for a in post.end))
    noise = np.exp(post.log_noise.ravel()[cell] + post.log_noise_spread.ravel()[cell] * z[0])
    m = np.broadcast_to(post.prior.size, K)[k]
    s = np.broadcast_to(post.prior.size_spread, K)[k]
    precision = e.information / noise**2 + s**-2.0
    b = (e.cross / noise**2 + m / s**2) / precision + z[1] / np.sqrt(precision)
    miss = noise * np.sqrt(e.level_variance) * z[2]
    level = e.level + b * e.level_gain + miss
    size = (
        e.size + b * e.size_gain + e.size_on_level * miss + noise * np.sqrt(e.size_variance) * z[3]
    )
    n = len(ahead) - 1
    paths = np.empty((n + 1, draws.count))
    paths[0] = level
    steps = np.diff(ahead)
    slow = np.diff(np.log1p(ahead))
    _walk(
        paths,
        size.copy(),
        k,
        moves,
        np.sqrt(level_time(moves, slow)),
        np.sqrt(slow),
        noise * np.exp(post.ratios[1, v]),
        noise * np.exp(post.ratios[2, v]),
        turn,
        draws.normal(stream + " level", n),
        draws.normal(stream + " rate", n),
        draws.normal(stream + " turn", n),
    )
    return paths, noise, size * moves[0, k] / steps[0]


@compiled
def _walk(paths, size, law, moves, level_root, rate_root, level_wander, rate_wander, turn, a, b, c):
    for i in range(len(moves)):
        for j in range(len(size)):
            k = law[j]
            x = turn * rate_root[i] * c[i, j]
            after = size[j] * (x + np.sqrt(1 + x * x)) + rate_wander[j] * rate_root[i] * b[i, j]
            paths[i + 1, j] = (
                paths[i, j]
                + (size[j] + after) / 2 * moves[i, k]
                + level_wander[j] * level_root[i, k] * a[i, j]
            )
            size[j] = after
