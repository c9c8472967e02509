import numpy as np
import pandas as pd
import pytest

from wearcast import InputError, assess_thickness
from wearcast.report.parts import describe
from wearcast.simulate.thickness import LAST_SURVEY, example_files, simulate_register

WALL, REQUIRED = "Thickness (mm)", "Required thickness (mm)"
RULE = ["long_term_rate", "short_term_rate", "rule_life_years"]


@pytest.fixture(scope="module")
def register():
    return simulate_register(300)


@pytest.fixture(scope="module")
def result(register):
    return assess_thickness(register.readings, turnaround="2031-06-01")


def pipe(walls=(8.64, 8.43, 8.38, 7.62), years=(1998, 2000, 2002, 2008), **columns):
    dates = pd.to_datetime([f"{year}-06-01" for year in years])
    return pd.DataFrame({"Location": "P-1", "Date": dates, WALL: walls, REQUIRED: 5.08, **columns})


def row(table, **options):
    return assess_thickness(table, **options).table.iloc[0]


def quick(table, **options):
    return assess_thickness(table, method="drift", **options)


def shifted(readings, survey, size):
    years = readings["Date"].dt.year
    return readings.assign(**{WALL: readings[WALL] + size * (years == np.unique(years)[survey])})


def test_the_worked_example():
    result = assess_thickness(pipe())
    found = result.table.iloc[0]
    assert found[RULE].tolist() == pytest.approx([0.102, 0.127, 20.1], rel=4e-3)
    assert found["rule_date"] == pd.Timestamp("2013-06-01")
    assert result.facts["Caps"] == "class 1: 5 years"
    assert result.overdue["asset"].tolist() == ["P-1"]
    assert assess_thickness(pipe(), as_of="2008-07-01").overdue.empty


def test_class_and_cap_are_settings():
    assert row(pipe(), service_class=2)["cap_years"] == 10
    assert row(pipe(Class="Class 3"))["service_class"] == "3"
    assert row(pipe(), cap=1)[["due_date", "due_by"]].tolist() == [
        pd.Timestamp("2009-06-01"),
        "cap",
    ]
    with pytest.raises(InputError, match="class"):
        row(pipe(), service_class=7)


def test_a_register_without_required_thickness_is_refused():
    with pytest.raises(InputError, match="required thickness"):
        row(pipe().drop(columns=REQUIRED))


def test_times_as_plain_years():
    table = pipe().assign(Date=[0.0, 2, 4, 10]).rename(columns={"Date": "Age"})
    found = row(table, time="Age")
    assert found[RULE].tolist() == pytest.approx([0.102, 0.127, 20.1], rel=4e-3)
    assert found["rule_date"] == 15


@pytest.mark.parametrize(("unit", "size"), [("in", 25.4), ("mils", 0.0254)])
def test_readings_in_inches_or_mils_against_a_limit_in_millimetres(unit, size):
    table = pipe().assign(**{WALL: lambda t: t[WALL] / size})
    found, plain = row(table.rename(columns={WALL: f"Thickness ({unit})"})), row(pipe())
    assert found["short_term_rate"] * size == pytest.approx(plain["short_term_rate"])
    lives = ["rule_life_years", "life_low_years"]
    assert found[lives].tolist() == pytest.approx(plain[lives].tolist(), rel=1e-4)


def test_a_column_of_units():
    table = pipe(Units=["in", "mm", "mm", "mm"]).rename(columns={WALL: "Thickness"})
    table.loc[0, "Thickness"] /= 25.4
    assert row(table)[RULE].tolist() == pytest.approx(row(pipe())[RULE].tolist())


def test_the_nominal_wall_is_a_first_reading():
    table = pipe([7.62], [2008], Nominal=8.64, Installed=pd.Timestamp("1998-06-01"))
    assert row(table)["long_term_rate"] == pytest.approx(0.102, rel=1e-3)
    given = row(pipe([7.62], [2008]), nominal=8.64, installed="1998-06-01")
    assert given["long_term_rate"] == row(table)["long_term_rate"]


