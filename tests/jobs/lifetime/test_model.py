import numpy as np
import pytest
from scipy.stats import multivariate_normal

import wearcast
from wearcast.jobs.lifetime.model.mixed import (
    MixedModel,
    NormalPrior,
    covariance_score,
    covariances_of,
)
from wearcast.jobs.lifetime.model.noise import PathNoise
from wearcast.jobs.lifetime.model.posterior import likeliest_population
from wearcast.simulate.accelerated import accelerated_test

RNG = np.random.default_rng(0)
UNIT = np.repeat([0, 1, 2, 3], [4, 1, 3, 5])
FIRST, SAME = np.diff(UNIT, prepend=-1) > 0, UNIT[:, None] == UNIT
PARTS, VARIANCES = RNG.uniform(0.5, 2, (3, 13)), np.array([0.3, 0.2, 0.5])
Z, X, Y = RNG.normal(size=(2, 13)), RNG.normal(size=(3, 13)), RNG.normal(size=13)
PRIOR = NormalPrior(np.array([0.5, -1, 0]), np.array([1.0, 2, 3]))
THETA = np.array([-0.3, 0.2, 0.7])


def dense_noise(variances):
    steps = np.tril(SAME)
    walk = steps @ np.diag(variances[2] * PARTS[2]) @ steps.T
    return np.diag(variances[:2] @ PARTS[:2]) + walk


def dense_likelihood(theta):
    between = SAME * (Z.T @ covariances_of(theta[None])[0] @ Z)
    covariance = dense_noise(VARIANCES) + between + X.T @ np.diag(PRIOR.sd**2) @ X
    return multivariate_normal(PRIOR.mean @ X, covariance).logpdf(Y) + 6.5 * np.log(2 * np.pi)


def slopes(function, at):
    return [(function(at + h) - function(at - h)) / 2e-5 for h in 1e-5 * np.eye(len(at))]


def test_the_noise_agrees_with_its_dense_covariance():
    noise = PathNoise(FIRST, PARTS, VARIANCES)
    assert noise.solve(X) == pytest.approx(X @ np.linalg.inv(dense_noise(VARIANCES)))
    assert noise.split(Y).sum(axis=0) == pytest.approx(Y)
    expected = slopes(
        lambda logs: multivariate_normal(cov=dense_noise(np.exp(logs))).logpdf(Y), np.log(VARIANCES)
    )
    assert noise.gradient(Y[None]) == pytest.approx(expected, abs=1e-3)


def test_the_likelihood_and_its_gradient_agree_with_one_dense_gaussian():
    noise = PathNoise(FIRST, PARTS, VARIANCES)
    mixed = MixedModel.of((Z, X, Y), noise, np.flatnonzero(FIRST), PRIOR)
    covariances = covariances_of(np.array([THETA, -THETA]))
    likelihood, means, precisions = mixed.solve(covariances)
    assert likelihood == pytest.approx([dense_likelihood(THETA), dense_likelihood(-THETA)])
    effects = mixed.random_effects(covariances[0], means[0])
    gradient = covariance_score(THETA, effects, precisions[0])[0]
    assert gradient == pytest.approx(slopes(dense_likelihood, THETA), abs=1e-4)


def test_quantiles_agree_with_stepping_many_units_to_their_limit():
    test = accelerated_test("asymptotic", 30, bend_spread=0.3, start_spread=0.05, celsius=(85,))
    population = wearcast.lifetime(test.readings.drop(columns="celsius"), above=0.7)
    draws = likeliest_population(population.fit)
    model, typical = draws.model, draws.typical[0]
    own = typical[:, None] + draws.roots[0] @ RNG.normal(size=(3, 100_000))
    shares = np.array([0.002, 0.1, 0.5, 0.9])
    ages = population.quantiles(shares)["life"] / population.draws.fits.period
    wear = own[0] + model.change(ages.to_numpy()[:, None], own, typical)
    assert (model.scale.values(wear) >= 0.7).mean(axis=1) == pytest.approx(shares, 0.03, 0.001)
