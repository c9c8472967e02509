"""Sparse Bayesian regression on any design matrix."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.rvm.ascent import ascend

MOST_VECTORS = 1500
_ROUNDING = 1e-14  # relative differences below this are not information


@dataclass(frozen=True)
class Target:
    """The values to fit, about their `level`, and what the engine needs to know of them."""

    centred: FloatArray
    weight: FloatArray
    level: float
    mass: float  # the sum of the weights
    total: float  # the weighted sum of squares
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
        """`count` is the number of independent readings, if that is not the number of rows."""
        weight = np.ones(len(values)) if weight is None else weight
        mass = float(weight.sum())
        level = float(weight @ values) / mass if intercept else 0.0
        centred = values - level
        total = max(float((weight * centred) @ centred), mass * (_ROUNDING * level) ** 2, 1e-200)
        dof = max(float(count or len(values)) - intercept, 1.0)
        return cls(centred, weight, level, mass, total, dof, intercept)


@dataclass(frozen=True)
class Posterior:
    """A trained model: level + (basis - centre) @ weights, with Gaussian weights.

    Every `basis` below is rows x active columns, that is `design[:, posterior.active]`.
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


def train(
    design: FloatArray,
    target: FloatArray,
    weight: FloatArray | None = None,
    *,
    intercept: bool = True,
    count: float | None = None,
) -> Posterior:
    """Keep those columns of `design` (rows x candidates) that the evidence supports.

    `weight` is each row's precision, up to a common factor. The intercept has a flat prior, so
    the design needs no column of ones. All numbers must be finite.
    """
    columns = np.array(design.T, dtype=float, order="C")
    goal = Target.of(target, weight, intercept, count)
    return train_on_blocks([columns], goal, np.arange(len(columns)))


def train_on_blocks(
    blocks: Iterable[FloatArray], target: Target, names: IntArray, start: FloatArray | None = None
) -> Posterior:
    """Train on candidates x rows blocks, which follow one another by row and are overwritten.

    `names` label the candidates in the result; `start` warm-starts the ridges of the first few.
    """
    gram, overlap, centre = _moments(blocks, target)
    most = min(len(names), int(target.dof) - 1, MOST_VECTORS)
    active, ridge, mean, root, noise, evidence, settled = ascend(
        gram, overlap, target.total, target.dof, np.empty(0) if start is None else start, most
    )
    return Posterior(
        active=names[active],
        mean=mean,
        root=root * noise**0.5,
        ridge=ridge,
        centre=centre[active],
        level=target.level,
        level_variance=noise / target.mass if target.intercept else 0.0,
        noise_variance=noise,
        log_evidence=evidence,
        dof=target.dof - len(active) + float(np.vdot(root * ridge, root)),
        settled=settled and len(active) < MOST_VECTORS,
    )


def _moments(
    blocks: Iterable[FloatArray], target: Target
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The centred candidates' Gram matrix, their products with the target, and their means."""
    done = 0
    for block in blocks:
        rows = slice(done, done + block.shape[1])
        weight, scale = target.weight[rows], np.sqrt(target.weight[rows])
        if done == 0:
            centre = block @ weight * (target.intercept / weight.sum())
        block -= centre[:, None]
        block *= scale
        if done == 0:
            gram, overlap = block @ block.T, block @ (scale * target.centred[rows])
            shift = np.zeros(len(block))
        else:
            gram += block @ block.T
            overlap += block @ (scale * target.centred[rows])
            shift += block @ scale * (target.intercept / target.mass)
        done = rows.stop
    if rows.start:
        gram -= target.mass * np.outer(shift, shift)
        centre += shift
    # A column that hardly varies is mostly rounding error, which must not pass for a signal.
    gram.ravel()[:: len(gram) + 1] += (target.mass * _ROUNDING**2) * centre**2
    return gram, overlap, centre
