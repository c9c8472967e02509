"""The linear mixed model y = X β + Z b + noise, with an independent b ~ N(0, Σ) for each unit.

statsmodels' MixedLM takes neither correlated noise nor priors, and cannot score hundreds of Σ at
once, which the bounds need.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.jobs.lifetime.model.noise import PathNoise


class MixedSolution(NamedTuple):
    """For each Σ: the log likelihood with β integrated out, and β's posterior."""

    log_likelihood: FloatArray
    mean: FloatArray
    precision: FloatArray


@dataclass(frozen=True, eq=False)
class MixedModel:
    """The sums that the likelihood needs, with R the covariance of the noise.

    `by_unit` holds Z' R⁻¹ [Z X y], with units along its last axis. `total` is [X y]' R⁻¹ [X y] plus
    β's prior, and `constant` is the part of the log likelihood that does not depend on Σ.
    """

    by_unit: FloatArray
    total: FloatArray
    constant: float

    @classmethod
    def of(
        cls,
        z: FloatArray,
        x: FloatArray,
        y: FloatArray,
        noise: PathNoise,
        firsts: IntArray,
        prior: tuple[FloatArray, FloatArray],
    ) -> "MixedModel":
        """`z` and `x` have a row per effect. `prior` is β's mean and standard deviation."""
        rows = np.vstack([z, x, y])
        weighed, random = noise.weigh(rows), len(z)
        by_unit = np.array([np.add.reduceat(row * weighed, firsts, axis=1) for row in z])
        pseudo = np.vstack([np.eye(len(x)), prior[0]]) / prior[1]
        total = rows[random:] @ weighed[random:].T + pseudo @ pseudo.T
        return cls(by_unit, total, -noise.log_determinant / 2 - float(np.log(prior[1]).sum()))

    def solve(self, covariances: FloatArray) -> MixedSolution:
        """Eliminate each unit's b, for a stack of Σ at once."""
        random, _, units = self.by_unit.shape
        rows = np.repeat(self.by_unit[None], len(covariances), axis=0)
        rows[:, :, :random] += np.linalg.inv(covariances)[..., None]
        log_det = units * np.linalg.slogdet(covariances)[1]
        for k in range(random):
            log_det += np.log(rows[:, k, k]).sum(axis=-1)
            rows[:, k, k:] /= np.sqrt(rows[:, k, k])[:, None]
            for j in range(k + 1, random):
                rows[:, j, j:] -= rows[:, k, j, None] * rows[:, k, j:]
        explained = rows[:, :, random:]
        left = self.total - (explained @ explained.swapaxes(2, 3)).sum(axis=1)
        precision, pull = left[:, :-1, :-1], left[:, :-1, -1]
        mean = np.linalg.solve(precision, pull[..., None])[..., 0]
        misfit = left[:, -1, -1] - (mean * pull).sum(axis=1)
        log_det += np.linalg.slogdet(precision)[1]
        return MixedSolution(self.constant - (log_det + misfit) / 2, mean, precision)

    def unit_effects(self, covariance: FloatArray, fixed: FloatArray) -> tuple[FloatArray, ...]:
        """The mean and covariance of each unit's b given β, and the mean's derivative by -β."""
        random, sums = len(covariance), self.by_unit.transpose(2, 0, 1)
        spread = np.linalg.inv(sums[:, :, :random] + np.linalg.inv(covariance))
        gains = spread @ sums[:, :, random:]
        return gains[..., -1] - gains[..., :-1] @ fixed, spread, gains[..., :-1]


def covariances_of(parameters: FloatArray, size: int) -> FloatArray:
    """Covariance matrices from rows of free parameters: the log standard deviations, and then the
    inverse hyperbolic sines of the entries that set the correlations."""
    roots = np.tile(np.eye(size), (len(parameters), 1, 1))
    roots[:, np.tri(size, k=-1, dtype=bool)] = np.sinh(parameters[:, size:])
    roots *= (np.exp(parameters[:, :size]) / np.sqrt(np.square(roots).sum(axis=2)))[..., None]
    return roots @ roots.swapaxes(1, 2)


def covariance_score(
    parameters: FloatArray, effects: tuple[FloatArray, ...], precision: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The restricted likelihood's gradient by Σ's free parameters, and their information."""
    means, spreads, gains = effects
    size, nudges = means.shape[1], 1e-6 * np.eye(len(parameters) + 1, len(parameters), -1)
    covariances = covariances_of(parameters + nudges, size)
    covariance, inverse = covariances[0], np.linalg.inv(covariances[0])
    slopes = (inverse @ (covariances[1:] - covariance) @ inverse).reshape(
        len(parameters), -1
    ) / 1e-6
    learnt = covariance - spreads
    from_fixed = (gains @ np.linalg.inv(precision) @ gains.swapaxes(1, 2)).sum(axis=0)
    gradient = slopes @ (means.T @ means + from_fixed - learnt.sum(axis=0)).ravel() / 2
    flat = learnt.reshape(len(learnt), -1)
    pairs = (flat.T @ flat).reshape((size,) * 4).swapaxes(1, 2).reshape(size**2, -1)
    return gradient, slopes @ pairs @ slopes.T / 2
