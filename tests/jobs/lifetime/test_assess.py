import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast import InputError
from wearcast.report.page import fragment
from wearcast.report.parts import describe
from wearcast.simulate.accelerated import SHAPES, accelerated_test
from wearcast.simulate.fleets import fleet

TEST = accelerated_test("power", seed=3)
USE = {"above": TEST.limit, "use": {"celsius": 40}}


@pytest.fixture(scope="module")
def population():
    return wearcast.lifetime(TEST.readings, law="power", **USE)


def b10(table, **options):
    return wearcast.lifetime(table, **options).quantiles([0.1]).to_numpy()[0]


def grid(**columns):
    return pd.MultiIndex.from_product(columns.values(), names=columns).to_frame(index=False)


@pytest.mark.parametrize("law", SHAPES)
def test_the_law_the_energy_and_the_lives_are_recovered(law):
    test = accelerated_test(law, 90, spread=0.05, noise=0.005)
    found = wearcast.lifetime(test.readings, **USE)
    assert found.law == law
    assert found.parameters.loc["activation_energy", "estimate"] == pytest.approx(0.7, abs=0.03)
    truth = np.quantile(test.lives, [0.1, 0.5])
    assert found.quantiles([0.1, 0.5])["life"].to_numpy() == pytest.approx(truth, rel=0.2)
    assert not found.warnings


def test_bounds_hold_about_as_often_as_they_say():
    held = []
    for seed in range(30):
        test = accelerated_test(units=9, readings=4, seed=seed)
        _, low, high = b10(test.readings, law="linear", level=0.6, **USE)
        held.append(low <= np.quantile(test.lives, 0.1) <= high)
    assert 0.4 <= np.mean(held) <= 0.8


def test_shares_and_lives_are_inverses(population):
    lives = population.quantiles([0.001, 0.1, 0.9])
    shares = population.probability_before([0, *lives["life"]])
    assert list(lives) == ["life", "low", "high"] and list(shares) == ["probability", "low", "high"]
    assert shares["probability"].tolist() == pytest.approx([0, 0.001, 0.1, 0.9], rel=1e-3)
    assert population.probability_before([lives["low"][0.1]])["high"].item() == pytest.approx(
        0.1, rel=0.05
    )


def test_the_parameters_give_the_median_life_and_the_factors_by_hand(population):
    p = population.parameters["estimate"]
    median = ((TEST.limit - p["start"]) / p["F"]) ** (1 / p["n"])
    assert population.quantiles([0.5])["life"].item() == pytest.approx(median, rel=0.01)
    factor = np.exp(p["activation_energy"] * 11604.5 * (1 / 313.15 - 1 / 398.15))
    assert population.acceleration_factors["factor"].iloc[-1] == pytest.approx(factor, rel=1e-3)
    hot = population.quantiles([0.5], use={"celsius": "257 °F"})["life"].item()
    assert hot == pytest.approx(median / factor, rel=0.01)


def test_observed_lives_stand_beside_the_fitted_ones(population):
    failed = population.units.query("failed")
    assert len(failed) == TEST.readings.groupby("unit")["value"].max().ge(TEST.limit).sum() > 3
    assert failed["fitted_life"].to_numpy() == pytest.approx(failed["observed_life"], rel=0.1)


def test_other_units_directions_and_row_orders_give_the_same_life(population):
    table = TEST.readings
    other = {
        "Serial": table["unit"],
        "Oven (°F)": table["celsius"] * 1.8 + 32,
        "Days": table["hours"] / 24,
        "Gain": -1e-6 * table["value"],
    }
    shuffled = pd.DataFrame(other).sample(frac=1, random_state=0)
    life = b10(shuffled, below=-1e-6 * TEST.limit, use={"Oven": "40 °C"}, law="power")
    assert 24 * life == pytest.approx(population.quantiles([0.1]).to_numpy()[0], rel=1e-3)


