import numpy as np
import pytest
from scipy.signal import lfilter

from wearcast import RVR
from wearcast.rvm import model
from wearcast.rvm.kernels import Radial
from wearcast.simulate.regression import friedman1, friedman2, sinc


@pytest.mark.parametrize("gamma", ["scale", 0.01, 1.0])
@pytest.mark.parametrize("rows", [11, 40])
def test_a_thinning_wall_stays_within_the_error_bars(rows, gamma):
    years = np.linspace(0, 10, rows)[:, None]
    wall = 12 - 0.2 * years[:, 0] + np.random.default_rng(0).normal(0, 0.05, rows)
    mean, std = RVR(gamma=gamma).fit(years, wall).predict([[5], [20]], return_std=True)
    error = np.abs(mean - [11, 8])
    assert np.all(error < 2.5 * std)
    assert 0.04 < std[0] < 0.16  # Among the data it is near the noise, which is 0.05.
    assert 0.8 < std[1] / error[1] < 2.1  # Beyond them it is about as large as the error.


def test_far_from_sinc_the_spread_exceeds_the_targets_own():
    X, y = sinc(100)
    mean, std = RVR(gamma=1 / 9).fit(X, y).predict([[0], [30]], return_std=True)
    assert std[0] == pytest.approx(0.1, rel=0.15)
    assert y.std() < std[1] < 3 * y.std()
    assert abs(mean[1] - np.sin(30) / 30) < std[1]


def test_augmentation_equals_retraining_with_the_extra_functions():
    X, y = sinc(40)
    kernel, query = Radial(np.array([1 / 9])), np.array([[12.5]])
    fitted = model.fit(kernel, X, y)
    found = fitted.posterior

    def functions(rows):
        slope = (rows - X.mean()) / X.std()
        return np.column_stack([rows**0, fitted.basis(rows), slope, kernel(query, rows).T])

    share = found.noise_variance / y.var()
    design, ridge = functions(X), [0, *found.ridge, share / len(y), share]
    sigma, at = np.linalg.inv(design.T @ design + np.diag(ridge)), functions(query)[0]
    plain = found.variance(fitted.basis(query))[0]
    move = at @ sigma @ design.T @ y - fitted.predict(query)[0]
    search = found.noise_variance * (((len(y) - 1) / found.dof) ** 3 - 1)
    expected = max(found.noise_variance * at @ sigma @ at, plain + move**2) + search
    assert fitted.augmented_variance(query)[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("inputs", "shared"), [(1, 0), (3, 0), (3, 3)])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_linear_kernel_agrees_with_least_squares(inputs, shared, intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, inputs)) + shared * rng.normal(size=(60, 1)) + 2
    y = X @ np.arange(1, inputs + 1) + 5 * intercept + rng.normal(0, 0.5, 60)
    new = rng.normal(size=(20, inputs)) * np.geomspace(1, 100, 20)[:, None]
    design, at = (np.hstack([np.ones((len(each), int(intercept))), each]) for each in (X, new))
    weights, (misfit,), rank, _ = np.linalg.lstsq(design, y)
    leverage = np.sum(at @ np.linalg.inv(design.T @ design) * at, axis=1)
    fitted = RVR("linear", fit_intercept=intercept).fit(X, y)
    mean, std = fitted.predict(new, return_std=True)
    np.testing.assert_allclose(std, np.sqrt(misfit / (60 - rank) * (1 + leverage)), rtol=0.1)
    assert np.all(np.abs(mean - at @ weights) < 1.5 * std)
    np.testing.assert_allclose(new @ fitted.coef_[0] + fitted.intercept_, mean)


@pytest.mark.parametrize("rows", [40, 200])
@pytest.mark.parametrize("problem", [sinc, friedman1, friedman2])
def test_ninety_percent_intervals_hold(problem, rows):
    held = []
    for seed in range(30):
        new, readings = problem(100, seed=100 + seed)
        mean, std = RVR().fit(*problem(rows, seed=seed)).predict(new, return_std=True)
        held.append(np.abs(readings - mean) < 1.645 * std)
    assert 0.85 < np.mean(held) < 0.96


def test_a_line_through_four_rows_holds_nine_readings_in_ten():
    x, rng, held = np.arange(7.0)[:, None], np.random.default_rng(0), []
    for slope in np.tile([0.0, 1.0, 10.0], 150):
        y = slope * x[:, 0] + rng.normal(size=7)
        mean, std = RVR("linear").fit(x[:4], y[:4]).predict(x[4:], return_std=True)
        held.append(np.abs(y[4:] - mean) < 1.645 * std)
    assert 0.86 < np.mean(held) < 0.96


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_intervals_hold_on_the_later_rows_of_a_log(memory):
    held = []
    for seed in range(20):
        shocks = np.random.default_rng(seed).normal(size=(4, 300))
        X = lfilter([0.2], [1, -0.98], shocks[:3]).T
        y = np.sin(X[:, 0]) + X[:, 1] / 2 + lfilter([0.15], [1, -memory], shocks[3])
        mean, std = RVR(robust=False).fit(X[:210], y[:210]).predict(X[210:], return_std=True)
        held.append(np.abs(y[210:] - mean) < 1.645 * std)
    assert 0.85 < np.mean(held) < 0.97


def test_joint_samples_match_the_error_bars_and_move_together():
    fitted, new = RVR(gamma=1 / 9).fit(*sinc(60)), np.array([[0], [12], [30], [30.1], [60]])
    mean, std = fitted.predict(new, return_std=True)
    readings = fitted.sample_y(new, 100_000, noise=True)
    np.testing.assert_allclose(
        [readings.mean(axis=1), readings.std(axis=1)], [mean, std], atol=0.01
    )
    correlation = np.corrcoef(fitted.sample_y(new, 2000))
    assert correlation[2, 3] > 0.99
    assert abs(correlation[0, 2]) < 0.1
