"""Sensor readings arranged by run: one life of one unit, from new to failure or to the present."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray, evenly

_EARLY_SHARE = 0.2  # Through this share of a typical life, a unit shows its own starting level.
_LAST_SHARE = 0.05  # A unit's state at failure is averaged over this share of its life.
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
    def fails(self) -> BoolArray:
        """The rows of the runs that ended in failure."""
        return self.failed[self.run]

    @cached_property
    def remaining(self) -> FloatArray:
        """Each row's remaining life, which is only a lower bound if its run has not failed."""
        return self.end[self.run] - self.age

    @cached_property
    def typical_life(self) -> float:
        return float(np.median(self.end[self.failed]))

    @cached_property
    def censored_weight(self) -> float:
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

    @cached_property
    def starts(self) -> FloatArray:
        """Each run's starting level in each column."""
        return self.means(self.early)

    @property
    def early_variance(self) -> FloatArray:
        """Each column's variance about the starting levels, while the units are new."""
        return column_means((self.values[self.early] - self.starts[self.run[self.early]]) ** 2)

    def means(self, rows: BoolArray) -> FloatArray:
        """Each run's mean of each column over these rows, or NaN where it has no reading."""
        return run_means(self.values[rows], self.run[rows], len(self.end))

    def change_by(self, share: float) -> FloatArray:
        """How far each run had moved from its starting levels when this share of its life was
        spent. It is NaN for a run that has not failed."""
        before = np.where(self.fails, share * self.end[self.run] - self.age, -1.0)
        latest = np.minimum.reduceat(np.where(before >= 0, before, np.inf), self.first)
        window = np.maximum(_LAST_SHARE * self.end, latest)[self.run]
        return self.means((before >= 0) & (before <= window)) - self.starts

    def only(self, columns: BoolArray | list[int]) -> "Runs":
        names = tuple(np.array(self.names, object)[columns])
        return replace(self, values=self.values[:, columns], names=names)

    def without(self, names: Collection[str]) -> "Runs":
        return self.only([at for at, name in enumerate(self.names) if name not in names])


def run_means(values: FloatArray, run: IntArray, count: int) -> FloatArray:
    """The mean of each column's readings in each of `count` runs, or NaN. `run` must be sorted."""
    first, known = np.flatnonzero(np.diff(run, prepend=-1)), np.isfinite(values)
    counts = np.add.reduceat(known, first, dtype=float)
    sums = np.add.reduceat(np.where(known, values, 0.0), first)
    means = np.full((count, values.shape[1]), np.nan)
    means[run[first]] = sums / np.where(counts > 0, counts, np.nan)
    return means


def column_means(values: FloatArray) -> FloatArray:
    """The mean of each column's readings, or 0 for a column with none."""
    known = np.isfinite(values)
    return np.where(known, values, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)


def column_variances(values: FloatArray) -> FloatArray:
    return column_means((values - column_means(values)) ** 2)


def sample_rows(marked: BoolArray, most: int) -> IntArray:
    """At most so many of the marked rows, evenly spaced."""
    return np.flatnonzero(marked)[evenly(int(marked.sum()), most)]
