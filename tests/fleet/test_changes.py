import numpy as np
import pandas as pd
import pytest

from wearcast import InputError, assess
from wearcast.core.measures.gauge import last_decimal_place
from wearcast.fleet.changes import rate_jumps


def fleet(count=30, readings=12, seed=0, sign=1, noise=0.05):
    rng, time = np.random.default_rng(seed), np.arange(float(readings))
    values = rng.uniform(0.15, 0.25, (count, 1)) * time + rng.normal(0, noise, (count, readings))
    names = np.repeat([f"A{n}" for n in range(count)], readings)
    table = pd.DataFrame({"asset": names, "time": np.tile(time, count), "value": values.ravel()})
    return table.assign(value=sign * table["value"], limit=sign * 6.0)


def changes(table, since=9.0, **options):
    return assess(table, since=since, **options).changes


def jumps(table, since=9.0, **options):
    cases = assess(table, method="drift", **options).models
    return rate_jumps([case.history for case in cases.values()], since)


def sped_up(table, name, extra):
    faster = (table["asset"] == name) * extra * (table["time"] - 9).clip(0)
    return table.assign(value=table["value"] + faster)


def test_planted_changes_are_listed_worst_first():
    table = sped_up(sped_up(fleet(), "A1", 3.0), "A2", 0.7)
    table = table[(table["asset"] != "A3") | (table["time"] > 9)]
    unread = table["asset"] == "A4"
    table.loc[unread, "limit"] = table.loc[unread & (table["time"] == 9), "value"].item() + 0.2
    found = changes(table[~unread | (table["time"] <= 9)], above="limit")
    assert set(zip(found["asset"], found["change"], strict=True)) == {
        ("A1", "newly past the limit"),
        ("A1", "rate jump"),
        ("A2", "rate jump"),
        ("A2", "due earlier"),
        ("A3", "new asset"),
        ("A4", "newly overdue"),
        ("A4", "due but not read"),
    }
    assert found["change"].unique().tolist() == [
        "newly past the limit",
        "newly overdue",
        "rate jump",
        "due earlier",
        "new asset",
        "due but not read",
    ]
    assert found["before"].iloc[0] < 6 < found["after"].iloc[0]


@pytest.mark.parametrize("since", [9.0, 11.0, 50.0])
def test_a_fleet_that_keeps_its_course_lists_nothing(since):
    assert changes(fleet(), since, above="limit").empty


def test_before_the_first_reading_every_asset_is_new():
    assert changes(fleet(3), -1.0, method="drift")["change"].tolist() == ["new asset"] * 3


def test_since_cannot_follow_as_of():
    with pytest.raises(InputError, match="after"):
        changes(fleet(3), 9.0, as_of=5, method="drift")


@pytest.mark.parametrize(("sign", "side"), [(1, "above"), (-1, "below")])
def test_a_jump_has_the_rates_of_two_fitted_lines(sign, side):
    table = sped_up(fleet(sign=sign), "A2", sign * 0.5)
    own = table[table["asset"] == "A2"]
    slope, level = np.polyfit(own["time"][2:10] - 9, own["value"][2:10], 1)
    after = (own["value"][10:] - level) @ [1, 2] / 5
    found = jumps(table, **{side: "limit"})
    assert found.index.tolist() == ["A2"]
    assert found.loc["A2"].tolist() == pytest.approx([slope, after])


def test_a_move_away_from_the_limit_is_no_jump():
    assert jumps(sped_up(fleet(), "A2", -0.2), above="limit").empty


@pytest.mark.parametrize("readings", [3, 4, 12])
def test_noise_alone_is_no_jump(readings):
    assert jumps(fleet(200, readings, noise=0.2), readings - 2.0, above="limit").empty


def test_the_step_of_typed_readings():
    assert last_decimal_place(np.array([7.1, 7.13, 6.98, 7.0])) == pytest.approx(0.01)
    assert last_decimal_place(np.array([280.0, 275, 271])) == 1


@pytest.mark.parametrize(("last", "listed"), [(4.5, ["A"]), (1.5, [])])
def test_a_gross_jump_is_listed_in_a_table_too_small_to_show_its_noise(last, listed):
    table = pd.DataFrame({"asset": "A", "time": [0.0, 1, 2], "value": [1.0, 1.1, last]})
    assert jumps(table, 1.0, above=6).index.tolist() == listed
