"""The default forecaster, through `assess`, on fleets from generators it was not trained on."""

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.core.processes import PROCESSES
from wearcast.simulate.fleets import KINDS, fleet, fleet_of_law

QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def record(time, value, asset="a", **more):
    return pd.DataFrame({"asset": asset, "time": time, "value": value, **more})


def rows(*records, **options):
    table = pd.concat(records)
    return wearcast.assess(table, asset="asset", value="value", **options).table.set_index("asset")


@pytest.fixture
def noise():
    rng = np.random.default_rng(0)
    return lambda size, count: rng.normal(0, size, count)


@pytest.fixture(scope="module")
def cut_fleets():
    """Every kind of wear, rising from 0 to about 1. Two assets in three are cut at 40-70 %."""
    parts, rng = [], np.random.default_rng(5)
    for kind in KINDS:
        table = fleet(kind, 24, seed=11)
        ends = table.groupby("asset")["truth"].agg(["first", "last"]).median()
        table[["value", "truth"]] = (table[["value", "truth"]] - ends["first"]) / ends.diff()[
            "last"
        ]
        cut = np.where(np.arange(24) % 3, rng.uniform(40, 70, 24), 100)
        seen = table["time"] <= cut.repeat(len(table) // 24)
        parts.append(table.assign(asset=kind + table["asset"], group=kind, seen=seen))
    return pd.concat(parts, ignore_index=True)


def assess_cut(table, group, **options):
    seen = table.loc[table["seen"], ["asset", "time", "value"]].assign(like=table[group])
    return wearcast.assess(seen, asset="asset", group="like", above=0.8, **options)


@pytest.mark.parametrize(("group", "most"), [("group", 0.45), ("asset", 0.9)])
def test_it_beats_a_random_walk_with_honest_bands(cut_fleets, group, most):
    later = cut_fleets[~cut_fleets["seen"]]

    def loss_and_cover(method):
        found = assess_cut(cut_fleets, group, method=method).predict(
            later[["asset", "time"]], QUANTILES
        )
        miss = later[["value"]].to_numpy() - found
        loss = np.maximum(QUANTILES * miss, (QUANTILES - 1) * miss).mean(axis=1)
        held = (miss[:, 0] >= 0) & (miss[:, -1] <= 0)
        return later.assign(loss=loss, held=held).groupby("group")[["loss", "held"]].mean()

    ours, baseline = loss_and_cover("auto"), loss_and_cover("drift")
    assert np.exp(np.log(ours["loss"] / baseline["loss"]).mean()) < most
    assert 0.85 < ours["held"].mean() < 0.97


def life_misses(table, lives):
    """The shares of lives that end before the low end and after the high end. Only lives that end
    within the record are known, so both the truth and the forecast are capped at its end."""
    early, late = [], []
    for name, own in table.groupby("asset"):
        now, worst = own["time"][own["seen"]].max(), own["truth"].cummax()
        if now < 100 and worst[own["seen"]].max() < 0.8:
            truth = np.interp(0.8, worst, own["time"]) - now
            early.append(truth < min(lives.loc[name, 0.05], 100 - now))
            late.append(truth > lives.loc[name, 0.95])
    return np.mean(early), np.mean(late)


@pytest.mark.parametrize("group", ["group", "asset"])
def test_the_life_interval_holds_from_both_sides(cut_fleets, group):
    misses = life_misses(cut_fleets, assess_cut(cut_fleets, group).life_quantiles([0.05, 0.95]))
    assert 0.85 <= 1 - sum(misses) <= 0.97


@pytest.mark.parametrize("group", ["group", "asset"])
def test_with_the_process_named_few_lives_end_before_the_low_end(cut_fleets, group):
    named = {"knee": "battery", "crack": "fatigue", "tool": "wear", "lamp": "ageing"}
    named |= {kind: kind for kind in ("fouling", "clogging")}
    processes = cut_fleets["group"].map(named).fillna("corrosion")
    lives = [
        assess_cut(own, group, process=process).life_quantiles([0.05, 0.95])
        for process, own in cut_fleets.groupby(processes)
    ]
    assert 0.005 <= life_misses(cut_fleets, pd.concat(lives))[0] <= 0.08


@pytest.mark.parametrize("process", [None, "corrosion"])
def test_a_steady_fleet_keeps_most_of_its_life(process):
    data = fleet_of_law("linear", 8, assets=400, noise=0.02)
    lives = wearcast.assess(data.readings, above="limit", process=process).life_quantiles([0.05])
    share = lives[0.05] / data.life
    assert share.median() >= 0.7
    assert (share > 1).mean() <= 0.08


@pytest.mark.parametrize("process", [None, "corrosion"])
@pytest.mark.parametrize("readings", [5, 12, 200])
@pytest.mark.parametrize("life", [3, 10, 50])
def test_a_clean_line_gives_the_rulers_life(process, readings, life):
    time = np.linspace(0, 10, readings)
    row = rows(record(time, 12 - 0.1 * time), below=11 - 0.1 * life, process=process).iloc[0]
    assert row["life_median"] == pytest.approx(life, rel=0.05)
    assert (row["rate"], row["law"]) == (pytest.approx(-0.1, rel=0.05), "linear")


def test_the_process_says_which_shapes_to_expect(noise):
    time = np.arange(15.0)
    table = record(time, 100 - 0.3 * time + noise(0.15, 15))
    lives = {name: rows(table, below=80, process=name).iloc[0] for name in PROCESSES}
    assert lives["battery"]["life_low"] < 0.7 * lives["corrosion"]["life_low"]
    assert rows(table, below=80, process=" Aging").iloc[0].equals(lives["ageing"])
    with pytest.raises(wearcast.InputError, match="No process is called"):
        rows(table, below=80, process="rust")


def test_lost_metal_is_not_regained():
    table = record([12, 24, 48, 96, 192], [0.047, 0.053, 0.084, 0.082, 0.088])
    result = wearcast.assess(table, process="corrosion")
    assert (np.diff(result.predict([192, 360, 600, 6000]), axis=0) >= 0).all()
    assert (np.diff(result.bands("a", 600), axis=0) >= 0).all()


def test_a_fast_asset_among_slow_sisters_is_seen_from_two_readings(noise):
    years = np.arange(0, 11, 2.0)
    slow = [record(years, 10 - 0.02 * years + noise(0.05, 6), n) for n in range(30)]
    row = rows(*slow, record([0, 2], [10, 9], "fast"), below=6).loc["fast"]
    assert row["status"] == "degrading"
    assert row["life_low"] < 6 < row["life_high"]


def test_sisters_do_not_lend_their_plateau_to_an_asset_that_goes_straight_on(noise):
    time, sizes = np.arange(31.0), 3 * np.exp(noise(0.1, 20))
    level = [record(time, -size * np.expm1(-time / 5) + noise(0.04, 31), size) for size in sizes]
    table = rows(*level, record(time[:8], 0.45 * time[:8] + noise(0.04, 8), "own"), above=6)
    assert table.loc["own", "life_low"] < 6 / 0.45 - 7
    assert table.index[table["flags"].str.contains("unlike")].tolist() == ["own"]


@pytest.mark.parametrize("months", [30, 33, 36, 60, 69])
def test_a_season_is_not_taken_for_the_trend(months, noise):
    years = np.arange(months) / 12
    level = 10 + years + 1.5 * np.sin(2 * np.pi * years)
    row = rows(record(years, level + noise(0.1, months)), above=13 + years[-1]).iloc[0]
    assert row["rate"] == pytest.approx(1, abs=0.4)
    assert row["life_low"] < 1.5 < 2.5 < 1.5 * row["life_high"]
    assert "speed_up" not in row["flags"]


def heated_fleet(noise, effect):
    time = np.linspace(0, 10, 8)
    return [
        record(time, np.exp(effect * (heat - 130)) * time + noise(0.02, 8), n, temperature=heat)
        for n, heat in enumerate(np.linspace(80, 180, 18))
    ]


def test_a_new_asset_takes_its_life_from_its_conditions(noise):
    new = [record([0], [0], f"at {heat}", temperature=heat) for heat in (25, 100, 160, 237)]
    table = rows(*heated_fleet(noise, 0.02), *new, above=30, horizon=1e4)
    for heat in (25, 100, 160, 237):
        row, truth = table.loc[f"at {heat}"], 30 / np.exp(0.02 * (heat - 130))
        assert row["life_median"] == pytest.approx(truth, rel=0.15)
        assert row["life_low"] < truth < row["life_high"]
        assert ("extrapolated" in row["flags"]) == (heat in (25, 237))
    width = table["life_median"] / table["life_low"]
    assert width["at 237"] > 1.3 * width["at 160"]


def test_a_covariate_with_no_effect_changes_nothing_within_its_range(noise):
    table = pd.concat([*heated_fleet(noise, 0), record([0], [0], "new", temperature=100)])
    given, withheld = (rows(table, above=30, covariates=c) for c in (["temperature"], []))
    pd.testing.assert_frame_equal(given, withheld)


def test_a_record_unlike_any_in_training_goes_to_the_filter():
    time = np.append(0, 1000 + np.arange(39) / 1000)  # One old reading, and a burst of new ones.
    table = record(time, 0.01 * np.arange(40) + 1e-3 * time)
    result = wearcast.assess(table, above=5)
    assert any("Kalman filter" in note.message for note in result.notes)
    filtered = wearcast.assess(table, above=5, method="kalman")
    np.testing.assert_allclose(result.life_quantiles(), filtered.life_quantiles())


def test_a_wandering_signal_meets_either_of_two_limits(noise):
    walk = record(np.arange(40.0), noise(0.1, 40).cumsum())
    upper, lower = walk["value"].iloc[-1] + np.array([1, -1])
    both = wearcast.assess(walk, above=upper, below=lower).probability_before(140).iloc[0]
    further = wearcast.assess(walk, above=upper, below=lower - 50).probability_before(140).iloc[0]
    assert 0.05 < further < both <= 1


def test_an_absurd_record_does_not_spoil_the_rest_of_its_batch(noise):
    time = np.arange(6.0)
    sound = [record(time, time + noise(0.1, 6), n, like=n // 4) for n in range(6)]
    absurd = [record(time, 1e308 * (-1) ** time, n, like=9) for n in range(10, 20)]
    with np.errstate(all="ignore"):
        mixed = rows(*sound, *absurd, above=9, group="like")
    clean = rows(*sound, above=9, group="like")
    np.testing.assert_allclose(mixed.loc[clean.index, "life_low"], clean["life_low"], rtol=1e-4)
