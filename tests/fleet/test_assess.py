import numpy as np
import pandas as pd
import polars
import pytest

import wearcast
from wearcast.simulate.fleets import LAWS, fleet, fleet_of_law

COLUMNS = {"asset": "asset", "time": "time", "value": "value"}
LIVES = ["life_low", "life_median", "life_high"]
METHODS = pytest.mark.parametrize("method", ["auto", "kalman", "drift"])


def assess(table, **options):
    return wearcast.assess(table, **COLUMNS, covariates=[], **options)


def series(value, time=None, asset="a"):
    time = np.arange(len(value)) if time is None else time
    return pd.DataFrame({"asset": asset, "time": time, "value": value})


def line(count=20, noise=0.05, seed=0):
    return series(10 - 0.1 * np.arange(count) + np.random.default_rng(seed).normal(0, noise, count))


def lone_lines():
    return pd.concat(line(seed=seed).assign(asset=seed, own=seed) for seed in range(20))


@METHODS
def test_a_planted_line_is_recovered(method):
    table = assess(lone_lines(), below=6, group="own", method=method).table
    assert table["status"].eq("degrading").all()
    assert ((table["life_low"] < 21) & (table["life_high"] > 21)).all()
    for column, truth in (("rate", -0.1), ("life_median", 21)):
        assert table[column].median() == pytest.approx(truth, rel=0.03)
        assert ((table[column] / truth - 1) ** 2).mean() ** 0.5 < 0.12


@pytest.mark.parametrize("readings", [3, 5, 10, 30])
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("method", ["kalman", "auto"])
def test_the_life_interval_holds(method, law, readings):
    data = fleet_of_law(law, readings, 200 if law in ("asymptotic", "exponential") else 40)
    alone = data.readings.assign(own=data.readings["asset"])
    lives = assess(alone, above="limit", group="own", method=method).life_quantiles([0.05, 0.95])
    ratios = lives.div(data.life, axis=0)
    assert ((ratios[0.05] <= 1) & (ratios[0.95] >= 1)).mean() >= 0.85
    # Lone records are forecast cautiously, so the width is what bounds the other side.
    assert ratios[0.05].median() > 0.1
    assert readings < 30 or ratios[0.95].median() < 5


@pytest.mark.parametrize("kind", ["steady", "pitting", "fouling", "knee"])
def test_the_band_holds_later_readings(kind):
    table = fleet(kind, 40, 16, seed=1)
    later = (table["time"] > 60) & (table["asset"] > "A015")
    low, high = assess(table[~later]).predict(table[later], [0.05, 0.95]).T
    assert 0.82 <= table.loc[later, "value"].between(low, high).mean() <= 0.98


def test_statuses_and_order():
    flat = series(10 + np.random.default_rng(3).normal(0, 0.3, 15), asset="flat")
    parts = [flat, line(), series([9, 7, 6], asset="spent"), series([9], asset="new")]
    table = pd.concat([*parts, series([np.nan], asset="blank")]).assign(own=lambda t: t["asset"])
    result = assess(table, below=6, group="own").table
    assert result[["asset", "status"]].to_numpy().tolist() == [
        ["spent", "past_limit"],
        ["a", "degrading"],
        ["flat", "no_trend"],
        ["blank", "too_few_readings"],
        ["new", "too_few_readings"],
    ]
    assert result.loc[0, LIVES].tolist() == [0, 0, 0]
    assert result.loc[2, "life_low"] > 15 and result.loc[2, "life_median"] == np.inf


@METHODS
@pytest.mark.parametrize("values", [[10, 9.8], [10, 9.9, 9.7]])
def test_two_or_three_readings_give_wide_bands(method, values):
    low, _, high = assess(series(values), below=9, method=method).table.loc[0, LIVES]
    assert 0 < 2 * low < high


