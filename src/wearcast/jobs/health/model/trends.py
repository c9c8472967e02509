"""Each sensor's level and rate at each reading, from that reading and earlier ones alone."""

import math

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled
from wearcast.jobs.health.model.runs import Runs

_STALE = 0.05  # A sensor is missing once its readings hold this share of the weight they might.


def local_lines(runs: Runs, memory: float, rows: IntArray) -> tuple[FloatArray, FloatArray]:
    """Levels and rates at the sorted `rows`, from lines fitted with weights exp(-lag / memory).

    This is the Kalman filter of a level and a rate with a fading memory. It is written here,
    apart from `kalman`, because all sensors must share one memory for their weighted sum to be
    the filtered index, and so that one pass serves every fold.
    """
    levels, rates = np.empty((2, len(rows), runs.values.shape[1]))
    values, prior = np.ascontiguousarray(runs.values), 0.25 * memory / runs.step
    _fading_lines(runs.run, runs.age / memory, values, prior, rows, levels, rates)
    return levels, rates / memory


@compiled
def _fading_lines(
    run: IntArray,
    time: FloatArray,
    values: FloatArray,
    prior: float,
    rows: IntArray,
    levels: FloatArray,
    rates: FloatArray,
) -> None:
    """Recursive weighted least squares, on the sums of w, w lag, w lag², w y and w lag y.

    `prior` is the precision with which a run's rate starts at zero. It fades like a reading.
    """
    count, lag, square, total, moment = np.zeros((5, values.shape[1]))
    done, possible = 0, 0.0
    for i in range(len(run)):
        fresh = i == 0 or run[i] != run[i - 1]
        gap = 0.0 if fresh else time[i] - time[i - 1]
        fade = 0.0 if fresh else math.exp(-min(gap, 20.0))
        possible = fade * possible + 1.0
        for k in range(values.shape[1]):
            square[k] = fade * (square[k] + gap * (2 * lag[k] + gap * count[k])) + prior * fresh
            lag[k] = fade * (lag[k] + gap * count[k])
            moment[k] = fade * (moment[k] + gap * total[k])
            count[k], total[k] = fade * count[k], fade * total[k]
            if not math.isnan(values[i, k]):
                count[k] += 1.0
                total[k] += values[i, k]
        while done < len(rows) and rows[done] == i:
            for k in range(values.shape[1]):
                levels[done, k] = rates[done, k] = np.nan
                if count[k] > _STALE * possible:
                    spread = square[k] - lag[k] ** 2 / count[k] + 0.01 * count[k]
                    rate = (lag[k] * total[k] / count[k] - moment[k]) / spread
                    levels[done, k], rates[done, k] = (total[k] + rate * lag[k]) / count[k], rate
            done += 1


def means_so_far(runs: Runs, among: BoolArray, rows: IntArray) -> tuple[FloatArray, FloatArray]:
    """At each of the rows, the mean and the number of its run's readings so far. Only the rows
    that are marked in `among` count."""
    counted = np.flatnonzero(among)
    known = np.isfinite(runs.values[counted])
    since = counted.searchsorted(runs.first[runs.run[rows]])
    until = counted.searchsorted(rows, "right")
    sums, counts = (
        np.vstack([np.zeros(known.shape[1]), each.cumsum(axis=0)])
        for each in (np.where(known, runs.values[counted], 0.0), known)
    )
    counts = counts[until] - counts[since]
    return (sums[until] - sums[since]) / np.maximum(counts, 1), counts
