import numpy as np
import pandas as pd
import pytest

from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.clock import Clock
from wearcast.core.errors import InputError


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_dates_come_back_as_they_went_in(zone):
    dates = pd.Series(pd.date_range("2021-03-27 12:30", periods=3, freq="24h", tz=zone))
    clock = Clock.of(dates)
    np.testing.assert_allclose(np.diff(clock.numbers(dates)), 1)
    assert clock.times(clock.numbers(dates)).tolist() == dates.tolist()
    assert clock.times([np.inf, np.nan, 1e9]).isna().all()


@pytest.mark.parametrize(
    ("clock", "time"), [(Clock(True), 5.0), (Clock(True), "03/04/2021"), (Clock(), "2021-04-03")]
)
def test_a_time_of_the_wrong_kind_is_refused(clock, time):
    with pytest.raises(InputError, match="The time column holds"):
        clock.numbers(time)


def test_until_cuts_readings_drivers_and_events_together():
    signal, events = Signal.of(range(6), range(6)), (Event("shutdown", 1, 4), Event("cleaning", 3))
    cut = Asset("a", signal, events=events, drivers={"heat": signal}).until(2)
    assert cut.signal.time.tolist() == cut.drivers["heat"].time.tolist() == [0, 1, 2]
    assert cut.events == (Event("shutdown", 1, 2),)
