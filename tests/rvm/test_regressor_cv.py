import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit

from wearcast import RVR, RVRCV, InputError
from wearcast.rvm.tuning.cross_validation import (
    LU_WIDTHS,
    KernelScore,
    best_kernel,
    rolling_origins,
    width_scores,
)
from wearcast.rvm.tuning.search import _deviance
from wearcast.simulate.regression import friedman1, friedman2, sinc


@pytest.mark.parametrize("folds", [KFold(4, shuffle=True, random_state=0), TimeSeriesSplit(3)])
def test_line_search_equals_a_grid_search_over_rvr(folds):
    X, y = friedman1(90, inputs=5)
    gammas = [0.1, 0.5, 2.0, 8.0]
    tuned = RVRCV(gammas=gammas, cv=folds, robust=False).fit(X, y)
    scoring = "neg_mean_squared_error"
    grid = GridSearchCV(RVR(robust=False), {"gamma": gammas}, cv=folds, scoring=scoring).fit(X, y)
    errors = np.sqrt(-grid.cv_results_["mean_test_score"])
    np.testing.assert_allclose(tuned.cv_results_["error"], errors, rtol=1e-6)
    np.testing.assert_allclose(tuned.predict(X), grid.predict(X))


def test_ties_go_to_fewer_vectors_then_the_wider_kernel():
    scores = [KernelScore(1.0, 5), KernelScore(1.0, 3), KernelScore(1.0, 3), KernelScore(1.1, 1)]
    assert best_kernel(scores, [8, 4, 2, 16]) == 1
    X = np.arange(20.0)[:, None]
    scores = width_scores(X, np.ones(20), rolling_origins(20), LU_WIDTHS)
    assert LU_WIDTHS[best_kernel(scores, LU_WIDTHS)] == max(LU_WIDTHS)


def test_both_doors_to_the_line_search_agree():
    X, y = friedman2(40)
    scores = width_scores(X, y, rolling_origins(40), LU_WIDTHS)
    width, error = LU_WIDTHS[best_kernel(scores, LU_WIDTHS)], min(scores).error
    tuned = RVRCV(search="line", folds="rolling").fit(X, y)
    assert tuned.cv_results_["error"].min() == pytest.approx(error, rel=1e-5)
    np.testing.assert_allclose(tuned.best_params_["gamma"], 1 / (2 * width**2 * X.var(axis=0)))


@pytest.mark.parametrize("rows", [3, 5, 32, 100])
def test_rolling_origins_never_look_ahead(rows):
    folds = rolling_origins(rows)
    assert all(len(train) >= 2 and train.max() < test.min() for train, test in folds)
    assert folds[-1][1][-1] == rows - 1


def test_folds_in_time_order_expose_what_shuffling_hides():
    walk = np.random.default_rng(0).normal(size=150).cumsum()
    shuffled, blocked, rolling = (
        RVRCV(search="line", folds=folds).fit(np.arange(150.0)[:, None], walk).cv_error_
        for folds in ("shuffled", "blocked", "rolling")
    )
    assert min(blocked, rolling) > 1.5 * shuffled


def test_a_width_for_each_input_masters_friedman_1():
    new, truth = friedman1(1000, noise=0, seed=99)
    tuned = RVRCV("rbf").fit(*friedman1(240))
    assert np.mean((tuned.predict(new) - truth) ** 2) < 0.5
    gamma = tuned.best_params_["gamma"]
    assert gamma[5:].max() < gamma[:5].min()


def test_the_default_picks_a_rough_kernel_for_a_step():
    X, _ = sinc(200)
    y = np.sign(X[:, 0]) + np.random.default_rng(0).normal(0, 0.05, 200)
    assert RVRCV().fit(X, y).best_params_["kernel"] == "laplacian"


def test_the_widths_gradient_is_right():
    rng = np.random.default_rng(0)
    data, logs = (
        (rng.normal(size=(30, 3)), rng.normal(size=30), rng.uniform(1, 2, 30)),
        -rng.random(4),
    )
    slope = approx_fprime(logs, lambda point: _deviance(point, *data)[0])
    np.testing.assert_allclose(_deviance(logs, *data)[1], slope, atol=1e-4)


def test_the_beetle_mixes_kernels_to_carry_a_trend_on():
    x = np.linspace(0, 14, 210)[:, None]
    truth = x[:, 0] + np.exp(-4 * (x[:, 0] - 5) ** 2)
    y = truth + np.random.default_rng(0).normal(0, 0.05, 210)
    mixed, local = (
        RVRCV(kernel, search="beetle", degree=1, steps=10).fit(x[:150], y[:150])
        for kernel in ("mixed", "rbf")
    )
    error = [np.abs(model.predict(x) - truth).mean() for model in (mixed, local)]
    assert error[0] < min(0.1, error[1] / 3)


def test_groups_are_held_out_whole():
    rng, groups = np.random.default_rng(0), np.repeat(list("abcdefghij"), 8)
    X, y = (np.repeat(rng.normal(size=10), 8) + rng.normal(0, 0.01, 80) for _ in range(2))
    search = RVRCV(search="line", robust=False)
    by_row, by_group = (search.fit(X[:, None], y, groups=g).cv_error_ for g in (None, groups))
    assert by_row < 0.5 * y.std() and by_group > 0.8 * y.std()
    splitter = search.set_params(cv=GroupKFold(5)).fit(X[:, None], y, groups=groups)
    assert splitter.cv_error_ == pytest.approx(by_group)
    with pytest.raises(InputError, match="a label for each"):
        search.fit(X[:, None], y, groups=groups[1:])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"search": "line"},
        {"search": "beetle"},
        {"kernel": "cauchy", "fit_intercept": False},
        {"kernel": "mixed", "search": "beetle", "degree": 1, "coef0": 0.5},
        {"kernel": "variance_gaussian", "gammas": [0.1, 1.0]},
    ],
    ids=str,
)
def test_best_params_rebuild_the_model(settings):
    X, y = friedman2(60)
    tuned = RVRCV(steps=5, **settings).fit(X, y)
    again = RVR(**tuned.best_params_).fit(X, y)
    np.testing.assert_allclose(again.predict(X, True), tuned.predict(X, True))


@pytest.mark.parametrize(
    "settings",
    [{"kernel": "linear"}, {"search": "ant"}, {"folds": "odd"}, {"cv": 1}, {"widths": [0]}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        RVRCV(**settings).fit(*sinc(20))
