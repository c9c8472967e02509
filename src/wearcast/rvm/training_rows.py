"""Training rows in a standard order, so that a fit does not depend on how they were listed."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray, evenly
from wearcast.rvm.kernels import Kernel
from wearcast.rvm.model import Model, fit


@dataclass(frozen=True)
class TrainingRows:
    """Rows with their targets and weights, and the position of each among those given.

    Weights are relative precisions with a mean of one, unless they are counts of `replicates`.
    """

    rows: FloatArray
    target: FloatArray
    weight: FloatArray
    position: IntArray
    replicates: bool = False

    @classmethod
    def of(cls, rows: FloatArray, target: FloatArray, weight: FloatArray | None) -> "TrainingRows":
        """Sort the rows by target, and merge exact copies into one heavier row.

        A table pasted twice holds no more evidence than it did. But where equal inputs also have
        different targets, copies are true replicates of a rounded reading, and each one counts.
        """
        order = target.argsort()
        if weight is None and not _has_ties(target[order]):  # The usual case, in a few steps.
            return cls(rows.take(order, axis=0), target[order], np.ones(len(order)), order)
        weight = np.ones(len(order)) if weight is None else weight
        kept = order[weight[order] > 0]
        merged, replicates = weight[kept], False
        if _has_ties(target[kept]):
            kept.sort()
            table = np.column_stack([target, rows])[kept]
            _, first, copy_of = np.unique(table, axis=0, return_index=True, return_inverse=True)
            merged, kept = np.bincount(copy_of, weight[kept]).astype(float), kept[first]
            replicates = not np.any(merged % 1) and len(np.unique(rows[kept], axis=0)) < len(kept)
        if not replicates:
            merged = merged * (len(kept) / merged.sum())
        return cls(rows[kept], target[kept], merged, kept, replicates)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def count(self) -> float:
        """The number of independent readings."""
        return float(self.weight.sum()) if self.replicates else len(self)

    def thinned(self, most: int) -> "TrainingRows":
        """At most this many rows, spread evenly over the targets."""
        return self.only(evenly(len(self), most))

    def only(self, kept: IntArray) -> "TrainingRows":
        parts = self.rows[kept], self.target[kept], self.weight[kept], self.position[kept]
        return TrainingRows(*parts, self.replicates)

    def without(self, dropped: IntArray) -> "TrainingRows":
        return self.only(np.delete(np.arange(len(self)), dropped))

    def fit(self, kernel: Kernel, intercept: bool) -> Model:
        data = self.rows, self.target, self.weight
        return fit(kernel, *data, intercept=intercept, count=self.count, positions=self.position)


def _has_ties(ordered: FloatArray) -> bool:
    return bool(np.count_nonzero(ordered[1:] == ordered[:-1]))
