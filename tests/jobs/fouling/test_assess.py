import copy

import numpy as np
import pandas as pd
import pytest

from wearcast import InputError, assess_fouling
from wearcast.simulate.exchanger import example_files, simulate_historian

TEMPERATURES = ["TI-101", "TI-102", "TI-103", "TI-104"]


@pytest.fixture(scope="module")
def history():
    return simulate_historian()


@pytest.fixture(scope="module")
def result(history):
    return assess_fouling(history.readings, history.exchanger)


def estimate(result):
    return result.table["estimate"].iloc[0]


def sawtooth(rate=2e-6, days=350):
    """Daily Rf that rises steadily, cleaned every 100 days."""
    day = np.arange(days)
    rf = rate * (day % 100) + np.random.default_rng(0).normal(0, 2e-6, days)
    return pd.DataFrame({"Date": pd.date_range("2025-01-01", periods=days), "Rf": rf})


def test_the_last_resistance_is_right_where_the_textbook_formula_is_not(history, result):
    truth = history.resistance[-1]
    assert estimate(result) == pytest.approx(truth, rel=0.1)
    assert result.resistance["rf_uncorrected"].tail(24).median() > 2 * truth


def test_every_cleaning_is_found_and_no_shutdown_passes_for_one(history, result):
    gaps = result.cycles["start"].iloc[1:] - history.cleanings
    assert (gaps.abs() < pd.Timedelta(days=1)).all()
    assert result.cycles["began"].tolist() == ["record", *["detected"] * 3]


def test_only_running_time_is_counted(history, result):
    running = (history.readings["FI-101"].ffill() > 1).sum() / 24
    assert result.cycles["running_days"].sum() == pytest.approx(running, abs=4)


def test_the_window_holds_the_true_optimum(history, result):
    best = history.best_run
    assert best / 1.5 < result.cleaning.earliest < best < result.cleaning.latest < 1.5 * best
    row = result.table.iloc[0]
    assert row["last_time"] < row["clean_from"] < row["clean_best"] < row["clean_until"]
    assert f"{row['clean_best']:%Y-%m-%d}" in result.facts["Cleaning"]


@pytest.mark.parametrize(
    ("hot", "cold", "meter"),
    [
        (1, 1.04, "FI-102"),
        (1, 0.96, "FI-102"),
        (1.04, 1, "FI-101"),
        (0.96, 1, "FI-101"),
        (1, 1, None),
    ],
)
def test_the_biased_meter_is_named_and_corrected(hot, cold, meter):
    history = simulate_historian(seed=2, hot_meter=hot, cold_meter=cold)
    result = assess_fouling(history.readings, history.exchanger)
    assert result.biased_meter == meter
    assert estimate(result) == pytest.approx(history.resistance[-1], rel=0.05)


def test_a_meter_that_goes_wrong_late_is_caught():
    history = simulate_historian(cold_meter=1)
    history.readings.loc[15_000:, "FI-102"] *= 1.08
    result = assess_fouling(history.readings, history.exchanger)
    assert result.biased_meter == "FI-102"
    assert estimate(result) == pytest.approx(history.resistance[-1], rel=0.05)


def test_a_thermometer_is_told_from_a_flow_meter():
    history = simulate_historian(cold_meter=1)
    history.readings["TI-104"] += 2.5
    assert assess_fouling(history.readings, history.exchanger).biased_meter == "TI-103 or TI-104"


def test_a_cleaning_only_a_day_ago_is_found(history):
    day_after = history.cleanings[-1] + pd.Timedelta(days=1)
    assert len(assess_fouling(history.readings, history.exchanger, as_of=day_after).cycles) == 4


def test_a_record_of_hours_does_not_claim_that_cleaning_never_pays(history):
    assert "too early" in assess_fouling(history.readings[:40], history.exchanger).facts["Cleaning"]


