import pickle
from dataclasses import replace

import numpy as np
import pytest

from wearcast.core.asset import Asset, Signal
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.drivers.acceleration_fit import learn_acceleration
from wearcast.forecasters.drivers.driven import Driven
from wearcast.forecasters.methods import time_grid
from wearcast.simulate.weathered import true_acceleration, weathered_fleet

DRAWS, CUT = Draws(), 730.0


def assets_of(**options):
    fleet = weathered_fleet(**options)

    def signal(rows, column):
        return Signal.of((rows.date - fleet.drivers.date[0]).dt.days, rows[column])

    assets = []
    for name, rows in fleet.readings.groupby("asset"):
        sky = fleet.drivers.query("asset == @name") if "asset" in fleet.drivers else fleet.drivers
        drivers = {column: signal(sky, column) for column in ("temp_c", "rh_pct", "wind_m_s")}
        assets.append(Asset(name, signal(rows, "loss_um"), start=0.0, drivers=drivers))
    return assets


def paths(forecaster, asset, reach=365):
    ahead = time_grid(asset.signal, reach, asset.signal.span)
    return forecaster.forecast(asset, ahead, DRAWS).paths


@pytest.fixture(scope="module")
def fleet():
    return assets_of(assets=12)


@pytest.fixture(scope="module")
def learnt(fleet):
    return Driven().learn([asset.until(CUT) for asset in fleet])


@pytest.mark.parametrize("exponent", [0.5, 1.0, 1.5])
def test_the_planted_acceleration_is_recovered_under_any_law(exponent):
    factor = learn_acceleration(assets_of(assets=12, exponent=exponent))
    seen = dict(zip(factor.names, factor.seen.T, strict=True))
    truth = true_acceleration(seen["temp_c"], seen["rh_pct"])
    assert np.log(factor(factor.seen) / truth).std() < 0.25 * np.log(truth).std()
    assert sum(e.importance for e in factor.effects if e.driver == "wind_m_s") < 0.02


def test_a_lone_asset_learns_from_its_own_record():
    effects = {e.driver: e for e in learn_acceleration(assets_of(assets=1, readings=48)).effects}
    assert effects["temp_c"].rate_ratio > 2


def test_steady_but_different_conditions_are_learnt_across_assets():
    rng, time = np.random.default_rng(0), np.arange(1.0, 9)
    assets = [
        Asset(
            k,
            Signal.of(
                time, np.exp(0.05 * heat + 0.1 * rng.normal()) * (time + 0.05 * rng.normal(size=8))
            ),
            drivers={"heat": Signal.of([0], [heat])},
        )
        for k, heat in enumerate(np.linspace(20, 60, 30))
    ]
    slow, fast = learn_acceleration(assets)(np.array([[30.0], [50.0]]))
    assert fast / slow == pytest.approx(np.e, rel=0.15)


@pytest.mark.parametrize("shared", [False, True])
def test_useless_drivers_have_no_effect(shared):
    for seed in range(5):
        assets = assets_of(assets=6, related=False, shared=shared, seed=seed)
        assert Driven().learn(assets).factor is None


@pytest.mark.parametrize("known", [True, False])
def test_bands_hold_with_and_without_a_plan(known):
    held = []
    for seed in range(6):
        whole = assets_of(assets=8, seed=seed)
        cut = [asset.until(CUT, known_drivers=known) for asset in whole]
        forecaster = Driven().learn(cut)
        for asset, seen in zip(whole, cut, strict=True):
            later = asset.signal.select(asset.signal.time > CUT)
            ahead = later.time - seen.signal.time[-1]
            grid = time_grid(seen.signal, ahead[-1], seen.signal.span)
            samples = forecaster.forecast(seen, grid, DRAWS).readings(ahead, DRAWS)
            low, high = np.quantile(samples, [0.05, 0.95], axis=1)
            held += list((low <= later.value) & (later.value <= high))
    assert 0.83 <= np.mean(held) <= 0.97


def test_unknown_conditions_widen_the_band(fleet, learnt):
    def width(known):
        ends = [paths(learnt, asset.until(CUT, known_drivers=known), 250)[-1] for asset in fleet]
        return np.ptp(np.quantile(ends, [0.05, 0.95], axis=1), axis=0).mean()

    assert width(False) > 1.2 * width(True)


def test_a_longer_grid_leaves_earlier_rows_unchanged(fleet, learnt):
    asset = fleet[0].until(CUT, known_drivers=True)
    short = paths(learnt, asset, 500)
    assert paths(learnt, asset, 20_000)[: len(short)] == pytest.approx(short)
    assert paths(pickle.loads(pickle.dumps(learnt)), asset, 500) == pytest.approx(short)


def test_other_units_give_the_same_forecast(fleet):
    def median(hours, size, offset):
        def converted(signal):
            return Signal.of(hours * signal.time, size * signal.value + offset)

        assets = [
            replace(
                a,
                signal=converted(a.signal),
                drivers={k: converted(d) for k, d in a.drivers.items()},
            )
            for a in (asset.until(CUT, known_drivers=True) for asset in fleet)
        ]
        return (
            np.median(paths(Driven().learn(assets), assets[0], hours * 250), axis=1) - offset
        ) / size

    assert median(24, 1e-6, 0) == pytest.approx(median(1, 1.8, 32), rel=2e-3)


def test_odd_assets_spoil_nothing(fleet):
    first, sound = fleet[0], fleet[1:]
    late = {name: log.select(log.time > 500) for name, log in first.drivers.items()}
    odd = [
        replace(first, name="no drivers", drivers={}),
        replace(first, name="late drivers", drivers=late),
        replace(first, name="one reading", signal=first.signal.select(slice(1))),
        replace(first, name="flat", signal=Signal.of(first.signal.time, 0 * first.signal.time)),
    ]
    forecaster = Driven().learn(odd + sound)
    forecasts = [forecaster.forecast(asset, np.arange(5.0), DRAWS) for asset in odd]
    plain = [forecaster.plain.forecast(asset, np.arange(5.0), DRAWS) for asset in odd[:2]]
    assert np.array_equal(forecasts[0].paths, plain[0].paths)
    assert not np.allclose(forecasts[1].paths, plain[1].paths)
    assert all(np.isfinite(forecast.paths).all() for forecast in forecasts if forecast)
    expected = np.median(paths(Driven().learn(sound), sound[0])[-1])
    assert np.median(paths(forecaster, sound[0])[-1]) == pytest.approx(expected, rel=0.03)
