"""Choosing a kernel by cross-validation, and Lu et al.'s line search over widths."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.rvm.kernels import Radial, distances, standardiser
from wearcast.rvm.selection import Columns, select
from wearcast.rvm.training import Posterior, Target

Fold = tuple[IntArray, IntArray]  # rows to train on, rows to score

LU_WIDTHS = tuple(2.0**power for power in range(-4, 6))
_TIE = 1e-3  # errors this close, in proportion, are equal


@dataclass(frozen=True)
class LineSearch:
    """The winning width and its kernel, with each width's held-out RMSE and mean vector count."""

    width: float
    kernel: Radial
    widths: FloatArray
    errors: FloatArray
    vectors: FloatArray


def rolling_origins(rows: int, folds: int = 5, gap: int = 0) -> list[Fold]:
    """Cut the later half of the rows into runs, each predicted from the rows `gap` before it."""
    later = np.arange(max(rows // 2, gap + 2), rows)
    parts = np.array_split(later, max(min(folds, len(later)), 1))
    return [(np.arange(part[0] - gap), part) for part in parts if len(part)]


def line_search(
    rows: FloatArray,
    target: FloatArray,
    folds: Sequence[Fold],
    widths: Sequence[float] = LU_WIDTHS,
) -> LineSearch:
    """Cross-validate the variance Gaussian kernel's width; ties go to fewer vectors, then wider."""
    unit = Radial(standardiser(rows)[1] / 2)
    distance = distances(rows, rows, unit.gamma)
    errors, vectors = np.zeros((2, len(widths)))
    for i, width in enumerate(widths):
        matrix = unit.of_distance(distance / width**2)
        for train, test in folds:
            own = matrix[train][:, train]
            posterior = select(lambda c, run: own[c, run], Target.of(target[train]))
            miss = posterior.predict(matrix[test][:, train[posterior.active]]) - target[test]
            errors[i] += np.mean(miss**2) / len(folds)
            vectors[i] += len(posterior.active) / len(folds)
    errors = np.sqrt(errors)
    tied = np.flatnonzero(errors <= errors.min() * (1 + _TIE))
    best = widths[min(tied, key=lambda i: (vectors[i], -widths[i]))]
    return LineSearch(best, Radial(unit.gamma / best**2), np.array(widths), errors, vectors)
