"""Training rows in a standard order, so that a fit does not depend on how they were listed."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray, evenly
from wearcast.rvm.kernels import Kernel
from wearcast.rvm.model import Model, fit


@dataclass(frozen=True)
class TrainingRows:
    """Distinct rows sorted by target. `place` gives each one's first position among those given.

    Weights are relative precisions with a mean of one, and exact copies merge into one heavier
    row: a table pasted twice holds no more evidence than it did. But where equal inputs also have
    different targets, copies are real repeats of a rounded reading, and weights are `counted`.
    """

    rows: FloatArray
    target: FloatArray
    weight: FloatArray
    place: IntArray
    counted: bool = False

    @classmethod
    def of(cls, rows: FloatArray, target: FloatArray, weight: FloatArray | None) -> "TrainingRows":
        order = target.argsort()
        if weight is None and not _has_ties(target, order):
            return cls(rows.take(order, axis=0), target[order], np.ones(len(order)), order)
        weight = np.ones(len(order)) if weight is None else weight
        place = order[weight[order] > 0]
        weight_of, counted = weight[place], False
        if _has_ties(target, place):
            place.sort()
            table = np.column_stack([target, rows])[place]
            _, first, copy_of = np.unique(table, axis=0, return_index=True, return_inverse=True)
            weight_of, place = np.bincount(copy_of, weight[place]).astype(float), place[first]
            counted = not np.any(weight_of % 1) and len(np.unique(rows[place], axis=0)) < len(place)
        if not counted:
            weight_of = weight_of * (len(place) / weight_of.sum())
        return cls(rows[place], target[place], weight_of, place, counted)

    @property
    def count(self) -> float:
        return float(self.weight.sum()) if self.counted else len(self.target)

    def thinned(self, most: int) -> "TrainingRows":
        """At most this many, spread evenly over the targets."""
        return self.only(evenly(len(self.target), most))

    def only(self, kept: BoolArray | IntArray) -> "TrainingRows":
        parts = self.rows[kept], self.target[kept], self.weight[kept], self.place[kept]
        return TrainingRows(*parts, self.counted)

    def fit(self, kernel: Kernel, intercept: bool) -> Model:
        data = self.rows, self.target, self.weight
        return fit(kernel, *data, intercept=intercept, count=self.count, positions=self.place)


def _has_ties(values: FloatArray, order: IntArray) -> bool:
    ordered = values[order]
    return bool(np.count_nonzero(ordered[1:] == ordered[:-1]))
