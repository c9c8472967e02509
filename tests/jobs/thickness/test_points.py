import numpy as np
import pandas as pd
import pytest

from wearcast import assess_thickness
from wearcast.simulate.plant import POINTS, simulate_plant

DATES = ["2018-05-01", "2022-05-01", "2026-05-01"]


def register(**points):
    return {"CML": "A", "Date": DATES, **points, "t-min (mm)": 3.0}


@pytest.fixture(scope="module")
def plant():
    return simulate_plant(12)


@pytest.fixture(scope="module")
def result(plant):
    return assess_thickness(plant.register, turnaround="2036-01-01", as_of="2026-10-01")


def test_a_quadrant_under_its_limit_governs(assessed):
    table = pd.DataFrame(register(**{"0": [6.9, 6.7, 6.6], "180": [5.0, 3.9, 2.8]}))
    table = table.melt(["CML", "Date", "t-min (mm)"], var_name="Position", value_name="Thickness")
    [row] = assessed(table, "auto", turnaround="2030-04-01").table.itertuples()
    assert (row.asset, row.point, row.status, row.last_reading) == ("A", 180, "past_limit", 2.8)
    assert (row.life_low, row.chance_before_turnaround) == (0, 1)


def test_the_shortest_life_governs_and_the_thinnest_reading_is_given_too(assessed):
    [row] = assessed(register(Top=[5.1, 5.05, 5.0], Bottom=[9, 7.5, 6])).table.itertuples()
    assert (row.point, row.last_reading, row.thinnest_reading) == ("Bottom", 6, 5)


def test_a_thin_point_that_is_read_for_the_first_time_governs(assessed):
    [row] = assessed(register(Top=[7, 6.8, 6.6], Bottom=[None, None, 3.2])).table.itertuples()
    assert (row.point, row.last_reading) == ("Bottom", 3.2)


def test_a_skipped_point_sets_the_date_but_hides_no_thinner_one(assessed):
    [row] = assessed(register(Top=[9, 8.98, None], Bottom=[7, 6.5, 6])).table.itertuples()
    assert (row.point, row.due_point, row.due_date.year) == ("Bottom", "Top", 2027)


def test_a_point_that_a_location_does_not_have_is_not_overdue(assessed):
    table = register(Top=[7, 6.9, 6.8] * 2, Bottom=[7, 6.9, 6.8, None, None, None])
    found = assessed(table | {"CML": list("AAABBB"), "Date": DATES * 2})
    assert not found.needs_action and len(found.points) == 3


def test_a_location_is_as_urgent_as_its_worst_point(result):
    rows, points = result.table.set_index("asset"), result.points.groupby("location")
    for column in ("life_low", "due_date", "allowed_pressure"):
        pd.testing.assert_series_equal(
            rows[column], points[column].min()[rows.index], check_names=False
        )
    chances = points["chance_before_turnaround"].max()[rows.index]
    np.testing.assert_array_equal(rows["chance_before_turnaround"], chances)
    np.testing.assert_array_equal(result.probability_before("2036-01-01"), chances)
    np.testing.assert_allclose(result.life_quantiles()[0.05], rows["life_low"])


def test_limits_rates_and_replacements_are_recovered(plant, result):
    points = result.points.join(plant.truth.add_prefix("true_"), on=["location", "point"])
    np.testing.assert_allclose(points["limit"], points["true_required"], rtol=1e-5)
    np.testing.assert_allclose(points["long_term_rate"], points["true_rate"], atol=0.06)


def test_long_and_wide_agree(plant, result):
    others = [column for column in plant.register if column not in POINTS]
    long = plant.register.melt(others, var_name="Point", value_name="Thickness")
    again = assess_thickness(long, turnaround="2036-01-01", as_of="2026-10-01")
    pd.testing.assert_frame_equal(again.table, result.table)


def test_predict_takes_a_location_or_a_point(result):
    row, when = result.table.iloc[0], {"time": ["2027-01-01"]}
    own = result.predict({"CML": [row["asset"]], "point": [row["point"]], **when})
    np.testing.assert_array_equal(result.predict({"asset": [row["asset"]], **when}), own)
    assert result.predict({"asset": [f"{row['asset']} / Top"], **when})[0, 1] > own[0, 1]


def test_failures_are_counted_by_location(result):
    found = result.expected_failures(["2036-01-01"])
    assert found["expected"].item() == pytest.approx(result.table["chance_before_turnaround"].sum())


@pytest.mark.parametrize("names", ["EW", "XY", "NESW"])
def test_points_are_not_taken_for_the_factors_of_the_pipe_formula(assessed, names):
    table = register(**dict.fromkeys(names[:-1], (0.5, 0.5, 0.5)), **{names[-1]: [0.5, 0.46, 0.4]})
    [row] = assessed(table | {"Design P (bar)": 40, "t-min (mm)": 0.1}).table.itertuples()
    assert (row.point, row.points) == (names[-1], len(names))


def test_surveys_that_name_no_point_continue_the_thinnest(assessed):
    table = {"CML": "A", "Position": [None, None, "Top", "Bottom"], "Date": [*DATES, DATES[2]]}
    [row] = assessed(table | {"Thickness": [8, 7, 7.8, 5], "t_min": 3}).table.itertuples()
    assert (row.point, row.previous_reading, row.last_reading, row.points) == ("Bottom", 7, 5, 2)
