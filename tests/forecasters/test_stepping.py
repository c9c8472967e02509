"""The lagged RVR, ARIMA and the forest, on raw and on corrected readings."""

import pickle
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from wearcast import InputError, assess
from wearcast.core.asset import Asset, Signal
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.baselines import Arima, Drift, Forest
from wearcast.forecasters.corrected import Corrected
from wearcast.forecasters.lagged import Lagged, LagSearch, _recursive, embed
from wearcast.forecasters.methods import forecaster_for, time_grid
from wearcast.forecasters.stepping import EvenSteps
from wearcast.simulate.coupons import coupons

DRAWS = Draws()
TIME = np.arange(1.0, 31)
NOISE = np.random.default_rng(0).normal(size=30)
ALL = [Lagged(), Lagged(levels=True), Arima((1, 1)), Forest(trees=20), Corrected(Lagged())]


def forecast(forecaster, time, value, reach=15.0):
    signal = Signal.of(time, value)
    return forecaster.forecast(
        Asset("a", signal), time_grid(signal, reach, signal.span or 1), DRAWS
    )


@pytest.mark.parametrize("forecaster", ALL)
def test_the_protocol_holds(forecaster):
    forecaster = pickle.loads(pickle.dumps(forecaster)).learn([])
    value = TIME + NOISE
    plain, longer = (forecast(forecaster, TIME, value, reach) for reach in (5, 300))
    np.testing.assert_allclose(longer.paths[: len(plain.ahead)], plain.paths)
    np.testing.assert_allclose(longer.rate, plain.rate)
    scaled = forecast(forecaster, 3600 * TIME, 1e-6 * value, 3600 * 5)
    np.testing.assert_allclose(1e6 * scaled.paths, plain.paths, rtol=1e-4)
    low, high = np.quantile(longer.levels(np.array([1.0, 10, 100, 300])), [0.05, 0.95], axis=1)
    assert (np.diff(high - low) > 0).all()
    assert forecast(forecaster, [2, 2, 2], [1, 2, 3]) is None


@pytest.mark.parametrize("forecaster", ALL)
@pytest.mark.parametrize("count", [4, 12])
def test_short_flat_and_straight_series_on_uneven_times(forecaster, count):
    time = TIME[:count] ** 1.5
    assert forecast(forecaster, time, 0 * time + 3, 5).paths == pytest.approx(3)
    line = forecast(forecaster, time, 9 - 2 * time, 5)
    middle = np.median(line.paths, axis=1)
    np.testing.assert_allclose(middle, 9 - 2 * (time[-1] + line.ahead), rtol=0.01, atol=0.2)


def test_the_next_reading_is_held_when_it_comes_within_a_step():
    held = []
    for rng in map(np.random.default_rng, range(100)):
        time = rng.exponential(1, 26).cumsum()
        value, gap = time / 25 + 0.02 * rng.normal(size=26), time[-1:] - time[-2]
        readings = forecast(Lagged(), time[:-1], value[:-1]).readings(gap, DRAWS)
        held.append(0.05 < np.mean(readings < value[-1]) < 0.95)
    assert 0.8 <= np.mean(held) <= 0.97


def test_rvr_on_changes_leaves_the_range_it_has_seen():
    ahead = forecast(Lagged(), TIME, TIME + 0.3 * NOISE, 60).levels(np.array([60.0]))
    assert np.median(ahead) == pytest.approx(90, rel=0.1)
    local = forecast(Lagged(levels=True, width=0.5), TIME, TIME + 0.3 * NOISE, 20)
    assert np.median(local.levels(np.array([20.0]))) < 32


def test_rvr_bands_hold_on_noisy_power_laws():
    held = []
    for _, rows in coupons(60, process_noise=0.1).groupby("coupon"):
        seen, later = rows[:20], rows[20:]
        found = forecast(Lagged(), seen.hours, seen.mass_gain, 120)
        readings = found.readings(later.hours.to_numpy() - 240, DRAWS)
        held.append(later.mass_gain.between(*np.quantile(readings, [0.05, 0.95], axis=1)))
    assert 0.85 < np.mean(held) < 0.99


