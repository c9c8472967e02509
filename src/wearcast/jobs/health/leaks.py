"""Columns that give the answer away: they could only have been filled in after the failure."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.jobs.health.runs import Runs

# A column is a function of a quantity if that leaves no more than this share of its variance.
_NEARLY, _EXACTLY = 0.005, 1e-4
_FLAG_LEVELS = 5


def what_it_reveals(runs: Runs, values: FloatArray) -> str | None:
    """What a column tells of the failed runs that was not known at the time, if anything."""
    rows = np.flatnonzero(runs.failed[runs.run] & np.isfinite(values))
    values, age, left = values[rows], runs.age[rows], runs.left[rows]
    if len(np.unique(runs.run[rows])) < 3 or not np.ptp(values):
        return None
    # Where lives are all about as long, a mere clock follows the remaining life too.
    by_age, by_left = _roughness(values, age), _roughness(values, left)
    linear = _off_line(values, left) < min(_NEARLY, _off_line(values, age) / 10)
    if linear or by_left < min(_EXACTLY, by_age / 10) or _is_countdown_flag(values, left):
        return "the remaining life"
    if _roughness(values, age / np.maximum(age + left, 1e-300)) < min(_EXACTLY, by_age / 10):
        return "the share of life used"
    if np.ptp(age + left) and _off_line(values, age + left) < _EXACTLY:
        return "the length of the life"
    return None


def _roughness(values: FloatArray, along: FloatArray) -> float:
    """The share of the variance that lies between neighbours, when sorted `along` a quantity."""
    return float(np.mean(np.diff(values[along.argsort(kind="stable")]) ** 2) / (2 * values.var()))


def _off_line(values: FloatArray, along: FloatArray) -> float:
    return float(1 - np.corrcoef(values, along)[0, 1] ** 2) if np.ptp(along) else 1.0


def _is_countdown_flag(values: FloatArray, left: FloatArray) -> bool:
    """Whether a few levels, such as "fails within 30 days", cut the remaining life cleanly."""
    levels = np.unique(values)
    if len(levels) > _FLAG_LEVELS:
        return False
    spans = np.array(sorted((left[values == v].min(), left[values == v].max()) for v in levels))
    return bool((spans[1:, 0] > spans[:-1, 1]).all())
