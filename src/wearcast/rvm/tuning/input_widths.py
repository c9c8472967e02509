"""A width for each input, from the evidence of a Gaussian process on a sample of the rows.

The sparse model's own evidence jumps whenever a vector enters or leaves, and favours kernels that
are too narrow. The dense model's is smooth, so a few gradient steps tell which inputs matter.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from wearcast.core.arrays import FloatArray
from wearcast.rvm.kernels import Radial, standardiser
from wearcast.rvm.training_rows import TrainingRows

_MOST_ROWS = 400
_PRIOR_SPREAD = 2.5  # of each ln(gamma) about their mean
_STARTS = (0.3, 10.0, 300.0)  # the sum of the gammas on z-scores
_BOUNDS = {"gamma": (-14.0, 9.0), "noise": (-14.0, 4.0)}  # of the logarithms


def input_gammas(readings: TrainingRows) -> FloatArray:
    """The Gaussian kernel's gamma for each input, in its own units; zero for a constant one."""
    sample = readings.thinned(_MOST_ROWS)
    mean, precision = standardiser(sample.rows, sample.weight)
    varies, target = precision > 0, sample.target - sample.target.mean()
    if not varies.any() or not np.ptp(target):
        return precision
    scores = ((sample.rows - mean) * np.sqrt(precision))[:, varies]
    data = scores, target / target.std(), sample.weight / sample.weight.mean()
    inputs = scores.shape[1]
    starts = [np.log([*[total / inputs] * inputs, 0.1]) for total in _STARTS]
    found = minimize(
        _cost,
        min(starts, key=lambda start: _cost(start, *data)[0]),
        args=data,
        jac=True,
        method="L-BFGS-B",
        bounds=[_BOUNDS["gamma"]] * inputs + [_BOUNDS["noise"]],
        options={"maxiter": 60, "ftol": 1e-6},
    )
    precision[varies] *= np.exp(found.x[:-1])
    return precision


def _cost(
    logs: FloatArray, scores: FloatArray, target: FloatArray, weight: FloatArray
) -> tuple[float, FloatArray]:
    """-2 ln posterior of (ln gamma, ln noise share) with the signal's size profiled out.

    For C = K + noise / weight it is n ln(t' inv(C) t) + ln det C. Its slope along any parameter
    is sum(W * dC), with W = inv(C) - n a a' / (t' a) and a = inv(C) t.
    """
    gamma, noise = np.exp(logs[:-1]), np.exp(logs[-1]) / weight
    kernel = Radial(gamma)(scores, scores)
    lower, _ = lapack.dpotrf(kernel + np.diag(noise), lower=True, clean=True)
    half, _ = lapack.dpotri(lower, lower=True)
    inverse = half + np.tril(half, -1).T
    a = inverse @ target
    w = inverse - np.outer(a, a) * (len(a) / (a @ target))
    pull = w * kernel
    gaps = 2 * (pull.sum(axis=1) @ scores**2 - np.sum(scores * (pull @ scores), axis=0))
    apart = (logs[:-1] - logs[:-1].mean()) / _PRIOR_SPREAD
    cost = len(a) * np.log(a @ target) + 2 * np.log(lower.diagonal()).sum() + apart @ apart
    return cost, np.append(2 * apart / _PRIOR_SPREAD - gamma * gaps, w.diagonal() @ noise)
