import numpy as np
import pytest

from wearcast import InputError
from wearcast.core.numerics.beetle import beetle_search


def test_finds_the_bottom_of_a_bowl_whatever_the_units():
    scale, bottom = np.array([1e-3, 1.0, 1e4]), np.array([0.2, -0.5, 0.7])
    found = beetle_search(lambda x: np.sum((x / scale - bottom) ** 2), -scale, scale)
    np.testing.assert_allclose(found.point / scale, bottom, atol=0.01)
    assert found.value == np.sum((found.point / scale - bottom) ** 2)


def test_never_leaves_the_box_and_finds_a_corner():
    seen = []
    found = beetle_search(lambda x: seen.append(x) or x.sum(), [1, 1], [2, 3])
    assert np.all((np.array(seen) >= 1) & (np.array(seen) <= [2, 3]))
    np.testing.assert_allclose(found.point, [1, 1], atol=0.01)


def test_further_walks_escape_a_shallow_pit():
    def pits(x):
        return min((x[0] + 8) ** 2 + 1, (x[0] - 6) ** 2)

    assert beetle_search(pits, -10, 10, [-8]).value == pytest.approx(1)
    assert beetle_search(pits, -10, 10, [-8], walks=5).value < 0.01


def test_nan_is_worst_and_the_seed_repeats():
    def partly(x):
        return np.nan if x[0] < 0 else np.sum((x - 0.3) ** 2)

    first, second = (beetle_search(partly, [-1, -1], [1, 1], seed=3) for _ in range(2))
    assert first.value == second.value < 1e-3


def test_refuses_bounds_in_the_wrong_order():
    with pytest.raises(InputError, match="lower first"):
        beetle_search(sum, [1], [0])