def test_readings_and_installation_by_year_alone():
    table = pipe([7.62], [2008], Nominal=8.64, Installed=1998).drop(columns="Date")
    assert row(table.assign(Year=2008))["long_term_rate"] == pytest.approx(0.102)


def test_a_single_reading_is_listed():
    assert row(pipe([7.62], [2008]))[["due_by", "remeasure"]].tolist() == ["cap", "no life yet"]


def test_rates_start_again_at_a_replacement():
    table = pipe([8.0, 7.0, 6.0, 9.0, 8.8], [2000, 2004, 2008, 2012, 2016])
    events = pd.DataFrame({"Location": ["P-1"], "Date": pd.to_datetime(["2010-01-01"])})
    assert row(table, events=events)["long_term_rate"] == pytest.approx(0.05)
    fresh = row(table.iloc[:3], events=events)
    assert np.isnan(fresh["long_term_rate"])
    assert fresh["rule_date"] == pd.Timestamp("2015-01-01")


def test_a_column_of_replacements_is_found():
    found = row(pipe((9.0, 7.0, 6.0, 9.0), Replaced=["", "", "", "yes"]))
    assert (found["readings"], found["rule_reading"]) == (1, 9.0)


def test_a_cleaning_does_not_put_off_an_inspection():
    table = pipe().rename(columns={WALL: "Reading"})
    found = row(table, events=[{"Date": "2009-01-01", "Event": "pigged"}])
    assert found[[*RULE, "due_date"]].equals(row(table)[[*RULE, "due_date"]])


def test_a_limit_with_its_own_unit_is_converted():
    table = pipe().rename(columns={WALL: "Thickness"}).drop(columns=REQUIRED)
    assert row(table, unit="mm", below="0.2 in")["limit"] == pytest.approx(5.08)


def test_a_limit_that_looks_like_inches_is_asked_about():
    with pytest.raises(InputError, match="another unit"):
        quick(pipe(), below=0.2)
    assert quick(pipe(), below="0.2 mm").table["limit"].item() == 0.2


def test_a_slipped_decimal_is_listed_and_left_out_of_the_rule():
    result = assess_thickness(pipe([8.6, 8.4, 8.2, 80.0, 7.8], range(2000, 2010, 2)))
    assert result.table["short_term_rate"].iloc[0] == pytest.approx(0.1)
    assert result.remeasure[["row", "reason"]].to_numpy().tolist() == [[5, "suspected typo"]]


def test_a_low_last_reading_is_never_argued_away():
    found = row(pipe([8.6, 8.4, 8.2, 8.0, 0.78], range(2000, 2010, 2)))
    assert (found["due_by"], found["due_date"]) == ("at limit", pd.Timestamp("2008-06-01"))
    assert "last reading" in found["remeasure"]


def test_growth_and_close_readings_are_listed():
    assert "growth" in row(pipe([8.6, 8.4, 8.2, 8.6]))["remeasure"]
    close = pipe()
    close.loc[2, "Date"] = pd.Timestamp("2008-03-01")
    assert "too close" in row(close)["remeasure"]


def test_a_location_never_read_is_due_now_and_spoils_nothing():
    table = pd.concat([pipe(), pipe([np.nan], [2008]).assign(Location="P-2")], ignore_index=True)
    found = assess_thickness(table, as_of="2008-07-01").table.set_index("asset")
    assert found.loc["P-2", ["due_by", "overdue"]].tolist() == ["no reading", True]
    assert found.loc["P-1", "rule_life_years"] == pytest.approx(20.1, rel=4e-3)


def test_no_due_date_is_later_than_a_calculators(register, result):
    table = result.table.set_index("asset")
    assert (table["due_date"] <= table["rule_date"]).all()
    assert (table["due_date"] <= table["date_low"].fillna(table["due_date"])).all()
    for name, own in register.readings.groupby("Location"):
        if register.truth.loc[name, "kind"] != "replaced":
            years = (own["Date"].iloc[-1] - own["Date"]).dt.days.to_numpy() / 365.25
            wall, cap = own[WALL].to_numpy(), 5 if own["Class"].iloc[0] == 1 else 10
            rate = max(*((wall[i] - wall[-1]) / years[i] for i in (0, -2)), 1e-9)
            wait = np.clip((wall[-1] - own[REQUIRED].iloc[0]) / rate / 2, 0, cap)
            assert (table.loc[name, "due_date"] - own["Date"].iloc[-1]).days <= wait * 365.25 + 1e-6


