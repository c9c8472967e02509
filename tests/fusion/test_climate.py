import numpy as np
import pytest

from wearcast.fusion.climate import Fluctuation, Season, cycle_frequency
from wearcast.simulate.dual_rate import slow_noise


def test_a_season_is_found_and_carried_on():
    time = np.arange(130) * 7.0
    series = np.cos(2 * np.pi * time / 300) + 0.3 * np.random.default_rng(0).normal(size=130)
    frequency = cycle_frequency(series, 7.0)
    assert 1 / frequency == pytest.approx(300, rel=0.03)
    season = Season.of(time, series[:, None])
    assert season.at(np.array([900, 1050.0]))[:, 0] == pytest.approx([1, -1], abs=0.15)


def test_each_driver_has_its_own_cycle_and_half_a_swing_is_no_year():
    time = np.arange(112) * 2.5
    waves = np.sin(2 * np.pi * time[:, None] / [60, 145, 700] + 1)
    noisy = waves + 0.05 * np.random.default_rng(0).normal(size=waves.shape)
    assert 1 / Season.of(time, noisy[:, :2]).frequencies == pytest.approx([60, 145], rel=0.02)
    assert not Season.of(time, noisy[:, 2:]).frequencies.any()


def test_a_year_of_days_is_known_from_one_cycle():
    time = np.arange(50) * 7.0
    series = np.cos(2 * np.pi * time / 365) + 0.3 * np.random.default_rng(0).normal(size=50)
    assert 1 / cycle_frequency(series, 7.0) == pytest.approx(365.25)


def test_slow_noise_is_seldom_taken_for_a_season():
    series = slow_noise(np.random.default_rng(1), 100, 100, 10)
    assert np.mean([cycle_frequency(column, 1.0) > 0 for column in series.T]) <= 0.05


def test_draws_of_future_conditions_hold_the_truth():
    rng = np.random.default_rng(2)
    normal, held = rng.normal(size=(2, 400)), []
    for factors in np.exp(0.3 * slow_noise(rng, 400, 200, 12)).T:
        draws = Fluctuation.of(factors[:200], 1.0, 1).factors(
            np.array([0, 20, 200.0]), np.ones(2), normal
        )
        low, high = np.quantile(draws, [0.05, 0.95], axis=1)
        truth = np.array([factors[200:220].mean(), factors[220:].mean()])
        held.append((low < truth) & (truth < high))
    assert np.mean(held, axis=0) == pytest.approx([0.9, 0.9], abs=0.07)
