"""The experiments of Liu et al. and Lu et al."""

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.report.parts import Charts, describe
from wearcast.simulate.coupons import coupons, quarterly_drift
from wearcast.studies.filter_comparison import as_printed


def chart_titles(result):
    groups = [part for part in describe(result).parts if isinstance(part, Charts)]
    return [draw().title for group in groups for draw in group.makers.values()]


def test_a_swing_needs_two_lags_and_the_curves_show_the_choice():
    time = np.arange(60)
    value = 5 + np.sin(0.83 * time) + np.random.default_rng(0).normal(0, 0.002, 60)
    result = wearcast.compare_lags(pd.DataFrame({"time": time, "value": value}), max_lags=3)
    criteria, widths = result.criteria.set_index("lags"), result.widths.set_index("width")
    assert criteria.rmse[2] < criteria.rmse[1] / 20
    assert criteria.chosen.idxmax() == criteria.hannan_quinn.idxmin() >= 2
    assert widths.rmse[widths.chosen].item() == pytest.approx(widths.rmse.min(), rel=2e-3)
    assert widths.rmse.min() == pytest.approx(criteria.rmse[criteria.chosen].item())
    errors = result.table.set_index(["model", "mode"]).rmse
    assert errors["improved RVR", "recursive"] < 0.05 < errors["last value", "one_step"]
    assert {"value: error against width", "value: Hannan-Quinn value by lags"} < {
        *chart_titles(result)
    }


def test_held_out_readings_reach_neither_the_choices_nor_the_recursive_forecasts():
    table = quarterly_drift(1)
    spoilt = table.assign(value=table.value.where(table.quarter <= 25, 0.5 * table.value))
    plain, other = (
        wearcast.compare_lags(t, asset="equipment", time="quarter") for t in (table, spoilt)
    )
    np.testing.assert_allclose(other.widths.rmse, plain.widths.rmse, rtol=1e-4)
    recursive = plain.forecasts["mode"] == "recursive"
    np.testing.assert_allclose(
        other.forecasts.predicted[recursive], plain.forecasts.predicted[recursive], rtol=1e-5
    )
    assert recursive.sum() == 3 * 7


@pytest.mark.parametrize("call", [wearcast.compare_lags, wearcast.compare_filters])
def test_a_short_record_is_refused(call):
    with pytest.raises(wearcast.InputError, match="No asset has"):
        call(coupons(1, 8)[["coupon", "hours", "mass_gain"]])


def test_filtering_brings_the_readings_nearer_the_truth(monkeypatch):
    monkeypatch.setattr("wearcast.forecasters.baselines.find_spec", lambda name: None)
    table = coupons(1, 24)
    result = wearcast.compare_filters(table[["coupon", "hours", "mass_gain"]])
    values = result.filtered.pivot(index="time", columns="filter", values="value")
    errors = values.sub(table.truth.to_numpy(), axis=0).abs().mean()
    assert errors["smoothed"] < 0.6 * errors["raw"] and errors["filtered"] < errors["raw"]
    assert result.forecasts.time.min() == table.hours[20]
    assert chart_titles(result) == ["C1", "C1: held-out readings"]


def test_the_printed_filters_have_the_faults_that_the_manual_describes():
    time = 12.0 * np.arange(1, 31)
    value = time**0.7 + np.random.default_rng(0).normal(size=30)
    assert np.mean(as_printed(time, value, 0.1, 1, extended=False) - value) > 5
    grams = as_printed(time, value, 0.1, 1, extended=True)
    milligrams = as_printed(time, 1e3 * value, 1e5, 1e6, extended=True)
    assert np.abs(milligrams / 1e3 - grams).max() > 1
