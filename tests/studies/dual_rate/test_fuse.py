import numpy as np
import pandas as pd
import pytest

from wearcast import InputError, fuse
from wearcast.simulate.dual_rate import seawater

both_ways = pytest.mark.parametrize("fast", ["targets", "drivers"])


def notes_text(result):
    return " ".join(map(str, result.notes))


def daily(days=900, seed=0):
    rng = np.random.default_rng(seed)
    log = pd.DataFrame(rng.normal(size=(days, 3)), columns=["a", "b", "c"])
    log = log.assign(date=pd.date_range("2022-01-01", periods=days))
    return log, (0.8 * log.a - 0.6 * log.b).to_numpy()


@both_ways
def test_planted_weights_are_recovered_and_every_fast_row_kept(fast):
    data = seawater(fast)
    result = fuse(data.drivers, data.targets, time="date")
    assert result.weights.to_dict() == pytest.approx(data.weights.to_dict(), abs=0.05)
    assert (result.fast, result.rows_kept, result.rows_averaged) == (fast, 1834, 196)
    assert result.table.shape[0] == 131 and result.table.notna().all(axis=None)
    assert result.correlation > 0.99 and result.held_out_r2 > 0.95 and result.beats_chance
    assert ("reconstructed_index" in result.table) == (fast == "targets")


@both_ways
def test_noise_scores_nothing_and_says_so(fast):
    sets = [seawater(fast, related=False, seed=seed) for seed in range(20)]
    results = [fuse(data.drivers, data.targets) for data in sets]
    assert np.median([result.held_out_r2 for result in results]) <= 0.1
    assert (
        sum("no better than chance" in str(r) and "chance" in notes_text(r) for r in results) >= 18
    )


def test_units_and_row_order_change_nothing():
    data = seawater()
    drivers = data.drivers.assign(temperature_c=data.drivers.temperature_c * 1.8e-6 + 32)
    plain, other = (
        fuse(data.drivers, data.targets),
        fuse(drivers[::-1], data.targets.sample(frac=1)),
    )
    assert other.weights.to_numpy() == pytest.approx(plain.weights.to_numpy(), abs=1e-6)
    assert other.held_out_r2 == pytest.approx(plain.held_out_r2)


@pytest.mark.parametrize(
    ("window", "back", "on"),
    [("around", 15, 15), ("before", 29, 0), ("after", 0, 29), ("at", 0, 0)],
)
def test_the_windows_alignment_is_found(window, back, on):
    log, effect = daily()
    days = np.arange(30, 860, 30)
    means = [effect[day - back : day + on + 1].mean() for day in days]
    result = fuse(log, pd.DataFrame({"date": log.date[days], "rate": means}))
    assert result.window == window and result.held_out_r2 > 0.9


@pytest.mark.parametrize(
    ("names", "options"),
    [(("Date in", "Date out"), {}), (("wet", "dry"), {"start": "wet", "end": "dry"})],
)
def test_coupons_cover_their_own_overlapping_intervals(names, options):
    (log, effect), rng = daily(), np.random.default_rng(1)
    first = rng.integers(0, 700, 20)
    last = first + rng.integers(30, 190, 20)
    rates = [np.trapezoid(effect[a : b + 1]) / (b - a) for a, b in zip(first, last, strict=True)]
    dates = log.date.to_numpy()
    result = fuse(
        log, pd.DataFrame({names[0]: dates[first], names[1]: dates[last], "rate": rates}), **options
    )
    assert result.window == "stated"
    assert result.weights.to_numpy() == pytest.approx([0.8, -0.6, 0], abs=0.02)
    assert result.held_out_r2 > 0.999


def test_gaps_and_blanks_are_survived_and_noted():
    data = seawater("drivers", slow_times=40)
    drivers, targets = data.drivers.drop(range(100, 160)), data.targets.copy()
    drivers.loc[::7, "ph"] = np.nan
    drivers.loc[5, "temperature_c"] = -9999
    targets.iloc[::3, 1] = np.nan
    result = fuse(drivers.assign(site="pier", depth=3.0), targets)
    assert result.weights @ data.weights > 0.99 and len(result.table) == len(drivers)
    assert all(
        words in notes_text(result)
        for words in ("are not fitted", "1 error code", '"site"', '"depth"')
    )


def test_one_slipped_decimal_point_does_not_decide_the_weights():
    log, rate = daily(300)
    samples = pd.DataFrame({"date": log.date[9::10], "rate": rate.reshape(-1, 10).mean(axis=1)})
    log["a"] += 20
    clean = fuse(log, samples).weights.to_list()
    log.loc[50, "a"] *= 10
    result = fuse(log, samples)
    assert result.weights.to_list() == pytest.approx(clean, abs=0.03)
    assert 'Left out 1 outlier of "a"' in notes_text(result)


def test_a_long_table_gives_the_wide_ones_answer():
    data = seawater(steels=3)
    long = data.targets.melt("date", var_name="steel", value_name="potential")
    assert fuse(data.drivers, long).held_out_r2 == pytest.approx(
        fuse(data.drivers, data.targets).held_out_r2
    )


