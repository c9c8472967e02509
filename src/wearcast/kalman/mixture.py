"""Averaging the filter over laws and variances by their evidence.

Everything here is in record units: the readings span one unit of time and one unit of value. The
"scatter" is three log standard deviations: of the noise, of the level's wander over the record, and
of the rate's wander over the record. A grid covers their two ratios, and the noise itself is
integrated out by Laplace's method.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.compiled import compiled
from wearcast.kalman.filter import Sweep, sweep, track

# No model is exactly right, so a long record counts as at most this many independent readings.
_MOST_EVIDENCE = 400.0
# Running in follows no law: the level wanders more over about the first tenth of a record.
_RUN_IN = 0.1


def ratio_grid(level: Sequence[float], rate: Sequence[float]) -> FloatArray:
    """Every pair of log ratios to the noise, as rows of offsets to the scatter."""
    return np.array([(0.0, one, other) for one in level for other in rate])


def level_time(moves: FloatArray, steps: FloatArray) -> FloatArray:
    """The level wanders half with time and half with the damage done."""
    return (np.abs(moves) + steps[:, None]) / 2


@dataclass(frozen=True, eq=False)
class Filtered:
    """One series after the filter's pass under each law (a column of `moves`) and each ratio."""

    time: FloatArray
    value: FloatArray
    moves: FloatArray
    ratios: FloatArray
    end: Sweep

    @classmethod
    def of(
        cls, time: FloatArray, value: FloatArray, moves: FloatArray, ratios: FloatArray
    ) -> "Filtered":
        wanders = np.exp(2 * ratios.T[1:], order="C")
        end = sweep(value, moves, _past_level_time(time, moves), time[1:] - time[:-1], *wanders)
        return cls(time, value, moves, ratios, end)

    def smoothed(self, law: int, ratio: int) -> FloatArray:
        moves, (_, level, rate) = self.moves[:, law].copy(), np.exp(2 * self.ratios[ratio])
        level_steps = level * _past_level_time(self.time, moves[:, None])[:, 0]
        size_steps = rate * np.diff(self.time)
        return track(self.value, np.ones(len(self.value)), moves, level_steps, size_steps).level


def _past_level_time(time: FloatArray, moves: FloatArray) -> FloatArray:
    clock = time - 2 * _RUN_IN * np.exp(time / -_RUN_IN)
    return level_time(moves, clock[1:] - clock[:-1])


class Prior(NamedTuple):
    """One hypothesis. The first three have an entry per law: its log weight, and a normal prior
    on its size. The scatter has a normal prior too. `turn` is how much more the log rate may
    change, over one more record, than the readings have shown."""

    laws: FloatArray
    size: FloatArray
    size_spread: FloatArray
    scatter: FloatArray
    scatter_spread: FloatArray
    turn: FloatArray | float


@dataclass(frozen=True, eq=False)
class Posterior:
    """Arrays over (hypothesis, law, ratio). The size and the log noise are normal in each cell."""

    filtered: Filtered
    turns: FloatArray
    weight: FloatArray
    log_noise: FloatArray
    log_noise_spread: FloatArray
    size: FloatArray
    size_spread: FloatArray

    @property
    def laws(self) -> FloatArray:
        return self.weight.sum(axis=(0, 2))


def weigh(filtered: Filtered, priors: Sequence[Prior]) -> Posterior:
    end, steps = filtered.end, len(filtered.moves)
    cells = np.zeros((5, len(priors), filtered.moves.shape[1], len(filtered.ratios)))
    turns = np.empty(cells.shape[1:3])
    temper = 1 / (1 + steps / _MOST_EVIDENCE)
    for number, prior in enumerate(priors):
        _weigh(*end[:4], filtered.ratios, steps, temper, *prior[:5], cells, number)
        turns[number] = prior.turn
    weight = np.exp(cells[0] - cells[0].max())
    weight /= weight.sum()
    return Posterior(filtered, turns, weight, *cells[1:])


@compiled
def _weigh(
    squares: FloatArray,
    cross: FloatArray,
    information: FloatArray,
    log_determinant: FloatArray,
    ratios: FloatArray,
    steps: int,
    temper: float,
    laws: FloatArray,
    size: FloatArray,
    size_spread: FloatArray,
    scatter: FloatArray,
    scatter_spread: FloatArray,
    cells: FloatArray,
    number: int,
) -> None:
    for v in range(len(ratios)):
        # Given the ratios, the three priors on the scatter are one normal prior on the log noise.
        tight = centre = misfit = 0.0
        for j in range(3):
            precision, gap = 1 / scatter_spread[j] ** 2, scatter[j] - ratios[v, j]
            tight += precision
            centre += precision * gap
            misfit += precision * gap * gap - math.log(precision)
        centre /= tight
        misfit -= tight * centre * centre
        for k in range(len(laws)):
            cells[0, number, k, v] = -np.inf
            if laws[k] == -np.inf:
                continue
            known = information[v, k]
            best, free = (cross[v, k] / known, steps - 1) if known > 0 else (0.0, steps)
            residual = max(squares[v, k] - best * cross[v, k], 1e-12)
            s = (free * math.log(residual / max(free, 1)) + tight * centre) / (2 * free + tight)
            fit = residual * math.exp(-2 * s)
            for _ in range(3):
                step = (fit - free - tight * (s - centre)) / (2 * fit + tight)
                if abs(step) < 0.02:
                    break
                s += min(max(step, -1.5), 1.5)
                fit = residual * math.exp(-2 * s)
            known *= fit / residual
            widen, miss = 1 + size_spread[k] ** 2 * known, best - size[k]
            deviance = log_determinant[v, k] + fit + 2 * steps * s + miss * miss * known / widen
            penalty = misfit + tight * (s - centre) ** 2 + math.log(widen * (2 * fit + tight))
            cells[0, number, k, v] = laws[k] - (temper * deviance + penalty) / 2
            cells[1, number, k, v] = s
            cells[2, number, k, v] = 1 / math.sqrt(2 * fit + tight)
            cells[3, number, k, v] = best - miss / widen
            cells[4, number, k, v] = size_spread[k] / math.sqrt(widen)
