"""Sparse Bayesian regression on any design matrix."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled
from wearcast.rvm.training.ascent import ascend

MOST_VECTORS = 1500
_COLD_START = np.empty(0)
_ROUNDING = 1e-14  # Relative differences below this are rounding error.


@dataclass(frozen=True)
class Target:
    """The values to fit, less their weighted mean `level`, which is 0 without an intercept."""

    centred: FloatArray
    weight: FloatArray
    level: float
    total_weight: float
    total: float  # The weighted sum of squares.
    dof: float
    intercept: bool

    @classmethod
    def of(
        cls,
        values: FloatArray,
        weight: FloatArray | None = None,
        intercept: bool = True,
        count: float | None = None,
    ) -> "Target":
        """`weight` is each row's precision, up to a common factor. `count` is the number of
        independent readings, if that is not the number of rows."""
        weight = np.ones(len(values)) if weight is None else weight
        values, weight = np.ascontiguousarray(values, float), np.ascontiguousarray(weight, float)
        centred, level, total_weight, total = _centre_target(values, weight, bool(intercept))
        total = max(total, total_weight * (_ROUNDING * level) ** 2, 1e-200)
        dof = max(float(count or len(values)) - intercept, 1.0)
        return cls(centred, weight, level, total_weight, total, dof, bool(intercept))


@dataclass(frozen=True)
class Posterior:
    """A trained model: level + (basis - centre) @ weights, with Gaussian weights.

    `active` numbers the columns that were kept. Every `basis` below is `design[:, active]`.
    """

    active: IntArray
    mean: FloatArray
    root: FloatArray  # covariance = root' root, which stays exact when columns are nearly alike
    ridge: FloatArray  # each weight's prior precision times the noise variance
    centre: FloatArray
    level: float
    level_variance: float  # the level is independent of the weights
    noise_variance: float  # of a row whose weight is one
    log_evidence: float
    dof: float  # degrees of freedom left to the noise, for Student's t
    settled: bool  # false if training ran out of steps or of room for vectors

    @property
    def covariance(self) -> FloatArray:
        return self.root.T @ self.root

    @property
    def intercept(self) -> float:
        return self.level - float(self.centre @ self.mean)

    def predict(self, basis: FloatArray) -> FloatArray:
        return self.level + (basis - self.centre) @ self.mean

    def variance(self, basis: FloatArray) -> FloatArray:
        """The textbook variance of the fitted function, without noise."""
        loadings = (basis - self.centre) @ self.root.T
        return self.level_variance + np.einsum("ij,ij->i", loadings, loadings)

    def sample(self, normal: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Intercepts (draws) and weights (active x draws) from (active + 1) x draws normals."""
        weights = self.mean[:, None] + self.root.T @ normal[1:]
        levels = self.level + np.sqrt(self.level_variance) * normal[0]
        return levels - self.centre @ weights, weights


def train(design: FloatArray, target: Target) -> Posterior:
    """Keep those columns of `design` (rows x candidates) that the evidence supports.

    All numbers must be finite. The intercept has a flat prior, so it needs no column of ones.
    """
    columns = np.array(design.T, dtype=float, order="C")
    return train_on_blocks([columns], target, np.arange(len(columns)))


def train_on_blocks(
    blocks: Iterable[FloatArray], target: Target, labels: IntArray, start: FloatArray | None = None
) -> Posterior:
    """Train on candidates x rows blocks, which follow one another by row and are overwritten.

    `labels` number the candidates in the result, and `start` has the ridges of the first few.
    """
    gram, overlap, centre = _moments(blocks, target)
    most = min(len(labels), int(target.dof) - 1, MOST_VECTORS)
    active, ridge, mean, root, noise, evidence, spent, settled = ascend(
        gram, overlap, target.total, target.dof, _COLD_START if start is None else start, most
    )
    return Posterior(
        labels[active],
        mean,
        root,
        ridge,
        centre[active],
        target.level,
        noise / target.total_weight if target.intercept else 0.0,
        noise,
        evidence,
        target.dof - spent,
        settled and len(active) < MOST_VECTORS,
    )


def _moments(
    blocks: Iterable[FloatArray], target: Target
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The centred candidates' Gram matrix, their products with the target, and their means.

    Later blocks are centred on the first one's means, and the `shift` is put right at the end.
    """
    blocks = iter(blocks)
    block = np.ascontiguousarray(next(blocks))
    sums, done = np.zeros((3, len(block))), block.shape[1]
    _centre_block(block, 0, target.weight, target.centred, target.intercept, sums)
    gram, centre, overlap, shift = block @ block.T, sums[0], sums[1], sums[2]
    for later in blocks:
        later = np.ascontiguousarray(later)
        _centre_block(later, done, target.weight, target.centred, target.intercept, sums)
        gram += later @ later.T
        done += later.shape[1]
    if done > block.shape[1] and target.intercept:
        gram -= np.outer(shift, shift / target.total_weight)
        centre += shift / target.total_weight
    _allow_for_rounding(gram, centre, target.total_weight)
    return gram, overlap, centre


# These are compiled because NumPy's overhead on each call would be most of a small fit's time.


@compiled
def _centre_target(
    values: FloatArray, weight: FloatArray, intercept: bool
) -> tuple[FloatArray, float, float, float]:
    """The values about their level; that level, the sum of weights and the sum of squares."""
    centred, total_weight, level, total = np.empty(len(values)), 0.0, 0.0, 0.0
    for i in range(len(values)):
        total_weight += weight[i]
        level += weight[i] * values[i]
    level = level / total_weight if intercept else 0.0
    for i in range(len(values)):
        centred[i] = values[i] - level
    for i in range(len(values)):
        total += weight[i] * centred[i] * centred[i]
    return centred, level, total_weight, total


@compiled
def _centre_block(
    block: FloatArray,
    first: int,
    weight: FloatArray,
    target: FloatArray,
    intercept: bool,
    sums: FloatArray,
) -> None:
    """Centre the candidates and scale them by the root of the weights, in place.

    The block begins at row `first`. `sums` has the centres, which the first block sets, and
    gathers the weighted products with the target and with 1.
    """
    weight, target = weight[first:], target[first:]
    scale, total_weight = np.empty(block.shape[1]), 0.0
    for j in range(len(scale)):
        scale[j] = math.sqrt(weight[j])
        total_weight += weight[j]
    for i in range(len(block)):
        line, centre, overlap, shift = block[i], sums[0, i], 0.0, 0.0
        if first == 0 and intercept:
            for j in range(len(line)):
                centre += weight[j] * line[j]
            centre /= total_weight
        for j in range(len(line)):
            value = (line[j] - centre) * scale[j]
            line[j] = value
            overlap += value * scale[j] * target[j]
            shift += value * scale[j]
        sums[0, i], sums[1, i], sums[2, i] = centre, sums[1, i] + overlap, sums[2, i] + shift


@compiled
def _allow_for_rounding(gram: FloatArray, centre: FloatArray, total_weight: float) -> None:
    """A column that hardly varies is mostly rounding error, which must not pass for a signal."""
    for i in range(len(gram)):
        gram[i, i] += total_weight * (_ROUNDING * centre[i]) ** 2
