"""What a sparse model does not know, because it pruned the functions that would show it.

For each query we put back a basis function centred there (Rasmussen and Quiñonero-Candela,
"Healing the Relevance Vector Machine through Augmentation"), and a slope for every input. The
first restores the target's own spread away from the data; the slopes keep it growing where the
data had a trend that a local kernel cannot carry on. The prediction itself is left alone, so
where the augmented model would move it, the doubt is at least that move.

Vectors are picked, out of many, for fitting the noise as well as the signal. So each degree of
freedom is charged for a second time, as Friedman charges for the knots of an adaptive spline.
"""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.rvm.kernels import Dot, Kernel, Precomputed, standardiser
from wearcast.rvm.training import Posterior, Target


@dataclass(frozen=True)
class Augmentation:
    """The least-squares form of the model on [1, vectors, inputs], as a QR factorisation."""

    kernel: Kernel
    posterior: Posterior
    witnesses: FloatArray
    scale: FloatArray  # the root of each witness's weight
    origin: FloatArray
    stretch: FloatArray  # what turns an input into a z-score; empty if the rows are not inputs
    q: FloatArray  # (witnesses + priors) x functions
    inverse: FloatArray  # of R
    target: FloatArray  # weighted, and zero beside the priors
    ridge: float  # of the query's own function

    @classmethod
    def of(
        cls,
        kernel: Kernel,
        posterior: Posterior,
        basis: FloatArray,
        rows: FloatArray,
        values: FloatArray,
        weight: FloatArray,
    ) -> "Augmentation":
        intercept = posterior.level_variance > 0
        target = Target.of(values, weight, intercept)
        noise_share = posterior.noise_variance * target.mass / target.total
        origin, precision = standardiser(rows, weight)
        stretch = np.sqrt(precision[: 0 if isinstance(kernel, Precomputed) else None])
        origin = origin[: len(stretch)] * intercept
        # Slopes are nearly free while the rows can pin them down, and held in when they cannot.
        slope_ridge = noise_share * max(np.count_nonzero(stretch), 1) ** 2 / len(rows)
        ridges = [[0.0 if intercept else 1.0], posterior.ridge, np.full(len(stretch), slope_ridge)]
        scale = np.sqrt(weight)
        design = _functions(posterior, basis, rows, origin, stretch) * scale[:, None]
        q, r = np.linalg.qr(np.vstack([design, np.diag(np.sqrt(np.concatenate(ridges)))]))
        peak = np.abs(kernel(rows[:64], rows[:64])).max() or 1.0
        padded = np.pad(scale * target.centred, (0, len(r)))
        ridge = noise_share * peak**2
        return cls(
            kernel, posterior, rows, scale, origin, stretch, q, np.linalg.inv(r), padded, ridge
        )

    def doubt(self, rows: FloatArray, basis: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Loadings on the slopes (rows x inputs, for unit normals), and the rest as a variance."""
        noise, first_slope = self.posterior.noise_variance, 1 + basis.shape[1]
        v = _functions(self.posterior, basis, rows, self.origin, self.stretch) @ self.inverse
        f = self.kernel(self.witnesses, rows).T * self.scale
        u = f @ self.q[: len(self.scale)]
        unspanned = -u @ self.q.T
        unspanned[:, : len(self.scale)] += f
        precision = self.ridge + np.einsum("ij,ij->i", unspanned, unspanned)
        e = np.nan_to_num(self.kernel.diagonal(rows) - np.einsum("ij,ij->i", u, v))
        slopes, own = np.sqrt(noise) * v[:, first_slope:], noise * e**2 / precision
        move = v[:, first_slope:] @ (self.target @ self.q[:, first_slope:])
        move += e * (unspanned @ self.target) / precision
        return slopes, np.maximum(own, move**2 - np.sum(slopes**2, axis=1)) + self._search_charge

    @property
    def _search_charge(self) -> float:
        kernel, posterior = self.kernel, self.posterior
        if isinstance(kernel, Dot) and kernel.shape == "poly" and kernel.degree == 1:
            return 0.0  # the slopes already cover every function that it could have picked
        # The trace of Sigma alpha is what the priors, not the data, decide.
        decided = np.vdot(posterior.root * posterior.ridge, posterior.root)
        return float(len(posterior.active) * posterior.noise_variance - decided) / posterior.dof

    def likeness(self, rows: FloatArray) -> FloatArray:
        """A correlation matrix for the rest: rows are alike as their own functions are."""
        centres = self.witnesses if isinstance(self.kernel, Precomputed) else rows
        functions = self.kernel(centres, rows)
        functions = functions / np.linalg.norm(functions, axis=0).clip(1e-300)
        correlation = functions.T @ functions
        np.fill_diagonal(correlation, 1.0)
        return correlation


def _functions(
    posterior: Posterior,
    basis: FloatArray,
    rows: FloatArray,
    origin: FloatArray,
    stretch: FloatArray,
) -> FloatArray:
    ones = np.full((len(rows), 1), float(posterior.level_variance > 0))
    return np.hstack([ones, basis - posterior.centre, (rows[:, : len(origin)] - origin) * stretch])