def test_rvr_bands_hold_wear_that_keeps_speeding_up():
    ends = []
    for rng in map(np.random.default_rng, range(20)):
        value = np.exp(TIME / 20) + 0.01 * rng.normal(size=30)
        ends.append(
            np.mean(forecast(Lagged(), TIME, value).levels(np.array([15.0])) < np.exp(2.25))
        )
    assert 0.05 < min(ends) <= max(ends) < 0.95


def test_running_in_does_not_set_the_rate():
    found = forecast(Lagged(), TIME[:5], np.array([0, 5, 5.1, 5.21, 5.3]))
    assert np.median(found.rate) == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize("search", [LagSearch.quick(150), LagSearch(range(1, 7), (4, 16), 2)])
def test_hannan_quinn_reaches_a_planted_lag(search):
    series = np.random.default_rng(2).normal(size=150)
    for i in range(3, 150):
        series[i] -= 0.85 * series[i - 3]
    assert embed(series, search).lags in (3, 4)


def test_the_line_search_finds_a_nonlinear_map():
    series = [0.3]
    for _ in range(80):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    found = embed(np.array(series), LagSearch([1]))
    assert found.model.predict(np.array([[0.5]])) == pytest.approx(0.975, abs=0.005)


def test_compiled_paths_match_the_models_own_predictions():
    series = np.sin(TIME) + 1e-5 * NOISE
    found = embed(series, LagSearch([3], [4.0]))
    paths = _recursive(found, series, 6, DRAWS, np.inf)
    for _ in range(6):
        series = np.r_[series, found.model.predict(series[None, :-4:-1])]
    np.testing.assert_allclose(np.median(paths, axis=1), series[-6:], atol=1e-3)


def test_a_long_series_is_averaged_without_losing_its_end():
    time = np.arange(200_000.0)
    value = time / 100 + np.random.default_rng(0).normal(size=len(time))
    assert len(EvenSteps.of(Signal.of(time, value)).value) == 240
    found = forecast(Lagged(), time, value, 1000)
    assert np.median(found.paths[0]) == pytest.approx(2000, abs=0.2)
    assert np.median(found.rate) == pytest.approx(0.01, rel=0.02)


def test_the_choices_show_on_the_result():
    data = coupons(2)
    table = assess(data, asset="coupon", time="hours", value="mass_gain", method="rvr").table
    assert (table.lags >= 1).all() and (table.width > 0).all() and (table.vectors >= 0).all()


def test_arima_finds_the_moving_average_that_noise_makes():
    assert forecast(Arima(), TIME, TIME + NOISE).details["order"][2] == 1


def test_arima_says_how_to_install_statsmodels(monkeypatch):
    monkeypatch.setitem(sys.modules, "statsmodels", None)
    with pytest.raises(InputError, match=r"pip install .wearcast\[arima\]"):
        forecaster_for("corrected_ARIMA")


def test_correcting_moves_the_middle_and_keeps_the_spread():
    value = TIME + NOISE
    value[-1] = 32.5
    raw, corrected = (forecast(one, TIME, value) for one in (Drift(), Corrected(Drift())))
    assert np.median(corrected.paths[0]) == pytest.approx(30, abs=1)
    np.testing.assert_allclose(corrected.paths.std(axis=1), raw.paths.std(axis=1), atol=1e-9)


def test_sisters_are_corrected_before_training():
    @dataclass(frozen=True)
    class Recorder:
        scatter: float = 0.0

        def learn(self, sisters):
            return Recorder(np.std(sisters[0].signal.value - TIME))

    learnt = Corrected(Recorder()).learn([Asset("a", Signal.of(TIME, TIME + NOISE))])
    assert learnt.trained.scatter < 0.6 * learnt.forecaster.scatter
