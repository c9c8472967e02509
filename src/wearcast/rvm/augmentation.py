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
    """The model on [vectors, 1, inputs] as a ridge regression, factorised once by QR."""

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
        self._intercept, self._root_weight = posterior.level_variance > 0, np.sqrt(weight)
        target = Target.of(values, weight, self._intercept)
        self._level, self._target_variance = target.level, target.total / target.total_weight
        mean, precision = standardiser(rows, weight)
        self._inputs = np.flatnonzero(precision * (not isinstance(kernel, Precomputed)))
        self._origin = mean[self._inputs] * self._intercept
        self._per_std = np.sqrt(precision[self._inputs])

        noise_share, inputs = posterior.noise_variance / self._target_variance, len(self._inputs)
        # Slopes are nearly free while the rows can pin them down, and held in when they cannot.
        slope_ridges = np.full(inputs, noise_share * inputs**2 / len(rows))
        ridges = np.r_[posterior.ridge, float(not self._intercept), slope_ridges]
        design = self._design(rows, basis) * self._root_weight[:, None]
        self._q, r = np.linalg.qr(np.vstack([design, np.diag(np.sqrt(ridges))]))
        self._r_inverse, self._slopes = np.linalg.inv(r), slice(len(r) - inputs, None)
        weighted_target = self._root_weight * target.centred
        self._target = np.pad(weighted_target, (0, len(r)))
        self._query_ridge = noise_share * (np.abs(kernel(rows[:64], rows[:64])).max() or 1.0) ** 2

        # What a plane leaves over is the most that the noise could be.
        z_scores = design[:, self._slopes]
        self._plane = np.linalg.lstsq(z_scores, weighted_target)[0]
        misfit, dof = np.sum((weighted_target - z_scores @ self._plane) ** 2), target.dof - inputs
        most_noise = misfit / dof / weight.mean() if dof > 0 else self._target_variance
        self._selection = min(_selection_variance(kernel, posterior), most_noise)

    def uncertainty(self, rows: FloatArray, basis: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Loadings on the slopes (rows x inputs, for unit normals), and the rest as a variance.

        Let f be the query's own function at the training rows, g the part of f that the design
        does not span, and e the same part at the query. With p = ridge + g'g and targets t,
        putting f back moves the mean by e g't / p, and adds noise e^2 / p to the variance.
        """
        noise, slopes, count = self._posterior.noise_variance, self._slopes, len(self._rows)
        design = self._design(rows, basis)
        whitened = design @ self._r_inverse
        f = self._kernel(self._rows, rows).T * self._root_weight
        spanned = f @ self._q[:count]
        g = -spanned @ self._q.T
        g[:, :count] += f
        p = self._query_ridge + np.einsum("ij,ij->i", g, g)
        e = np.nan_to_num(self._kernel.diagonal(rows) - np.einsum("ij,ij->i", spanned, whitened))
        loadings, added = np.sqrt(noise) * whitened[:, slopes], noise * e**2 / p

        shift = whitened[:, slopes] @ (self._target @ self._q[:, slopes])
        shift += e * (g @ self._target) / p
        plane = self._level + design[:, slopes] @ self._plane
        novelty = np.minimum(added / self._target_variance, 1.0)
        least = np.maximum(shift**2, novelty * (plane - self._posterior.predict(basis)) ** 2)
        return loadings, np.maximum(added, least - np.sum(loadings**2, axis=1)) + self._selection

    def correlation(self, rows: FloatArray) -> FloatArray:
        """A correlation matrix for that rest: the cosines between the rows' own functions."""
        centres = self._rows if isinstance(self._kernel, Precomputed) else rows
        functions = self._kernel(centres, rows)
        functions = functions / np.linalg.norm(functions, axis=0).clip(1e-300)
        correlation = functions.T @ functions
        np.fill_diagonal(correlation, 1.0)
        return correlation

    def _design(self, rows: FloatArray, basis: FloatArray) -> FloatArray:
        ones = np.full((len(rows), 1), float(self._intercept))
        z_scores = (rows[:, self._inputs] - self._origin) * self._per_std
        return np.hstack([basis - self._posterior.centre, ones, z_scores])


def _selection_variance(kernel: Kernel, posterior: Posterior) -> float:
    """The noise variance that the fit understates, since its vectors were picked to fit it.

    With r = degrees of freedom before / after the fit, generalised cross-validation would scale
    the noise by r^2. For picked vectors r^3 gives the stated coverage on simulated problems.
    """
    if isinstance(kernel, Dot) and kernel.shape == "poly" and kernel.degree == 1:
        return 0.0  # The slopes already cover every function that could have been picked.
    noise, root = posterior.noise_variance, posterior.root
    spent = len(root) - float(np.vdot(root * posterior.ridge, root)) / noise
    return noise * ((1 + spent / posterior.dof) ** 3 - 1)
