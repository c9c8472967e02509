"""`RVR` on ordinary and awkward inputs."""

import doctest
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t as student
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from wearcast import RVR, RVRCV, InputError
from wearcast.rvm import regressor
from wearcast.rvm.regressor import WildTargetWarning
from wearcast.rvm.training import posterior
from wearcast.simulate.regression import friedman1, friedman2, sinc

pytestmark = pytest.mark.filterwarnings("error")

X, Y = sinc(80)
NEW, TRUTH = sinc(201, noise=0)


def fitted(X=X, y=Y, **settings):
    return RVR(**{"gamma": 1 / 9} | settings).fit(X, y)


def rmse(model, rows=NEW, truth=TRUTH):
    return np.sqrt(np.mean((model.predict(rows) - truth) ** 2))


@pytest.mark.parametrize("estimator", [RVR(), RVR("precomputed"), RVRCV()], ids=repr)
def test_scikit_learn_contract(estimator):
    with warnings.catch_warnings(action="ignore"):
        check_estimator(estimator)


def test_docstring_example():
    assert doctest.testmod(regressor).failed == 0


def test_sinc_is_sparse_and_its_attributes_rebuild_the_prediction():
    model = fitted()
    assert rmse(model) < 0.05
    assert 4 <= len(model.relevance_) <= 9
    assert model.noise_std_ == pytest.approx(0.1, rel=0.2)
    basis = np.exp(-((NEW - X[model.relevance_].T) ** 2) / 9)
    np.testing.assert_allclose(basis @ model.dual_coef_[0] + model.intercept_, model.predict(NEW))


def test_error_is_no_worse_than_fastrvm():
    fastrvm = pytest.importorskip("fastrvm")
    rows, truth = friedman1(1000, noise=0, seed=99)
    ours, theirs = (
        np.mean([rmse(model.fit(*friedman1(200, seed=seed)), rows, truth) for seed in range(5)])
        for model in (RVR(gamma=0.3), fastrvm.RVR(gamma=0.3, fit_intercept=True))
    )
    assert ours < theirs


@pytest.mark.parametrize("value", [0.0, 0.1, -3e8])
def test_constant_targets_keep_no_vector(value):
    model = fitted(y=np.full(80, value))
    mean, std = model.predict(NEW, return_std=True)
    assert len(model.relevance_) == 0
    np.testing.assert_allclose(mean, value, rtol=1e-14)
    assert np.all((std > 0) & (std < 1e-4))


def test_flat_noisy_and_noise_free_targets():
    flat = fitted(y=5 + np.random.default_rng(0).normal(size=80))
    assert rmse(flat, truth=5) < 0.35
    assert flat.noise_std_ == pytest.approx(1, rel=0.15)
    assert rmse(fitted(*sinc(80, noise=0))) < 1e-3


@pytest.mark.parametrize("rows", [2, 3])
@pytest.mark.parametrize("estimator", [RVR(), RVR("linear"), RVR("mixed"), RVRCV()], ids=repr)
def test_two_or_three_rows_give_wide_error_bars(estimator, rows):
    x, y = np.arange(4.0)[:, None], np.array([1.0, 2.2, 2.8, 4.0])
    mean, std = estimator.fit(x[:rows], y[:rows]).predict(x, return_std=True)
    assert np.all(np.abs(mean - y) < 3 * std)
    # Least squares with one degree of freedom left: the mean of two rows, or a line through three.
    design = np.vander(x[:rows, 0], rows - 1)
    hat = design @ np.linalg.pinv(design)
    noise = np.linalg.norm(y[:rows] - hat @ y[:rows])
    half_width = student.ppf(0.95, 1) * noise * np.sqrt(1 + hat.diagonal())
    ratio = 1.645 * std[:rows] / half_width
    assert np.all((ratio > 0.85) & (ratio < 1.55))


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e9, 0), (1, 1e6), (-1, 0)])
def test_the_targets_units_do_not_matter(scale, offset):
    mean, std = fitted(y=Y * scale + offset).predict(NEW, return_std=True)
    expected = fitted().predict(NEW, return_std=True)
    np.testing.assert_allclose([(mean - offset) / scale, std / abs(scale)], expected, atol=1e-6)


@pytest.mark.parametrize(("unit", "origin"), [(1, 2015), (86400, 1.7e9)])
def test_years_and_epoch_seconds_with_a_gamma_in_their_units(unit, origin):
    model = fitted(X * unit + origin, gamma=1 / 9 / unit**2)
    expected = fitted().predict(NEW)
    np.testing.assert_allclose(model.predict(NEW * unit + origin), expected, atol=1e-8)


