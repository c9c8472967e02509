"""Where each running unit stands: its health, its rate, and which of its sensors look wrong."""

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.jobs.health.model.index import QUICK, STEADY, Wear, WearIndex
from wearcast.jobs.health.model.runs import Runs, sample_rows
from wearcast.jobs.health.model.trends import local_lines

_CLEAR = 3.0  # In standard errors.
_LEADING = 2.0  # A leading sensor has moved by this many standard deviations of its noise.
_MOST_SILENT = 1 / 3  # With more of the index inferred than this, the low end of a life is cut.


class UnitStates:
    """An entry for each of the runs `which`, at its last reading.

    Health is 1 less the index of wear, and `worn` says that it is clearly below 1. The `leading`
    sensors have gone furthest towards failure, the `silent` ones have no recent reading, and the
    `unfamiliar` ones are far outside all that the failed units showed. The life of a unit that is
    `at_risk` may be far shorter than predicted.
    """

    def __init__(self, wear: Wear, index: WearIndex, watched: Runs, which: IntArray) -> None:
        runs, weights, names = wear.runs, index.weights, np.array(wear.runs.names)
        # Missing sensors are inferred from how the sensors move together, which takes many rows.
        rows = np.union1d(sample_rows(runs.fails, 3000), runs.last)
        last, failed = rows.searchsorted(runs.last[which]), runs.fails[rows]
        self.last_reading, self.health = (each[last] for each in health_at(wear, index, rows))
        levels, rates, silent = wear.trends(STEADY, rows)
        levels, rates, silent = levels[last], rates[last], silent[last]
        noise = np.sqrt(weights @ wear.noise @ weights) or np.nan  # No sensors make no index.
        errors = [_standard_errors(runs, run, STEADY * wear.warning) for run in which]
        level_error, self.rate_error = noise * np.reshape(errors, (-1, 2)).T
        self.worn, self.rate = levels @ weights > _CLEAR * level_error, -rates @ weights

        moved = levels * np.sign(index.change)
        self.leading = [names[np.argsort(-row)[: np.sum(row > _LEADING)]][:3] for row in moved]
        self.silent = [names[row] for row in silent]
        self.mostly_silent = silent @ index.shares > _MOST_SILENT
        smoothed = local_lines(watched, QUICK * wear.warning, rows)[0]
        low, high = np.fmin.reduce(smoothed[failed]), np.fmax.reduce(smoothed[failed])
        margin = np.maximum((high - low) / 2, _CLEAR)
        outside = (smoothed[last] < low - margin) | (smoothed[last] > high + margin)
        self.unfamiliar = [np.array(watched.names)[row] for row in outside]
        self.at_risk = (self.health <= 0) | outside.any(axis=1) | self.mostly_silent


def health_at(wear: Wear, index: WearIndex, rows: IntArray) -> tuple[FloatArray, FloatArray]:
    """Health as these rows alone read, and as smoothed over the readings up to each."""
    levels, weights = wear.trends(QUICK, rows)[0], index.weights
    alone = wear.runs.values[rows] - wear.starts(rows)
    return 1 - np.where(np.isnan(alone), levels, alone) @ weights, 1 - levels @ weights


def _standard_errors(runs: Runs, run: int, memory: float) -> tuple[float, float]:
    """Of a run's filtered change since new and of its rate, for readings of unit noise. Both are
    weighted sums of the readings, so each error is the length of its vector of weights."""
    rows = slice(runs.first[run], runs.last[run] + 1)
    lag = runs.age[rows][-1] - runs.age[rows]
    weight = np.exp(-lag / memory)
    weight /= weight.sum()
    centred = lag - weight @ lag
    if not (variance := weight @ centred**2) > 0:
        return np.inf, np.inf
    slope = weight * centred / variance
    level = weight - slope * (weight @ lag)
    return np.sqrt(level @ level + 1 / max(runs.early[rows].sum(), 1)), np.sqrt(slope @ slope)
