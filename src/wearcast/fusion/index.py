"""The composite index of Chen and Fu, fitted on rows at the slow rate."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.fusion.weights import Solver

_RIDGES = np.geomspace(1e-8, 1e2, 61)  # The ridges to try, for drivers of unit length.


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
        driven = np.isfinite(self.drivers).all(axis=1)
        return np.asarray(driven & np.isfinite(self.targets).any(axis=1))

    def select(self, rows: BoolArray) -> "Pairs":
        return Pairs(self.drivers[rows], self.targets[rows], self.length[rows])


@dataclass(frozen=True, eq=False)
class Standardised:
    """Columns less their weighted `mean` and over their `spread`, and rows times the root of
    their weight, so that a product of two columns is their correlation. Blanks become 0."""

    columns: FloatArray
    mean: FloatArray
    spread: FloatArray

    @classmethod
    def of(cls, values: FloatArray, length: FloatArray) -> "Standardised":
        share = np.isfinite(values) * length[:, None]
        share /= np.maximum(share.sum(axis=0), np.finfo(float).tiny)
        values = np.nan_to_num(values)
        mean = (share * values).sum(axis=0)
        centred = np.sqrt(share) * (values - mean)
        spread = np.linalg.norm(centred, axis=0)
        varies = spread > 1e-12 * np.abs(mean)
        spread = np.where(varies, spread, 1.0)
        return cls(centred / spread * varies, mean, spread)


@dataclass(frozen=True, eq=False)
class Index:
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

    def of(self, drivers: FloatArray) -> FloatArray:
        return (drivers - self.centre) @ self.weights

    def predict(self, drivers: FloatArray) -> FloatArray:
        """The targets, from drivers alone."""
        return self.level + self.of(drivers)[:, None] * self.slope

    def reconstruct(self, targets: FloatArray) -> FloatArray:
        """The paper's step 5: the mean of the index that each target implies.

        It is made from the targets, so it must never be used to predict them.
        """
        implied = (targets - self.level) * self.back_slope
        count = np.isfinite(implied).sum(axis=1)
        return np.nansum(implied, axis=1) / np.where(count > 0, count, np.nan)


def fit_index(pairs: Pairs, solver: Solver, ridge: float | None = None) -> Index:
    """Maximise mean |w' X' u| / sqrt(w' (X'X + ridge) w) over the targets u.

    With no ridge that is the paper's mean absolute correlation. The weights have unit length, and
    the index rises with the targets on balance. Every row of `pairs` must be usable.
    """
    x, u = (
        Standardised.of(pairs.drivers, pairs.length),
        Standardised.of(pairs.targets, pairs.length),
    )
    left, size, right = np.linalg.svd(x.columns, full_matrices=False)
    seen = left.T @ u.columns
    if ridge is None:
        ridge = _ridge_for(size, seen, u.columns)
    whiten = np.where(size > 1e-9, 1 / np.sqrt(np.maximum(size**2 + ridge, 1e-18)), 0)
    cross = (size * whiten)[:, None] * seen
    direction = solver(cross)
    agreement = direction @ cross
    sign = np.sign(np.sign(agreement).sum()) or np.sign(agreement[0]) or 1.0
    w = sign * right.T @ (whiten * direction)
    norm = np.linalg.norm(w / x.spread) or 1.0
    weights = w / x.spread / norm
    index = (pairs.drivers - x.mean) @ weights
    # Each target meets the index only on the rows where it has a value.
    z = Standardised.of(np.where(np.isfinite(pairs.targets), index[:, None], np.nan), pairs.length)
    correlations = (z.columns * u.columns).sum(axis=0)
    shrinkage = 1 - ridge * w @ w
    slope = shrinkage * correlations * u.spread / z.spread
    back_slope = correlations * z.spread / u.spread
    return Index(x.mean, weights, u.mean - slope * z.mean, slope, back_slope, correlations)


def evidence(pairs: Pairs) -> float:
    """How well the drivers explain the targets: the log evidence for a typical one."""
    x, u = (
        Standardised.of(pairs.drivers, pairs.length),
        Standardised.of(pairs.targets, pairs.length),
    )
    left, size, _ = np.linalg.svd(x.columns, full_matrices=False)
    return float(_log_evidence(size, left.T @ u.columns, len(left)).max())


def _ridge_for(size: FloatArray, seen: FloatArray, targets: FloatArray) -> float:
    """The ridge with most evidence, for the mixture of targets that the drivers explain best."""
    first = _RIDGES[_log_evidence(size, seen, len(targets)).argmax()]
    cross = (size / np.sqrt(size**2 + first))[:, None] * seen
    mixture = np.linalg.svd(cross, full_matrices=False)[2][:1].T
    mixed = seen @ mixture / (np.linalg.norm(targets @ mixture) or 1.0)
    return float(_RIDGES[_log_evidence(size, mixed, len(targets)).argmax()])


def _log_evidence(size: FloatArray, seen: FloatArray, rows: int) -> FloatArray:
    """For each ridge, with the noise level profiled out: -((n - 1) ln misfit + ln det) / 2."""
    gain = size**2 / _RIDGES[:, None]
    misfit = np.maximum(1 - (gain / (1 + gain)) @ seen**2, 1e-14)
    return -((rows - 1) * np.log(misfit).mean(axis=1) + np.log1p(gain).sum(axis=1)) / 2