@pytest.mark.parametrize("values", [[5, 5], [0, 0, 0], [5] * 12])
def test_equal_readings_show_no_trend(values):
    result = assess(series(values), above=8)
    assert result.table.loc[0, "status"] == "no_trend"
    low, median, high = result.predict([2 * len(values)])[0]
    assert low <= values[0] <= high
    assert median == pytest.approx(values[0], abs=0.05)


def test_one_reading_borrows_from_its_own_group():
    slow, fast = fleet("steady", 8, 6).assign(group="slow"), fleet("steady", 8, 6, seed=1)
    fast = fast.assign(group="fast", asset="f" + fast["asset"], value=4 * fast["value"])
    new = [series([0.0], asset=group).assign(group=group) for group in ("slow", "fast")]
    result = assess(pd.concat([slow, fast, *new]), above=5, group="group")
    table = result.table.set_index("asset")
    assert table.loc["fast", "rate"] == pytest.approx(4 * table.loc["slow", "rate"], rel=0.4)
    assert table.loc["fast", "life_low"] < 125 < table.loc["fast", "life_high"]
    assert {note.asset for note in result.notes if note.kind == "borrowed"} == {"slow", "fast"}


@pytest.mark.parametrize("readings", [1, 2, 4])
def test_a_young_asset_is_expected_to_live_as_its_sisters_did(readings):
    table = fleet("crack", 14)
    young = table["asset"] > "A010"
    seen = table[~young | (table.groupby("asset").cumcount() < readings)]
    lives = assess(seen, above=0.8).life_quantiles()
    for name, own in table[young].groupby("asset"):
        truth = np.interp(0.8, own["truth"], own["time"]) - own["time"].iloc[readings - 1]
        assert truth / 2 < lives.loc[name, 0.05] < truth < lives.loc[name, 0.95]
        assert lives.loc[name, 0.5] == pytest.approx(truth, rel=0.3)


def test_a_recent_speed_up_is_flagged_and_shortens_life():
    table = fleet("steady", 15)
    own = table["asset"] == "A001"
    quicker = table.assign(value=table["value"] + own * 0.04 * (table["time"] - 80).clip(0))
    before, after = (assess(one, above=4).table.set_index("asset") for one in (table, quicker))
    assert after.index[after["flags"].str.contains("speed_up")].tolist() == ["A001"]
    truth = (4 - quicker.loc[own, "value"].iloc[-1]) / (0.04 + before.loc["A001", "rate"])
    assert after.loc["A001", "life_median"] == pytest.approx(truth, rel=0.25)


@METHODS
@pytest.mark.parametrize(("scale", "tick"), [(1e-6, 1), (1e9, 31_557_600), (-1, 1e-3)])
def test_other_units_change_only_the_units(method, scale, tick):
    table = fleet("corrosion", 8).iloc[:-3]
    other = table.assign(value=scale * table["value"], time=tick * table["time"])
    base = assess(table, above=2.5, method=method)
    result = assess(other, **{"above" if scale > 0 else "below": 2.5 * scale}, method=method)
    names = base.table["asset"]
    lives = result.life_quantiles([0.1]).loc[names] / tick
    np.testing.assert_allclose(lives, base.life_quantiles([0.1]), rtol=1e-5)
    at = pd.DataFrame({"asset": names, "time": 130.0})
    levels = result.predict(at.assign(time=130.0 * tick), [0.5]) / scale
    np.testing.assert_allclose(levels, base.predict(at, [0.5]), rtol=1e-5)


def test_row_order_names_and_frame_library_do_not_matter():
    table = fleet("tool", 6, 8)
    base = assess(table, above=2).table
    pd.testing.assert_frame_equal(assess(table.sample(frac=1, random_state=0), above=2).table, base)
    pd.testing.assert_frame_equal(assess(polars.from_pandas(table), above=2).table, base)
    renamed = assess(table.assign(asset=table["asset"].map(hash)), above=2).table
    np.testing.assert_allclose(renamed[LIVES], base[LIVES])


