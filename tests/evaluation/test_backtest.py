from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scoringrules
from sklearn import metrics

import wearcast
from wearcast.evaluation.scoring import crps, life_scores
from wearcast.forecasters.baselines import Drift
from wearcast.simulate.fleets import fleet

COLUMNS = {"asset": "asset", "time": "time", "value": "value", "covariates": []}
TABLE = fleet("steady", assets=6, readings=21).drop(columns="truth")
FORECAST = ["method", "asset", "origin", "time", "low", "median", "high"]


@dataclass(frozen=True)
class Spy(Drift):
    """Drift, from at least `fewest` readings, that keeps the sisters it was shown."""

    shown: list
    fewest: int = 0

    def learn(self, sisters):
        self.shown.append(sisters)
        return self

    def forecast(self, asset, ahead, draws):
        return super().forecast(asset, ahead, draws) if len(asset.signal) >= self.fewest else None


def run(table=TABLE, **options):
    return wearcast.backtest(table, **COLUMNS, **options)


def test_crps_agrees_with_scoringrules():
    rng = np.random.default_rng(0)
    samples, truth = rng.gamma(2, size=(7, 64)), rng.normal(2, 3, 7)
    expected = scoringrules.crps_ensemble(truth, samples, estimator="nrg", backend="numpy")
    np.testing.assert_allclose(crps(samples, truth), expected)


def test_the_table_agrees_with_scikit_learn_on_the_raw_readings():
    result = run(above=0.8)
    assert result.table["method"].tolist() == ["auto", "drift"]
    for row in result.table.itertuples():
        own = result.forecasts[result.forecasts["method"] == row.method].merge(TABLE)
        pair = own["value"], own["median"]
        assert row.readings == len(own)
        assert row.mae == pytest.approx(metrics.mean_absolute_error(*pair))
        assert row.rmse == pytest.approx(metrics.root_mean_squared_error(*pair))
        assert row.mape == pytest.approx(100 * metrics.mean_absolute_percentage_error(*pair))
        assert row.r2 == pytest.approx(metrics.r2_score(*pair))
        assert row.coverage == own["value"].between(own["low"], own["high"]).mean()
    assert "auto" in str(result)


@pytest.mark.parametrize("change", [lambda v: 5 * v + 3, lambda v: v - 4, lambda v: v * 0 - 999])
def test_readings_after_an_origin_change_nothing_in_its_forecasts(change):
    changed = TABLE.assign(value=TABLE["value"].mask(TABLE["time"] > 50, change))
    before, after = (run(table, above=0.8, origins=[50]) for table in (TABLE, changed))
    pd.testing.assert_frame_equal(
        before.forecasts[FORECAST], after.forecasts[FORECAST], check_exact=True
    )


@pytest.mark.parametrize("method", ["kalman", "auto"])
def test_a_forecast_is_the_one_that_assess_would_have_made(method):
    forecasts = run(above=0.8, origins=[52], method=method).forecasts
    then = wearcast.assess(TABLE, **COLUMNS, above=0.8, as_of=52, method=method)
    np.testing.assert_allclose(forecasts[["low", "median", "high"]], then.predict(forecasts))


def test_leaving_out_cuts_one_asset_and_shows_the_others_whole():
    spy = Spy([])
    result = run(method=spy, scheme="leave_out", origins=[50])
    ends = np.array([[sister.signal.time[-1] for sister in shown] for shown in spy.shown])
    np.testing.assert_array_equal(ends, 100 - 50 * np.eye(6))
    assert result.table["forecasts"].tolist() == [6]


def test_a_large_fleet_is_left_out_in_folds():
    spy = Spy([])
    result = run(fleet("steady", 35), method=spy, scheme="leave_out", origins=2)
    assert (len(spy.shown), result.table["forecasts"].item()) == (20, 70)


@pytest.mark.parametrize(("known", "last"), [(False, 50), (True, 100)])
def test_future_drivers_are_known_only_when_asked(known, last):
    spy, drivers = Spy([]), pd.DataFrame({"time": np.arange(101.0), "heat": np.arange(101.0) % 7})
    result = run(method=spy, origins=[50], drivers=drivers, known_drivers=known)
    assert spy.shown[0][0].drivers["heat"].time[-1] == last
    assert ("not taken as known" in result.protocol) != known


def test_methods_are_compared_on_the_same_forecasts():
    methods = {"plain": "drift", "choosy": Spy([], 10), "mute": Spy([], 99)}
    result = run(methods=methods, origins=[20, 60])
    assert result.table["forecasts"].tolist() == [6, 6, 0]
    assert sum(note.kind == "untested" for note in result.notes) == 2
    assert run(methods=[Drift(), Drift()]).table["method"].tolist() == ["Drift", "Drift 2"]


def test_outliers_and_later_lives_are_listed_but_not_scored():
    table = TABLE[TABLE["asset"] == "A001"].copy()
    table["value"] = table["value"].mask(table.index == 12, -999) - (table.index > 16)
    forecasts = run(table, method="drift", origins=[50], above=5).forecasts
    assert forecasts["time"][~forecasts["scored"]].round().tolist() == [60, 85, 90, 95, 100]


def test_dates_horizon_and_a_planted_life():
    days = np.arange(0, 200, 10)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    wall = 10 - 0.02 * days + 1e-4 * (-1) ** np.arange(20)
    table = pd.DataFrame({"asset": "A", "time": dates, "value": wall})
    result = run(table, method="drift", below=6.7, origins=["2020-04-15"], horizon=30)
    assert result.forecasts["time"].tolist() == dates[11:14].tolist()
    life = result.lives.iloc[0]
    assert life["origin"] == pd.Timestamp("2020-04-15")
    assert (life["true_life"], life["life_median"]) == pytest.approx((60, 60), abs=0.1)


def test_life_scores_on_a_worked_example():
    true, median = np.array([40.0, 30, 20, 10]), np.array([40, np.inf, 22, 9])
    lives = pd.DataFrame({"asset": "A", "end": 100, "true_life": true, "life_median": median})
    lives = lives.assign(life_low=median - 5, life_high=median + 5, within=[0.9, 0, 0.5, 0.8])
    assert life_scores(lives) == pytest.approx(
        {
            "lives": 4,
            "relative_accuracy": 0.7,
            "alpha_lambda": 0.75,
            "prognostic_horizon": 20,
            "life_coverage": 0.75,
            "too_late": 0.25,
        }
    )


@pytest.mark.parametrize(
    "bad",
    [
        {"methods": []},
        {"method": "crystal"},
        {"methods": ["drift"], "method": "drift"},
        {"scheme": "sideways"},
        {"origins": 0},
        {"origins": [500]},
        {"alpha": 20},
        {"horizon": -1},
    ],
)
def test_bad_options_are_named(bad):
    with pytest.raises(wearcast.InputError) as caught:
        run(**bad)
    assert caught.value.option == next(iter(bad))


@pytest.mark.parametrize("scheme", ["rolling", "leave_out"])
def test_records_too_short_to_cut_are_refused(scheme):
    with pytest.raises(wearcast.InputError, match="nothing can be tested"):
        run(TABLE[TABLE["time"] < 7], scheme=scheme)
