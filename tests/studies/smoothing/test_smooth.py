import pickle

import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import nile

from wearcast import InputError, smooth
from wearcast.simulate.coupons import coupons

HOURS = 12.0 * np.arange(1, 31)
TRUTH = 2 * HOURS**0.6
NOISE = np.random.default_rng(3).normal(size=30)
READINGS = TRUTH + NOISE


def error(result, truth=TRUTH):
    return np.sqrt(np.mean((result.table.estimate - truth) ** 2))


def test_nile_variances_are_those_of_statsmodels():
    flow = nile.load_pandas().data
    result = smooth(flow.year, flow.volume, law="constant", variances="ml")
    assert result.noise_variance == pytest.approx(15_099, rel=1e-3)
    assert result.process_variance == pytest.approx(1_469, rel=1e-3)
    assert (result.table.rate == 0).all()


def test_power_laws_are_recovered_with_honest_bands():
    data = coupons(120)
    result = smooth(data, asset="coupon", time="hours", value="mass_gain")
    table, size = result.table, data.groupby("coupon").truth.transform("last")
    ours, raw = (
        ((table[key] - data.truth) / size).pow(2).mean() for key in ("estimate", "reading")
    )
    assert np.sqrt(ours / raw) < 0.4
    assert 0.85 < data.truth.between(table.low, table.high).mean() < 0.95
    exponents = result.parameters.query("parameter == 'n'").set_index("asset")
    planted = data.groupby("coupon").n.first()[exponents.index]
    assert len(exponents) > 90
    assert 0.85 < planted.between(exponents.low, exponents.high).mean() < 0.97
    assert (result.summary.process_variance > 0).all()


@pytest.mark.parametrize(
    ("name", "truth", "planted", "pace"),
    [
        ("constant", 7 + 0 * HOURS, {"start": 7}, "no trend"),
        ("linear", 90 - 0.2 * HOURS, {"rate": -0.2, "start": 90}, "steady"),
        ("power", TRUTH, {"F": 2, "n": 0.6}, "slowing"),
        ("power", 0.01 * HOURS**1.5, {"F": 0.01, "n": 1.5}, "speeding up"),
        ("asymptotic", -50 * np.expm1(-HOURS / 80), {"plateau": 50, "tau": 80}, "slowing"),
        ("exponential", 30 + 2 * np.exp(HOURS / 100), {"scale": 2, "tau": 100}, "speeding up"),
    ],
)
def test_the_law_is_found(name, truth, planted, pace):
    result = smooth(HOURS, truth + 0.05 * NOISE)
    assert (result.law.name, result.law.pace) == (name, pace)
    for parameter, value in planted.items():
        assert result.law.parameters[parameter].value == pytest.approx(value, rel=0.03)
    np.testing.assert_allclose(result.law.curve(HOURS), truth, atol=0.15)
    slope = np.gradient(truth, HOURS)
    np.testing.assert_allclose(result.table.rate[3:-1], slope[3:-1], rtol=0.03, atol=1e-3)


def test_a_power_law_with_a_tail_finds_its_knee():
    truth = np.where(HOURS < 120, HOURS**0.4, 120**0.4 * (0.6 + 0.4 * HOURS / 120))
    law = smooth(HOURS, truth + 0.005 * NOISE, "Power-tail").law
    assert law.parameters["knee"].value == pytest.approx(120, rel=0.05)


@pytest.mark.parametrize(
    "truth", [TRUTH, 0 * HOURS, 1 / (1 + np.exp(5 - HOURS / 30)), np.sin(HOURS / 40), HOURS % 130]
)
def test_a_clean_series_comes_to_no_harm(truth):
    result = smooth(HOURS, truth)
    assert error(result, truth) <= 1e-4 * np.ptp(truth)
    assert result.table.flagged.sum() == 0


def test_a_level_that_departs_from_its_law_is_followed_and_mostly_held():
    time, misses, held = 12.0 * np.arange(1, 31), [], []
    for rng in map(np.random.default_rng, range(100, 140)):
        truth = time**0.6 + rng.normal(size=30).cumsum()
        table = smooth(time, truth + rng.normal(size=30)).table
        misses.append(table.estimate - truth)
        held.append((table.low < truth) & (truth < table.high))
    assert np.std(misses) < 0.8 and 0.85 < np.mean(held) < 0.95