def test_dates_and_a_column_per_age_give_the_same_life(population):
    table, expected = TEST.readings, population.quantiles([0.1]).to_numpy()[0]
    began = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["unit"], "D")
    dated = table.assign(date=began + pd.to_timedelta(table["hours"], "h")).drop(columns="hours")
    assert 24 * b10(dated, law="power", **USE) == pytest.approx(expected, rel=1e-3)
    wide = table.pivot(index=["unit", "celsius"], columns="hours", values="value")
    wide = wide.rename(columns="{:.3f} h".format).reset_index()
    assert b10(wide, law="power", **USE) == pytest.approx(expected, rel=1e-3)


def test_a_slipped_decimal_point_does_not_spoil_the_population(population):
    table = TEST.readings.copy()
    table.loc[20, "value"] *= 10
    found = wearcast.lifetime(table, law="power", **USE)
    assert found.table["life"].to_numpy() == pytest.approx(population.table["life"], rel=0.03)
    assert any(note.row == 22 for note in found.notes)


def test_a_law_may_be_a_function(population):
    def mine(age, exponent=1.0):
        return age**exponent

    found = wearcast.lifetime(TEST.readings, law=mine, **USE)
    assert found.parameters.loc["exponent", "estimate"] == pytest.approx(0.7, abs=0.02)
    assert found.table["life"].to_numpy() == pytest.approx(population.table["life"], rel=0.02)
    size = (
        found.parameters["estimate"]["size"]
        * found.levels["factor"].iloc[-1] ** -found.parameters["estimate"]["exponent"]
    )
    assert size == pytest.approx(population.parameters["estimate"]["F"], rel=0.02)
    assert "mine(t, 0.6" in fragment(found) or "mine(t, 0.7" in fragment(found)


def test_temperature_with_humidity_and_voltage():
    rng = np.random.default_rng(1)
    table = grid(
        temp_k=[340, 370], rh=[50, 85], volts=[5, 10], copy=range(4), hours=range(0, 600, 100)
    )
    table["unit"] = np.arange(len(table)) // 6

    def rate(kelvin, rh, volts):
        return 1e-3 * np.exp(5800 * (1 / 370 - 1 / kelvin) + 0.1 * (volts - 10)) * (rh / 85) ** 2.7

    sizes = rng.lognormal(0, 0.05, 32)[table["unit"]]
    table["value"] = sizes * rate(table["temp_k"], table["rh"], table["volts"]) * table["hours"]
    table["value"] += rng.normal(0, 0.001, len(table))
    stress = {"temp_k": "arrhenius", "rh": "inverse power", "volts": "exponential"}
    use = {"temp_k": 310, "rh": 40, "volts": 3}
    found = wearcast.lifetime(table, asset="unit", above=0.4, stress=stress, use=use, law="linear")
    assert found.parameters["estimate"][:3].tolist() == pytest.approx([0.5, 2.7, 0.1], rel=0.1)
    assert found.quantiles([0.5])["life"].item() == pytest.approx(0.4 / rate(310, 40, 3), rel=0.2)
    assert len(found.levels) == 8


def test_stress_that_rises_in_steps_adds_up_its_ageing():
    rng, table = np.random.default_rng(2), grid(unit=range(8), hours=range(0, 1300, 100))
    table["load"] = np.select([table["hours"] <= 400, table["hours"] <= 800], [10, 15], 20)
    age = ((table["hours"] > 0) * 100 * (table["load"] / 5) ** 2).groupby(table["unit"]).cumsum()
    table["wear"] = np.sqrt(age) * rng.lognormal(0, 0.05, 8)[table["unit"]]
    table["wear"] += rng.normal(0, 0.3, len(table))
    found = wearcast.lifetime(table, above=100, use={"load": 5}, law="square_root")
    assert found.parameters.loc["load exponent", "estimate"] == pytest.approx(2, abs=0.1)
    assert found.quantiles([0.5])["life"].item() == pytest.approx(10_000, rel=0.15)


def test_coupons_that_are_each_weighed_once():
    rng, table = np.random.default_rng(4), grid(years=[0.5, 1, 2, 4, 8], copy=range(16))
    table["loss"] = 30 * table["years"] ** 0.6 * rng.lognormal(0, 0.15, len(table))
    found = wearcast.lifetime(table[["years", "loss"]], above=150)
    truth = (5 * np.exp([-1.2816 * 0.15, 0])) ** (1 / 0.6)
    assert found.quantiles([0.1, 0.5])["life"].to_numpy() == pytest.approx(truth, rel=0.15)
    assert len(found.units) == 80 and "specimens" in describe(found).facts["Test"]
    batched = table[["years", "loss"]].assign(Batch=["A", "B"] * 40)
    assert b10(batched, above=150) == pytest.approx(found.quantiles([0.1]).iloc[0], rel=0.05)


