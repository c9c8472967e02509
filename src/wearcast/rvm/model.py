"""A fitted kernel model: arrays in; means, honest variances and samples out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.rvm.augmentation import Augmentation
from wearcast.rvm.kernels import Kernel
from wearcast.rvm.selection import Columns, runs, select
from wearcast.rvm.training import Posterior, Target

_MOST_WITNESSES = 4000


@dataclass(frozen=True)
class Model:
    """`posterior.active` numbers the `vectors` among the training rows.

    The `witnesses` are the training rows (a spread of them, if there are very many) with their
    targets and weights. Only variances use them: they tell where the model has seen data.
    """

    kernel: Kernel
    posterior: Posterior
    vectors: FloatArray
    witnesses: tuple[FloatArray, FloatArray, FloatArray]

    def basis(self, rows: FloatArray) -> FloatArray:
        """rows x vectors, as the posterior's methods take it."""
        return self.kernel(self.vectors, rows).T

    def predict(self, rows: FloatArray) -> FloatArray:
        parts = runs(len(rows), len(self.vectors))
        return np.concatenate([self.posterior.predict(self.basis(rows[run])) for run in parts])

    def variance(self, rows: FloatArray) -> FloatArray:
        """Of the true function, growing away from the data. A reading adds the noise variance."""
        parts = []
        for run in runs(len(rows), len(self.witnesses[0])):
            basis = self.basis(rows[run])
            slopes, rest = self._augmentation.doubt(rows[run], basis)
            parts.append(self.posterior.variance(basis) + np.sum(slopes**2, axis=1) + rest)
        return np.concatenate(parts)

    def reading_std(self, rows: FloatArray) -> FloatArray:
        return np.sqrt(self.variance(rows) + self.posterior.noise_variance)

    def covariance(self, rows: FloatArray) -> FloatArray:
        """Of the true function at these rows jointly; its diagonal is `variance`."""
        basis, posterior = self.basis(rows), self.posterior
        slopes, rest = self._augmentation.doubt(rows, basis)
        loadings = np.hstack([(basis - posterior.centre) @ posterior.root.T, slopes])
        unseen = self._augmentation.likeness(rows) * np.sqrt(np.outer(rest, rest))
        return posterior.level_variance + loadings @ loadings.T + unseen

    def sample(self, rows: FloatArray, normal: FloatArray) -> FloatArray:
        """Joint draws of the true function, from standard normals; both are rows x draws."""
        values, axes = np.linalg.eigh(self.covariance(rows))
        return self.predict(rows)[:, None] + (axes * np.sqrt(values.clip(0))) @ (axes.T @ normal)

    @cached_property
    def _augmentation(self) -> Augmentation:
        rows = self.witnesses[0]
        return Augmentation(self.kernel, self.posterior, self.basis(rows), *self.witnesses)


def fit(
    kernel: Kernel,
    rows: FloatArray,
    target: FloatArray,
    weight: FloatArray | None = None,
    *,
    intercept: bool = True,
    count: float | None = None,
) -> Model:
    """Train on finite `rows` (rows x inputs). `weight` and `count` are those of `Target.of`."""
    goal = Target.of(target, weight, intercept, count)
    posterior = select(columns_of(kernel, rows), goal)
    seen = _witnesses(len(rows), posterior.active)
    witnesses = (rows[seen], target[seen], goal.weight[seen])
    return Model(kernel, posterior, rows[posterior.active], witnesses)


def columns_of(kernel: Kernel, rows: FloatArray) -> Columns:
    return lambda candidates, run: kernel(rows[candidates], rows[run])


def _witnesses(rows: int, vectors: IntArray) -> IntArray:
    if rows <= _MOST_WITNESSES:
        return np.arange(rows)
    return np.union1d(np.linspace(0, rows - 1, _MOST_WITNESSES).astype(int), vectors)