@pytest.mark.parametrize("count", [8, 40])
def test_the_steps_of_a_coarse_gauge_are_not_taken_for_the_truth(count):
    time, held, errors = np.arange(float(count)), [], []
    for rng in map(np.random.default_rng, range(12)):
        truth = 7 + rng.random() - rng.uniform(0.5, 2) * time / count
        readings = np.round(2 * truth) / 2
        table = smooth(time, readings).table
        held.append((table.low < truth) & (truth < table.high))
        errors.append([table.estimate - truth, readings - truth, table["std"]])
    ours, raw, std = np.sqrt(np.mean(np.square(errors), axis=(0, 2)))
    assert np.mean(held) > 0.85 and ours < 0.8 * raw and std < 0.25
    assert 1 < std / ours < 3  # The band allows for errors that equal readings share, so errs wide.


def test_a_step_is_kept_sharp_and_noted():
    truth = 0.1 * HOURS + 100 * (HOURS > 200)
    result = smooth(HOURS, truth + 0.1 * NOISE)
    assert error(result, truth) < 1.01 * np.sqrt(np.mean((0.1 * NOISE) ** 2))
    assert [note.kind for note in result.notes] == ["fallback"]


def test_a_curve_that_is_no_law_is_still_smoothed():
    truth = 10 * np.sin(HOURS / 50)
    assert error(smooth(HOURS, truth + NOISE), truth) < 0.7 * NOISE.std()


@pytest.mark.parametrize("outlier", [-999, 10 * READINGS[12], READINGS[12] + 15])
@pytest.mark.parametrize("forward", [False, True])
def test_an_outlier_is_flagged_and_corrected(outlier, forward):
    readings = np.where(np.arange(30) == 12, outlier, READINGS)[:20]
    result = smooth(HOURS[:20], readings, "power", forward=forward)
    assert result.table.reading.tolist() == readings.tolist()
    assert 14 in [note.row for note in result.notes] or (forward and outlier > READINGS[12])
    assert np.abs(result.table.estimate - TRUTH[:20])[16:].max() < 3
    if not forward:
        ordinary = (np.abs(NOISE[:20]) < 3) & (np.arange(20) != 12)
        assert result.table.flagged[12] and not result.table.flagged[ordinary].any()
        assert abs(result.table.estimate[12] - TRUTH[12]) < 1


@pytest.mark.parametrize(("tick", "unit"), [(3600, 1e-6), (1 / 8766, -1e9)])
def test_units_change_nothing_else(tick, unit):
    plain, other = smooth(HOURS, READINGS), smooth(tick * HOURS, unit * READINGS)
    for column, factor in (("estimate", unit), ("std", abs(unit)), ("rate", unit / tick)):
        np.testing.assert_allclose(other.table[column], factor * plain.table[column], rtol=1e-6)
    assert other.process_variance == pytest.approx(plain.process_variance * unit**2 / tick)
    assert other.law.parameters["n"] == pytest.approx(plain.law.parameters["n"], rel=0.01)


@pytest.mark.parametrize("cut", [10, 47])
def test_the_forward_filter_never_looks_ahead(cut):
    data = coupons(1, 70)
    data.loc[44, "mass_gain"] = -500
    whole, part = (
        smooth(rows.hours, rows.mass_gain, "linear", forward=True).table
        for rows in (data, data[:cut])
    )
    pd.testing.assert_frame_equal(part, whole[:cut], check_exact=True)
    assert whole.flagged[44] and whole.estimate[44] > 0


def test_variances_by_hand_give_the_textbook_filter():
    result = smooth(HOURS, NOISE, "constant", process_variance=0.02, noise_variance=2, forward=True)
    level, variance, expected = NOISE[0], 2.0, []
    for reading in NOISE[1:]:
        gain = (variance + 0.24) / (variance + 2.24)
        level, variance = level + gain * (reading - level), 2 * gain
        expected.append((level, variance**0.5))
    np.testing.assert_allclose(result.table[["estimate", "std"]][2:], expected[1:])
    assert (result.process_variance, result.noise_variance) == (0.02, 2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"variances": "ml"},
        {"variances": "als"},
        {"noise_variance": 1},
        {"process_variance": 0.05},
    ],
)
def test_a_long_series_gives_back_its_variances(options):
    rng, time = np.random.default_rng(0), 2.0 * np.arange(30_000)
    truth = 0.01 * time + rng.normal(0, 0.1**0.5, len(time)).cumsum()
    result = smooth(time, truth + rng.normal(size=len(time)), "linear", **options)
    assert result.process_variance == pytest.approx(0.05, rel=0.1)
    assert result.noise_variance == pytest.approx(1, rel=0.04)
    assert 0.88 < np.mean(abs(result.table.estimate - truth) < 1.645 * result.table["std"]) < 0.92


