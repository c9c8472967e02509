import numpy as np
import pytest

from wearcast import smooth
from wearcast.kalman import laws
from wearcast.kalman.laws import Range


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (laws.Constant(), [0, 0, 0]),
        (laws.Linear(), [0, 4, 16]),
        (laws.Power(0.5), [0, 2, 4]),
        (laws.Asymptotic(4 / np.log(2)), [0, 1 / 2, 15 / 16]),
        (laws.Exponential(4 / np.log(2)), [0, 1, 15]),
        (laws.PowerTail(0.5, 4), [0, 2, 2 + 12 / 4]),
    ],
)
def test_shapes(law, expected):
    np.testing.assert_allclose(law.shape(np.array([0.0, 4, 16])), expected)


def test_one_registered_class_is_a_whole_law(monkeypatch):
    monkeypatch.setattr(laws, "LAWS", dict(laws.LAWS))
    half_life = Range("half", 0.05, 5, is_time=True)

    @laws.register("hyperbolic", equation="{F} × t / (t + {half})", size="F", ranges=(half_life,))
    class Hyperbolic:
        def __init__(self, half):
            self.half = half

        def shape(self, age):
            return age / (age + self.half)

    time = np.arange(1.0, 21)
    noise = np.random.default_rng(0).normal(0, 0.005, 20)
    found = smooth(time, 3 * time / (time + 8) + noise, "hyperbolic").law
    assert found.parameters["half"].value == pytest.approx(8, rel=0.05)
    assert found.pace == "slowing"


def test_a_speed_up_is_found_with_its_knee():
    time = np.arange(1.0, 31)
    value = time + 3 * np.maximum(time - 20, 0) + np.random.default_rng(0).normal(0, 0.1, 30)
    found = smooth(time, value, "speed_up").law
    assert found.parameters["knee"].value == pytest.approx(20, abs=0.5)
    assert found.pace == "speeding up"


def test_an_exponential_stays_finite_and_rising():
    shape = laws.Exponential(1.0).shape(np.geomspace(1, 1e9, 50))
    assert np.isfinite(shape).all() and (np.diff(shape) > 0).all()
