"""Training rows in a standard order, so that a fit does not depend on how they were listed."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.rvm.kernels import Kernel
from wearcast.rvm.model import Model, fit


@dataclass(frozen=True)
class Readings:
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
    def of(cls, rows: FloatArray, target: FloatArray, weight: FloatArray) -> "Readings":
        place = weight.nonzero()[0]
        place = place[target[place].argsort()]
        weight_of, counted = weight[place], False
        if (target[place[1:]] == target[place[:-1]]).any():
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

    def thinned(self, most: int) -> "Readings":
        """At most this many, spread evenly over the targets."""
        count = len(self.target)
        return self.only(np.linspace(0, count - 1, min(count, most)).round().astype(int))

    def only(self, kept: BoolArray | IntArray) -> "Readings":
        parts = self.rows[kept], self.target[kept], self.weight[kept], self.place[kept]
        return Readings(*parts, self.counted)

    def fit(self, kernel: Kernel, intercept: bool) -> Model:
        rows, count = self.rows, self.count
        return fit(kernel, rows, self.target, self.weight, intercept=intercept, count=count)
