"""A test's readings in scaled units, and the paths that a law draws through them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.kalman.laws import Family

START, SIZE = 0, 1  # Places among a path's coefficients. The law's own parameters follow.
_STEP = 1e-6  # The step of a finite difference.


@dataclass(frozen=True, eq=False)
class Exposure:
    """Each reading, and the time and stress that led up to it, sorted by unit and then by time.

    `unit` counts from 0. `elapsed` is the time since the unit's previous reading, or since age
    zero, and `stress` is what held during that time, with a column for each kind.
    """

    unit: IntArray
    values: FloatArray
    elapsed: FloatArray
    stress: FloatArray

    @cached_property
    def is_first(self) -> BoolArray:
        return np.diff(self.unit, prepend=-1) > 0

    @cached_property
    def firsts(self) -> IntArray:
        return np.flatnonzero(self.is_first)

    @property
    def destructive(self) -> bool:
        """Whether each unit was read only once."""
        return len(self.firsts) == len(self.unit)

    def ages(self, effects: FloatArray) -> FloatArray:
        """Each reading's age on the common clock: the sum of exp(stress · effects) × elapsed."""
        return self._sum_by_unit(self.elapsed * np.exp(self.stress @ effects))

    def age_slopes(self, effects: FloatArray) -> FloatArray:
        """The derivatives of `ages` by the effects."""
        steps = self.elapsed * np.exp(self.stress @ effects)
        return self._sum_by_unit(steps[:, None] * self.stress)

    def _sum_by_unit(self, steps: FloatArray) -> FloatArray:
        """The running sum, which starts again with each unit."""
        total = np.cumsum(np.concatenate([np.zeros_like(steps[:1]), steps]), axis=0)
        return total[1:] - total[self.firsts[self.unit]]


@dataclass(frozen=True)
class ReadingScale:
    """Turns readings, or their logarithms, into wear that rises from about 0 to about 1.

    With `pinned`, the `origin` is known to be the population's reading at age zero.
    """

    log: bool
    origin: float
    size: float
    pinned: bool

    @classmethod
    def of(
        cls, values: FloatArray, rising: bool, log: bool, origin: float, pinned: bool
    ) -> "ReadingScale":
        """The scale on which nine readings in ten lie within 1 of the reading `origin`."""
        if log:
            values, origin = np.log(values), float(np.log(origin))
        distances = np.abs(values - origin)
        size = float(np.quantile(distances, 0.9) or distances.max() or 1.0)
        return cls(log, origin, size if rising else -size, pinned)

    def wear(self, values: FloatArray | float) -> FloatArray:
        return ((np.log(values) if self.log else np.asarray(values)) - self.origin) / self.size

    def values(self, wear: FloatArray) -> FloatArray:
        values = self.origin + self.size * wear
        return np.exp(values) if self.log else values

    def log_jacobian(self, values: FloatArray) -> float:
        """The sum of ln |d wear / d value|, which makes likelihoods on two scales comparable."""
        from_log = float(np.log(values).sum()) if self.log else 0.0
        return -from_log - len(values) * float(np.log(abs(self.size)))


@dataclass(frozen=True, eq=False)
class PathModel:
    """wear = start + exp(size) × shape(age) / shape(anchor)

    A unit's `coefficients` are its start, its size and the logarithms of the law's parameters,
    along the first axis. Those listed in `varying` are jointly normal across units, about the
    `typical` ones. The divisor uses the typical parameters and an `anchor` age amid the readings,
    so that size and shape are nearly independent.
    """

    family: Family
    scale: ReadingScale
    varying: list[int] = field(default_factory=lambda: [START])
    anchor: float = 0.5

    @property
    def count(self) -> int:
        """The number of coefficients."""
        return 2 + len(self.family.ranges)

    def shape(self, age: FloatArray | float, coefficients: FloatArray) -> FloatArray:
        return self.family.law(*np.exp(coefficients[2:])).shape(np.asarray(age))

    def sizes(self, coefficients: FloatArray, typical: FloatArray) -> FloatArray:
        """The factor before the law's shape."""
        return np.exp(coefficients[SIZE]) / self.shape(self.anchor, typical)

    def change(self, age: FloatArray, coefficients: FloatArray, typical: FloatArray) -> FloatArray:
        """The wear since age zero."""
        return self.sizes(coefficients, typical) * self.shape(age, coefficients)

    def slopes(
        self, age: FloatArray, coefficients: FloatArray, change: FloatArray, typical: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The wear's derivatives by a unit's coefficients, by the typical ones, and by age."""
        by_unit, by_typical = [np.ones_like(change), change], [np.ones_like(change), change]
        for step in _STEP * np.eye(self.count)[2:]:
            moved = self.change(age, coefficients + step[:, None], typical)
            rescaled = self.shape(self.anchor, typical) / self.shape(self.anchor, typical + step)
            by_unit.append((moved - change) / _STEP)
            by_typical.append((moved * rescaled - change) / _STEP)
        by_log_age = (self.change(age * (1 + _STEP), coefficients, typical) - change) / _STEP
        return np.array(by_unit), np.array(by_typical), by_log_age / np.where(age > 0, age, 1)
