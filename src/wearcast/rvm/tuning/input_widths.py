"""Automatic relevance determination: a width for each input, from a Gaussian process's evidence.

The sparse model's own evidence jumps whenever a vector enters or leaves, and favours kernels that
are too narrow. The dense model's is smooth, so a few gradient steps tell which inputs matter.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from wearcast.core.arrays import FloatArray
from wearcast.rvm.kernels import Radial, standardiser
from wearcast.rvm.model import TrainingRows

_MOST_ROWS = 400
_PRIOR_STD = 2.5  # Of each ln(gamma) about their mean.
_STARTS = (0.3, 10.0, 300.0)  # Each is a sum of the gammas on z-scores.
_LOG_GAMMA_BOUNDS, _LOG_NOISE_BOUNDS = (-14.0, 9.0), (-14.0, 4.0)


def input_gammas(data: TrainingRows) -> FloatArray:
    """The Gaussian kernel's gamma for each input, in its own units; zero for a constant one."""
    sample = data.thinned(_MOST_ROWS)
    mean, precision = standardiser(sample.rows, sample.weight)
    varies, target = precision > 0, sample.target - sample.target.mean()
    if not varies.any() or not np.ptp(target):
        return precision
    z_scores = ((sample.rows - mean) * np.sqrt(precision))[:, varies]
    arguments = z_scores, target / target.std(), sample.weight / sample.weight.mean()
    inputs = z_scores.shape[1]
    starts = [np.log([*[total / inputs] * inputs, 0.1]) for total in _STARTS]
    found = minimize(
        _deviance,
        min(starts, key=lambda start: _deviance(start, *arguments)[0]),
        args=arguments,
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_GAMMA_BOUNDS] * inputs + [_LOG_NOISE_BOUNDS],
        options={"maxiter": 60, "ftol": 1e-6},
    )
    precision[varies] *= np.exp(found.x[:-1])
    return precision


def _deviance(
    logs: FloatArray, z_scores: FloatArray, target: FloatArray, weight: FloatArray
) -> tuple[float, FloatArray]:
    """-2 ln posterior of (ln gamma, ln noise share) with the signal's size profiled out.

    For C = K + noise / weight it is n ln(t' inv(C) t) + ln det C. Its slope along any parameter
    is sum(W * dC), with W = inv(C) - n a a' / (t' a) and a = inv(C) t.
    """
    gamma, noise = np.exp(logs[:-1]), np.exp(logs[-1]) / weight
    kernel = Radial(gamma)(z_scores, z_scores)
    lower, _ = lapack.dpotrf(kernel + np.diag(noise), lower=True, clean=True)
    triangle, _ = lapack.dpotri(lower, lower=True)
    inverse = triangle + np.tril(triangle, -1).T
    a = inverse @ target
    w = inverse - np.outer(a, a) * (len(a) / (a @ target))
    pull = w * kernel
    # For each input, the sum of pull * (x - z)^2 over all pairs of rows.
    gaps = 2 * (pull.sum(axis=1) @ z_scores**2 - np.sum(z_scores * (pull @ z_scores), axis=0))
    departure = (logs[:-1] - logs[:-1].mean()) / _PRIOR_STD
    log_determinant = 2 * np.log(lower.diagonal()).sum()
    cost = len(a) * np.log(a @ target) + log_determinant + departure @ departure
    return cost, np.append(2 * departure / _PRIOR_STD - gamma * gaps, w.diagonal() @ noise)
