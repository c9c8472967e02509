import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from wearcast.core.numerics.draws import Draws
from wearcast.kalman.forecasting import catalogue, mixture, paths
from wearcast.kalman.forecasting.catalogue import law_moves
from wearcast.kalman.forecasting.mixture import Filtered, Prior, ratio_grid, weigh

TIME = np.array([0, 0.1, 0.1, 0.35, 0.5, 0.72, 0.8, 0.9, 1])
VALUE = TIME**0.7 + np.random.default_rng(0).normal(0, 0.03, len(TIME))
SHAPES = np.column_stack([TIME, TIME**0.7, TIME**0.5])
RATIOS = ratio_grid((-1, 1), (0, 2))
PRIOR = Prior(
    np.log([0.5, 0.3, 0.2]),
    0.5,
    2.0,
    np.log([0.03, 0.05, 0.1]),
    np.ones(3),
    0.0,
)


def dense_covariance(shape, ratio):
    """Of the readings over the noise variance, given the first level and size."""
    moves, (_, level, rate) = np.diff(shape), np.exp(2 * ratio)
    clock = TIME - 0.2 * np.exp(-TIME / 0.1)
    after = np.tri(len(TIME), len(moves), -1)
    own = level * (np.abs(moves) + np.diff(clock)) / 2 + rate * np.diff(TIME) * moves**2 / 12
    regressor = after * (shape[:, None] - shape[1:] + moves / 2)
    return (
        np.eye(len(TIME)) + after * own @ after.T + regressor * rate * np.diff(TIME) @ regressor.T
    )


def test_weights_match_a_dense_gaussian_integrated_over_the_noise():
    differences, logs = np.diff(np.eye(len(TIME)), axis=0), np.linspace(-7, 0, 71)
    slow = np.zeros((3, len(RATIOS)))
    for law, ratio in np.ndindex(slow.shape):
        moves = np.diff(SHAPES[:, law])
        scatter = differences @ dense_covariance(SHAPES[:, law], RATIOS[ratio]) @ differences.T
        for log in logs:
            covariance = np.exp(2 * log) * scatter + 4 * np.outer(moves, moves)
            evidence = multivariate_normal.pdf(np.diff(VALUE), 0.5 * moves, covariance)
            belief = norm.pdf(log + RATIOS[ratio], PRIOR.log_deviations).prod() * np.exp(
                PRIOR.log_weights[law]
            )
            slow[law, ratio] += evidence * belief
    fast = weigh(Filtered.of(TIME, VALUE, np.diff(SHAPES, axis=0), RATIOS), [PRIOR], depth=50)
    np.testing.assert_allclose(fast.weight[0], slow / slow.sum(), atol=0.015)


@pytest.mark.parametrize("lead", [0, 0.4])
def test_the_table_of_moves_matches_the_laws(lead):
    time = np.r_[0, np.sort(np.random.default_rng(1).random(20) ** 3), 1][:, None]
    age = (time + lead) / (1 + lead)
    shapes = np.where(catalogue.FROM_NEW, catalogue.shapes(age[:, 0]), catalogue.shapes(time[:, 0]))
    change = np.where(
        catalogue.SPEED_UPS | (catalogue.NAMES == "constant"), 1, np.ptp(shapes, axis=0)
    )
    np.testing.assert_allclose(
        law_moves(time[:, 0], lead), np.diff(shapes, axis=0) / change, atol=1e-5
    )


def test_no_law_runs_away_and_no_gentle_one_stops():
    time = 1 + np.r_[0, np.geomspace(0.01, 1e5, 40)]
    rates = law_moves(time, 0.0) / np.diff(time)[:, None]
    assert (rates <= 3.0001 * rates[0]).all()
    gentlest = np.flatnonzero(catalogue.NAMES == "asymptotic")[-1]
    assert rates[-1, gentlest] > rates[0, gentlest] / 3


def test_passing_over_hopeless_cells_changes_next_to_nothing():
    ratios = ratio_grid((-2, 0, 2, 4), (-1, 2, 5, 8))
    filtered = Filtered.of(TIME, VALUE, np.diff(SHAPES, axis=0), ratios)
    quick, full = weigh(filtered, [PRIOR]).weight, weigh(filtered, [PRIOR], depth=1e9).weight
    assert (quick == 0).any()
    assert np.abs(quick - full).sum() < 0.005


def test_paths_start_from_the_dense_posterior():
    ratio = np.array([[0.0, 1.0, 2.0]])
    filtered = Filtered.of(TIME, VALUE, np.diff(SHAPES[:, :1], axis=0), ratio)
    known = Prior(np.zeros(1), 0.0, 1e3, np.log(0.03) + ratio[0], np.full(3, 1e-4), 0.0)
    ahead = np.array([0, 0.1, 0.3])
    levels, noise, _ = paths.draw_paths(
        mixture.weigh(filtered, [known]), np.diff(ahead)[:, None], ahead, Draws(0, 4096)
    )
    readings = dense_covariance(TIME, ratio[0]) + 1e7 * (1 + np.outer(TIME, TIME))
    gain = np.eye(len(TIME))[-1] - np.linalg.inv(readings)[-1]
    assert noise == pytest.approx(0.03, rel=1e-3)
    assert levels[0].mean() == pytest.approx(gain @ VALUE, abs=1e-3)
    assert levels[0].std() == pytest.approx(0.03 * np.sqrt(gain[-1]), rel=0.03)
