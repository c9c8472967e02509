"""Columns that give the answer away: they could only have been filled in after the failure."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.numerics.dependence import (
    sorted_along,
    unexplained_by_curve,
    unexplained_by_line,
)
from wearcast.jobs.health.model.runs import Runs

# A column is a function of a quantity if that leaves no more than this share of its variance.
_NEARLY, _EXACTLY = 0.005, 1e-4


def what_it_reveals(runs: Runs, values: FloatArray) -> str | None:
    """What a column tells of the failed runs that was not known at the time, if anything."""
    rows = np.flatnonzero(runs.fails & np.isfinite(values))
    values, age, remaining = values[rows], runs.age[rows], runs.remaining[rows]
    if len(np.unique(runs.run[rows])) < 3 or not np.ptp(values):
        return None
    # Where lives are all about as long, a mere clock follows the remaining life too. So a leak must
    # follow it ten times as closely as it follows the age.
    exact, life = min(_EXACTLY, unexplained_by_curve(values, age) / 10), age + remaining
    near = min(_NEARLY, unexplained_by_line(values, age) / 10)
    linear = unexplained_by_line(values, remaining) < near
    monotone = _is_monotone(values, remaining) and not _is_monotone(values, age)
    if linear or monotone or unexplained_by_curve(values, remaining) < exact:
        return "the remaining life"
    if unexplained_by_curve(values, age / np.maximum(life, 1e-300)) < exact:
        return "the share of life used"
    return "the length of the life" if unexplained_by_line(values, life) < _EXACTLY else None


def _is_monotone(values: FloatArray, along: FloatArray) -> bool:
    """Whether the values only rise, or only fall, along a quantity, as a capped life or a flag for
    "fails within 30 days" does."""
    return bool(np.abs(np.diff(sorted_along(values, along))).sum() < 1.01 * np.ptp(values))
