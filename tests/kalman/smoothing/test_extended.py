import numpy as np
import pytest

from wearcast import InputError, StateModel, smooth
from wearcast.kalman.filter import estimate_states

TIME = 12.0 * np.arange(1, 21)
NOISE = np.random.default_rng(1).normal(size=20)
BY_HAND = {"process_variance": 0.01, "noise_variance": 1.0}


@pytest.mark.parametrize("forward", [False, True])
def test_a_linear_model_gives_the_linear_filter(forward):
    value, steps = 5 + 0.3 * TIME + NOISE, np.diff(TIME)
    model = StateModel({"level": 5, "rate": 1}, rate=lambda state, t: [state[1], 0])
    table = smooth(TIME, value, model, forward=forward, **BY_HAND).table[2:]
    exact = estimate_states(value, np.ones(20), steps, 0.01 * steps, 0 * steps, forward=forward)
    np.testing.assert_allclose(table.estimate, exact.level[2:], rtol=1e-5)
    np.testing.assert_allclose(table["std"] ** 2, exact.level_variance[2:], rtol=1e-4)
    np.testing.assert_allclose(table.rate, exact.size[2:], rtol=1e-4)


def test_a_users_law_is_fitted_from_poor_guesses():
    def logistic(t, top=3, middle=60, width=90):
        return top / (1 + np.exp((middle - t) / width))

    truth = logistic(TIME, 10, 110, 25)
    result = smooth(TIME, truth + 0.2 * NOISE, logistic)
    found = [interval.value for interval in result.law.parameters.values()]
    assert found == pytest.approx([10, 110, 25], rel=0.06)
    assert np.std(result.table.estimate - truth) < 0.6 * np.std(0.2 * NOISE)
    np.testing.assert_allclose(result.law.curve(TIME[::-1]), truth[::-1], atol=0.25)


def test_a_law_without_guesses_is_fitted_in_large_units():
    law = smooth(TIME, 5e4 * TIME**0.5 + 2e3 * NOISE, lambda t, a, n: a * t**n).law
    assert [one.value for one in law.parameters.values()] == pytest.approx([5e4, 0.5], rel=0.05)


def test_a_state_equation_is_seen_through_a_measurement_function():
    """Parabolic oxidation, dx/dt = k / 2x, read on a logarithmic gauge."""
    model = StateModel(
        {"oxide": 4, "k": 1},
        rate=lambda state, t: [state[1] / (2 * state[0]), 0],
        measure=lambda state, t: np.log(state[0]),
    )
    law = smooth(TIME, np.log(np.sqrt(3 * TIME)) + 0.02 * NOISE, model).law
    assert 2.5 < law.parameters["k"].low < 3 < law.parameters["k"].high < 3.5


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_mass_unit_changes_nothing(unit):
    def estimates(unit):
        variances = {name: unit**2 * variance for name, variance in BY_HAND.items()}
        value = unit * (TIME**0.7 + NOISE)
        return smooth(TIME, value, lambda t, f=unit, n=0.5: f * t**n, **variances).table.estimate

    np.testing.assert_allclose(estimates(unit) / unit, estimates(1), rtol=1e-6)


@pytest.mark.parametrize(
    ("law", "words"),
    [
        (lambda t, a=-1.0: np.log(a * t), "did not settle"),
        (StateModel({"x": 1, "k": 1}, rate=lambda state, t: state[1]), "2 numbers"),
    ],
)
def test_a_broken_model_is_named(law, words):
    with pytest.raises(InputError, match=words):
        smooth(TIME, NOISE, law)


def test_a_spread_needs_its_state():
    with pytest.raises(InputError, match='"k" has a spread'):
        StateModel({"x": 1}, spread={"k": 1})
