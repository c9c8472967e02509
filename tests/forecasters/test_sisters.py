import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import t as student

from wearcast.core.asset import Asset, Signal
from wearcast.core.forecast import sample_quantiles
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.baselines import Drift
from wearcast.forecasters.kalman import Kalman
from wearcast.forecasters.learned.forecaster import Learned
from wearcast.forecasters.methods import time_grid
from wearcast.simulate.fleets import fleet

BAND = np.array([0.05, 0.5, 0.95])


def assets_of(kind, count, **options):
    rows = fleet(kind, count, **options).groupby("asset")
    return [Asset(name, Signal.of(own["time"], own["value"])) for name, own in rows]


def band(forecaster, asset, time, count=512):
    ahead = np.array([time - asset.signal.time[-1]])
    forecast = forecaster.forecast(asset, time_grid(asset.signal, ahead[0], 50), Draws(0, count))
    return sample_quantiles(forecast.readings(ahead, Draws(0, count)), BAND)[0]


def test_drift_gives_the_textbook_student_band():
    (asset,) = assets_of("pitting", 1)
    time, value = asset.signal.time, asset.signal.value
    rate = (value[-1] - value[0]) / 100
    variance = np.sum((np.diff(value) - rate * np.diff(time)) ** 2 / np.diff(time)) / 10
    spread = np.sqrt(variance * 50 * 1.5)
    expected = value[-1] + 50 * rate + spread * student.ppf(BAND, 10)
    np.testing.assert_allclose(band(Drift(), asset, 150, 16384), expected, atol=0.06 * spread)


@pytest.mark.parametrize("forecaster", [Kalman(), Drift(), Learned()])
def test_a_longer_grid_or_a_pickle_leaves_the_paths_alone(forecaster):
    *sisters, asset = assets_of("tool", 5)
    asset = asset.until(50)
    learnt = forecaster.learn([*sisters, asset])
    short = learnt.forecast(asset, time_grid(asset.signal, 20, 50), Draws())
    long = pickle.loads(pickle.dumps(learnt)).forecast(
        asset, time_grid(asset.signal, 900, 50), Draws()
    )
    np.testing.assert_allclose(short.paths, long.paths[: len(short.paths)], atol=1e-9)


def test_a_knee_seen_in_sisters_is_foreseen():
    assets = assets_of("knee", 18)
    young = [asset.until(55) for asset in assets[:6]]
    learnt, truth = Learned().learn(young + assets[6:]), [a.signal.value[-1] for a in assets[:6]]

    def error(model):
        return np.abs([band(model, asset, 100)[1] for asset in young] - np.array(truth)).mean()

    assert error(learnt) < 0.5 * error(Kalman())


def test_sisters_sharpen_the_rate_and_a_small_fleet_less_so():
    asset, *sisters = assets_of("noisy_wall", 60)
    asset = asset.until(30)
    widths = [np.ptp(band(Kalman().learn([asset, *sisters[:n]]), asset, 100)) for n in (2, 59)]
    assert widths[1] < 0.9 * widths[0]


@pytest.mark.parametrize("forecaster", [Kalman(), Learned()])
def test_an_asset_that_departs_from_its_fleet_is_followed(forecaster):
    sisters, time = assets_of("steady", 20), np.linspace(0, 50, 8)
    rogue = Asset(
        "rogue", Signal.of(time, 0.06 * time + np.random.default_rng(1).normal(0, 0.03, 8))
    )
    assert band(forecaster.learn([*sisters, rogue]), rogue, 100)[1] == pytest.approx(6, rel=0.08)


def test_a_sister_in_the_wrong_unit_changes_nothing():
    asset, odd, *sisters = assets_of("corrosion", 10)
    odd, asset = (
        replace(odd, signal=Signal.of(odd.signal.time, 1000 * odd.signal.value)),
        asset.until(60),
    )
    clean, mixed = (Learned().learn([asset, *sisters, *extra]) for extra in ([], [odd]))
    np.testing.assert_allclose(band(mixed, asset, 100), band(clean, asset, 100))
