import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal, norm

import wearcast
from wearcast.jobs.calibration import drift
from wearcast.report.parts import describe
from wearcast.simulate.calibrations import instruments


@pytest.fixture(autouse=True)
def today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2026-12-15")


def yearly(tag, found, left=0.0):
    dates = pd.date_range(end="2026-01-01", periods=len(found), freq="YS")
    return pd.DataFrame({"Tag": tag, "Date": dates, "As found": found, "As left": left})


def rows_of(*tables, **options):
    result = wearcast.assess_calibration(pd.concat(tables), tolerance=0.5, **options)
    return result.table.set_index("asset")


GOOD = yearly("good", [0.3, 0.33, 0.36, 0.32, 0.35, 0.34])
BAD = yearly("bad", [-0.4, -0.57, -0.54, -0.6, -0.55, -0.58])
QUIET = [yearly(f"q{n}", np.random.default_rng(n).normal(0, 0.03, 6)) for n in range(40)]


def test_a_failing_instrument_is_told_from_a_good_one():
    result = wearcast.assess_calibration(pd.concat([GOOD, BAD]), tolerance=0.5)
    bad, good = result.table.itertuples()
    assert (bad.status, bad.overdue, good.status) == ("failing", True, "ok")
    assert 240 < bad.interval_days < 320 and 365 < good.interval_days < 520
    assert bad.chance_out_today > 0.7 and good.chance_out_today < 0.02
    assert good.due_date == pd.Timestamp("2026-01-01") + pd.Timedelta(days=good.interval_days)
    assert result.repeat_offenders["asset"].tolist() == ["bad"] and result.needs_action
    pooled = result.pooled.iloc[0]
    assert (pooled["checks"], pooled["in_tolerance"]) == (10, 5)
    assert pooled["pooled_interval_days"] == int(365.2 * np.log(0.95) / np.log(0.5))
    load = 365.25 / bad.interval_days + 365.25 / good.interval_days
    assert result.calibrations_per_year == pytest.approx({"present": 2, "new": load}, rel=0.01)
    headline = describe(result).headline
    assert "overdue" in headline[0] and "calibrations a year" in headline[-1]


@pytest.mark.parametrize("target", [0.8, 0.95])
@pytest.mark.parametrize(
    "case",
    [
        {"rate": 0.45, "spread": 0.2, "scatter": 0.05},
        {"rate": 0, "walk": 0.35, "spread": 0.2},
        {"rate": 0.4, "walk": 0.1, "spread": 0.3, "bad": 0.05, "adjust_above": 0.2},
    ],
)
def test_the_share_in_tolerance_when_due_is_the_target(case, target):
    fleet = instruments(200, **case)
    table = wearcast.assess_calibration(fleet.records, reliability=target).table
    days = table.set_index("asset")["interval_days"][fleet.names].to_numpy()
    assert target - 0.015 < fleet.in_tolerance(days).mean() < target + (1 - target) / 2


def test_two_calibrations_of_a_bad_one_are_not_hidden_by_good_ones():
    rows = rows_of(*QUIET, yearly("bad", [0, 0.45]), yearly("fine", [0, 0.02]))
    assert rows["interval_days"]["bad"] < 365 and rows["interval_days"]["fine"] == 730


def test_one_that_has_just_turned_bad_is_judged_by_its_latest_interval():
    rows = rows_of(*QUIET, yearly("turned", [0.01, -0.02, 0.02, 0, -0.01, 0.02, 0.01, 0.7]))
    assert rows["status"]["turned"] == "failing" and rows["interval_days"]["turned"] < 260


def test_a_new_instrument_takes_after_its_own_group():
    fast = [yearly(f"f{n}", 0.8 + q["As found"].to_numpy()) for n, q in enumerate(QUIET[:10])]
    models = {"slow": [*QUIET, yearly("a", [0.0])], "fast": [*fast, yearly("b", [0.0])]}
    rows = rows_of(*(pd.concat(tables).assign(Model=name) for name, tables in models.items()))
    assert rows["interval_days"]["a"] == 365 and 150 < rows["interval_days"]["b"] < 230
    assert rows["status"]["a"] == "too_few_readings"


def test_intervals_grow_only_in_steps():
    assert set(rows_of(*QUIET)["interval_days"]) == {730}
    assert set(rows_of(*QUIET, step=1.2)["interval_days"]) == {438}
    assert set(rows_of(*QUIET, longest="18 months")["interval_days"]) == {547}


def test_an_error_that_was_left_in_counts():
    creeping = yearly("creeping", [0.0, 0.09, 0.18, 0.27, 0.36, 0.45], np.nan)
    rows = rows_of(GOOD, creeping, yearly("left out", [0.1, 0.2, 0.6], [0, 0, np.nan]))
    assert 60 < rows["interval_days"]["creeping"] < 203
    assert rows.iloc[0][["status", "due_date"]].tolist() == [
        "out_of_tolerance",
        pd.Timestamp("2026-01-01"),
    ]


def test_adjusting_is_blamed_only_where_it_copies_the_scatter():
    chasing = instruments(40, 10, rate=0, scatter=0.1, chase=True).records.assign(Model="a")
    walking = instruments(40, 10, rate=0, walk=0.14, spread=0, seed=1).records
    walking = walking.assign(Model="b", Tag=walking["Tag"] + "b")
    table = wearcast.assess_calibration(pd.concat([chasing, walking])).table
    blamed = table.groupby("group")["over_adjusted"].mean()
    assert blamed["a"] > 0.8 and blamed["b"] < 0.1


def test_later_records_do_not_change_an_earlier_answer():
    table = instruments(20).records
    known = table[table["Date"] <= "2023-06-01"]
    whole, cut = (wearcast.assess_calibration(t, as_of="2023-06-01").table for t in (table, known))
    pd.testing.assert_frame_equal(whole, cut)


def test_the_filter_agrees_with_a_dense_gaussian():
    time, found = np.array([0, 1, 1.5, 3, 4]), np.array([0.1, 0.4, 0.2, 0.9, 0.3])
    left = np.array([0, np.nan, 0.05, 0, np.nan])
    sums = drift._kalman_filter(np.zeros(5, int), time, found, left)[0]
    means, variances = np.linspace(0.1, 0.3, 11), drift._RATE_SDS**2
    relative, peak = drift._cell_likelihood(sums, np.array([0]), means[None], variances[None])
    # Where adjustments shift the error, taking them out leaves one walk that is read with scatter.
    steps = np.diff(found - np.append(0, np.nan_to_num(left - found).cumsum()[:-1]))
    gaps, scatter = np.diff(time), 2 * np.eye(4) - np.eye(4, k=1) - np.eye(4, k=-1)
    cells = np.flatnonzero(drift._SHIFTS[drift._KIND] & (relative[0] > 1e-6))
    for cell in cells[::7]:
        walk = drift._WALKS[drift._KIND[cell]]
        covariance = drift._SCALE[cell] ** 2 * (walk * np.diag(gaps) + (1 - walk) * scatter)
        covariance += variances[drift._RATE[cell]] * np.outer(gaps, gaps)
        expected = multivariate_normal(means[drift._RATE[cell]] * gaps, covariance).logpdf(
            steps
        ) - 4 * norm.logpdf(0)
        assert np.log(relative[0, cell]) + peak[0] == pytest.approx(expected, abs=1e-4)
    assert len(cells) > 50
