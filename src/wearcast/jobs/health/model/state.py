"""Where each running unit stands: its health, its rate, and which of its sensors look wrong."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.jobs.health.model.index import QUICK, STEADY, Wear, WearIndex
from wearcast.jobs.health.model.runs import Runs, sample_rows
from wearcast.jobs.health.model.trends import local_lines

_CLEAR = 3.0  # In standard errors.


@dataclass(frozen=True, eq=False)
class UnitStates:
    """An entry, or a row with an entry per sensor, for each unit at its last reading.

    Health is 1 less the index of wear, and `worn` says that it is clearly below 1. `moved` is how
    far each wearing sensor has gone towards failure, in standard deviations of its noise, and
    `silent` marks those with no recent reading. `unfamiliar` marks the watched sensors that are far
    outside all that the failed units showed.
    """

    last_reading: FloatArray
    health: FloatArray
    worn: BoolArray
    rate: FloatArray
    rate_error: FloatArray
    moved: FloatArray
    silent: BoolArray
    unfamiliar: BoolArray


def health_at(wear: Wear, index: WearIndex, rows: IntArray) -> tuple[FloatArray, FloatArray]:
    """Health as these rows alone read, and as smoothed over the readings up to each."""
    levels, weights = wear.trends(QUICK, rows)[0], index.weights
    alone = wear.runs.values[rows] - wear.starts(rows)
    return 1 - np.where(np.isnan(alone), levels, alone) @ weights, 1 - levels @ weights


def unit_states(wear: Wear, index: WearIndex, watched: Runs, which: IntArray) -> UnitStates:
    runs, weights = wear.runs, index.weights
    # Missing sensors are inferred from how the sensors move together, which takes many rows.
    rows = np.union1d(sample_rows(runs.fails, 3000), runs.last)
    last, failed = rows.searchsorted(runs.last[which]), runs.fails[rows]
    alone, health = (each[last] for each in health_at(wear, index, rows))
    levels, rates, silent = wear.trends(STEADY, rows)
    levels, rates, silent = levels[last], rates[last], silent[last]
    noise = np.sqrt(weights @ wear.noise @ weights) or np.nan  # With no sensor there is no index.
    errors = [_standard_errors(runs, run, STEADY * wear.warning) for run in which]
    level_error, rate_error = noise * np.reshape(errors, (-1, 2)).T

    smoothed = local_lines(watched, QUICK * wear.warning, rows)[0]
    low, high = np.fmin.reduce(smoothed[failed]), np.fmax.reduce(smoothed[failed])
    margin = np.maximum((high - low) / 2, _CLEAR)
    return UnitStates(
        last_reading=alone,
        health=health,
        worn=levels @ weights > _CLEAR * level_error,
        rate=-rates @ weights,
        rate_error=rate_error,
        moved=levels * np.sign(index.change),
        silent=silent,
        unfamiliar=(smoothed[last] < low - margin) | (smoothed[last] > high + margin),
    )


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
