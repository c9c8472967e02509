import numpy as np
import pytest

from wearcast.core.asset import Signal
from wearcast.core.errors import InputError


@pytest.mark.parametrize(
    ("time", "value", "problem"),
    [
        ([0, 1, 2], [5, 6], "one value"),
        ([[0, 1, 2]], [[5, 6, 7]], "one value"),
        ([0, np.nan, 2], [5, 6, 7], "finite"),
        ([0, 1, 2], [5, np.inf, 7], "finite"),
        ([0, 2, 1], [5, 6, 7], "in order"),
    ],
)
def test_a_signal_is_checked_when_built(time, value, problem):
    with pytest.raises(InputError, match=problem):
        Signal(np.array(time, float), np.array(value, float), np.arange(3))


def test_loose_readings_are_sorted_and_keep_their_rows():
    signal = Signal.of([2, 0, np.nan, 2], [7, 5, 1, 6], "mm").until(2)
    assert (signal.time.tolist(), signal.value.tolist()) == ([0, 2, 2], [5, 6, 7])
    assert (signal.rows.tolist(), signal.unit) == ([3, 5, 2], "mm")
