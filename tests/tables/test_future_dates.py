"""A mistyped date in the future stops every job, and a simulation that runs on does not."""

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast import InputError
from wearcast.simulate.pumps import pumps

PAST = ["2018-03-01", "2021-05-01", "2024-04-01"]
MONTHS = pd.date_range("2026-01-01", periods=15, freq="MS")


@pytest.fixture(autouse=True)
def fixed_today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2027-01-10")


def walls(*schedules, time="Date"):
    rows = [
        {"CML": f"P-{number}", time: date, "Thickness (mm)": 9 - at / 50, "t_min": 5}
        for number, dates in enumerate(schedules)
        for at, date in enumerate(dates)
    ]
    return pd.DataFrame(rows)


def assess(table, **options):
    return wearcast.assess(table, method="drift", **options).table


@pytest.mark.parametrize(
    "table",
    [
        walls([*PAST, "2036-06-01"]),
        walls([*PAST, "2027-12-20"], [*PAST, "2026-12-20"]),
        walls(*[["2021-05-01", "2062-06-01"]] * 3),
        walls(*(["2023-06-01", "2024-06-01", "2025-06-01", f"{2026 + n}-06-01"] for n in range(4))),
        walls([*pd.date_range("2026-12-01", periods=30), *pd.date_range("2027-12-31", periods=40)]),
        walls([2015, 2018, 2021, 2062], time="Year"),
    ],
    ids=["one", "next year", "a whole survey", "dragged down", "a logger's clock", "years"],
)
@pytest.mark.parametrize("job", [wearcast.assess, wearcast.assess_thickness])
def test_a_slip_into_the_future_is_an_error(job, table):
    with pytest.raises(InputError, match="is in the future") as caught:
        job(table)
    assert caught.value.option == "as_of"


def test_the_error_names_the_row_and_as_of_settles_it():
    table = walls([*PAST, "2036-06-01"])
    with pytest.raises(InputError, match=r"row 5: 2036-06-01 .* `as_of` as 2036-06-01 or later"):
        assess(table)
    assert assess(table, as_of="2036-06-01")["readings"][0] == 4
    assert assess(table, as_of="today")["readings"][0] == 3


@pytest.mark.parametrize(
    "table",
    [
        walls([*PAST, "2027-01-11"]),
        walls(MONTHS, PAST),
        walls([*PAST, "2028-01-20", "2029-06-01", "2033-02-01"]),
        walls(["2031-01-20", "2032-06-01", "2036-02-01"]),
        walls(*([*PAST, f"2027-04-0{day}"] for day in (1, 2, 3))),
        walls([2016, 2020, 2024, 2028], time="Year"),
        walls([100, 900, 2500], time="Hours"),
    ],
    ids=["tomorrow", "monthly", "irregular", "all in the future", "a round", "years", "no dates"],
)
def test_a_record_that_runs_on_is_accepted(table):
    assert assess(table)["readings"].sum() == len(table)


def test_the_other_jobs_stop_too():
    dates = [*MONTHS[:11], pd.Timestamp("2029-12-01")]
    table = pd.DataFrame({"Tag": "E-1", "Date": dates})
    rising = np.linspace(1e-5, 2e-4, 12)
    machines, failed, _ = pumps(failed=3, running=1)
    machines["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(machines["day"], "D")
    machines.loc[machines.index[-1], "day"] = dates[-1]
    for job in (
        lambda: wearcast.assess_fouling(table.assign(Rf=rising), above=4e-4),
        lambda: wearcast.assess_calibration(table.assign(**{"As found": rising}), tolerance=1),
        lambda: wearcast.lifetime(table.assign(Wear=rising), above=4e-4),
        lambda: wearcast.assess_health(machines, asset="pump", time="day", failed=failed),
    ):
        with pytest.raises(InputError, match="2029-12-01 is in the future"):
            job()
