"""Columns that give the answer away: they could only have been filled in after the failure."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.numerics.dependence import unexplained_by_curve, unexplained_by_line
from wearcast.jobs.health.model.runs import Runs

# A column is a function of a quantity if that leaves no more than this share of its variance.
_NEARLY, _EXACTLY = 0.005, 1e-4


def what_it_reveals(runs: Runs, values: FloatArray) -> str | None:
    """What a column tells of the failed runs that was not known at the time, if anything."""
    rows = np.flatnonzero(runs.failed[runs.run] & np.isfinite(values))
    values, age, left = values[rows], runs.age[rows], runs.left[rows]
    if len(np.unique(runs.run[rows])) < 3 or not np.ptp(values):
        return None
    # Where lives are all about as long, a mere clock follows the remaining life too.
    by_age, by_left = unexplained_by_curve(values, age), unexplained_by_curve(values, left)
    linear = unexplained_by_line(values, left) < min(_NEARLY, unexplained_by_line(values, age) / 10)
    monotone = _is_monotone(values, left) and not _is_monotone(values, age)
    if linear or monotone or by_left < min(_EXACTLY, by_age / 10):
        return "the remaining life"
    if unexplained_by_curve(values, age / np.maximum(age + left, 1e-300)) < min(
        _EXACTLY, by_age / 10
    ):
        return "the share of life used"
    if np.ptp(age + left) and unexplained_by_line(values, age + left) < _EXACTLY:
        return "the length of the life"
    return None


def _is_monotone(values: FloatArray, along: FloatArray) -> bool:
    """Whether the values only rise, or only fall, along a quantity, as a capped life or a flag for
    "fails within 30 days" does. Ties are shuffled, so that the order of the rows cannot help."""
    order = np.lexsort((np.random.default_rng(0).random(len(along)), along))
    return bool(np.abs(np.diff(values[order])).sum() < 1.01 * np.ptp(values))