def test_columns_with_awkward_names_are_kept():
    data = seawater(steels=2)
    result = fuse(data.drivers, data.targets.set_axis(["date", "index", "coupon"], axis=1))
    assert list(result.table) == ["date", "index", "reconstructed_index", "index_", "coupon"]


def test_files_and_named_columns(tmp_path):
    data = seawater()
    data.drivers.to_csv(tmp_path / "water.csv", index=False, sep=";", decimal=",")
    data.targets.rename(columns={"date": "Time"}).to_csv(tmp_path / "steel.csv", index=False)
    named = {"driver_columns": ["ph", "oxygen_mg_l"], "target_columns": ["steel_02_mv"]}
    result = fuse(tmp_path / "water.csv", tmp_path / "steel.csv", time="date", **named)
    assert result.weights.to_dict() == pytest.approx(
        fuse(data.drivers, data.targets, **named).weights.to_dict()
    )
    assert result.rows_kept == 131


def test_times_without_a_zone_take_the_other_tables():
    data = seawater(step="1h")
    zoned = data.targets.assign(date=data.targets.date.dt.tz_localize("Asia/Shanghai"))
    assert fuse(data.drivers, zoned).held_out_r2 == pytest.approx(
        fuse(data.drivers, data.targets).held_out_r2
    )


def test_many_targets_are_left_to_the_search():
    data = seawater(steels=25)
    result = fuse(data.drivers, data.targets)
    assert result.solver == "beetle" and result.weights @ data.weights > 0.99
    with pytest.raises(InputError, match="up to 20 targets"):
        fuse(data.drivers, data.targets, solver="exact")


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (
            lambda t: t.assign(date=t.date + pd.Timedelta(days=900)),
            {},
            "do not overlap.*2026-06-19",
        ),
        (lambda t: t.assign(date=t.date + pd.Timedelta(days=118)), {}, "Only 2 slow samples"),
        (lambda t: t.assign(date=np.arange(len(t))), {}, "one clock"),
        (lambda t: t[:3], {}, "At least 4 times"),
        (lambda t: t[["date"]], {}, "columns of numbers"),
        (lambda t: t, {"time": "when"}, "when"),
        (lambda t: t, {"window": "left"}, "No window"),
        (lambda t: t, {"ridge": -1}, "ridge"),
    ],
)
def test_bad_input_is_named(spoil, options, message):
    data = seawater()
    with pytest.raises(InputError, match=message):
        fuse(data.drivers, spoil(data.targets), **options)


@pytest.mark.parametrize(("fast", "related"), [("drivers", True), ("targets", False)])
def test_the_papers_models_score_well_only_on_real_drivers(fast, related):
    data = seawater(fast, steels=2, ratio=4, related=related)
    result = fuse(data.drivers, data.targets, compare=True)
    scores, each = result.comparison, result.compared
    misses = (each.predicted - each.measured).abs().groupby(each.model).mean()
    assert misses.to_dict() == pytest.approx(scores.mae.to_dict())
    assert scores.rows["index + IRVR"] == 106 and scores.rows["averaging + IRVR"] == 28
    assert (scores.mae <= scores.rmse).all()
    on_index = scores.r2.drop("averaging + IRVR")
    assert (on_index > 0.7).all() if related else (scores.r2 < 0.1).all()


@both_ways
@pytest.mark.parametrize("related", [True, False])
@pytest.mark.filterwarnings("error::RuntimeWarning")  # One warm start here overflows.
def test_targets_are_predicted_from_new_drivers(fast, related):
    data = seawater(fast, steels=2, slow_times=90, related=related)
    whole, split = fuse(data.drivers, data.targets), data.drivers.date.quantile(0.5)
    later = whole.slow[whole.slow.date > split]
    new = pd.DataFrame(
        [
            data.drivers[data.drivers.date.between(a, b)].iloc[:, 1:].mean()
            for a, b in zip(later.window_start, later.window_end, strict=True)
        ]
    )
    early = (table[table.date <= split] for table in (data.drivers, data.targets))
    result = fuse(*early, predict=new.iloc[:, ::-1])
    found, truth = result.predictions, later.steel_01_mv.to_numpy()
    explained = 1 - np.mean((found.steel_01_mv_predicted - truth) ** 2) / truth.var()
    assert explained > 0.9 if related else explained < 0.1
    assert np.mean((found.steel_01_mv_low < truth) & (truth < found.steel_01_mv_high)) > 0.75
    width = (found.steel_01_mv_high - found.steel_01_mv_low).mean()
    assert width < (2 if related else 10) * truth.std()
    # A calibrated 90 % interval is 3.3 root-mean-square errors wide.
    assert 2.5 < width / np.sqrt(np.mean((found.steel_01_mv_predicted - truth) ** 2)) < 5
    assert result.predict(new.assign(ph=np.nan)).steel_01_mv_low.isna().all()
    with pytest.raises(InputError, match='no column "ph"'):
        result.predict(new.drop(columns="ph"))