def test_a_record_that_starts_dirty_takes_the_larger_resistance_unless_told():
    history = simulate_historian(cold_meter=0.96)
    later = history.readings.iloc[13_000:]
    unsure = assess_fouling(later, history.exchanger)
    told = assess_fouling(later, history.exchanger | {"trust": "hot"})
    assert "cannot rule out" in unsure.facts["Heat balance"]
    assert estimate(unsure) > estimate(told) == pytest.approx(history.resistance[-1], rel=0.05)


def test_clean_tags_give_the_exact_resistance_and_bad_rows_are_masked():
    history = simulate_historian(100, cold_meter=1, noise=0)
    readings = history.readings.copy()
    readings.loc[10, "TI-104"], readings.loc[11, "FI-101"] = 400, -9999
    readings.loc[12, "FI-102"] *= 1.5
    rows = assess_fouling(readings, history.exchanger).resistance
    assert rows["state"][10:13].tolist() == ["impossible", "impossible", "unbalanced"]
    running = rows["state"] == "running"
    assert rows["rf"][~running].isna().all()
    assert np.abs(rows["rf"] - history.resistance)[running].max() < 2e-6


def test_other_units_and_row_order_change_nothing(history, result):
    readings, sheet = history.readings.iloc[::-1].copy(), copy.deepcopy(history.exchanger)
    readings[TEMPERATURES] = readings[TEMPERATURES] * 1.8 + 32
    readings[["FI-101", "FI-102"]] *= [3.6, 3600 / 800]
    sheet |= {"temperature_unit": "°F", "flow_unit": "t/h"}
    sheet["hot"]["design_flow"] *= 3.6
    sheet["cold"] |= {"flow_unit": "m3/h", "density": 800, "design_flow": 35 * 3600 / 800}
    other = assess_fouling(readings, sheet)
    assert estimate(other) == pytest.approx(estimate(result), rel=1e-4)
    assert other.cleaning.daily_loss == pytest.approx(result.cleaning.daily_loss, rel=1e-4)


def test_as_of_sees_no_later_row(history):
    cut = assess_fouling(history.readings.iloc[:9601], history.exchanger, as_of="2025-11-05")
    whole = assess_fouling(history.readings, history.exchanger, as_of="2025-11-05")
    pd.testing.assert_frame_equal(cut.table, whole.table)


def test_a_heat_capacity_that_breaks_the_balance_is_refused(history):
    sheet = copy.deepcopy(history.exchanger)
    sheet["cold"]["heat_capacity"] = 4200
    with pytest.raises(InputError, match="heat capacity"):
        assess_fouling(history.readings, sheet)


def test_flows_in_another_unit_are_refused(history):
    readings = history.readings.assign(**{"FI-101": history.readings["FI-101"] * 3600})
    with pytest.raises(InputError, match=r"No row.*units"):
        assess_fouling(readings, history.exchanger)


@pytest.mark.parametrize(
    ("tag", "share", "state"), [("TI-102", 1, "frozen"), ("FI-102", 0, "impossible")]
)
def test_a_failed_tag_is_neither_believed_nor_a_shutdown(history, tag, share, state):
    readings = history.readings.head(400).copy()
    readings.loc[340:, tag] = share * readings.loc[339, tag]
    rows = assess_fouling(readings, history.exchanger, method="drift").resistance.loc[340:]
    assert rows["rf"].isna().all() and rows["state"].mode()[0] == state


def test_an_exchanger_far_cleaner_than_new_is_refused(history):
    with pytest.raises(InputError, match="cleaner than new"):
        assess_fouling(history.readings, history.exchanger | {"area": 12})


def test_a_flow_by_volume_needs_a_density(history):
    readings = history.readings.rename(columns={"FI-101": "FI-101 (m3/h)"})
    with pytest.raises(InputError, match="density"):
        assess_fouling(readings, history.exchanger)


def test_one_side_condensing():
    rf = np.linspace(0, 2e-4, 60)
    outlet = 120 - 100 * np.exp(-50 / (1 / 2000 + rf) / (30 * 4180))
    tags = pd.DataFrame({"Time (days)": np.arange(60.0), "steam": 120.0, "out": outlet, "F": 30.0})
    cold = {"inlet": 20, "outlet": "out", "flow": "F", "heat_capacity": 4180, "design_flow": 30}
    sheet = {"arrangement": "condensing", "area": 50, "clean_coefficient": 2000}
    result = assess_fouling(tags, sheet | {"hot": {"temperature": "steam"}, "cold": cold})
    assert result.resistance["rf"].to_numpy() == pytest.approx(rf, abs=1e-12)


