"""A fitted kernel model: arrays in; means, variances and samples out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.rvm.augmentation import Augmentation
from wearcast.rvm.kernels import Kernel
from wearcast.rvm.serial import SerialWidening, forward_excess, is_autocorrelated, novelty
from wearcast.rvm.training.candidates import Columns, runs, select
from wearcast.rvm.training.posterior import Posterior, Target

_MOST_KEPT = 4000  # training rows


@dataclass(frozen=True)
class Model:
    """`posterior.active` numbers the `vectors` among the training rows.

    `training` holds those rows (a spread of them, if there are very many) with their targets and
    weights, and `positions` where each stood in the user's table, if that is known. Only variances
    use them: they tell where the model has seen data, and whether it came in time order.
    """

    kernel: Kernel
    posterior: Posterior
    vectors: FloatArray
    training: tuple[FloatArray, FloatArray, FloatArray]
    positions: IntArray | None = None

    def basis(self, rows: FloatArray) -> FloatArray:
        """rows x vectors, as the posterior's methods take it."""
        return self.kernel(self.vectors, rows).T

    def predict(self, rows: FloatArray) -> FloatArray:
        parts = runs(len(rows), len(self.vectors))
        return np.concatenate([self.posterior.predict(self.basis(rows[run])) for run in parts])

    def augmented_variance(self, rows: FloatArray) -> FloatArray:
        """The true function's variance, given an exact noise level and independent rows."""
        parts = []
        for run in runs(len(rows), len(self.training[0])):
            basis = self.basis(rows[run])
            slopes, rest = self._augmentation.uncertainty(rows[run], basis)
            parts.append(self.posterior.variance(basis) + np.sum(slopes**2, axis=1) + rest)
        return np.concatenate(parts)

    def variance(self, rows: FloatArray) -> FloatArray:
        """The true function's variance, with every allowance. A reading adds its noise."""
        variance = self.augmented_variance(rows)
        return variance + self._allowance(variance)

    def reading_std(self, rows: FloatArray) -> FloatArray:
        return np.sqrt(self.variance(rows) + self.posterior.noise_variance)

    def half_width(self, rows: FloatArray, level: float) -> FloatArray:
        """Half the interval that holds a new reading with this probability, by Student's t."""
        return self._student((1 + level) / 2) * self.reading_std(rows) / self._few_rows_factor

    def covariance(self, rows: FloatArray) -> FloatArray:
        """The true function's covariance between these rows; its diagonal is `variance`."""
        basis, posterior = self.basis(rows), self.posterior
        slopes, rest = self._augmentation.uncertainty(rows, basis)
        loadings = np.hstack([(basis - posterior.centre) @ posterior.root.T, slopes])
        rest = rest + self._allowance(posterior.level_variance + np.sum(loadings**2, axis=1) + rest)
        unseen = self._augmentation.correlation(rows) * np.sqrt(np.outer(rest, rest))
        return posterior.level_variance + loadings @ loadings.T + unseen

    def sample(self, rows: FloatArray, normal: FloatArray) -> FloatArray:
        """Joint draws of the true function, from standard normals; both are rows x draws."""
        values, axes = np.linalg.eigh(self.covariance(rows))
        return self.predict(rows)[:, None] + (axes * np.sqrt(values.clip(0))) @ (axes.T @ normal)

    def _allowance(self, variance: FloatArray) -> FloatArray:
        """What few rows, and rows in time order, add to the augmented variance."""
        factor = self._few_rows_factor**2 * (1 + self._serial.of(variance))
        return (factor - 1) * (variance + self.posterior.noise_variance)

    @property
    def _few_rows_factor(self) -> float:
        """The noise level is itself estimated. This makes a normal 90 % interval Student's."""
        return self._student(0.95) / 1.6448536269514722

    def _student(self, probability: float) -> float:
        from scipy.special import stdtrit  # A plain prediction does not need SciPy.

        return float(stdtrit(self.posterior.dof, probability))

    @cached_property
    def _augmentation(self) -> Augmentation:
        rows = self.training[0]
        return Augmentation(self.kernel, self.posterior, self.basis(rows), *self.training)

    @cached_property
    def _familiar(self) -> float:
        rows = self.training[0]
        return float(self.augmented_variance(rows[:: len(rows) // 250 + 1]).max())

    @cached_property
    def _serial(self) -> SerialWidening:
        if self.positions is None:
            return SerialWidening()
        rows, target, weight = (part[self.positions.argsort()] for part in self.training)
        everywhere = is_autocorrelated((target - self.predict(rows))[:, None])
        if not everywhere and not is_autocorrelated(target[:, None]):
            return SerialWidening()

        def refit(first: int, later: slice) -> tuple[FloatArray, FloatArray, FloatArray]:
            intercept = self.posterior.level_variance > 0
            past = fit(
                self.kernel, rows[:first], target[:first], weight[:first], intercept=intercept
            )
            variance = past.augmented_variance(rows[later])
            total = variance + past.posterior.noise_variance / weight[later]
            errors = target[later] - past.predict(rows[later])
            return errors, total * past._few_rows_factor**2, novelty(variance, past._familiar)

        excess = forward_excess(len(target), refit, everywhere)
        return SerialWidening(excess, 0.0 if everywhere else self._familiar)


def fit(
    kernel: Kernel,
    rows: FloatArray,
    target: FloatArray,
    weight: FloatArray | None = None,
    *,
    intercept: bool = True,
    count: float | None = None,
    positions: IntArray | None = None,
) -> Model:
    """Train on finite `rows` (rows x inputs). `weight` and `count` are those of `Target.of`."""
    goal = Target.of(target, weight, intercept, count)
    posterior = select(columns_of(kernel, rows), goal)
    vectors, training = rows.take(posterior.active, axis=0), (rows, target, goal.weight)
    if len(rows) > _MOST_KEPT:
        kept = np.union1d(np.linspace(0, len(rows) - 1, _MOST_KEPT).astype(int), posterior.active)
        training = (rows[kept], target[kept], goal.weight[kept])
        positions = None if positions is None else positions[kept]
    return Model(kernel, posterior, vectors, training, positions)


def columns_of(kernel: Kernel, rows: FloatArray) -> Columns:
    return lambda candidates, run: kernel(rows.take(candidates, axis=0), rows[run])
