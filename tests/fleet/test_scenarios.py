import numpy as np
import pandas as pd
import pytest

from wearcast import InputError, assess
from wearcast.fleet.scenarios import compare
from wearcast.simulate.weathered import weathered_fleet

FLEET = weathered_fleet(10, shared=True, exponent=1.0)
PAST = FLEET.readings[FLEET.readings.date < "2022-01-01"]
FUTURE = FLEET.readings.drop(PAST.index)
COLUMNS = {"asset": "asset", "time": "date", "value": "loss_um", "above": 250}


@pytest.fixture(scope="module")
def result():
    return assess(PAST, **COLUMNS, drivers=FLEET.drivers)


def gain(result):
    """The median growth from the last reading to the last held-back date."""
    last = FUTURE.groupby("asset").tail(1)
    return result.predict(last, [0.5])[:, 0] - PAST.groupby("asset").loss_um.last().to_numpy()


def test_drivers_halve_the_loss(result):
    def loss(result, levels=(0.05, 0.25, 0.5, 0.75, 0.95)):
        miss = FUTURE.loss_um.to_numpy()[:, None] - result.predict(FUTURE, levels)
        return np.maximum(miss * levels, miss * levels - miss).mean()

    assert loss(result) < 0.5 * loss(assess(PAST, **COLUMNS))


def test_five_degrees_cooler_follows_arrhenius(result):
    cooler = result.scenario({"temp_c": -5})
    assert np.median(gain(cooler) / gain(result)) == pytest.approx(0.70, abs=0.05)
    assert any("temp_c -5" in note.message for note in cooler.notes)
    assert cooler.scenario({"temp_c": 5}).table.equals(result.table)


def test_a_planned_table_does_what_the_shift_does(result):
    plan = FLEET.drivers[["date"]].assign(temp_c=FLEET.drivers.temp_c - 5)
    assert gain(result.scenario(plan)) == pytest.approx(
        gain(result.scenario({"temp_c": -5})), rel=0.02
    )


def test_a_plan_of_a_few_rows_holds_between_them(result):
    def plan(frequency):
        dates = pd.date_range("2022-01-01", "2023-01-01", freq=frequency)
        return gain(result.scenario(pd.DataFrame({"date": dates, "temp_c": 25.0})))

    assert plan("QS") == pytest.approx(plan("D"), rel=0.05)


def test_scenarios_are_compared_asset_by_asset(result):
    table = compare(result, {"cooler": {"temp_c": -5}, "wetter": {"rh_pct": 8}})
    assert table.scenario[:3].tolist() == ["as given", "cooler", "wetter"]
    lives = table.pivot(index="asset", columns="scenario", values="life_median")
    assert ((lives.wetter < lives["as given"]) & (lives["as given"] < lives.cooler)).all()


def test_effects_name_the_drivers_that_matter(result):
    effects = result.driver_effects.set_index("driver")
    assert effects.importance.sum() == pytest.approx(1)
    assert effects.importance["wind_m_s"] < 0.02
    assert (effects.rate_ratio[["temp_c", "rh_pct"]] > 2).all()


def test_useless_drivers_change_nothing_and_say_so():
    fleet = weathered_fleet(6, related=False)
    result = assess(fleet.readings, **COLUMNS, drivers=fleet.drivers)
    assert result.life_quantiles().equals(assess(fleet.readings, **COLUMNS).life_quantiles())
    assert any("no forecast uses them" in note.message for note in result.notes)
    assert not result.driver_effects.importance.any()
    assert any("cannot show" in note.message for note in result.scenario({"temp_c": 5}).notes)


def test_a_loggers_error_codes_are_left_out():
    coded = FLEET.drivers.assign(
        temp_c=FLEET.drivers.temp_c.mask(FLEET.drivers.index % 200 == 7, -9999)
    )
    result = assess(PAST, **COLUMNS, drivers=coded, method="drivers")
    assert result.driver_effects.driver[0] == "temp_c"
    assert any("6 error codes" in note.message for note in result.notes)


def test_drivers_of_other_years_are_named_as_such():
    later = FLEET.drivers.assign(date=FLEET.drivers.date + pd.Timedelta(days=3000))
    result = assess(PAST, **COLUMNS, drivers=later, method="drivers")
    assert any("do not overlap" in note.message for note in result.notes)


def test_bad_scenarios_are_named(result):
    with pytest.raises(InputError, match=r'No driver is called "heat".*temp_c'):
        result.scenario({"heat": 1})
    with pytest.raises(InputError, match="a number"):
        result.scenario({"temp_c": np.nan})
    with pytest.raises(InputError, match="rows after"):
        result.scenario(FLEET.drivers[:100])
    with pytest.raises(InputError, match="given drivers"):
        assess(PAST, **COLUMNS).scenario({"temp_c": 1})
