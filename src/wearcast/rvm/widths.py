"""Lu et al.'s line search over kernel widths, for callers that must not load scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.rvm.kernels import Radial, variance_gaussian
from wearcast.rvm.readings import Readings
from wearcast.rvm.validation import CrossValidation, Fold, best

LU_WIDTHS = tuple(2.0**power for power in range(-4, 6))


@dataclass(frozen=True)
class LineSearch:
    """The winning width and its kernel, with each width's held-out RMSE and mean vector count."""

    width: float
    kernel: Radial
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
    readings = Readings(rows, target, np.ones(len(rows)), np.arange(len(rows)))
    validation, unit = CrossValidation(readings, folds), variance_gaussian(rows).gamma
    kernels = [Radial(unit / width**2) for width in widths]
    scores = [validation.score(kernel) for kernel in kernels]
    winner = best(scores, widths)
    errors, vectors = np.array([(score.error, score.vectors) for score in scores]).T
    return LineSearch(widths[winner], kernels[winner], errors, vectors)
