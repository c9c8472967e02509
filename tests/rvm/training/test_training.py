"""The fast engine against the dense formulas."""

import subprocess
import sys

import numpy as np
import pytest

from wearcast.rvm import model
from wearcast.rvm.kernels import Radial, variance_gaussian
from wearcast.rvm.training.candidates import train_on_pools
from wearcast.rvm.training.posterior import Target, train, train_on_blocks
from wearcast.simulate.regression import friedman2, sinc


@pytest.fixture
def problem():
    X, y = friedman2(70)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    return variance_gaussian(X, 1.5)(X, X), y, weight


def dense_evidence(basis, alpha, noise, y, weight):
    C = np.diag(noise / weight) + basis / alpha @ basis.T
    return -0.5 * (len(y) * np.log(2 * np.pi) + np.linalg.slogdet(C)[1] + y @ np.linalg.solve(C, y))


def test_posterior_is_that_of_bayesian_least_squares(problem):
    design, y, weight = problem
    found = train(design, Target.of(y, weight))
    basis = np.column_stack([np.ones(len(y)), design[:, found.active]])
    sigma = np.linalg.inv(basis.T * weight @ basis + np.diag([0, *found.ridge]))
    mean = sigma @ basis.T @ (weight * y)
    np.testing.assert_allclose([found.intercept, *found.mean], mean, rtol=1e-7)
    np.testing.assert_allclose(found.covariance, found.noise_variance * sigma[1:, 1:], rtol=1e-6)
    spread = found.noise_variance * np.sum(basis @ sigma * basis, axis=1)
    np.testing.assert_allclose(found.variance(basis[:, 1:]), spread, rtol=1e-6)
    misfit = weight @ (y - basis @ mean) ** 2
    assert found.noise_variance == pytest.approx(misfit / found.dof, rel=0.02)


def test_no_single_change_raises_the_evidence(problem):
    design, y, weight = problem
    found = train(design, Target.of(y, weight, intercept=False))
    alpha = np.full(len(y), np.inf)
    alpha[found.active] = found.ridge / found.noise_variance
    summit = dense_evidence(design, alpha, found.noise_variance, y, weight)
    assert found.log_evidence == pytest.approx(summit - 0.5 * np.log(weight).sum())
    for column in range(len(y)):
        for other in [np.inf, *np.geomspace(1e-9, 1e-2, 8)]:
            changed = np.where(np.arange(len(y)) == column, other, alpha)
            assert dense_evidence(design, changed, found.noise_variance, y, weight) < summit + 0.2


def test_recovers_a_planted_sparse_model():
    rng = np.random.default_rng(1)
    design = rng.normal(size=(400, 30))
    found = train(design, Target.of(7 + design[:, [3, 20]] @ [2, -1] + rng.normal(0, 0.1, 400)))
    weights = np.zeros(30)
    weights[found.active] = found.mean
    np.testing.assert_allclose(weights, 2 * np.eye(30)[3] - np.eye(30)[20], atol=0.02)
    assert len(found.active) < 12
    assert found.noise_variance**0.5 == pytest.approx(0.1, rel=0.1)


def test_weight_samples_follow_the_posterior(problem):
    design, y, _ = problem
    found = train(design, Target.of(y))
    basis = design[:, found.active]
    normal = np.random.default_rng(0).normal(size=(len(found.active) + 1, 8000))
    intercepts, weights = found.sample(normal)
    paths = intercepts + basis @ weights
    np.testing.assert_allclose(paths.var(axis=1), found.variance(basis), rtol=0.08)
    np.testing.assert_allclose(paths.mean(axis=1), found.predict(basis), atol=5)


def test_rows_in_blocks_give_the_same_model(problem):
    design, y, weight = problem
    blocks = [part.copy() for part in np.array_split(design.T, 3, axis=1)]
    pieced = train_on_blocks(blocks, Target.of(y, weight), np.arange(len(y)))
    np.testing.assert_allclose(pieced.mean, train(design, Target.of(y, weight)).mean, rtol=1e-6)


def test_pools_do_as_well_as_the_whole_matrix():
    X, y = friedman2(600)
    kernel = variance_gaussian(X, 2)
    pooled, whole = model.fit(kernel, X, y).posterior, train(kernel(X, X), Target.of(y))
    assert pooled.noise_variance == pytest.approx(whole.noise_variance, rel=0.03)
    assert len(pooled.active) < 1.5 * len(whole.active)


def test_pools_find_a_narrow_peak_among_many_rows():
    x = np.linspace(0, 100, 3000)[:, None]
    truth = np.sin(x[:, 0] / 2) + 0.8 * np.exp(-((x[:, 0] - 40.8) ** 2))
    y = truth + np.random.default_rng(0).normal(0, 0.05, len(x))
    assert np.abs(model.fit(Radial(np.ones(1)), x, y).predict(x) - truth).max() < 0.1


def test_many_rows_never_form_a_large_matrix():
    X, y = sinc(50_000)
    columns, sizes = model.kernel_values(Radial(np.array([1 / 9])), X), []

    def watched(candidates, run):
        sizes.append(len(candidates) * len(X[run]))
        return columns(candidates, run)

    assert train_on_pools(watched, Target.of(y)).noise_variance == pytest.approx(0.01, rel=0.02)
    assert max(sizes) < 2e6


def test_a_wide_kernel_does_not_stall_on_the_linear_part():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (240, 3))
    y = np.sin(3 * X[:, 0]) * X[:, 1] + X[:, 2] ** 2 + rng.normal(0, 0.05, 240)
    found = model.fit(Radial(np.array([0.6, 0.03, 0.05])), X, y).posterior
    assert found.noise_variance**0.5 < 0.07


def test_engine_loads_without_scikit_learn():
    code = "import sys, wearcast.rvm.tuning.cross_validation\n"
    code += "print({'sklearn', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
