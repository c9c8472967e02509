"""Averaging the filter over laws and variances by their evidence.

Everything here is in record units: the readings span one unit of time and one unit of value. Three
standard deviations describe a record: that of the noise, and those of the process noise of the
level and of the rate over the whole record. A grid covers the ratios of the last two to the first,
and the noise itself is integrated out by Laplace's method.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.numerics.compiled import compiled
from wearcast.kalman.filter import FilterEnd, filter_grid

# No model is exactly right, so a long record counts as at most this many independent readings.
_MOST_EVIDENCE = 400.0
# Running in follows no law: the level has more process noise over the first tenth of a record.
_RUN_IN = 0.1


def ratio_grid(level: Sequence[float], rate: Sequence[float]) -> FloatArray:
    """Rows of the three log deviations, less the noise's. Where one process noise dwarfs the other,
    the smaller makes no difference, so such rows are left out."""
    return np.array([(0.0, a, b) for a in level for b in rate if -4.5 <= b - a <= 6])


class Filtered(NamedTuple):
    """One series after the filter's pass under each ratio and each law."""

    time: FloatArray
    value: FloatArray
    ratios: FloatArray
    end: FilterEnd
    size: FloatArray  # The best first size, by ratio and law.
    residual: FloatArray  # The sum of squares that it leaves.
    log_variance: FloatArray  # The log of that sum for each step.
    least_log_noise: float  # The gauge's rounding allows no less.

    @classmethod
    def of(
        cls,
        time: FloatArray,
        value: FloatArray,
        moves: FloatArray,
        ratios: FloatArray,
        rounding: float = 0.0,
    ) -> "Filtered":
        """`moves` has a column per law. The noise is held to at least `rounding`."""
        process = np.exp(2 * ratios.T[1:], order="C")
        # The level's process noise grows half with time and half with the damage done.
        clock = time - 2 * _RUN_IN * np.exp(time / -_RUN_IN)
        level_time = (np.abs(moves) + (clock[1:] - clock[:-1])[:, None]) / 2
        end = FilterEnd(*filter_grid(value, moves, level_time, time[1:] - time[:-1], *process))
        size = end.cross / (end.information + 1e-300)
        residual = np.maximum(end.squares - size * end.cross, 1e-12)
        log_variance = np.log(residual / max(len(moves), 1))
        least_log_noise = math.log(rounding) if rounding else -1e3
        return cls(time, value, ratios, end, size, residual, log_variance, least_log_noise)


class Prior(NamedTuple):
    """One hypothesis about a record: the laws' weights, and normal priors on the rest."""

    log_weights: FloatArray
    size: float
    size_spread: float
    log_deviations: FloatArray
    deviation_spread: FloatArray
    # How much more the log rate may change, over one more record length, than has been seen.
    rate_change: float


class Mixture(NamedTuple):
    """The posterior by (hypothesis, law, ratio). In a cell, the size and log noise are normal."""

    filtered: Filtered
    rate_changes: FloatArray  # By hypothesis.
    laws: FloatArray  # Each law's total weight.
    weight: FloatArray
    log_noise: FloatArray
    log_noise_spread: FloatArray
    size: FloatArray
    size_spread: FloatArray


def weigh(filtered: Filtered, priors: Sequence[Prior], depth: float = 7.0) -> Mixture:
    """Cells that cannot come within `depth` of the best log weight are passed over."""
    cells, best = np.zeros((5, len(priors), *filtered.size.T.shape)), -np.inf
    temper = 1 / (1 + (len(filtered.time) - 1) / _MOST_EVIDENCE)  # The likelihood's power.
    for hypothesis, prior in enumerate(priors):
        best = _fill_cells(filtered, temper, prior, cells, hypothesis, best, depth)
    laws = _normalise(cells[0], best)
    return Mixture(filtered, np.array([prior.rate_change for prior in priors]), laws, *cells)


@compiled
def _normalise(weight: FloatArray, best: float) -> FloatArray:
    """Turn log weights into weights, in place, and total them by law."""
    total, laws = 0.0, np.zeros(weight.shape[1])
    for h in range(weight.shape[0]):
        for k in range(weight.shape[1]):
            for v in range(weight.shape[2]):
                log = weight[h, k, v]
                weight[h, k, v] = 0.0 if log == -np.inf else math.exp(log - best)
                total += weight[h, k, v]
    for h in range(weight.shape[0]):
        for k in range(weight.shape[1]):
            for v in range(weight.shape[2]):
                weight[h, k, v] /= total
                laws[k] += weight[h, k, v]
    return laws


@compiled
def _fill_cells(
    filtered: Filtered,
    temper: float,
    prior: Prior,
    cells: FloatArray,
    h: int,
    best: float,
    depth: float,
) -> float:
    """Fill in hypothesis h of the `Mixture`'s arrays, with log weights. Returns the best so far."""
    ratios, log_variance, least = filtered.ratios, filtered.log_variance, filtered.least_log_noise
    log_determinant, steps = filtered.end.log_determinant, len(filtered.time) - 1
    for v in range(len(ratios)):
        # Given the ratios, the priors on the deviations are one normal prior on the log noise.
        precision = centre = misfit = 0.0
        for j in range(3):
            part, gap = 1 / prior.deviation_spread[j] ** 2, prior.log_deviations[j] - ratios[v, j]
            precision += part
            centre += part * gap
            misfit += part * gap * gap - math.log(part)
        centre /= precision
        misfit -= precision * centre * centre
        for k, log_weight in enumerate(prior.log_weights):
            cells[0, h, k, v] = -np.inf
            least_deviance = log_determinant[v, k] + steps * (1 + log_variance[v, k])
            if not log_weight - (temper * least_deviance + misfit) / 2 > best - depth:
                continue
            # Newton's method finds the mode s of the log noise. `squares` is in noise variances.
            information, residual = filtered.end.information[v, k], filtered.residual[v, k]
            dof = steps - 1 if information > 0 else steps
            s = (dof * log_variance[v, k] + precision * centre) / (2 * dof + precision)
            squares = residual * math.exp(-2 * s)
            for _ in range(3):
                step = (squares - dof - precision * (s - centre)) / (2 * squares + precision)
                if abs(step) < 0.03:
                    break
                s += min(max(step, -1.5), 1.5)
                squares = residual * math.exp(-2 * s)
            if s < least:
                s, squares = least, residual * math.exp(-2 * least)
            # The size's posterior variance is its prior's over `shrink`.
            information *= squares / residual
            shrink, gap = 1 + prior.size_spread**2 * information, filtered.size[v, k] - prior.size
            deviance = log_determinant[v, k] + squares + 2 * steps * s
            deviance += gap * gap * information / shrink
            penalty = misfit + precision * (s - centre) ** 2
            penalty += math.log(shrink * (2 * squares + precision))
            cells[0, h, k, v] = log_weight - (temper * deviance + penalty) / 2
            best = max(best, cells[0, h, k, v])
            cells[1, h, k, v] = s
            cells[2, h, k, v] = 1 / math.sqrt(2 * (squares if s > least else steps) + precision)
            cells[3, h, k, v] = filtered.size[v, k] - gap / shrink
            cells[4, h, k, v] = prior.size_spread / math.sqrt(shrink)
    return best
