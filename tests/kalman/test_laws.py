import numpy as np
import pytest

from wearcast.kalman import laws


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


def test_an_exponential_stays_finite_and_rising():
    shape = laws.Exponential(1.0).shape(np.geomspace(1, 1e9, 50))
    assert np.isfinite(shape).all() and (np.diff(shape) > 0).all()
