"""Scoring kernels on held-out rows, sharing the work between one kernel and the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.rvm.kernels import Kernel, Mixed, Radial, distances, variance_gaussian
from wearcast.rvm.model import columns_of
from wearcast.rvm.training.candidates import Columns, runs, select
from wearcast.rvm.training.posterior import Posterior, Target
from wearcast.rvm.training_rows import TrainingRows

Fold = tuple[IntArray, IntArray]  # rows to train on, rows to score

_MOST_DISTANCES = 10_000_000  # kept over all folds
_TIE = 1e-3  # errors this close, in proportion, are equal


@dataclass(frozen=True)
class KernelScore:
    """The root of the folds' mean squared error, and their mean number of vectors."""

    error: float
    vectors: float


class CrossValidation:
    def __init__(
        self, readings: TrainingRows, folds: Sequence[Fold], intercept: bool = True
    ) -> None:
        keep = len(folds) * len(readings.target) ** 2 <= _MOST_DISTANCES
        self._folds = [_FoldFit(readings, fold, intercept, keep) for fold in folds]

    def score(self, kernel: Kernel, warm: bool = False) -> KernelScore:
        """With `warm`, each fold starts from its last model: quicker, if the kernel was similar."""
        if not self._folds:
            return KernelScore(0.0, 0.0)
        square, vectors = np.mean([each.run(kernel, warm) for each in self._folds], axis=0)
        return KernelScore(float(np.sqrt(square)), float(vectors))


def best_kernel(scores: Sequence[KernelScore], widths: Sequence[float]) -> int:
    """Lu et al.'s rule: the least error; on a tie the fewest vectors, then the widest kernel."""
    least = min(score.error for score in scores)
    tied = [index for index, score in enumerate(scores) if score.error <= least * (1 + _TIE)]
    return min(tied, key=lambda index: (scores[index].vectors, -widths[index]))


class _FoldFit:
    """One fold. Its rows are those to train on, followed by those to score."""

    def __init__(self, readings: TrainingRows, fold: Fold, intercept: bool, keep: bool) -> None:
        train, self._test = readings.only(fold[0]), readings.only(fold[1])
        self._rows = np.concatenate([train.rows, self._test.rows])
        self._target = Target.of(train.target, train.weight, intercept, train.count)
        self._keep, self._metric, self._distance = keep, b"", np.empty(0)
        self._last: Posterior | None = None

    def run(self, kernel: Kernel, warm: bool) -> tuple[float, int]:
        """The mean squared error and the number of vectors."""
        columns, test, first = self._columns(kernel), self._test, len(self._target.centred)
        posterior = self._last = select(columns, self._target, self._last if warm else None)
        square = 0.0
        for run in runs(len(test.target), len(posterior.active)):
            basis = columns(posterior.active, slice(first + run.start, first + run.stop)).T
            square += float(test.weight[run] @ (posterior.predict(basis) - test.target[run]) ** 2)
        return float(square / test.weight.sum()), len(posterior.active)

    def _columns(self, kernel: Kernel) -> Columns:
        if isinstance(kernel, Mixed):
            local, overall = self._columns(kernel.local), self._columns(kernel.overall)
            return lambda chosen, run: kernel.mix(local(chosen, run), overall(chosen, run))
        if isinstance(kernel, Radial) and self._keep and (scale := kernel.gamma.max()) > 0:
            distance = self._distances(kernel.gamma / scale, kernel.shape != "laplacian")
            return lambda chosen, run: kernel.of_distance(distance[chosen, run] * scale)
        return columns_of(kernel, self._rows)

    def _distances(self, gamma: FloatArray, squared: bool) -> FloatArray:
        """Cached, since kernels that differ only in overall width have the same distances."""
        metric = gamma.astype(np.float32).tobytes() + bytes([squared])
        if metric != self._metric:
            centres = self._rows[: len(self._target.centred)]
            self._metric, self._distance = metric, distances(centres, self._rows, gamma, squared)
        return self._distance


LU_WIDTHS = tuple(2.0**power for power in range(-4, 6))


def rolling_origins(rows: int, folds: int = 5) -> list[Fold]:
    """Cut the later half of the rows into runs, each predicted from the rows before it."""
    later = np.arange(max(rows // 2, 2), rows)
    parts = np.array_split(later, max(min(folds, len(later)), 1))
    return [(np.arange(part[0]), part) for part in parts if len(part)]


def width_scores(
    rows: FloatArray, target: FloatArray, folds: Sequence[Fold], widths: Sequence[float]
) -> list[KernelScore]:
    """The variance Gaussian kernel's held-out score at each width."""
    readings = TrainingRows(rows, target, np.ones(len(rows)), np.arange(len(rows)))
    validation, unit = CrossValidation(readings, folds), variance_gaussian(rows).gamma
    return [validation.score(Radial(unit / width**2)) for width in widths]


def line_search(
    rows: FloatArray,
    target: FloatArray,
    folds: Sequence[Fold],
    widths: Sequence[float] = LU_WIDTHS,
) -> tuple[float, float]:
    """The best width, and the least held-out RMSE."""
    scores = width_scores(rows, target, folds, widths)
    return widths[best_kernel(scores, widths)], min(score.error for score in scores)