def test_life_intervals_hold(register, result):
    table = result.table.join(register.truth[["kind", "life"]], on="asset")
    held = table["life"].between(table["life_low_years"], table["life_high_years"])
    assert 0.85 <= held.mean() <= 0.99
    assert 0.7 <= held[table["kind"] == "accelerating"].mean() < 1


def test_the_ranking_finds_more_than_the_rule(register, result):
    table = result.table.join(register.truth["life"], on="asset")
    soon = table["life"] < 5
    by_rule = soon[table.sort_values("rule_life_years").index]
    assert soon.head(soon.sum()).sum() > by_rule.head(soon.sum()).sum()


def test_the_chance_before_a_turnaround(register, result):
    chance = result.table.set_index("asset")["chance_before_turnaround"]
    pd.testing.assert_series_equal(
        chance, result.probability_before("2031-06-01")[chance.index], check_names=False
    )
    soon = register.truth["life"] < 5
    assert chance[soon].mean() > 5 * chance[~soon].mean()


def test_sound_surveys_have_no_offset(result):
    assert result.offsets.empty


@pytest.mark.parametrize(("survey", "size"), [(-1, 0.5), (-3, -0.3)])
def test_a_surveys_offset_is_not_corrosion(survey, size):
    readings = simulate_register(100).readings
    plain, moved = quick(readings), quick(shifted(readings, survey, size))
    assert moved.offsets["offset"].tolist() == pytest.approx([size], abs=0.08)
    assert moved.table["rate"].median() == pytest.approx(plain.table["rate"].median(), rel=0.15)
    assert len(moved.remeasure) < len(plain.remeasure) + 10


def test_unlogged_replacements_are_not_an_offset():
    years, rng = np.arange(2008, 2025, 4), np.random.default_rng(0)
    walls = 8 - 0.1 * (years - 2008) + rng.normal(0, 0.05, (40, 5))
    walls[:24, 3:] += 2
    table = pd.concat(pipe(wall, years).assign(Location=n) for n, wall in enumerate(walls))
    assert quick(table).offsets.empty


def test_corrosion_everywhere_is_not_an_offset():
    readings = simulate_register(200, replaced=0, accelerating=1).readings
    assert quick(readings).offsets.empty


def test_a_loss_in_one_circuit_is_not_an_offset():
    readings = simulate_register(50).readings
    readings.loc[(readings["Date"] >= LAST_SURVEY) & (readings["Circuit"] == "C01"), WALL] -= 0.8
    assert quick(readings).offsets.empty


def test_as_of_sees_no_later_reading():
    readings = shifted(simulate_register(25).readings, -1, -0.5)
    options = {"as_of": "2026-01-01", "horizon": 1e5}
    cut = assess_thickness(readings[readings["Date"] < LAST_SURVEY], **options)
    pd.testing.assert_frame_equal(cut.table, assess_thickness(readings, **options).table)


def test_the_example_runs_from_its_file(tmp_path):
    path = tmp_path / "register.xlsx"
    path.write_bytes(example_files()[path.name])
    result = quick(path)
    assert (len(result.table), result.unit) == (200, "mm")
    assert result.table["group"].nunique() == 8
    assert result.offsets["offset"].tolist() == pytest.approx([-0.3], abs=0.08)
    assert "suspected typo" in result.remeasure["reason"].tolist()


def test_a_last_code_past_the_limit_is_the_last_reading_everywhere():
    result = quick(pipe(walls=(8.64, 8.43, 8.38, -999)))
    found = result.table.iloc[0]
    assert found[["status", "last_reading", "due_by"]].tolist() == ["past_limit", -999, "at limit"]
    assert found[RULE].tolist() == pytest.approx([0.065, 0.025, 0], abs=1e-3)
    assert found["remeasure"] == "suspected typo, suspect last reading"
    assert "counts as past its limit" in result.remeasure["message"].iloc[-1]
    assert "P-1 read -999" in describe(result).headline[0]
