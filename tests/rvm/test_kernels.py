import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, DotProduct
from sklearn.metrics import pairwise

from wearcast import RVR, InputError
from wearcast.rvm.kernels import Radial, variance_gaussian
from wearcast.rvm.named_kernels import KERNELS, KernelSpecification

X = np.random.default_rng(0).normal(size=(60, 3)) * [1, 2, 0.5] + 1
Y = np.sin(X[:, 0]) + X[:, 2] + np.random.default_rng(1).normal(0, 0.1, 60)
Z = (X - X.mean(axis=0)) / X.std(axis=0)
NAMES = [name for name in KERNELS if name != "precomputed"]
FORMULAS = {
    "rbf": pairwise.rbf_kernel(X, gamma=0.3),
    "laplacian": pairwise.laplacian_kernel(X, gamma=0.3),
    "cauchy": 1 / (1 + 0.3 * pairwise.euclidean_distances(X, squared=True)),
    "linear": Z @ Z.T / 3,
    "poly": pairwise.polynomial_kernel(X, degree=2, gamma=0.3, coef0=0.5),
    "sigmoid": pairwise.sigmoid_kernel(X, gamma=0.3, coef0=0.5),
    "mixed": 0.9 * pairwise.rbf_kernel(X, gamma=0.3) + 0.1 * (Z @ Z.T / 3 + 0.5) ** 2,
    "variance_gaussian": pairwise.rbf_kernel(Z, gamma=0.3),
}


@pytest.mark.parametrize("name", NAMES)
def test_named_kernels_follow_their_formulas(name):
    kernel = KernelSpecification(X, np.ones(60), name, gamma=0.3, degree=2, coef0=0.5).build()
    np.testing.assert_allclose(kernel(X[:7], X), FORMULAS[name][:7], atol=1e-12)
    np.testing.assert_allclose(kernel.diagonal(X), FORMULAS[name].diagonal(), atol=1e-12)


def test_the_compiled_exponential_is_exact():
    gaps = np.geomspace(1e-9, 1e3, 5000)[:, None]
    values = Radial(np.ones(1), "laplacian")(np.zeros((1, 1)), gaps)
    np.testing.assert_allclose(values, np.exp(-gaps.T), rtol=0, atol=1e-15)


def test_variance_gaussian_is_a_gaussian_on_z_scores():
    np.testing.assert_allclose(variance_gaussian(X, 2)(X, X), pairwise.rbf_kernel(Z, gamma=1 / 8))


@pytest.mark.parametrize("name", NAMES)
def test_defaults_ignore_units_and_constant_inputs(name):
    def restated(rows):
        return np.column_stack([rows * [1e-6, 3e7, 1] + [0, 1.7e9, 2020], np.full(len(rows), 0.1)])

    new = X[:10] + 0.3
    plain = RVR(name).fit(X, Y).predict(new, return_std=True)
    other = RVR(name).fit(restated(X), Y).predict(restated(new), return_std=True)
    np.testing.assert_allclose(other, plain, atol=1e-4)


@pytest.mark.parametrize("kernel", [RBF(1.0), lambda a, b: pairwise.rbf_kernel(a, b, gamma=0.5)])
def test_objects_and_functions_equal_the_named_kernel(kernel):
    expected = RVR(gamma=0.5).fit(X, Y).predict(X + 1, return_std=True)
    np.testing.assert_allclose(RVR(kernel).fit(X, Y).predict(X + 1, True), expected, atol=1e-8)


@pytest.mark.parametrize("function", [RBF(1.0), RBF(1.0) + DotProduct()])
def test_precomputed_equals_the_function(function):
    model, expected = RVR("precomputed").fit(function(X), Y), RVR(function).fit(X, Y)
    mean, std = model.predict(function(X + 0.1, X), return_std=True)
    np.testing.assert_allclose(mean, expected.predict(X + 0.1), atol=1e-8)
    np.testing.assert_array_equal(model.relevance_, expected.relevance_)
    assert np.all(std > model.noise_std_)
    assert model.sample_y(function(X[:4], X), 3).shape == (4, 3)


def test_a_kernel_need_not_be_positive_definite():
    model = RVR(lambda a, b: pairwise.euclidean_distances(a, b)).fit(X, Y)
    assert model.score(X, Y) > 0.95
    assert np.isfinite(model.sample_y(X + 1, 2)).all()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"kernel": "gauss"}, "kernel"),
        ({"kernel": lambda a, b: 1.0}, "kernel"),
        ({"gamma": -1}, "gamma"),
        ({"gamma": [1, 2]}, "gamma"),
        ({"gamma": "wide"}, "gamma"),
        ({"kernel": "poly", "degree": 1.5}, "degree"),
        ({"kernel": "poly", "coef0": np.inf}, "coef0"),
        ({"kernel": "poly", "gamma": 1e30, "degree": 9}, "kernel"),
        ({"kernel": "mixed", "mixture": 2}, "mixture"),
        ({"kernel": "precomputed"}, "square"),
    ],
)
def test_bad_settings_are_named(settings, named):
    with pytest.raises(InputError, match=named):
        RVR(**settings).fit(X, Y)