def test_a_zero_variance_is_taken_at_its_word():
    assert error(smooth(HOURS, READINGS, noise_variance=0), READINGS) < 1e-6
    line = np.polyval(np.polyfit(HOURS, 50 + READINGS, 1), HOURS)
    assert error(smooth(HOURS, 50 + READINGS, "linear", process_variance=0), line) < 1e-6


def test_a_larger_process_variance_follows_the_readings_closer():
    effects = smooth(HOURS, READINGS)["value"].effect_of_process_variance()
    misses = [np.std(effects[variance] - READINGS) for variance in sorted(effects)]
    assert misses[0] > misses[1] > 1.5 * misses[2]


def test_mean_rates_become_losses():
    result = smooth(HOURS, READINGS / HOURS, mean_rates=True)
    np.testing.assert_allclose(result.table.estimate, smooth(HOURS, READINGS).table.estimate)
    np.testing.assert_allclose(result.table.mean_rate, result.table.estimate / HOURS)


def test_dates_series_files_and_any_order_agree(tmp_path):
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(HOURS, "h")
    path = tmp_path / "coupon.csv"
    pd.DataFrame({"Date": dates, "Gain": READINGS})[::-1].to_csv(path, index=False)
    expected = smooth(time=list(HOURS), value=list(READINGS)).table
    for given in ((dates, READINGS), (pd.Series(READINGS, dates),), (path,)):
        table = pickle.loads(pickle.dumps(smooth(*given, start="2024-01-01"))).table
        assert table.time.tolist() == dates.tolist()
        np.testing.assert_allclose(table.estimate, expected.estimate, rtol=1e-7)
        np.testing.assert_allclose(table.rate, 24 * expected.rate, rtol=1e-5)


def test_replicates_blanks_and_a_reading_at_time_zero():
    time, value = np.r_[0, 0, HOURS, HOURS], np.r_[0.3, -0.3, READINGS, TRUTH - NOISE]
    value[5] = np.nan
    result = smooth(time, value)
    assert len(result.table) == 61 and "blank" in [note.kind for note in result.notes]
    assert np.isfinite(result.table[["estimate", "std", "rate"]]).all(axis=None)
    assert result.table.groupby("time").estimate.std().max() < 1e-9


def test_a_short_asset_keeps_its_rows_and_spoils_nothing():
    result = smooth(np.r_[HOURS, 1, 2], np.r_[READINGS, 5, 6], asset=["a"] * 30 + ["b"] * 2)
    np.testing.assert_allclose(result["a"].estimate, smooth(HOURS, READINGS).table.estimate)
    assert result.table.query("asset == 'b'").estimate.tolist() == [5, 6]
    assert ("fallback", "b") in [(note.kind, note.asset) for note in result.notes]
    with pytest.raises(InputError, match="its own law"):
        _ = result.law


@pytest.mark.parametrize("law", ["auto", "constant", "power", "asymptotic", "power_tail"])
@pytest.mark.parametrize("variances", ["auto", "ml", "als"])
def test_three_readings_are_enough(law, variances):
    table = smooth([1, 2, 4], [1.0, 1.9, 2.4], law, variances=variances).table
    assert np.isfinite(table["std"]).all() and table.estimate.between(0.5, 3).all()


@pytest.mark.parametrize(
    ("given", "options", "words"),
    [
        ((HOURS, READINGS[:5]), {}, "30 times but 5 values"),
        ((HOURS,), {}, "`value` must be"),
        (([1, 1, 2], [1, 2, 3]), {}, "3 times or more"),
        ((HOURS, READINGS, "cubic"), {}, 'No law is called "cubic"'),
        ((HOURS, READINGS), {"variances": "guess"}, '"ml"'),
        ((HOURS, READINGS), {"noise_variance": -1}, "noise variance"),
        ((HOURS, READINGS), {"noise_variance": 1, "variances": "als"}, "both variances"),
        ((HOURS, READINGS), {"level": 90}, "between 0 and 1"),
        ((HOURS, READINGS), {"start": 100}, "after the first reading"),
        ((pd.date_range("2024", periods=30), READINGS), {"mean_rates": True}, "exposure began"),
    ],
)
def test_bad_input_is_named(given, options, words):
    with pytest.raises(InputError, match=words):
        smooth(*given, **options)
