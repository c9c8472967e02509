"""Relevance vector regression that chooses its own kernel parameters."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils import check_random_state

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.rvm.kernels import Kernel
from wearcast.rvm.model import TrainingRows
from wearcast.rvm.named_kernels import KernelSpecification
from wearcast.rvm.outliers import fit_without_outliers
from wearcast.rvm.regressor import RVRBase
from wearcast.rvm.tuning.cross_validation import LU_WIDTHS, CrossValidation, Fold, rolling_origins
from wearcast.rvm.tuning.search import KernelSearch, KernelSettings

_CHOICES = {
    "kernel": ("auto", "rbf", "variance_gaussian", "laplacian", "cauchy", "mixed"),
    "search": ("auto", "line", "beetle"),
    "folds": ("shuffled", "blocked", "rolling"),
}
_MOST_ROWS = 2000  # The beetle and the default search cross-validate on at most this many.


class RVRCV(RVRBase):
    """`RVR` with its kernel's parameters chosen by cross-validation.

    Parameters
    ----------
    kernel : "auto", "rbf", "variance_gaussian", "laplacian", "cauchy" or "mixed", default="auto"
        "auto" tries them all in the default search, and is the Gaussian in the line search and
        "mixed" in the beetle search.
    search : "auto", "line" or "beetle", default="auto"
        "auto" learns a width for each input. "line" is Lu et al.'s search over one width.
        "beetle" is Chen and Fu's IRVR: it searches the mixture and both parts' widths.
    widths : sequence of float, optional
        The line search's widths on z-scores, 2^-4 to 2^5 by default. Implies search="line".
    gammas : sequence of float, optional
        In place of `widths`: gammas in the units of X.
    cv : int, scikit-learn splitter or list of splits, default=5
    folds : "shuffled", "blocked" or "rolling", default="shuffled"
        How a number of folds is cut. For rows in time order, "blocked" holds out runs of rows
        and "rolling" predicts each run from earlier rows only.
    steps : int, default=30
        Of the beetle search, at three cross-validations each.
    degree, coef0, fit_intercept, robust : as in `RVR`, but `degree` is 2 by default.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    best_params_ : dict with which `RVR(**best_params_)` is the same model
    cv_error_ : its held-out RMSE
    cv_results_ : dict of "params", "width", "error" and "vectors", an entry for each candidate

    With several targets these are lists. All of `RVR`'s attributes are here too.
    """

    def __init__(
        self,
        kernel: str = "auto",
        *,
        search: str = "auto",
        widths: Sequence[float] | None = None,
        gammas: Sequence[float] | None = None,
        cv: Any = 5,
        folds: str = "shuffled",
        steps: int = 30,
        degree: int = 2,
        coef0: float = 1.0,
        fit_intercept: bool = True,
        robust: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.search = search
        self.widths = widths
        self.gammas = gammas
        self.cv = cv
        self.folds = folds
        self.steps = steps
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.robust = robust
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Choose the kernel and train. Rows with the same label in `groups`, such as those of one
        asset, are held out together; a splitter given as `cv` receives the labels."""
        return self._fit(X, y, sample_weight, groups)

    def _choose_kernels(
        self, by_target: list[TrainingRows], X: FloatArray, y: FloatArray, groups: Any
    ) -> list[Kernel]:
        self._check_settings()
        splits = self._given_splits(X, y, groups)
        seed = check_random_state(self.random_state).randint(2**31)
        searches = [self._search(data, splits, seed) for data in by_target]
        reports = [self._report(search) for search in searches]
        report: Any = reports[0] if y.ndim == 1 else map(list, zip(*reports, strict=True))
        self.best_params_, self.cv_error_, self.cv_results_ = report
        return [search.kernel(search.settings[search.winner]) for search in searches]

    def _given_splits(self, X: FloatArray, y: FloatArray, groups: Any) -> list[Fold] | None:
        """The folds that a splitter or the groups give, or None to cut them by `folds`."""
        if groups is not None and np.shape(groups) != (len(X),):
            raise InputError(f"groups must have a label for each of the {len(X)} rows.", "groups")
        if not isinstance(self.cv, int | np.integer | None):
            return list(check_cv(self.cv).split(X, y, groups))
        if groups is None:
            return None
        labels, codes = np.unique(np.asarray(groups).astype(str), return_inverse=True)
        if len(labels) < 2:
            raise InputError("groups needs at least two labels, so as to hold one out.", "groups")
        return list(GroupKFold(min(self.cv or 5, len(labels))).split(X, y, codes))

    def _search(self, data: TrainingRows, splits: list[Fold] | None, seed: int) -> KernelSearch:
        fixed = KernelSpecification(data.rows, data.weight, degree=self.degree, coef0=self.coef0)
        if self.robust:  # One outlier would decide every comparison.
            data = fit_without_outliers(data, fixed.build(), self.fit_intercept)[1]
        line = self.search == "line" or self.widths is not None or self.gammas is not None
        sample = data if line else data.thinned(_MOST_ROWS)
        folds = self._folds(sample.position, splits, seed)
        search = KernelSearch(fixed, CrossValidation(sample, folds, self.fit_intercept))
        # Searched widths are on z-scores anyway, which makes the variance Gaussian a plain one.
        kernel = "rbf" if self.kernel == "variance_gaussian" else self.kernel
        if self.search == "beetle":
            search.try_beetle("mixed" if kernel == "auto" else kernel, self.steps, seed)
        elif self.gammas is not None:
            search.try_gammas("rbf" if kernel == "auto" else self.kernel, self.gammas)
        elif line:
            widths = LU_WIDTHS if self.widths is None else self.widths
            search.try_widths("rbf" if kernel == "auto" else kernel, widths)
        else:
            search.try_input_widths(kernel, data)
        return search

    def _folds(self, position: IntArray, splits: list[Fold] | None, seed: int) -> list[Fold]:
        """Folds of the training rows, which stood at these positions in X."""
        rows, order = np.arange(len(position)), position.argsort()
        if splits is not None:
            folds = [(rows[np.isin(position, a)], rows[np.isin(position, b)]) for a, b in splits]
        elif self.folds == "rolling":
            folds = [(order[a], order[b]) for a, b in rolling_origins(len(rows), self.cv or 5)]
        else:
            if self.folds == "shuffled":
                order = np.random.default_rng(seed).permutation(rows)
            folds = [(np.delete(rows, part), part) for part in np.array_split(order, self.cv or 5)]
        return [(train, test) for train, test in folds if len(train) and len(test)]

    def _report(self, search: KernelSearch) -> tuple[KernelSettings, float, dict[str, Any]]:
        """One target's `best_params_`, `cv_error_` and `cv_results_`."""
        params = [dict(settings) for settings in search.settings]
        for settings in params:
            if settings["kernel"] == self.kernel:  # It was given, and not searched.
                del settings["kernel"]
        errors, vectors = np.array(search.scores).T
        widths = np.array(search.widths)
        results = {"params": params, "width": widths, "error": errors, "vectors": vectors}
        best = dict(search.settings[search.winner])
        if best["kernel"] == "mixed":
            best |= {"degree": self.degree, "coef0": self.coef0}
        best |= {name: False for name in ("fit_intercept", "robust") if not getattr(self, name)}
        return best, float(errors[search.winner]), results

    def _check_settings(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} is {value!r}. Give one of {', '.join(choices)}.", name)
        if isinstance(self.cv, int | np.integer) and self.cv < 2:
            raise InputError(f"cv is {self.cv}. Give at least 2 folds.", "cv")
        grids = {name: getattr(self, name) for name in ("widths", "gammas")}
        grids = {name: grid for name, grid in grids.items() if grid is not None}
        if len(grids) + (self.search == "beetle") > 1:
            raise InputError('Give only one of widths, gammas and search="beetle".')
        for name, grid in grids.items():
            values = np.asarray(grid, dtype=float)
            if values.ndim != 1 or not values.size or not np.all((values > 0) & (values < np.inf)):
                raise InputError(f"{name} must be a list of positive numbers.", name)