def test_process_noise_is_not_taken_for_units_that_differ():
    rng, table = np.random.default_rng(5), grid(unit=range(40), hours=range(21))
    table["value"] = np.pad(rng.gamma(2, 0.5, (40, 20)).cumsum(axis=1), ((0, 0), (1, 0))).ravel()
    truth = np.quantile((rng.gamma(2, 0.5, (4000, 150)).cumsum(axis=1) < 80).sum(axis=1), 0.1)
    assert b10(table, above=80)[0] == pytest.approx(truth, rel=0.07)


def test_a_path_that_runs_in_and_then_runs_away_gets_the_life_that_was_seen():
    table = fleet("tool", 12, readings=150)
    found = wearcast.lifetime(table[["asset", "time", "truth"]], value="truth", above=0.65)
    seen = found.units["observed_life"].fillna(np.inf).median()
    assert found.quantiles([0.5])["life"].item() == pytest.approx(seen, rel=0.15)


def warned(table, **options):
    return {note.kind for note in wearcast.lifetime(table, **USE | options).warnings}


def test_levels_that_leave_the_line_or_change_shape_are_warned_of():
    table = accelerated_test(units=30, spread=0.1, noise=0.005).readings
    hot, middle = table["celsius"] == 125, table["celsius"] == 105
    assert "line" in warned(table.assign(value=table["value"] * np.where(hot, 2, 1)))
    bent = np.where(middle, np.sqrt(0.35 * table["value"].clip(0)), table["value"])
    assert "shape" in warned(table.assign(value=bent))
    assert "law" in warned(accelerated_test("square_root").readings, law="linear")
    weak = table.assign(value=table["value"] * np.where(table["unit"] == 5, 4, 1))
    assert "weak_units" in warned(weak, law="linear")


def test_a_share_that_never_fails_has_an_infinite_life():
    test = accelerated_test("asymptotic", 45, noise=0.005)
    found = wearcast.lifetime(test.readings, law="asymptotic", above=1.6, use={"celsius": 40})
    assert np.isfinite(found.table["life"]).tolist() == [True, True, False, False]
    assert "ever reach the limit" in describe(found).headline[1]


NOISE = np.random.default_rng(0).normal(size=len(TEST.readings))
LEVELS_OFF = accelerated_test("asymptotic", spread=0.05, noise=0.005).readings


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        (TEST.readings.query("celsius == 125"), USE, "one level only"),
        (TEST.readings.assign(celsius=125 + NOISE / 10), USE, "one level only"),
        (TEST.readings.assign(value=NOISE / 100), USE, "no wear"),
        (TEST.readings.assign(value=0.5), USE, "no wear"),
        (LEVELS_OFF, USE | {"above": 5}, "levels off"),
        (TEST.readings, {"below": -1, "use": {"celsius": 40}}, "move away"),
        (TEST.readings, USE | {"above": -1, "law": "power"}, "past the limit of -1 when new"),
        (TEST.readings, USE | {"law": lambda age: 0 * age}, "No law could be fitted"),
        (TEST.readings, USE | {"law": "cubic"}, "No law is called"),
        (TEST.readings, {"above": 1}, "looks like a stress"),
        (TEST.readings, {"above": 1, "stress": {"celsius": "arrhenius"}}, "in normal use"),
        (TEST.readings, {"use": {"celsius": 40}}, "At what reading"),
        (TEST.readings, USE | {"use": {"celsius": -300}}, "absolute zero"),
        (TEST.readings, USE | {"quantiles": [10], "law": "power"}, "between 0 and 1"),
        (accelerated_test(readings=2).readings, USE, "one age only"),
        (TEST.readings.eval("unit = unit // 3").sort_values("hours"), USE, "two stresses"),
        (TEST.readings.query("unit < 3"), USE, "at least 3"),
        (
            TEST.readings.rename(columns={"celsius": "T"}),
            {"above": 1, "use": {"T": 40}, "stress": {"T": "arrhenius"}},
            "°C, °F or kelvin",
        ),
        (
            TEST.readings.eval("rh = celsius / 2"),
            {"above": 1, "use": {"celsius": 40, "rh": 20}},
            "told apart",
        ),
    ],
)
def test_what_cannot_be_answered_gets_a_message(table, options, said):
    with pytest.raises(InputError, match=said):
        wearcast.lifetime(table, **options)


