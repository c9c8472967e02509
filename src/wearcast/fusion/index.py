"""The composite index of Chen and Fu, fitted on rows at the slow rate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.numerics.beetle import beetle_search

_RIDGES = np.geomspace(1e-8, 1e2, 61)  # The ridges to try, for drivers of unit length.
# A solver takes `cross`, the correlations of whitened drivers (rows) with targets (columns), and
# returns a unit vector v that maximises J = mean |cross' v|, whatever each correlation's sign.
Solver = Callable[[FloatArray], FloatArray]
MOST_EXACT_TARGETS = 20  # Each one more doubles the work.


@dataclass(frozen=True, eq=False)
class Pairs:
    """Drivers and targets side by side, a row per slow sample, with NaN for a blank.

    A row counts in proportion to `length`, the time in its window that has fast readings.
    """

    drivers: FloatArray
    targets: FloatArray
    length: FloatArray

    @property
    def usable(self) -> BoolArray:
        """The rows that have every driver and at least one target."""
        complete = np.isfinite(self.drivers).all(axis=1)
        return np.asarray(complete & np.isfinite(self.targets).any(axis=1))

    def select(self, rows: BoolArray) -> "Pairs":
        return Pairs(self.drivers[rows], self.targets[rows], self.length[rows])

    def standardised(self) -> tuple["Standardised", "Standardised"]:
        weight = self.length
        return Standardised.of(self.drivers, weight), Standardised.of(self.targets, weight)


@dataclass(frozen=True, eq=False)
class Standardised:
    """Columns less their weighted `mean` and over their `spread`, and rows times the root of
    their weight, so that a product of two columns is their correlation. Blanks become 0."""

    columns: FloatArray
    mean: FloatArray
    spread: FloatArray

    @classmethod
    def of(cls, values: FloatArray, weight: FloatArray) -> "Standardised":
        share = np.isfinite(values) * weight[:, None]
        share /= np.maximum(share.sum(axis=0), np.finfo(float).tiny)
        values = np.nan_to_num(values)
        mean = (share * values).sum(axis=0)
        centred = np.sqrt(share) * (values - mean)
        spread = np.linalg.norm(centred, axis=0)
        varies = spread > 1e-12 * np.abs(mean)
        spread = np.where(varies, spread, 1.0)
        return cls(centred / spread * varies, mean, spread)

    def z_scores(self, values: FloatArray) -> FloatArray:
        return (values - self.mean) / self.spread


@dataclass(frozen=True, eq=False)
class CompositeIndex:
    """index = (drivers - centre) @ weights, and each target = level + slope * index.

    `correlations` are those of the index with each target, on the rows that were fitted, and
    `back_slope` is that of the index on each target (the paper's step 4).
    """

    centre: FloatArray
    weights: FloatArray
    level: FloatArray
    slope: FloatArray
    back_slope: FloatArray
    correlations: FloatArray

    def at(self, drivers: FloatArray) -> FloatArray:
        return (drivers - self.centre) @ self.weights

    def predict(self, drivers: FloatArray) -> FloatArray:
        """The targets, from drivers alone."""
        return self.level + self.at(drivers)[:, None] * self.slope

    def reconstruct(self, targets: FloatArray) -> FloatArray:
        """The paper's step 5: the mean of the index that each target implies.

        It is made from the targets, so it must never be used to predict them.
        """
        implied = (targets - self.level) * self.back_slope
        count = np.isfinite(implied).sum(axis=1)
        return np.nansum(implied, axis=1) / np.where(count > 0, count, np.nan)


def fit_index(pairs: Pairs, solver: Solver, ridge: float | None = None) -> CompositeIndex:
    """Maximise mean |w' X' u| / sqrt(w' (X'X + ridge) w) over the targets u.

    With no ridge that is the paper's mean absolute correlation. The weights have unit length, and
    the index rises with the targets on balance. Every row of `pairs` must be usable.
    """
    x, u = pairs.standardised()
    left, singular, right = np.linalg.svd(x.columns, full_matrices=False)
    projected = left.T @ u.columns
    if ridge is None:
        ridge = _best_ridge(singular, projected, u.columns)
    whiten = np.where(singular > 1e-9, 1 / np.sqrt(np.maximum(singular**2 + ridge, 1e-18)), 0)
    cross = (singular * whiten)[:, None] * projected
    direction = solver(cross)
    agreement = direction @ cross
    # A tie in the count of signs goes to the first target.
    sign = np.sign(np.sign(agreement).sum()) or np.sign(agreement[0]) or 1.0
    w = sign * right.T @ (whiten * direction)
    weights = w / x.spread / (np.linalg.norm(w / x.spread) or 1.0)
    index = (pairs.drivers - x.mean) @ weights
    # Each target meets the index only on the rows where it has a value.
    z = Standardised.of(np.where(np.isfinite(pairs.targets), index[:, None], np.nan), pairs.length)
    correlations = (z.columns * u.columns).sum(axis=0)
    shrinkage = 1 - ridge * w @ w
    slope = shrinkage * correlations * u.spread / z.spread
    back_slope = correlations * z.spread / u.spread
    level = u.mean - slope * z.mean
    return CompositeIndex(x.mean, weights, level, slope, back_slope, correlations)


def log_evidence(pairs: Pairs) -> float:
    """How well the drivers explain the targets: the log evidence for a typical one."""
    x, u = pairs.standardised()
    left, singular, _ = np.linalg.svd(x.columns, full_matrices=False)
    return float(_evidence_by_ridge(singular, left.T @ u.columns, len(left)).max())


def _best_ridge(singular: FloatArray, projected: FloatArray, targets: FloatArray) -> float:
    """The ridge with most evidence, for the mixture of targets that the drivers explain best."""
    first = _RIDGES[_evidence_by_ridge(singular, projected, len(targets)).argmax()]
    cross = (singular / np.sqrt(singular**2 + first))[:, None] * projected
    mixture = np.linalg.svd(cross, full_matrices=False)[2][:1].T
    mixed = projected @ mixture / (np.linalg.norm(targets @ mixture) or 1.0)
    return float(_RIDGES[_evidence_by_ridge(singular, mixed, len(targets)).argmax()])


def _evidence_by_ridge(singular: FloatArray, projected: FloatArray, rows: int) -> FloatArray:
    """For each ridge, with the noise level profiled out: -((n - 1) ln misfit + ln det) / 2."""
    gain = singular**2 / _RIDGES[:, None]
    misfit = np.maximum(1 - (gain / (1 + gain)) @ projected**2, 1e-14)
    return -((rows - 1) * np.log(misfit).mean(axis=1) + np.log1p(gain).sum(axis=1)) / 2


def objective(cross: FloatArray, direction: FloatArray) -> float:
    """The paper's J, the mean absolute correlation."""
    return float(np.abs(_unit(direction) @ cross).mean())


def solve_exactly(cross: FloatArray) -> FloatArray:
    """A sum of absolute values is a maximum over signs s, so v lies along the longest cross @ s.

    The targets are split in two halves, and |a + b|^2 for all pairs is one matrix product.
    """
    half = cross.shape[1] // 2
    first = _signs(half) @ cross[:, :half].T
    second = _signs(cross.shape[1] - half - 1) @ cross[:, half:-1].T + cross[:, -1]
    lengths = 2 * first @ second.T + (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1)
    i, j = np.unravel_index(lengths.argmax(), lengths.shape)
    return _unit(first[i] + second[j])


def solve_by_beetle(cross: FloatArray, seed: int = 0) -> FloatArray:
    """The paper's way: a beetle antennae search, here with restarts."""
    box = np.ones(len(cross))
    found = beetle_search(lambda v: -objective(cross, v), -box, box, box / 2, walks=3, seed=seed)
    return _unit(found.point)


@cache
def _signs(count: int) -> FloatArray:
    """Every row of `count` signs."""
    return 1.0 - 2 * (np.arange(1 << count)[:, None] >> np.arange(count) & 1)


def _unit(vector: FloatArray) -> FloatArray:
    return vector / (np.sqrt(vector @ vector) or 1.0)
