import numpy as np
import pytest

from wearcast.core.asset import Asset, Event, Signal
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


def test_until_cuts_readings_drivers_and_events_together():
    signal, events = Signal.of(range(6), range(6)), (Event("shutdown", 1, 4), Event("cleaning", 3))
    cut = Asset("a", signal, events=events, drivers={"heat": signal}).until(2)
    assert cut.signal.time.tolist() == cut.drivers["heat"].time.tolist() == [0, 1, 2]
    assert cut.events == (Event("shutdown", 1, 2),)
