"""The batched routines, each against a slow and obvious one."""

import numpy as np
import pytest

from wearcast.core.asset import Asset, Signal
from wearcast.core.forecast import Forecast, sample_quantiles
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.learned.axes import HORIZONS, asinh
from wearcast.forecasters.learned.forecaster import Learned, forecast_many
from wearcast.forecasters.learned.own_features import own_features
from wearcast.forecasters.learned.records import STEPS, Records, look_up
from wearcast.forecasters.preparation import bin_means
from wearcast.simulate.fleets import fleet


@pytest.fixture
def ragged():
    rng, counts = np.random.default_rng(0), np.array([2, 9, 3, 64, 17])
    ages = [np.sort(rng.uniform(1, 50, count)) for count in counts]
    values = [rng.normal(1, 1, count).cumsum() for count in counts]
    return ages, values, Records.of(np.concatenate(ages), np.concatenate(values), counts)


def assets_of(kind, count):
    rows = fleet(kind, count).groupby("asset")
    return [Asset(name, Signal.of(own["time"], own["value"]), above=3) for name, own in rows]


def test_records_are_resampled_as_interp_does_it(ragged):
    ages, values, records = ragged
    for row, (age, value) in enumerate(zip(ages, values, strict=True)):
        even = np.linspace(age[0], age[-1], STEPS + 1)
        curve = (np.interp(even, age, value) - value[-1]) / np.ptp(value)
        np.testing.assert_allclose(records.curve[row], curve, atol=1e-6)
        shares = np.array([-1, 0.013, 0.5, 0.77, 2])
        expected = np.interp(shares, np.linspace(0, 1, STEPS + 1), curve)
        np.testing.assert_allclose(look_up(records.curve, row, shares), expected, atol=1e-4)


def test_the_first_simple_forecast_is_the_least_squares_line(ragged):
    ages, values, records = ragged
    lines = own_features(records, np.tile(HORIZONS, (len(ages), 1)))[1][:, 0]
    for line, age, value in zip(lines, ages, values, strict=True):
        expected = np.polyval(np.polyfit(age, value, 1), age[-1] + HORIZONS * np.ptp(age))
        np.testing.assert_allclose(value[-1] + line * np.ptp(value), expected, rtol=1e-4)


def test_asinh_is_numpys():
    x = np.array([-1e6, -3, -1e-3, 0, 0.5, 40])
    np.testing.assert_allclose(asinh(x), np.arcsinh(x), atol=1e-12)


def test_readings_at_one_time_are_averaged_and_their_scatter_kept():
    time, value, scatter = bin_means(Signal.of([0, 0, 1, 2, 2], [1, 3, 4, 5, 7]), 64)
    assert (time.tolist(), value.tolist()) == ([0, 1, 2], [2, 4, 6])
    assert scatter == pytest.approx(np.std([-1, 1, 0, -1, 1]))


def test_a_batch_answers_as_each_asset_would_alone():
    groups = [assets_of("tool", 15), assets_of("corrosion", 3), assets_of("fouling", 1)]
    pairs = [(Learned().learn(group), asset) for group in groups for asset in group]
    for pair, together in zip(pairs, forecast_many(pairs), strict=True):
        (alone,) = forecast_many([pair])
        np.testing.assert_allclose(together.changes[:, :-1], alone.changes[:, :-1], 1e-3, 1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_quantiles_read_directly_agree_with_the_sampled_paths(sign):
    signal = assets_of("pitting", 1)[0].signal
    asset = Asset("a", Signal.of(signal.time, sign * signal.value))
    forecast = forecast_many([(Learned().learn([asset]), asset)])[0].sampled(4096).shifted(0.1)
    ahead, levels, draws = np.array([0, 7, 130, 9000.0]), np.array([0.05, 0.4, 0.9]), Draws()
    for noise, samples in (
        (None, forecast.levels(ahead)),
        (draws, forecast.readings(ahead, draws)),
    ):
        direct = forecast.quantiles(ahead, levels, noise)
        np.testing.assert_allclose(direct, sample_quantiles(samples, levels), rtol=1e-2)
    plain = Forecast(forecast.ahead, forecast.paths, forecast.noise, forecast.rate)
    limit = {"above" if sign > 0 else "below": 3 * sign}
    touched, reached = (one.life(**limit).quantiles(levels) for one in (forecast, plain))
    assert (touched <= reached * (1 + 1e-9)).all()
