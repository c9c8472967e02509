"""Several exchangers in one run, and the one date to act on."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from wearcast import InputError, assess_fouling
from wearcast.report.exports import as_json
from wearcast.report.parts import describe
from wearcast.simulate.exchanger import simulate_exchangers

DAYS = pd.date_range("2025-01-01", periods=250)
PRICES = {"cleaning": 10_000, "outage_days": 2, "daily_loss_at_limit": 300}
QUICK = {"method": "drift"}


@pytest.fixture(autouse=True)
def _today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2025-09-08")  # The day after the last of DAYS.


@pytest.fixture(scope="module")
def pair():
    return simulate_exchangers(2, hours=24)


def rising(rate):
    """Daily Rf, cleaned every 100 days. The last reading is on day 49 of a cycle."""
    return rate * (np.arange(250) % 100) + np.random.default_rng(0).normal(0, 2e-7, 250)


def lone(rate, sheet, **options):
    return assess_fouling(
        pd.DataFrame({"Date": DAYS, "Rf": rising(rate)}), sheet, **QUICK, **options
    )


def test_twelve_exchangers_are_ranked_as_their_true_savings_are():
    plant = simulate_exchangers(12, hours=24)
    stop = plant.readings["Timestamp"].iloc[-1] + pd.Timedelta(days=60)
    result = assess_fouling(plant.readings, plant.exchangers, stop=stop)
    table = result.table
    truth = np.array([plant.truth[name].saving(60) for name in table["asset"]])
    near_tie = 0.1 * np.ptp(truth)
    assert all(first > later - near_tie for first, later in itertools.combinations(truth, 2))
    assert table["rank"].tolist() == list(range(1, 13))
    faulty = table.loc[table["biased_meter"] != "", "biased_meter"]
    assert sorted(faulty) == ["FI-1022", "FI-1062", "FI-1102"]
    assert "independent" in " ".join(describe(result).headline)


def test_the_saving_of_a_straight_line_is_the_closed_form():
    row = lone(2e-6, {"limit": 4e-4, "prices": PRICES}, stop="2025-10-07").table.iloc[0]
    age_at_stop = 49.5 + 30
    assert row["saving"] == pytest.approx(1.5 * age_at_stop * 365.25 - 10_000, rel=0.05)
    assert row["saving_low"] < row["saving"] < row["saving_high"]


def test_each_exchanger_gets_the_answer_that_it_gets_alone(pair):
    both = assess_fouling(pair.readings, pair.exchangers, **QUICK).table.set_index("asset")
    for name, truth in pair.truth.items():
        alone = assess_fouling(pair.readings, truth.exchanger, **QUICK).table.set_index("asset")
        pd.testing.assert_series_equal(alone.loc[name].drop("rank"), both.loc[name].drop("rank"))


def test_rows_columns_and_files_are_all_one_export(pair):
    wide, sheets = pair.readings, [truth.exchanger for truth in pair.truth.values()]
    first, second = wide.iloc[:, :7], wide.iloc[:, [0, *range(7, 13)]]
    stacked = pd.concat(
        [
            first.assign(Exchanger="E-101"),
            second.set_axis(first.columns, axis=1).assign(Exchanger="e 102"),
        ]
    )
    tags = {key: sheets[0][key] for key in ("hot", "cold")}
    same_tags = {
        side: sheets[1][side] | {key: own[key] for key in ("inlet", "outlet", "flow")}
        for side, own in tags.items()
    }
    expected = assess_fouling(wide, pair.exchangers, **QUICK).table["saving"].to_numpy()
    for table, exchangers in [
        (stacked, [sheets[0], sheets[1] | same_tags]),
        ([wide[:500], wide[450:]], sheets),
        ([first, second], sheets),
        ([wide.filter(regex="Time|TI"), wide.filter(regex="Time|FI")], sheets),
    ]:
        found = assess_fouling(table, exchangers, **QUICK).table["saving"].to_numpy()
        assert found == pytest.approx(expected)


def test_one_bad_exchanger_does_not_stop_the_others(pair):
    result = assess_fouling(pair.readings.drop(columns="TI-1021"), pair.exchangers, **QUICK)
    assert result.table["status"].tolist() == ["degrading", "too_few_readings"]
    [note] = [note for note in result.notes if note.kind == "not_assessed"]
    assert note.asset == "E-102" and "TI-1021" in note.message
    assert "Not assessed" in " ".join(describe(result).headline)


@pytest.mark.parametrize("layout", ["wide", "long", "named"])
def test_ready_columns_of_several_exchangers_take_their_own_limits(layout):
    table = pd.DataFrame({"Date": DAYS, "E-1 Rf": rising(1e-6), "E-10 Rf": rising(2e-6)})
    sheets = [{"name": "E-10", "limit": 3e-4}, {"name": "E-1", "limit": 2e-4}]
    if layout == "long":
        table = table.set_axis(["Date", "E-1", "E-10"], axis=1).melt(
            "Date", None, "Exchanger", "Rf"
        )
    if layout == "named":
        table = pd.DataFrame(
            {"Date": DAYS, "a (m2K/W)": rising(1e-6), "b (m2K/kW)": 1e3 * rising(2e-6)}
        )
        sheets = [sheets[0] | {"rf": "b"}, sheets[1] | {"rf": "a"}]
    found = assess_fouling(table, {"exchanger": sheets}, **QUICK).table
    assert found["asset"].tolist() == ["E-10", "E-1"]
    assert found["life_median"].tolist() == pytest.approx([101, 151], rel=0.05)


def test_declared_cleanings_reach_only_the_exchanger_that_they_name(pair):
    events = pd.DataFrame({"Exchanger": "E-102", "Date": pair.truth["E-102"].cleanings.floor("D")})
    cycles = assess_fouling(pair.readings, pair.exchangers, events=events, **QUICK).cycles
    assert cycles.groupby("asset")["began"].last().tolist() == ["detected", "declared"]


def test_runs_whose_time_starts_again_are_kept_apart():
    hours, rf = [1, 2, 3, 4, 1, 2, 3, 4, 5, 6], [0.1, 0.2, 0.3, 0.4, *np.arange(1, 7) / 100]
    table = assess_fouling(pd.DataFrame({"Time (h)": hours, "Rf": rf}), above=0.45, **QUICK).table
    assert table["rate"].tolist() == pytest.approx([0.1, 0.01], rel=0.05)


@pytest.mark.parametrize("header", ["Rf (cm2 K/foo)", "Rf (x1e3)", "Rf"])
def test_an_unknown_unit_is_not_taken_for_the_files(header):
    table = pd.DataFrame({"Date": DAYS, header: rising(2e-3)})
    with pytest.raises(InputError, match="unit"):
        assess_fouling(table, {"limit": 5e-4}, **QUICK)


@pytest.mark.parametrize(
    ("sheets", "words"),
    [
        ([{"name": "A"}, {"limit": 1e-4}], '"name" for exchanger 2 is missing'),
        ([{"name": "A-1"}, {"name": "a 1"}], "a name of its own"),
        ([{"name": "A", "limit": 5}, {"name": "B", "limit": 5}], '"limit" for A must be'),
        ([{"name": "A"}, {"name": "B"}], "same names in both"),
        ("A", r"\[\[exchanger\]\]"),
    ],
)
def test_a_bad_list_of_exchangers_is_explained(sheets, words):
    with pytest.raises(InputError, match=words):
        lone(2e-6, {"exchanger": sheets})


def test_the_date_to_act_on_is_the_cheapest_unless_the_limit_comes_first():
    cheap = lone(2e-6, {"limit": 4e-4, "prices": PRICES}).table.iloc[0]
    assert (cheap["act_reason"], cheap["act_by"]) == ("cost", cheap["clean_best"])
    result = lone(2e-6, {"limit": 1.2e-4, "prices": PRICES | {"daily_loss_at_limit": 90}})
    row, document = result.table.iloc[0], describe(result)
    assert row["act_by"] == row["date_low"].normalize() < row["clean_from"]
    assert f"by {row['act_by']:%Y-%m-%d}" in document.headline[0]
    assert not result.needs_action
    assert json.loads(as_json(document))["act_reason"] == "limit"


@pytest.mark.parametrize("today", ["2025-09-08", "2025-11-25", "2026-03-01", "2028-01-01"])
def test_the_date_to_act_on_is_never_in_the_past(today, monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", today)
    result = lone(2e-6, {"limit": 8e-4, "prices": PRICES | {"daily_loss_at_limit": 600}})
    row, document = result.table.iloc[0], describe(result)
    assert row["act_by"] >= pd.Timestamp(today)
    assert row["overdue"] == result.needs_action == (today >= "2026-03-01")
    said = pd.Series([*document.headline[:2], *document.steps.values()])
    assert (said.str.extractall(r"(\d{4}-\d\d-\d\d)")[0] >= today).all()


def test_a_stop_before_the_last_reading_is_refused():
    with pytest.raises(InputError, match="before the last reading"):
        lone(2e-6, None, stop="2025-03-01")


def test_a_record_that_begins_fouled_is_dated_back_to_its_last_cleaning():
    table = pd.DataFrame({"Date": DAYS, "Rf": 1e-4 + 1e-6 * np.arange(250)})
    result = assess_fouling(table, {"limit": 1e-3, "prices": PRICES}, **QUICK)
    assert result.cleaning.age == pytest.approx(349, rel=0.05)


@pytest.mark.parametrize(
    "prices", [{"cleaning": -5}, {"cleaning": 5, "outage_days": 1, "daily_loss_at_limit": 9}]
)
def test_one_exchangers_bad_prices_spare_the_others(prices):
    days = np.arange(0.0, 300, 10)
    table = pd.DataFrame({"Days": days, "E-1 Rf": 1e-6 * days, "E-2 Rf": 1e-6 * days})
    good = {"cleaning": 5000, "outage_days": 1, "daily_loss_at_limit": 500}
    sheets = [{"name": "E-1", "limit": 5e-4, "prices": good}, {"name": "E-2", "prices": prices}]
    result = assess_fouling(table, {"exchanger": sheets}, **QUICK)
    assert result.table.set_index("asset")["saving"].notna().to_dict() == {
        "E-1": True,
        "E-2": False,
    }
    assert [note.asset for note in result.notes if note.kind == "not_assessed"] == ["E-2"]


def test_a_column_of_limits_is_used():
    days = np.arange(0.0, 200, 10)
    table = pd.DataFrame({"Days": days, "Rf (m2K/kW)": 0.003 * days, "Rf limit (m2K/W)": 5e-4})
    row = assess_fouling(table, **QUICK).table.iloc[0]
    assert (row["status"], row["limit"]) == ("past_limit", 0.5)


def test_a_scale_beside_the_unit_is_asked_about():
    days = np.arange(0.0, 200, 10)
    table = pd.DataFrame({"Days": days, "Rf x 10^4 (m2K/W)": 0.01 * days})
    with pytest.raises(InputError, match="What unit"):
        assess_fouling(table, {"limit": 5e-4}, **QUICK)