def test_the_report_has_its_four_charts_and_says_how_far_it_extrapolates(population, tmp_path):
    wearcast.write_report(population, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for text in ("Probability plot", "Life against", "Paths and", "Residuals", "extrapolated to"):
        assert text in page


def ovens():
    """Simulated: six units at each of three temperatures, which lose output steadily."""
    table, rng = (
        grid(celsius=[85, 105, 125], n=range(6), hours=[0, 500, 1000, 2000]),
        np.random.default_rng(1),
    )
    unit = table.index // 4
    rate = 1e-3 * 3 ** ((table.celsius - 85) / 20) * rng.lognormal(0, 0.1, 18)[unit]
    value = 100 - rate * table.hours + rng.normal(0, 0.2, len(table))
    return table.assign(unit=[f"U{n}" for n in unit], value=value).drop(columns="n")


OVENS, STEADY = ovens(), {"below": 70, "law": "linear", "value": "value"}


@pytest.mark.parametrize("cells", [OVENS.celsius, OVENS.celsius.astype(str) + "C/85%RH"])
def test_a_stress_under_any_header_is_not_pooled_unasked(cells):
    table = OVENS.drop(columns="celsius").assign(leg=cells)
    with pytest.raises(InputError, match="looks like a stress"):
        wearcast.lifetime(table, **STEADY)
    harmless = table.assign(shelf=OVENS.index // 4 % 3 + 2)
    assert len(wearcast.lifetime(harmless, stress={"leg": "none"}, **STEADY).units) == 18


def test_a_stress_in_merged_cells_holds_for_the_units_below():
    merged = OVENS.assign(celsius=OVENS.celsius.mask(OVENS.celsius.duplicated()))
    lives = [b10(table, use={"celsius": 50}, **STEADY) for table in (merged, OVENS)]
    assert lives[0] == pytest.approx(lives[1])


def test_columns_of_replicates_are_specimens():
    wide = OVENS.assign(rep=[f"Rep {n % 6}" for n in OVENS.index // 4])
    wide = wide.pivot_table("value", ["celsius", "hours"], "rep").reset_index()
    options = {"below": 70, "law": "linear", "use": {"celsius": 50}}
    single = OVENS.drop(columns="unit")
    assert b10(wide, **options)[0] == pytest.approx(b10(single, **options)[0], rel=0.01)


def test_slower_wear_when_hotter_is_a_warning():
    swapped = OVENS.assign(celsius=210 - OVENS.celsius)
    assert wearcast.lifetime(swapped, use={"celsius": 50}, **STEADY).warnings[0].kind == "direction"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"above": 130, "use": {"celsius": 50}}, "move away"),
        ({"below": 70, "use": {"celsius": "50 K"}}, "too far"),
    ],
)
def test_a_slip_in_an_accelerated_test_is_named(options, said):
    with pytest.raises(InputError, match=said):
        wearcast.lifetime(OVENS, **options)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_last_code_past_the_limit_is_a_failure(population, sign):
    table = TEST.readings.assign(value=sign * TEST.readings["value"])
    table.loc[7, "value"] = sign * 9999  # The first unit's last reading.
    options = {"above" if sign > 0 else "below": sign * TEST.limit, "use": USE["use"]}
    found = wearcast.lifetime(table, law="power", **options)
    assert found.units["failed"][0] and not population.units["failed"][0]
    assert found.quantiles([0.1])["low"].item() < population.quantiles([0.1])["low"].item()
    assert [note.row for note in found.notes if note.kind == "unrefuted"] == [9]
