"""The uncertainty that a sparse model misses, because it has pruned most basis functions.

For each query we put back a basis function centred there (Rasmussen and Quiñonero-Candela,
"Healing the Relevance Vector Machine through Augmentation"), and a slope for every input. The
first restores the target's own spread away from the data; the slopes keep it growing where the
data had a trend that a local kernel cannot carry on. The prediction itself is left alone, so its
uncertainty is at least its distance from the augmented model and, far from the data, from a plane.
"""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.rvm.kernels import Dot, Kernel, Precomputed, standardiser
from wearcast.rvm.training.posterior import Posterior, Target


class Augmentation:
    """The model on [vectors, 1, inputs] as a least-squares problem, factorised once by QR."""

    def __init__(
        self,
        kernel: Kernel,
        posterior: Posterior,
        basis: FloatArray,
        rows: FloatArray,
        values: FloatArray,
        weight: FloatArray,
    ) -> None:
        self._kernel, self._posterior, self._rows = kernel, posterior, rows
        self._intercept, self._scale = posterior.level_variance > 0, np.sqrt(weight)
        target = Target.of(values, weight, self._intercept)
        self._level, self._spread = target.level, target.total / target.mass
        mean, precision = standardiser(rows, weight)
        self._inputs = np.flatnonzero(precision * (not isinstance(kernel, Precomputed)))
        self._origin = mean[self._inputs] * self._intercept
        self._stretch = np.sqrt(precision[self._inputs])

        noise_share, inputs = posterior.noise_variance / self._spread, len(self._inputs)
        # Slopes are nearly free while the rows can pin them down, and held in when they cannot.
        slope_ridges = np.full(inputs, noise_share * inputs**2 / len(rows))
        ridges = np.r_[posterior.ridge, float(not self._intercept), slope_ridges]
        design = self._functions(rows, basis) * self._scale[:, None]
        self._q, r = np.linalg.qr(np.vstack([design, np.diag(np.sqrt(ridges))]))
        self._inverse, self._first_slope = np.linalg.inv(r), len(r) - inputs
        self._target = np.pad(self._scale * target.centred, (0, len(r)))
        self._own_ridge = noise_share * (np.abs(kernel(rows[:64], rows[:64])).max() or 1.0) ** 2

        scores, weighted = design[:, self._first_slope :], self._target[: len(rows)]
        self._plane = np.linalg.lstsq(scores, weighted)[0]
        misfit, left = np.sum((weighted - scores @ self._plane) ** 2), target.dof - inputs
        most_noise = misfit / left / weight.mean() if left > 0 else self._spread
        self._selection = min(_selection_variance(kernel, posterior), most_noise)

    def uncertainty(self, rows: FloatArray, basis: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Loadings on the slopes (rows x inputs, for unit normals), and the rest as a variance."""
        noise, first, seen = self._posterior.noise_variance, self._first_slope, len(self._scale)
        functions = self._functions(rows, basis)
        v = functions @ self._inverse
        f = self._kernel(self._rows, rows).T * self._scale
        u = f @ self._q[:seen]
        unspanned = -u @ self._q.T
        unspanned[:, :seen] += f
        precision = self._own_ridge + np.einsum("ij,ij->i", unspanned, unspanned)
        e = np.nan_to_num(self._kernel.diagonal(rows) - np.einsum("ij,ij->i", u, v))
        slopes, own = np.sqrt(noise) * v[:, first:], noise * e**2 / precision

        move = v[:, first:] @ (self._target @ self._q[:, first:])
        move += e * (unspanned @ self._target) / precision
        plane = self._level + functions[:, first:] @ self._plane
        novelty = np.minimum(own / self._spread, 1.0)
        apart = np.maximum(move**2, novelty * (plane - self._posterior.predict(basis)) ** 2)
        return slopes, np.maximum(own, apart - np.sum(slopes**2, axis=1)) + self._selection

    def correlation(self, rows: FloatArray) -> FloatArray:
        """A correlation matrix for the rest: rows are alike as their own functions are."""
        centres = self._rows if isinstance(self._kernel, Precomputed) else rows
        functions = self._kernel(centres, rows)
        functions = functions / np.linalg.norm(functions, axis=0).clip(1e-300)
        correlation = functions.T @ functions
        np.fill_diagonal(correlation, 1.0)
        return correlation

    def _functions(self, rows: FloatArray, basis: FloatArray) -> FloatArray:
        ones = np.full((len(rows), 1), float(self._intercept))
        scores = (rows[:, self._inputs] - self._origin) * self._stretch
        return np.hstack([basis - self._posterior.centre, ones, scores])


def _selection_variance(kernel: Kernel, posterior: Posterior) -> float:
    """The noise variance that the fit understates, since its vectors were picked to fit it.

    With r = degrees of freedom before / after the fit, generalised cross-validation would scale
    the noise by r^2. For picked vectors r^3 gives the stated coverage on simulated problems.
    """
    if isinstance(kernel, Dot) and kernel.shape == "poly" and kernel.degree == 1:
        return 0.0  # the slopes already cover every function that could have been picked
    noise, root = posterior.noise_variance, posterior.root
    spent = len(root) - float(np.vdot(root * posterior.ridge, root)) / noise
    return noise * ((1 + spent / posterior.dof) ** 3 - 1)
