"""The compiled filter and smoother against a dense Gaussian."""

from fractions import Fraction

import numpy as np
import pytest

from wearcast.kalman import laws
from wearcast.kalman.filter import FilterEnd, estimate_states, filter_grid

LAWS = [laws.Linear(), laws.Power(0.4), laws.Asymptotic(0.3), laws.Exponential(0.5)]
PROCESS_NOISES = [(0.0, 0.0), (3.0, 0.0), (0.0, 40.0), (0.5, 7.0), (1e3, 1e3)]


def record(count=12, seed=0):
    """Uneven times, with replicates at the start and in the middle."""
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0.1, 1, count))
    time[1], time[6] = time[0], time[5]
    return time, 5 + 4 * time + rng.normal(size=count)


def dense(moves, level_steps, size_steps):
    """Every (level, size) as `design` @ (first level, first size) plus process of `covariance`."""
    count = len(moves) + 1
    reach, shocks = np.eye(2 * count), np.zeros((2 * count, 2 * count))
    for i, (move, level, size) in enumerate(zip(moves, level_steps, size_steps, strict=True)):
        new = slice(2 * i + 2, 2 * i + 4)
        reach[new] += np.array([[1, move], [0, 1]]) @ reach[2 * i : 2 * i + 2]
        cross = size * move / 2
        shocks[new, new] = [[level + size * move**2 / 3, cross], [cross, size]]
    return reach[:, :2], reach @ shocks @ reach.T


def condition(design, covariance, value, used):
    """Universal kriging of every state on the readings `used`."""
    seen = 2 * used
    inverse = np.linalg.inv(covariance[np.ix_(seen, seen)] + np.eye(len(used)))
    uncertainty = np.linalg.inv(design[seen].T @ inverse @ design[seen])
    gain = covariance[:, seen] @ inverse
    left = design - gain @ design[seen]
    mean = gain @ value[used] + left @ uncertainty @ design[seen].T @ inverse @ value[used]
    return mean, covariance - gain @ covariance[seen] + left @ uncertainty @ left.T


def assert_state(states, i, mean, covariance):
    level, size, p, slope, d = (column[i] for column in states)
    here = slice(2 * i, 2 * i + 2)
    assert [level, size] == pytest.approx(mean[here], rel=1e-7)
    ours = [[p, p * slope], [p * slope, p * slope**2 + d]]
    np.testing.assert_allclose(ours, covariance[here, here], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("law", LAWS, ids=lambda law: type(law).__name__)
@pytest.mark.parametrize(("level", "rate"), PROCESS_NOISES)
@pytest.mark.parametrize("skipped", [[], [0, 4, 11]])
def test_smoother_and_filter_match_the_dense_gaussian(law, level, rate, skipped):
    time, value = record()
    model = np.diff(law.shape(time)), level * np.diff(time), rate * np.diff(time)
    precision = np.ones(len(time))
    precision[skipped] = 0
    used = np.flatnonzero(precision)
    smoothed, exact = (
        estimate_states(value, precision, *model),
        condition(*dense(*model), value, used),
    )
    filtered = estimate_states(value, precision, *model, forward=True)
    for i in range(len(time)):
        assert_state(smoothed, i, *exact)
        if i >= 2:
            assert_state(filtered, i, *condition(*dense(*model), value, used[used <= i]))


@pytest.mark.parametrize("count", [12, 60])
def test_the_grid_filter_matches_the_dense_gaussian(count):
    time, value = record(count)
    steps = np.diff(time)
    moves = np.column_stack([np.diff(law.shape(time)) for law in LAWS])
    level_time = np.abs(moves) + steps[:, None]
    variances = np.array(PROCESS_NOISES).T.copy()
    ends = FilterEnd(*filter_grid(value, moves, level_time, steps, *variances))
    for v, k in np.ndindex(ends.squares.shape):
        end = type(ends)(*(field[v, k] for field in ends))
        level, rate = PROCESS_NOISES[v]
        design, covariance = dense(moves[:, k], level * level_time[:, k], rate * steps)
        # Differences from the first reading are free of the first level.
        contrast = np.eye(count)[1:] - np.eye(count)[0]
        spread = contrast @ (covariance[::2, ::2] + np.eye(count)) @ contrast.T
        columns = contrast @ np.column_stack([value, design[::2, 1]])
        sums = columns.T @ np.linalg.solve(spread, columns)
        assert [end.squares, end.cross, end.information] == pytest.approx(
            [sums[0, 0], sums[0, 1], sums[1, 1]], rel=1e-6
        )
        assert end.log_determinant == pytest.approx(np.linalg.slogdet(spread)[1])
        mean, uncertainty = condition(design, covariance, value, np.arange(count))
        first, gains = end.cross / end.information, np.array([end.level_gain, end.size_gain])
        assert [end.level, end.size] + first * gains == pytest.approx(mean[-2:], rel=1e-6)
        lean = np.array([1, end.size_on_level])
        ours = end.level_variance * np.outer(lean, lean) + np.outer(gains, gains) / end.information
        ours[1, 1] += end.size_variance
        np.testing.assert_allclose(ours, uncertainty[-2:, -2:], rtol=1e-5)


@pytest.mark.parametrize("tick", [1e-9, 365.25 * 86_400, 1e16])
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_units_of_time_and_value_change_nothing(tick, unit):
    time, value = record()
    steps, ones = np.diff(time), np.ones(len(time))
    plain = estimate_states(value, ones, steps, 0.5 * steps, 7 * steps)
    other = estimate_states(unit * value, ones, tick * steps, 0.5 * steps, 7 * steps / tick**2)
    np.testing.assert_allclose(other.level, unit * plain.level, rtol=1e-12)
    np.testing.assert_allclose(other.size, unit / tick * plain.size, rtol=1e-11)
    np.testing.assert_allclose(other.level_variance, plain.level_variance, rtol=1e-12)
    np.testing.assert_allclose(other.size_variance, plain.size_variance / tick**2, rtol=1e-11)


def test_a_line_in_seconds_has_the_exact_least_squares_variances():
    """A second between the first two readings and decades after: the hardest vague start."""
    seconds = [0, 1, 10**6, 10**8, 10**9, 10**9 + 1]
    centre = Fraction(sum(seconds), len(seconds))
    squares = sum((second - centre) ** 2 for second in seconds)
    exact = [float(Fraction(1, 6) + (second - centre) ** 2 / squares) for second in seconds]
    steps = np.diff(seconds).astype(float)
    states = estimate_states(np.arange(6.0), np.ones(6), steps, 0 * steps, 0 * steps)
    np.testing.assert_allclose(states.level_variance, exact, rtol=1e-9)


def test_variances_stay_between_zero_and_the_filters_over_thirty_decades():
    rng = np.random.default_rng(0)
    model = 10 ** rng.uniform(-15, 15, (3, 4999))
    value, ones = rng.normal(size=5000), np.ones(5000)
    smoothed, filtered = (
        estimate_states(value, ones, *model),
        estimate_states(value, ones, *model, forward=True),
    )
    assert np.isfinite(smoothed).all()
    assert (smoothed.level_variance > 0).all() and (smoothed.size_variance > 0).all()
    assert (smoothed.level_variance <= filtered.level_variance * (1 + 1e-6)).all()


def test_without_a_trend_or_process_the_level_is_the_mean():
    _, value = record()
    still = np.zeros(len(value) - 1)
    states = estimate_states(value, np.ones(len(value)), still, still, still)
    np.testing.assert_allclose(states.level, value.mean())
    np.testing.assert_allclose(states.level_variance, 1 / len(value))
