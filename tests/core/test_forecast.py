import numpy as np
import pytest

from wearcast.core.forecast import Forecast, Life, sample_quantiles
from wearcast.core.numerics.draws import Draws

AHEAD = np.array([0.0, 1.0, 2.5, 6.0])


def slow_crossing(path, limit):
    fine = np.linspace(0, 6, 60_001)
    reached = np.interp(fine, AHEAD, path) >= limit
    return fine[reached.argmax()] if reached.any() else np.inf


@pytest.mark.parametrize("sign", [1, -1])
def test_life_is_each_paths_first_crossing(sign):
    paths = np.random.default_rng(0).normal(0.3, 1, (4, 60)).cumsum(axis=0)
    limit = {"above" if sign > 0 else "below": sign * 1.5}
    life = Forecast(AHEAD, sign * paths, np.zeros(60), np.zeros(60)).life(**limit)
    expected = np.sort([slow_crossing(path, 1.5) for path in paths.T])
    assert expected[0] == 0 and expected[-1] == np.inf
    np.testing.assert_allclose(life.times, expected, atol=2e-4)


def test_paths_that_never_cross_stay_in_the_quantiles():
    life = Life(np.array([1.0, 2.0, np.inf, np.inf]))
    assert life.quantiles(np.array([0.1, 0.3, 0.9])).tolist() == [1, 2, np.inf]
    assert life.probability_within(np.inf) == 0.5


def test_levels_join_the_paths_by_straight_lines():
    paths, times = np.random.default_rng(1).normal(size=(4, 5)), np.array([0, 0.4, 2.5, 6])
    levels = Forecast(AHEAD, paths, np.zeros(5), np.zeros(5)).levels(times)
    np.testing.assert_allclose(levels.T, [np.interp(times, AHEAD, path) for path in paths.T])


def test_sample_quantiles_are_hazens():
    samples, levels = np.random.default_rng(2).normal(size=(3, 40)), np.array([0.001, 0.3, 0.999])
    expected = np.quantile(samples, levels, axis=1, method="hazen").T
    np.testing.assert_allclose(sample_quantiles(samples, levels), expected)


def test_draws_are_stratified_and_do_not_change_when_more_are_asked():
    few, many = Draws(3).uniform("a", 5), Draws(3).uniform("a", 70)
    np.testing.assert_array_equal(few, many[:5])
    np.testing.assert_allclose(np.sort(many), np.tile((np.arange(512) + 0.5) / 512, (70, 1)))
    assert abs(np.corrcoef(few[0], Draws(3).uniform("b", 1)[0])[0, 1]) < 0.2
    assert not np.array_equal(few, Draws(4).uniform("a", 5))