@pytest.mark.parametrize("rows", [50, 400])
def test_order_and_copies_of_rows_change_nothing(rows):
    X, y = friedman2(rows)
    order = np.random.default_rng(0).permutation(2 * rows) % rows
    model, again = RVR().fit(X, y), RVR().fit(X[order], y[order])
    np.testing.assert_allclose(again.predict(X, True), model.predict(X, True))
    assert set(order[again.relevance_]) == set(model.relevance_)


def test_rounded_replicates_all_count():
    x = np.repeat([0.0, 1.0], 2000)[:, None]
    y = (np.random.default_rng(0).random(4000) < 0.4 + 0.2 * x[:, 0]).astype(float)
    mean, std = RVR().fit(x, y).predict([[0], [1]], return_std=True)
    np.testing.assert_allclose([mean, std], [[0.4, 0.6], [0.49, 0.49]], atol=0.02)


@pytest.mark.parametrize("gamma", [0, 1e-14, 1e-6, 1e4, 1e12])
def test_very_wide_or_narrow_kernels_know_that_they_know_little(gamma):
    mean, std = fitted(gamma=gamma).predict(NEW, return_std=True)
    assert np.mean(np.abs(mean - TRUTH) < 3 * std) > 0.97
    assert np.median(std) < 10 * TRUTH.std()
    # Sorted rows pass for a log, whose bars are widened. Shuffled, they give bars that fit.
    order = np.random.default_rng(0).permutation(len(Y))
    mean, std = fitted(X[order], Y[order], gamma=gamma).predict(NEW, return_std=True)
    reading_error = np.sqrt(np.mean((mean - TRUTH) ** 2) + 0.1**2)
    assert 0.9 < np.median(std) / reading_error < 1.3


def test_float32_lists_and_an_integer_gamma():
    expected = fitted(gamma=1.0).predict(NEW)
    single = fitted(X.astype(np.float32), Y.astype(np.float32), gamma=1)
    np.testing.assert_allclose(single.predict(NEW.tolist()), expected, atol=1e-4)


def test_swapped_columns_are_refused_and_a_refit_forgets():
    rows, y = friedman2(50)
    frame = pd.DataFrame(rows, columns=list("abcd"))
    model = RVR().fit(frame, y)
    with pytest.raises(InputError, match="same order"):
        model.predict(frame[list("bacd")])
    np.testing.assert_array_equal(model.fit(X, Y).predict(NEW), RVR().fit(X, Y).predict(NEW))


def test_weights_are_relative_precisions():
    noisy = np.arange(80) % 2 == 0
    y, weight = Y + noisy * np.random.default_rng(5).normal(size=80), np.where(noisy, 1, 100)
    model = RVR(gamma=1 / 9).fit(X, y, weight)
    assert rmse(model) < 0.07 < rmse(fitted(y=y))
    scaled = RVR(gamma=1 / 9).fit(X, y, weight * 1e-5)
    np.testing.assert_allclose(scaled.predict(NEW, True), model.predict(NEW, True))


def test_each_target_column_is_its_own_model():
    both = fitted(y=np.column_stack([Y, 100 * Y[::-1]]))
    mean, std = both.predict(NEW, return_std=True)
    expected = fitted(y=100 * Y[::-1]).predict(NEW, return_std=True)
    np.testing.assert_allclose([mean[:, 1], std[:, 1]], expected)
    assert both.dual_coef_.shape == (2, len(both.relevance_))
    assert both.sample_y(NEW[:5], 3).shape == (5, 2, 3)


@pytest.mark.parametrize("row", [0, 33, 79])
@pytest.mark.parametrize("error", [3.0, -1e6])
@pytest.mark.parametrize("estimator", [RVR(gamma=1 / 9), RVRCV("rbf")], ids=repr)
def test_an_outlying_target_is_named_and_resisted(estimator, row, error):
    with pytest.warns(WildTargetWarning, match=f"row {row} "):
        estimator.fit(X, Y + error * (np.arange(80) == row))
    assert list(estimator.outliers_) == [row]
    assert rmse(estimator) < 0.06


def test_an_outlying_target_can_be_kept():
    assert rmse(fitted(y=Y + 100 * (np.arange(80) == 33), robust=False)) > 1


@pytest.mark.parametrize("shape", [np.sign, lambda x: np.exp(-4 * x**2), np.exp, np.abs])
def test_steps_peaks_and_runaways_are_not_outliers(shape):
    y = shape(X[:, 0]) + np.random.default_rng(0).normal(0, 0.01, 80)
    assert len(RVR().fit(X, y).outliers_) == 0


def test_too_many_rows_are_refused_at_once():
    rows = np.broadcast_to(0.0, (10**9, 6))
    with pytest.raises(InputError, match="at most 1,000,000"):
        RVR().fit(rows, rows[:, 0])


def test_running_out_of_room_is_reported(monkeypatch):
    monkeypatch.setattr(posterior, "MOST_VECTORS", 3)
    with pytest.warns(ConvergenceWarning, match="wider kernel"):
        fitted()