def test_dates_give_days_and_dates():
    table = line()
    dated = table.assign(time=pd.Timestamp("2020-01-01") + pd.to_timedelta(table["time"], "D"))
    result = assess(dated, below=6)
    row = result.table.iloc[0]
    np.testing.assert_allclose(result.table[LIVES], assess(table, below=6).table[LIVES])
    assert (row["date_median"] - row["last_time"]) / pd.Timedelta(days=1) == pytest.approx(
        row["life_median"]
    )
    assert result.probability_before(row["date_median"])["a"] == pytest.approx(0.5, abs=0.01)
    assert result.probability_before("2020-01-21")["a"] == 0


def test_times_are_asked_for_as_a_file_would_spell_them():
    wide = pd.DataFrame({"CML": ["a", "b"], "2015": [9, 8], "2018": [8.7, 7.8], "2021": [8.4, 7.5]})
    result = wearcast.assess(wide, below=6)
    plain = result.predict(pd.DataFrame({"CML": ["b", "a"], "time": pd.Timestamp("2030-01-25")}))
    np.testing.assert_array_equal(result.predict({"cml": ["b", "a"], "Date": "25/01/2030"}), plain)
    assert plain[0, 1] < plain[1, 1]
    assert result.probability_before(2040).equals(result.probability_before("2040-01-01"))


def test_as_of_ignores_later_readings_and_counts_from_then():
    table = line(30)
    spoilt = table.assign(value=table["value"].where(table["time"] < 20, -50))
    cut, result = assess(table[:20], below=6), assess(spoilt, below=6, as_of=19.5)
    np.testing.assert_allclose(result.table[LIVES], cut.table[LIVES] - 0.5)


def test_a_chance_past_the_horizon_is_still_right():
    near, far = assess(line(), below=6, horizon=5), assess(line(), below=6)
    assert near.table.loc[0, "life_median"] == np.inf
    assert near.probability_before(50)["a"] == far.probability_before(50)["a"] > 0.6


def test_without_a_limit_there_are_rates_and_forecasts():
    result = assess(line())
    assert result.table.loc[0, "status"] == "degrading"
    assert result.life_quantiles().isna().all(axis=None)
    np.testing.assert_allclose(result.predict([25, 1e4])[0], result.predict([25])[0])
    medians = assess(lone_lines(), group="own").predict({"asset": range(20), "time": 25})[:, 1]
    assert np.sqrt(np.mean((medians - 7.5) ** 2)) < 0.06


def test_a_long_record_uses_all_its_readings_and_keeps_their_noise():
    time = np.linspace(0, 10, 50_000)
    result = assess(series(time + np.random.default_rng(0).normal(0, 2, len(time)), time), above=20)
    assert result.table.loc[0, "estimate"] == pytest.approx(10, abs=0.1)
    np.testing.assert_allclose(result.predict([10.01])[0], [6.71, 10, 13.29], atol=0.15)


@pytest.mark.parametrize("repeats", [1, 150])
def test_an_absurd_asset_does_not_stop_or_spoil_the_rest(repeats):
    table = fleet("steady", 6, 8)
    absurd = series([0, 1e300, -1e300, 1e308, 3] * repeats, asset="absurd")
    with np.errstate(all="ignore"):
        mixed = assess(pd.concat([table, absurd]), above=3).life_quantiles()
    clean = assess(table, above=3).life_quantiles()
    np.testing.assert_allclose(mixed.loc[clean.index], clean, rtol=1e-5)  # Single precision.


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: assess(line(), method="magic"), "No method is called"),
        (lambda: assess(line(), level=90), "between 0 and 1"),
        (lambda: assess(line(), horizon=-1), "above 0"),
        (lambda: assess(line(), as_of=-5), "before the first reading"),
        (lambda: assess(line()).predict([3]), "before the forecast"),
        (lambda: assess(line()).predict([30], [5, 95]), "between 0 and 1"),
        (lambda: assess(line()).predict(series([1], [30], "b")), "No asset is called"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(wearcast.InputError, match=message):
        call()
