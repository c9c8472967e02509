from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock, today_on


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_dates_come_back_as_they_went_in(zone):
    dates = pd.Series(pd.date_range("2021-03-27 12:30", periods=3, freq="24h", tz=zone))
    clock = Clock.of(dates)
    np.testing.assert_allclose(np.diff(clock.numbers(dates)), 1)
    assert clock.times(clock.numbers(dates)).tolist() == dates.tolist()
    assert clock.times([np.inf, np.nan, 1e9]).isna().all()


@pytest.mark.parametrize(
    "time",
    [
        *("2029-01-01", "1 Jan 2029", " January 1st, 2029", "01/01/2029", "2029年1月1日", "2029"),
        *(2029, 20290101, 47119, "2029-01", date(2029, 1, 1), np.datetime64("2029-01-01")),
        *(pd.Period("2029Q1"), pd.Timestamp("2029-01-01"), "2029-01-01T01:00+01:00", "Today"),
    ],
)
def test_a_time_argument_is_a_date_in_any_spelling(time, monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2029-01-01")
    assert Clock(True, "days").number(time) == (date(2029, 1, 1) - date(1970, 1, 1)).days


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/Havana"])
@pytest.mark.parametrize("day", ["2024-03-10", "2024-11-03"])  # Havana has no midnight, then two.
def test_today_starts_at_the_local_midnight(zone, day, monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", day)
    clock = Clock.of(pd.Series(pd.date_range("2021-01-01", periods=2, tz=zone)))
    assert today_on(clock) == clock.number(day)


def test_an_ambiguous_argument_needs_the_order_to_be_stated():
    with pytest.raises(InputError, match=r"`as_of` .* more than one order"):
        Clock(True, "days").number("03/04/2021", "as_of")
    american = Clock(True, "days", order="month/day/year")
    assert american.text(american.number("03/04/2021")) == "2021-03-04"


def test_numbers_and_spans_may_carry_a_unit():
    hours = Clock(unit="hours")
    assert hours.numbers(["5,000 h", "2 days", 7, "1e3", timedelta(1)]).tolist() == [
        *(5000, 48, 7, 1000, 24)
    ]
    assert Clock(True, "days").span("6 months") == pytest.approx(365.25 / 2)
    with pytest.raises(InputError, match="no conversion"):
        Clock(unit="cycles").span("6 months", "horizon")


@pytest.mark.parametrize(
    ("clock", "time"),
    [(Clock(True), 5.0), (Clock(True), "2021-02-30"), (Clock(), "2021-04-03"), (Clock(), None)],
)
def test_a_time_of_the_wrong_kind_is_refused(clock, time):
    with pytest.raises(InputError, match="The time column holds"):
        clock.number(time)