@pytest.mark.parametrize("heating", [{"heat_flux": 41_800}, {"area": 0.1, "heat_capacity": 4180}])
def test_a_rig_with_wall_temperatures(heating):
    minute = np.arange(300.0)
    rf, flow = 5e-7 * np.maximum(minute - 10, 0), np.where(minute < 200, 0.5, 0.35)
    outlet = 30 + 1 / flow
    wall = (30 + outlet) / 2 + 41_800 * (rf + (flow / 0.5) ** -0.8 / 4000)
    columns = {"Time (min)": minute, "out": outlet, "F": flow, "W1": wall - 1, "W2": wall + 1}
    rig = {"wall": ["W1", "W2"], "inlet": 30, "outlet": "out", "flow": "F", **heating}
    result = assess_fouling(pd.DataFrame(columns), {"rig": rig})
    assert result.resistance["rf"].to_numpy() == pytest.approx(rf, abs=1e-12)


def test_a_ready_column_gives_the_time_to_the_limit_and_the_window():
    prices = {"cleaning": 10_000, "outage_days": 2, "daily_loss_at_limit": 300}
    result = assess_fouling(sawtooth(), {"limit": 2e-4, "prices": prices})
    row = result.table.iloc[0]
    assert row["cycles"] == 4
    assert 46 < row["life_low"] < 51 < row["life_high"] < 56
    best = np.sqrt(4 + 2 * 10_000 / 3) - 2
    assert best / 1.5 < result.cleaning.earliest < best < result.cleaning.latest < 1.5 * best


def test_a_ready_column_keeps_its_unit():
    table = sawtooth().assign(Rf=lambda t: t["Rf"] * 1000).rename(columns={"Rf": "Rf (m2K/kW)"})
    assert assess_fouling(table, {"limit": 2e-4}).table["limit"].iloc[0] == pytest.approx(0.2)


def test_a_soft_sensors_prediction_is_used():
    table = sawtooth().rename(columns={"Rf": "Rf_predicted"}).assign(Rf_low=-1.0, Rf_high=1.0)
    assert estimate(assess_fouling(table)) == pytest.approx(49 * 2e-6, rel=0.05)


def test_declared_cleanings_start_cycles():
    events = pd.DataFrame({"Date": pd.to_datetime(["2025-04-11", "2025-07-20", "2025-10-28"])})
    cycles = assess_fouling(sawtooth(), above=2e-4, events=events).cycles
    assert cycles["began"].tolist() == ["record", *["declared"] * 3]


def test_cleaning_does_not_pay_on_a_plateau():
    table = sawtooth(rate=0)
    table["Rf"] -= 1e-4 * np.expm1(-np.arange(len(table)) / 20)
    prices = {"cleaning": 50_000, "outage_days": 2, "daily_loss_at_limit": 100}
    result = assess_fouling(table, {"limit": 2e-4, "prices": prices})
    assert "does not pay" in result.facts["Cleaning"]
    assert result.table["clean_best"].isna().all()


def test_the_example_runs_from_its_files(tmp_path, result):
    for name, content in example_files().items():
        (tmp_path / name).write_bytes(content)
    example = assess_fouling(tmp_path / "historian.csv", tmp_path / "e101.toml")
    assert estimate(example) == pytest.approx(estimate(result))
    assert [s.name for s in example.assessment.register.sources] == ["historian.csv", "e101.toml"]


def test_the_unit_of_a_ready_column_is_checked_beside_a_file_with_tags(history):
    exchanger = {key: entry for key, entry in history.exchanger.items() if key != "prices"}
    with pytest.raises(InputError, match="What unit"):
        assess_fouling(sawtooth(rate=2e-3), exchanger | {"time": "Date"}, value="Rf")
