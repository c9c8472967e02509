"""Relevance vector regression as a scikit-learn estimator, and what `RVRCV` shares with it."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.rvm.kernels import Dot, Kernel, Precomputed
from wearcast.rvm.model import Model, TrainingRows
from wearcast.rvm.named_kernels import KernelSpecification
from wearcast.rvm.outliers import fit_without_outliers

MOST_ROWS = 1_000_000
MOST_JOINT_ROWS = 5_000
_LARGEST = 1e70  # Beyond this, squares of squares overflow.


class WildTargetWarning(UserWarning):
    """Some targets were so far from what the other rows imply that they were left out."""


class RVRBase(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A subclass says how the kernel is chosen; each target column gets its own model."""

    kernel: Any
    fit_intercept: bool
    robust: bool

    def _choose_kernels(
        self, by_target: list[TrainingRows], X: FloatArray, y: FloatArray, groups: Any, /
    ) -> list[Kernel]:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train. `sample_weight` holds relative precisions; a weight of 2 equals a repeated row."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> Self:
        self.__dict__.pop("models_", None)
        inputs, targets = self._training_arrays(X, y)
        weight = _checked_weights(sample_weight, len(inputs))
        rows = Precomputed.numbered(inputs) if self._precomputed else inputs
        columns = [targets] if targets.ndim == 1 else targets.T
        by_target = [TrainingRows.of(rows, target, weight) for target in columns]
        kernels = self._choose_kernels(by_target, inputs, targets, groups)
        trained = map(self._train, by_target, kernels)
        models, self._positions, outliers = zip(*trained, strict=True)
        self.outliers_ = outliers[0] if len(outliers) == 1 else np.unique(np.concatenate(outliers))
        self.models_, self._one_target = models, targets.ndim == 1
        self._warn(targets)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean, and if asked the standard deviation of a new reading (noise included)."""
        rows = self._query(X)
        mean = self._array_per_target(lambda model: model.predict(rows))
        if return_std:
            return mean, self._array_per_target(lambda model: model.reading_std(rows))
        return mean

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: Any = 0, noise: bool = False
    ) -> FloatArray:
        """Joint draws of the function (of readings, with `noise`): rows x [targets x] draws."""
        rows, rng = self._query(X), check_random_state(random_state)
        if len(rows) > MOST_JOINT_ROWS:
            raise InputError(f"Joint samples are limited to {MOST_JOINT_ROWS:,} rows at a time.")

        def draw(model: Model) -> FloatArray:
            function, scatter = rng.standard_normal((2, len(rows), n_samples))
            noise_std = np.sqrt(model.posterior.noise_variance) if noise else 0.0
            return model.sample(rows, function) + noise_std * scatter

        return self._array_per_target(draw)

    @property
    def relevance_(self) -> IntArray:
        check_is_fitted(self)
        return np.unique(np.concatenate(self._positions))

    @property
    def relevance_vectors_(self) -> FloatArray:
        check_is_fitted(self)
        first = np.unique(np.concatenate(self._positions), return_index=True)[1]
        return np.vstack([model.vectors for model in self.models_])[first, : self.n_features_in_]

    @property
    def dual_coef_(self) -> FloatArray:
        relevance = self.relevance_
        weights = np.zeros((len(self.models_), len(relevance)))
        for row, model, positions in zip(weights, self.models_, self._positions, strict=True):
            row[relevance.searchsorted(positions)] = model.posterior.mean
        return weights

    @property
    def intercept_(self) -> FloatArray:
        check_is_fitted(self)
        linear = self.kernel == "linear"
        return np.array([_plane(m)[1] if linear else m.posterior.intercept for m in self.models_])

    @property
    def coef_(self) -> FloatArray:
        """The slope along each input, targets x inputs. Only the linear kernel has one."""
        check_is_fitted(self)
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with the linear kernel.")
        return np.array([_plane(model)[0] for model in self.models_])

    @property
    def noise_std_(self) -> Any:
        return self._figure_per_target(lambda model: model.posterior.noise_variance**0.5)

    @property
    def log_evidence_(self) -> Any:
        return self._figure_per_target(lambda model: model.posterior.log_evidence)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "models_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _training_arrays(self, X: Any, y: Any) -> tuple[FloatArray, FloatArray]:
        shape = getattr(X, "shape", None) or [len(X) if isinstance(X, list) else 0]
        if shape[0] > MOST_ROWS:
            raise InputError(
                f"X has {shape[0]:,} rows, and RVR takes at most {MOST_ROWS:,}. Fit a sample."
            )
        if _is_clean(X, 2) and _is_clean(y, 1) and len(X) == len(y) > 1:
            # scikit-learn's own checks take longer than the whole of a small fit.
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
        else:
            X, y = self._validated(X, y, multi_output=True, y_numeric=True, ensure_min_samples=2)
            y = check_array(y, dtype=float, ensure_2d=False, input_name="y")
            if not (_is_clean(X, 2) and _is_clean(y, y.ndim)):
                raise InputError(f"X or y holds values beyond {_LARGEST:g}. Rescale them.")
        if self._precomputed and X.shape[0] != X.shape[1]:
            raise InputError(f"A precomputed kernel matrix must be square, and X is {X.shape}.")
        return X, y

    def _query(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        named = hasattr(self, "feature_names_in_")
        if named or not _is_clean(X, 2) or X.shape[1] != self.n_features_in_:
            X = self._validated(X, reset=False)
        return Precomputed.numbered(X) if self._precomputed else X

    def _validated(self, *arrays: Any, **options: Any) -> Any:
        try:
            return validate_data(self, *arrays, dtype=np.float64, **options)
        except ValueError as error:
            raise InputError(str(error)) from error

    def _train(self, data: TrainingRows, kernel: Kernel) -> tuple[Model, IntArray, IntArray]:
        """The model, and the positions in X of its vectors and of the targets that it left out."""
        if self.robust:
            model, data, outliers = fit_without_outliers(data, kernel, self.fit_intercept)
        else:
            model, outliers = data.fit(kernel, self.fit_intercept), data.position[:0]
        return model, data.position[model.posterior.active], outliers

    def _warn(self, y: FloatArray) -> None:
        if len(self.outliers_):
            named = ", ".join(f"row {row} (y = {y[row]})" for row in self.outliers_[:10])
            warnings.warn(
                f"Left out {len(self.outliers_)} outlier(s), far from what the other rows "
                f"imply: {named}. See outliers_; pass robust=False to keep them.",
                WildTargetWarning,
                stacklevel=4,
            )
        if not all(model.posterior.settled for model in self.models_):
            warnings.warn(
                "Training ran out of steps or of room for vectors. Try a wider kernel.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _array_per_target(self, ask: Callable[[Model], FloatArray]) -> FloatArray:
        answers = [ask(model) for model in self.models_]
        return answers[0] if self._one_target else np.stack(answers, axis=1)

    def _figure_per_target(self, ask: Callable[[Model], float]) -> Any:
        check_is_fitted(self)
        figures = np.array([ask(model) for model in self.models_])
        return figures[0] if self._one_target else figures


def _is_clean(array: Any, dimensions: int) -> bool:
    """Whether this is a plain array of floats, none of them blank or huge."""
    return (
        type(array) is np.ndarray
        and array.dtype == np.float64
        and array.ndim == dimensions
        and array.size > 0
        and bool(np.vdot(array, array) < _LARGEST**2)
    )


def _checked_weights(given: Any, rows: int) -> FloatArray | None:
    if given is None:
        return None
    weight = np.full(rows, given, float) if np.isscalar(given) else np.asarray(given, dtype=float)
    if weight.shape != (rows,) or not np.all(np.isfinite(weight) & (weight >= 0)):
        raise InputError(f"sample_weight must be {rows} finite numbers, none negative.")
    if not weight.any():
        raise InputError("Every sample weight is zero, so there is nothing to fit.")
    return weight


def _plane(model: Model) -> tuple[FloatArray, float]:
    """A linear model's slopes and intercept in the units of X."""
    kernel = model.kernel
    assert isinstance(kernel, Dot)
    slopes = kernel.gamma * (model.posterior.mean @ (model.vectors - kernel.origin))
    return slopes, model.posterior.intercept - float(slopes @ kernel.origin)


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
