"""The linear mixed model y = X β + Z b + noise, with an independent b ~ N(0, Σ) for each unit.

statsmodels' MixedLM takes neither correlated noise nor priors, and cannot score hundreds of Σ at
once, which the bounds need.
"""

from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.jobs.lifetime.model.noise import PathNoise

Design = tuple[FloatArray, FloatArray, FloatArray]  # Z and X, with a row per effect, and y.
_STEP = 1e-6  # The step of a finite difference.


class NormalPrior(NamedTuple):
    mean: FloatArray
    sd: FloatArray

    def scores(self, values: FloatArray) -> FloatArray:
        return (values - self.mean) / self.sd


class RandomEffects(NamedTuple):
    """The posterior of each unit's b given β. `gain` is the derivative of its mean by -β."""

    mean: FloatArray
    covariance: FloatArray
    gain: FloatArray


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
        cls, design: Design, noise: PathNoise, firsts: IntArray, prior: NormalPrior
    ) -> "MixedModel":
        """`firsts` has each unit's first reading. The prior of β enters as pseudo-readings."""
        z, x, _ = design
        rows = np.vstack(design)
        solved = noise.solve(rows)
        by_unit = np.array([np.add.reduceat(row * solved, firsts, axis=1) for row in z])
        pseudo = np.vstack([np.eye(len(x)), prior.mean]) / prior.sd
        total = rows[len(z) :] @ solved[len(z) :].T + pseudo @ pseudo.T
        return cls(by_unit, total, -noise.log_determinant / 2 - float(np.log(prior.sd).sum()))

    def solve(self, covariances: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Solve Henderson's mixed model equations, for a stack of Σ at once. Each Σ gets the log
        likelihood with β integrated out, and the mean and the precision of β's posterior."""
        size, _, units = self.by_unit.shape
        rows = np.repeat(self.by_unit[None], len(covariances), axis=0)
        rows[:, :, :size] += np.linalg.inv(covariances)[..., None]
        log_det = units * np.linalg.slogdet(covariances)[1]
        # Cholesky elimination of b, for all units and all Σ side by side.
        for k in range(size):
            log_det += np.log(rows[:, k, k]).sum(axis=-1)
            rows[:, k, k:] /= np.sqrt(rows[:, k, k])[:, None]
            for j in range(k + 1, size):
                rows[:, j, j:] -= rows[:, k, j, None] * rows[:, k, j:]
        explained = rows[:, :, size:]
        schur = self.total - (explained @ explained.swapaxes(2, 3)).sum(axis=1)
        precision, right_side = schur[:, :-1, :-1], schur[:, :-1, -1]
        mean = np.linalg.solve(precision, right_side[..., None])[..., 0]
        squares = schur[:, -1, -1] - (mean * right_side).sum(axis=1)
        log_det += np.linalg.slogdet(precision)[1]
        return self.constant - (log_det + squares) / 2, mean, precision

    def random_effects(self, covariance: FloatArray, fixed: FloatArray) -> RandomEffects:
        """The best linear unbiased predictions of b, for one Σ and one β."""
        size, sums = len(covariance), self.by_unit.transpose(2, 0, 1)
        posterior = np.linalg.inv(sums[:, :, :size] + np.linalg.inv(covariance))
        gains = posterior @ sums[:, :, size:]
        return RandomEffects(gains[..., -1] - gains[..., :-1] @ fixed, posterior, gains[..., :-1])


def covariances_of(theta: FloatArray) -> FloatArray:
    """A matrix Σ for each row of its unconstrained parameters θ.

    These are the log standard deviations, and then the inverse hyperbolic sines of the entries
    below the diagonal of a unit triangular factor, which set the correlations.
    """
    size = isqrt(2 * theta.shape[1])
    roots = np.tile(np.eye(size), (len(theta), 1, 1))
    roots[:, np.tri(size, k=-1, dtype=bool)] = np.sinh(theta[:, size:])
    roots *= (np.exp(theta[:, :size]) / np.sqrt(np.square(roots).sum(axis=2)))[..., None]
    return roots @ roots.swapaxes(1, 2)


def covariance_score(
    theta: FloatArray, random: RandomEffects, precision: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The restricted (REML) likelihood's gradient by θ, and θ's Fisher information.

    `precision` is that of β. With Sₖ = Σ⁻¹ (dΣ/dθₖ) Σ⁻¹ and Cᵢ = Σ - Var(bᵢ), the information is
    the sum over units of tr(Sₖ Cᵢ Sₗ Cᵢ) / 2.
    """
    count, size = len(theta), random.mean.shape[1]
    covariances = covariances_of(theta + _STEP * np.eye(count + 1, count, -1))
    covariance, inverse = covariances[0], np.linalg.inv(covariances[0])
    slopes = (inverse @ (covariances[1:] - covariance) @ inverse).reshape(count, -1) / _STEP
    explained = covariance - random.covariance
    from_fixed = (random.gain @ np.linalg.inv(precision) @ random.gain.swapaxes(1, 2)).sum(axis=0)
    excess = random.mean.T @ random.mean + from_fixed - explained.sum(axis=0)
    flat = explained.reshape(len(explained), -1)
    kronecker = (flat.T @ flat).reshape((size,) * 4).swapaxes(1, 2).reshape(size**2, -1)
    return slopes @ excess.ravel() / 2, slopes @ kronecker @ slopes.T / 2
