"""Scoring kernels on held-out rows, and Lu et al.'s line search. None of it needs scikit-learn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.rvm.kernels import Kernel, Mixed, Radial, distances, variance_gaussian
from wearcast.rvm.model import TrainingRows, kernel_values
from wearcast.rvm.training.candidates import KernelValues, row_blocks, train_on_pools
from wearcast.rvm.training.posterior import Posterior, Target

Fold = tuple[IntArray, IntArray]  # The rows to train on, and the rows to score.

LU_WIDTHS = tuple(2.0**power for power in range(-4, 6))
_MOST_DISTANCES = 10_000_000  # No more than this are cached, over all folds.
_TIE = 1e-3  # Errors this close, in proportion, count as equal.


class KernelScore(NamedTuple):
    """The root of the folds' mean squared error, and their mean number of vectors."""

    error: float
    vectors: float


class CrossValidation:
    """Scores kernels on fixed folds, which share their work between one kernel and the next."""

    def __init__(self, data: TrainingRows, folds: Sequence[Fold], intercept: bool = True) -> None:
        cache = len(folds) * len(data) ** 2 <= _MOST_DISTANCES
        self._folds = [
            _FoldFit(data.only(train), data.only(test), intercept, cache) for train, test in folds
        ]

    @classmethod
    def of(cls, rows: FloatArray, target: FloatArray, folds: Sequence[Fold]) -> "CrossValidation":
        """On equally weighted rows, in the order given."""
        return cls(TrainingRows(rows, target, np.ones(len(rows)), np.arange(len(rows))), folds)

    def score(self, kernel: Kernel, warm: bool = False) -> KernelScore:
        """With `warm`, each fold starts from its last model: quicker, if the kernel was similar."""
        if not self._folds:
            return KernelScore(0.0, 0.0)
        square, vectors = np.mean([fold.score(kernel, warm) for fold in self._folds], axis=0)
        return KernelScore(float(np.sqrt(square)), float(vectors))


def best_kernel(scores: Sequence[KernelScore], widths: Sequence[float]) -> int:
    """Lu et al.'s rule: the least error; on a tie the fewest vectors, then the widest kernel."""
    least = min(score.error for score in scores)
    tied = [index for index, score in enumerate(scores) if score.error <= least * (1 + _TIE)]
    return min(tied, key=lambda index: (scores[index].vectors, -widths[index]))


def rolling_origins(rows: int, folds: int = 5) -> list[Fold]:
    """Cut the later half of the rows into runs, each predicted from the rows before it."""
    later = np.arange(max(rows // 2, 2), rows)
    parts = np.array_split(later, max(min(folds, len(later)), 1))
    return [(np.arange(part[0]), part) for part in parts if len(part)]


def width_scores(
    rows: FloatArray, target: FloatArray, folds: Sequence[Fold], widths: Sequence[float]
) -> list[KernelScore]:
    """Lu et al.'s line search: the variance Gaussian kernel's held-out score at each width."""
    validation, gamma = CrossValidation.of(rows, target, folds), variance_gaussian(rows).gamma
    return [validation.score(Radial(gamma / width**2)) for width in widths]


class _FoldFit:
    """One fold. Its rows are those to train on, followed by those to score."""

    def __init__(
        self, train: TrainingRows, test: TrainingRows, intercept: bool, cache: bool
    ) -> None:
        self._rows, self._test = np.concatenate([train.rows, test.rows]), test
        self._target = Target.of(train.target, train.weight, intercept, train.count)
        self._cache, self._cached_key, self._cached_distances = cache, b"", np.empty(0)
        self._last: Posterior | None = None

    def score(self, kernel: Kernel, warm: bool) -> tuple[float, int]:
        """The mean squared error and the number of vectors."""
        values, test, first = self._values(kernel), self._test, len(self._target.centred)
        posterior = self._last = train_on_pools(values, self._target, self._last if warm else None)
        square = 0.0
        for block in row_blocks(len(test), len(posterior.active)):
            basis = values(posterior.active, slice(first + block.start, first + block.stop)).T
            errors = posterior.predict(basis) - test.target[block]
            square += float(test.weight[block] @ errors**2)
        return float(square / test.weight.sum()), len(posterior.active)

    def _values(self, kernel: Kernel) -> KernelValues:
        if isinstance(kernel, Mixed):
            local, overall = self._values(kernel.local), self._values(kernel.overall)
            return lambda chosen, block: kernel.mix(local(chosen, block), overall(chosen, block))
        if isinstance(kernel, Radial) and self._cache and (scale := kernel.gamma.max()) > 0:
            distance = self._distances(kernel.gamma / scale, kernel.shape != "laplacian")
            return lambda chosen, block: kernel.of_distance(distance[chosen, block] * scale)
        return kernel_values(kernel, self._rows)

    def _distances(self, gamma: FloatArray, squared: bool) -> FloatArray:
        """These are cached, since kernels that differ only in overall width share them."""
        key = gamma.astype(np.float32).tobytes() + bytes([squared])
        if key != self._cached_key:
            centres, self._cached_key = self._rows[: len(self._target.centred)], key
            self._cached_distances = distances(centres, self._rows, gamma, squared)
        return self._cached_distances
