"""Lu et al.'s line search over kernel widths, for callers that must not load scikit-learn."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.rvm.kernels import Radial, variance_gaussian
from wearcast.rvm.readings import TrainingRows
from wearcast.rvm.tuning.validation import CrossValidation, Fold, KernelScore, best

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
    return widths[best(scores, widths)], min(score.error for score in scores)
