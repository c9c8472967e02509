"""Averaging the filter over laws and variances by their evidence.

Everything here is in record units: the readings span one unit of time and one unit of value. Three
standard deviations describe a record: that of the noise, and those of the process noise of the
level and of the rate over the whole record. A grid covers the ratios of the last two to the first,
and the noise itself is integrated out by Laplace's method.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.numerics.compiled import compiled
from wearcast.kalman.filter import Sweep, sweep

# No model is exactly right, so a long record counts as at most this many independent readings.
_MOST_EVIDENCE = 400.0
# Running in follows no law: the level has more process noise over the first tenth of a record.
_RUN_IN = 0.1


def ratio_grid(level: Sequence[float], rate: Sequence[float]) -> FloatArray:
    """Rows of the three log deviations, less the noise's. Where one process noise dwarfs the other,
    the smaller makes no difference, so such rows are left out."""
    return np.array([(0.0, a, b) for a in level for b in rate if -4.5 <= b - a <= 6])


@dataclass(frozen=True, eq=False)
class Filtered:
    """One series after the filter's pass under each law (a column of `moves`) and each ratio."""

    time: FloatArray
    value: FloatArray
    moves: FloatArray
    ratios: FloatArray
    end: Sweep
    size: FloatArray  # the best first size, and the sum of squares that it leaves
    residual: FloatArray
    least_noise: float  # the least log noise that the gauge's rounding allows

    @classmethod
    def of(
        cls,
        time: FloatArray,
        value: FloatArray,
        moves: FloatArray,
        ratios: FloatArray,
        rounding: float = 0.0,
    ) -> "Filtered":
        process = np.exp(2 * ratios.T[1:], order="C")
        end = sweep(value, moves, _level_time(time, moves), time[1:] - time[:-1], *process)
        size = end.cross / (end.information + 1e-300)
        residual = np.maximum(end.squares - size * end.cross, 1e-12)
        return cls(
            time,
            value,
            moves,
            ratios,
            end,
            size,
            residual,
            math.log(rounding) if rounding else -1e3,
        )


def _level_time(time: FloatArray, moves: FloatArray) -> FloatArray:
    """The level's process noise grows half with time and half with the damage done."""
    clock = time - 2 * _RUN_IN * np.exp(time / -_RUN_IN)
    return (np.abs(moves) + (clock[1:] - clock[:-1])[:, None]) / 2


class Prior(NamedTuple):
    """One hypothesis about a record.

    The first three fields have an entry per law: its log weight, and a normal prior on its size.
    The next two are a normal prior on the three log deviations. `rate_change` is how much more the
    log rate may change, over one more record length, than the readings have shown.
    """

    laws: FloatArray
    size: FloatArray
    size_spread: FloatArray
    log_deviations: FloatArray
    deviation_spread: FloatArray
    rate_change: FloatArray | float


@dataclass(frozen=True, eq=False)
class Mixture:
    """Arrays over (hypothesis, law, ratio). The size and the log noise are normal in each cell."""

    filtered: Filtered
    rate_changes: FloatArray
    weight: FloatArray
    log_noise: FloatArray
    log_noise_spread: FloatArray
    size: FloatArray
    size_spread: FloatArray
    laws: FloatArray  # each law's total weight


def weigh(filtered: Filtered, priors: Sequence[Prior], depth: float = 7.0) -> Mixture:
    """Cells that cannot come within `depth` of the best log weight are passed over."""
    end, steps = filtered.end, len(filtered.moves)
    cells = np.zeros((5, len(priors), filtered.moves.shape[1], len(filtered.ratios)))
    rate_changes = np.empty(cells.shape[1:3])
    temper = 1 / (1 + steps / _MOST_EVIDENCE)
    log_variance, best = np.log(filtered.residual / max(steps, 1)), -np.inf
    fits = (filtered.size, filtered.residual, log_variance, end.information, end.log_determinant)
    for number, prior in enumerate(priors):
        best = _weigh(
            *fits,
            filtered.ratios,
            filtered.least_noise,
            steps,
            temper,
            *prior[:5],
            cells,
            number,
            best,
            depth,
        )
        rate_changes[number] = prior.rate_change
    laws = np.zeros(cells.shape[2])
    _normalise(cells[0], best, laws)
    return Mixture(filtered, rate_changes, cells[0], cells[1], cells[2], cells[3], cells[4], laws)


@compiled
def _normalise(weight: FloatArray, best: float, laws: FloatArray) -> None:
    """Turn log weights into weights, in place, and total them by law."""
    total = 0.0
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


@compiled
def _weigh(
    fitted: FloatArray,
    residuals: FloatArray,
    log_variance: FloatArray,
    information: FloatArray,
    log_determinant: FloatArray,
    ratios: FloatArray,
    least_noise: float,
    steps: int,
    temper: float,
    laws: FloatArray,
    size: FloatArray,
    size_spread: FloatArray,
    log_deviations: FloatArray,
    deviation_spread: FloatArray,
    cells: FloatArray,
    number: int,
    best: float,
    depth: float,
) -> float:
    """Fill in one hypothesis's cells, and give the best log weight so far."""
    for v in range(len(ratios)):
        # Given the ratios, the priors on the deviations are one normal prior on the log noise.
        tight = centre = misfit = 0.0
        for j in range(3):
            precision, gap = 1 / deviation_spread[j] ** 2, log_deviations[j] - ratios[v, j]
            tight += precision
            centre += precision * gap
            misfit += precision * gap * gap - math.log(precision)
        centre /= tight
        misfit -= tight * centre * centre
        for k in range(len(laws)):
            cells[0, number, k, v] = -np.inf
            least = log_determinant[v, k] + steps * (1 + log_variance[v, k])
            if not laws[k] - (temper * least + misfit) / 2 > best - depth:
                continue
            known, residual = information[v, k], residuals[v, k]
            free = steps - 1 if known > 0 else steps
            s = (free * log_variance[v, k] + tight * centre) / (2 * free + tight)
            fit = residual * math.exp(-2 * s)
            for _ in range(3):
                step = (fit - free - tight * (s - centre)) / (2 * fit + tight)
                if abs(step) < 0.03:
                    break
                s += min(max(step, -1.5), 1.5)
                fit = residual * math.exp(-2 * s)
            if s < least_noise:
                s, fit = least_noise, residual * math.exp(-2 * least_noise)
            known *= fit / residual
            widen, miss = 1 + size_spread[k] ** 2 * known, fitted[v, k] - size[k]
            deviance = log_determinant[v, k] + fit + 2 * steps * s + miss * miss * known / widen
            penalty = misfit + tight * (s - centre) ** 2 + math.log(widen * (2 * fit + tight))
            cells[0, number, k, v] = laws[k] - (temper * deviance + penalty) / 2
            best = max(best, cells[0, number, k, v])
            cells[1, number, k, v] = s
            cells[2, number, k, v] = 1 / math.sqrt(2 * (fit if s > least_noise else steps) + tight)
            cells[3, number, k, v] = fitted[v, k] - miss / widen
            cells[4, number, k, v] = size_spread[k] / math.sqrt(widen)
    return best
