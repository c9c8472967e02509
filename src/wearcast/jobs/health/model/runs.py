"""Sensor readings arranged by run: one life of one unit, from new to failure or to the present."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray

_EARLY_SHARE = 0.2  # of a typical life, during which a unit shows its own starting level
_OUTLIVED = (0.15, 0.45)  # A look at a random moment of each life gives about 0.1.


@dataclass(frozen=True, eq=False)
class Runs:
    """Rows are sorted by `run` and then by `age`. `values` has a column per name, NaN for a blank.

    `end` and `failed` have an entry per run: its age at failure, or when it was last seen working.
    """

    run: IntArray
    age: FloatArray
    values: FloatArray
    names: tuple[str, ...]
    end: FloatArray
    failed: BoolArray

    @cached_property
    def first(self) -> IntArray:
        """Each run's first row."""
        return self.run.searchsorted(np.arange(len(self.end)))

    @cached_property
    def last(self) -> IntArray:
        """Each run's last row."""
        return np.append(self.first[1:], len(self.run)) - 1

    @cached_property
    def rank(self) -> IntArray:
        """Each run's place by length, the failed last. Unlike its number, no name affects it."""
        return np.lexsort((self.end, self.failed)).argsort()

    @cached_property
    def left(self) -> FloatArray:
        """Each row's remaining life, which is only a lower bound if its run has not failed."""
        return self.end[self.run] - self.age

    @cached_property
    def typical_life(self) -> float:
        return float(np.median(self.end[self.failed]))

    @cached_property
    def running_weight(self) -> float:
        """How far, from 0 to 1, the survival of running units counts as evidence of longer lives.

        In a young fleet the failures so far are the short-lived units, and the survivors must
        count in full. But where complete histories are put beside any number of units in service,
        counting those would lengthen every life. Only in the first case have many running units
        outlived the failed ones, so the weight rises with the share of such pairs.
        """
        ages, lives = self.end[~self.failed], np.sort(self.end[self.failed])
        outlived = lives.searchsorted(ages).sum() / max(len(ages) * len(lives), 1)
        return float(np.interp(outlived, _OUTLIVED, (0.0, 1.0)))

    @cached_property
    def step(self) -> float:
        """The usual time between readings."""
        return float(np.median(np.diff(self.age)[np.diff(self.run) == 0]))

    @cached_property
    def early(self) -> BoolArray:
        """The rows at which a unit is taken to be as new."""
        span = np.minimum(self.typical_life, np.where(self.failed, 2 * self.end, np.inf))
        return self.age <= np.maximum(_EARLY_SHARE * span, 1.5 * self.step)[self.run]

    def means(self, values: FloatArray, rows: BoolArray) -> FloatArray:
        """Each run's mean of each column over these rows; NaN where it has no reading."""
        at = np.flatnonzero(rows)
        present, first = np.unique(self.run[at], return_index=True)
        means = np.full((len(self.end), values.shape[1]), np.nan)
        if len(at):
            chosen = values[at]
            known = np.isfinite(chosen)
            counts = np.add.reduceat(known, first, dtype=float)
            sums = np.add.reduceat(np.where(known, chosen, 0.0), first)
            means[present] = sums / np.where(counts > 0, counts, np.nan)
        return means

    def with_columns(self, values: FloatArray, names: list[str]) -> "Runs":
        return replace(self, values=values, names=tuple(names))

    def only_columns(self, kept: BoolArray) -> "Runs":
        names = [name for name, keep in zip(self.names, kept, strict=True) if keep]
        return self.with_columns(self.values[:, kept], names)


def column_means(values: FloatArray) -> FloatArray:
    """The mean of each column's readings, or 0 for a column with none."""
    known = np.isfinite(values)
    return np.where(known, values, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)


def spread_rows(rows: IntArray, most: int) -> IntArray:
    """At most so many of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]
