"""Relevance vector regression as a scikit-learn estimator."""

from typing import Any

from wearcast.rvm.estimator import RVRBase
from wearcast.rvm.kernels import Kernel
from wearcast.rvm.named_kernels import KernelSpecification
from wearcast.rvm.training_rows import TrainingRows


class RVR(RVRBase):
    """Relevance vector regression (Tipping, 2001): a sparse kernel model with error bars.

    Parameters
    ----------
    kernel : str, scikit-learn kernel or callable, default="rbf"
        "rbf", "laplacian", "cauchy", "linear", "poly", "sigmoid", "mixed", "variance_gaussian" or
        "precomputed". A callable takes arrays of n and m rows and returns an n x m array.
    gamma : "scale", "auto", float or one float per input, default="scale"
        A number is in the units of X as given. "scale" standardises each input and then uses
        1 / inputs; "auto" is 1 / inputs on X as given. For "variance_gaussian" a number is on
        z-scores: 1 / (2 b^2) for the width b.
    degree : int, default=3
        Of "poly", and of the polynomial in "mixed".
    coef0 : float, default=1.0
        The constant in "poly", "sigmoid" and "mixed".
    fit_intercept : bool, default=True
    mixture : float, default=0.9
        The Gaussian's share of "mixed".
    poly_scale : float, default=1.0
        The polynomial in "mixed" is (poly_scale * mean product of z-scores + coef0)^degree.
    robust : bool, default=True
        Leave out outliers among the targets, and name them in a warning.

    Attributes
    ----------
    relevance_ : the positions in X of the relevance vectors, in order
    relevance_vectors_ : those rows of X
    dual_coef_ : their weights, targets x vectors
    intercept_ : one for each target
    coef_ : the slopes, with the linear kernel
    noise_std_ : the noise's standard deviation, for a row of average weight
    log_evidence_ : the log marginal likelihood
    outliers_ : the positions in X of the targets left out as outliers
    models_ : each target's `wearcast.rvm.model.Model`, with the weights' covariance

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(-10, 10, 100)[:, None]
    >>> y = np.sinc(X[:, 0] / np.pi) + np.random.default_rng(0).normal(0, 0.1, 100)
    >>> mean, std = RVR(gamma=1 / 9).fit(X, y).predict([[0.0], [30.0]], return_std=True)
    >>> bool(std[1] > 3 * std[0])
    True
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: Any = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        fit_intercept: bool = True,
        mixture: float = 0.9,
        poly_scale: float = 1.0,
        robust: bool = True,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.mixture = mixture
        self.poly_scale = poly_scale
        self.robust = robust

    def _choose_kernels(self, by_target: list[TrainingRows], *_: Any) -> list[Kernel]:
        settings = self.kernel, self.gamma, self.degree, self.coef0, self.mixture, self.poly_scale
        return [
            KernelSpecification(data.rows, data.weight, *settings, self.fit_intercept).build()
            for data in by_target
        ]
