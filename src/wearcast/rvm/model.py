"""A kernel model: its training rows, its fit, and its means, variances and samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray, evenly
from wearcast.rvm.augmentation import Augmentation
from wearcast.rvm.kernels import Kernel
from wearcast.rvm.training.candidates import KernelValues, row_blocks, train_on_pools
from wearcast.rvm.training.posterior import Posterior, Target

_MOST_KEPT = 4000  # A model keeps this many training rows for its variances.
_NORMAL_95 = 1.6448536269514722  # The normal distribution's 95 % quantile.

# Rows in time order are forecast from these origins, this far ahead, as shares of the rows.
_ORIGINS, _HORIZON = (4 / 8, 5 / 8, 6 / 8, 7 / 8), 1 / 4
_MOST_SCORED = 100  # Rows after each origin.
_MARGIN = 1.5  # On the variance, since four overlapping stretches understate the next one's errors.


@dataclass(frozen=True)
class Model:
    """A kernel, its relevance `vectors`, and the posterior of their weights.

    `training` holds the training rows (a sample, if there are very many) with their targets and
    weights, and `positions` where each stood in the user's table, if that is known. Only variances
    use them: they tell where the model has seen data, and whether it came in time order.

    A soft sensor's file has these fields under these names, and those of its kernel and posterior.
    """

    kernel: Kernel
    posterior: Posterior
    vectors: FloatArray
    training: tuple[FloatArray, FloatArray, FloatArray]
    positions: IntArray | None = None

    def basis(self, rows: FloatArray) -> FloatArray:
        """The kernel's values, rows x vectors, as the posterior's methods take them."""
        return self.kernel(self.vectors, rows).T

    def predict(self, rows: FloatArray) -> FloatArray:
        blocks = row_blocks(len(rows), len(self.vectors))
        return np.concatenate([self.posterior.predict(self.basis(rows[block])) for block in blocks])

    def augmented_variance(self, rows: FloatArray) -> FloatArray:
        """The true function's variance, given an exact noise level and independent rows."""
        parts = []
        for block in row_blocks(len(rows), len(self.training[0])):
            basis = self.basis(rows[block])
            slopes, rest = self._augmentation.uncertainty(rows[block], basis)
            parts.append(self.posterior.variance(basis) + np.sum(slopes**2, axis=1) + rest)
        return np.concatenate(parts)

    def reading_std(self, rows: FloatArray) -> FloatArray:
        """The standard deviation of a new reading, with its noise and every allowance."""
        variance = self.augmented_variance(rows)
        return np.sqrt(variance + self._allowance(variance) + self.posterior.noise_variance)

    def half_width(self, rows: FloatArray, level: float) -> FloatArray:
        """Half the interval that holds a new reading with this probability, by Student's t."""
        return self._t_quantile((1 + level) / 2) * self.reading_std(rows) / self._few_rows_factor

    def sample(self, rows: FloatArray, normal: FloatArray) -> FloatArray:
        """Joint draws of the true function, from standard normals; both are rows x draws."""
        values, axes = np.linalg.eigh(self._covariance(rows))
        return self.predict(rows)[:, None] + (axes * np.sqrt(values.clip(0))) @ (axes.T @ normal)

    def _covariance(self, rows: FloatArray) -> FloatArray:
        """The true function's covariance between these rows, with every allowance."""
        basis, posterior = self.basis(rows), self.posterior
        slopes, rest = self._augmentation.uncertainty(rows, basis)
        loadings = np.hstack([(basis - posterior.centre) @ posterior.root.T, slopes])
        rest = rest + self._allowance(posterior.level_variance + np.sum(loadings**2, axis=1) + rest)
        unseen = self._augmentation.correlation(rows) * np.sqrt(np.outer(rest, rest))
        return posterior.level_variance + loadings @ loadings.T + unseen

    def _allowance(self, variance: FloatArray) -> FloatArray:
        """What few rows, and rows in time order, add to the augmented variance."""
        excess, everywhere = self._time_order_excess
        where = self._novelty(variance) if excess and not everywhere else 1.0
        factor = self._few_rows_factor**2 * (1 + excess * where)
        return (factor - 1) * (variance + self.posterior.noise_variance)

    @property
    def _few_rows_factor(self) -> float:
        """The noise level is itself estimated. This makes a normal 90 % interval Student's."""
        return self._t_quantile(0.95) / _NORMAL_95

    def _t_quantile(self, probability: float) -> float:
        from scipy.special import stdtrit  # A plain prediction does not need SciPy.

        return float(stdtrit(self.posterior.dof, probability))

    @cached_property
    def _augmentation(self) -> Augmentation:
        rows = self.training[0]
        return Augmentation(self.kernel, self.posterior, self.basis(rows), *self.training)

    def _novelty(self, variance: FloatArray) -> FloatArray:
        """From 0 where a variance is no more than at any training row, to 1 at twice that."""
        familiar = self._most_training_variance
        return np.clip(variance / familiar - 1, 0, 1) if familiar else np.ones(len(variance))

    @cached_property
    def _most_training_variance(self) -> float:
        rows = self.training[0]
        return float(self.augmented_variance(rows[:: len(rows) // 250 + 1]).max())

    @cached_property
    def _time_order_excess(self) -> tuple[float, bool]:
        """The share by which a reading's variance must grow, and whether that applies everywhere.

        Neighbouring rows of a log share their errors, and later rows drift from earlier ones. So
        the model is refitted on the earlier rows, and the excess is that with which its 90 %
        intervals would have held the later ones. If the targets are autocorrelated but the
        residuals are not, as in data that is merely sorted, it applies only away from the data.
        """
        if self.positions is None:
            return 0.0, False
        rows, target, weight = (part[self.positions.argsort()] for part in self.training)
        everywhere = _is_autocorrelated(target - self.predict(rows))
        if not everywhere and not _is_autocorrelated(target):
            return 0.0, False
        ratios, count, intercept = [], len(target), self.posterior.level_variance > 0
        for origin in _ORIGINS:
            cut, stop = int(origin * count), min(int((origin + _HORIZON) * count), count)
            later = slice(cut, stop, (stop - cut) // _MOST_SCORED + 1)
            past = fit(self.kernel, rows[:cut], target[:cut], weight[:cut], intercept=intercept)
            variance = past.augmented_variance(rows[later])
            with_noise = variance + past.posterior.noise_variance / weight[later]
            errors = target[later] - past.predict(rows[later])
            ratio = errors**2 / (with_noise * past._few_rows_factor**2)
            ratios += list(ratio if everywhere else ratio[past._novelty(variance) > 0.5])
        if len(ratios) < 5:
            return 0.0, False
        return max(_MARGIN * float(np.quantile(ratios, 0.9)) / 1.645**2 - 1, 0.0), everywhere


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
    posterior = train_on_pools(kernel_values(kernel, rows), goal)
    vectors, training = rows.take(posterior.active, axis=0), (rows, target, goal.weight)
    if len(rows) > _MOST_KEPT:
        kept = np.union1d(np.linspace(0, len(rows) - 1, _MOST_KEPT).astype(int), posterior.active)
        training = (rows[kept], target[kept], goal.weight[kept])
        positions = None if positions is None else positions[kept]
    return Model(kernel, posterior, vectors, training, positions)


def kernel_values(kernel: Kernel, rows: FloatArray) -> KernelValues:
    return lambda candidates, block: kernel(rows.take(candidates, axis=0), rows[block])


def _is_autocorrelated(series: FloatArray) -> bool:
    """Whether there are 20 values, with a lag-one correlation over 3.5 standard errors above 0."""
    centred, count = series - series.mean(), len(series)
    return count >= 20 and bool(centred[1:] @ centred[:-1] * count**0.5 > 3.5 * centred @ centred)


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
        """Sort the rows by target, so that their order cannot matter, and merge exact copies.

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
