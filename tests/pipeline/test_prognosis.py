import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.core.asset import Asset, Signal
from wearcast.core.forecast import Forecast
from wearcast.core.register import Register
from wearcast.fleet.assessment import Assessment
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers

TIME = np.arange(12.0)
NOISE = np.random.default_rng(0).normal(0, 0.01, 12)
LIVES = ["life_low", "life_median", "life_high"]


def assess(value, time=None, **options):
    time = np.arange(len(value)) if time is None else time
    table = pd.DataFrame({"time": time, "value": value})
    return wearcast.assess(table, time="time", value="value", **options)


class Unmoved:
    """A forecaster that stays with the first reading, whatever follows."""

    def learn(self, sisters):
        return self

    def forecast(self, asset, ahead, draws):
        rate = 0.01 * draws.normal("rate", 1)[0]
        paths = asset.signal.value[0] + ahead[:, None] * rate
        return Forecast(ahead, paths, np.full(draws.count, 0.01), rate)


@pytest.mark.parametrize("sign", [1, -1])
def test_of_readings_at_one_time_the_one_nearest_the_limit_governs(sign):
    value = np.repeat([8.2, 7.6, 7.0, 6.3], 4) + np.tile([0, 0.12, 0.25, 0.4], 4)
    time, side = np.repeat([0, 4, 8, 12], 4), "below" if sign > 0 else "above"
    past = assess(sign * value, time, **{side: sign * 6.35})
    row = past.table.iloc[0]
    assert (row.status, row.last_reading, *row[LIVES]) == ("past_limit", sign * 6.3, 0, 0, 0)
    assert sign * row.estimate <= 6.35 and past.probability_before(12).item() == 1
    within = assess(sign * value, time, **{side: sign * 6.0}).table.iloc[0]
    assert within.life_median == pytest.approx(0.3 / 0.16, rel=0.35)


def test_a_long_record_is_judged_by_its_last_reading_and_not_by_an_average():
    value = np.r_[np.random.default_rng(0).normal(4, 0.1, 2000), 5.01]
    row = assess(value, above=5).table.iloc[0]
    assert (row.status, row.last_reading) == ("past_limit", 5.01)


def test_a_forecaster_cannot_discount_a_bad_last_reading_out_of_the_low_end():
    value = np.r_[np.full(11, 6.0), 3.05]
    row = assess(value, below=3, method=Unmoved()).table.iloc[0]
    assert 1 < row.life_low < 10 and row.life_median == np.inf


@pytest.mark.parametrize("sign", [1, -1])
def test_with_two_limits_life_runs_to_the_first_that_is_met(sign):
    asset = Asset("A", Signal.of(TIME, sign * (0.02 * TIME - 0.3) + NOISE / 5), 0.5, -0.5)
    row = Assessment.of(Register((asset,)), Settings(), Workers()).table.iloc[0]
    assert (row.status, row.limit) == ("degrading", sign * 0.5)
    assert (row.limit_above, row.limit_below) == (0.5, -0.5)
    assert row.life_median == pytest.approx(29, rel=0.2)
    out = Asset("A", Signal.of([0, 1, 2], sign * np.array([0.3, 0.4, 0.6])), 0.5, -0.5)
    row = Assessment.of(Register((out,)), Settings(), Workers()).table.iloc[0]
    assert (row.status, row.limit) == ("past_limit", sign * 0.5)


def test_a_signal_that_runs_away_from_its_only_limit_says_so():
    result = assess(np.floor(60 - np.arange(365) / 8), above=90)
    assert result.table.loc[0, ["status", "flags"]].tolist() == ["moving_away"] * 2
    assert "falls from 60 to 14" in result.notes[-1].message
    assert assess(60 + NOISE, above=90).table.loc[0, "status"] == "no_trend"


@pytest.mark.parametrize("value", [[10, 9], 8 + 2 * np.exp(-TIME / 2) + NOISE])
def test_a_large_measured_change_is_a_trend_whatever_the_forecaster_says(value):
    assert assess(value, below=6, method=Unmoved()).table.loc[0, "status"] == "degrading"


def test_the_chance_at_a_past_time_comes_from_the_readings():
    result = assess(10 - 0.4 * TIME, below=7)  # It crosses at 7.5.
    chances = [result.probability_before(time).item() for time in (-3, 7, 7.5, 8, 11, 20)]
    assert chances == pytest.approx([0, 0, 0.5, 1, 1, 1])
    assert assess(10 - 0.4 * TIME + NOISE, below=2).probability_before(5).item() == 0


def test_the_chance_between_the_last_reading_and_as_of_comes_from_the_paths():
    result = assess(10 - 0.4 * TIME + NOISE, below=5, as_of=30)  # It crosses at 12.5.
    early, even, late = (result.probability_before(t).item() for t in (11.2, 12.5, 25))
    assert result.table.loc[0, "status"] == "past_limit"
    assert early < 0.05 and 0.2 < even < 0.8 and late > 0.95


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_forecast_that_overflows_gives_a_note_and_no_bands_and_spares_the_others():
    sizes = {"huge": 1e160, "usual": 1.0}
    assets = [Asset(name, Signal.of(TIME, size * (TIME + NOISE))) for name, size in sizes.items()]
    result = Assessment.of(Register(tuple(assets)), Settings("drift"), Workers())
    assert [note.asset for note in result.notes if "overflow" in note.message] == ["huge"]
    assert result.bands("huge", 20).shape == (0, 3)
    assert result.bands("usual", 20).iloc[-1].tolist() == pytest.approx([20] * 3, abs=0.3)
