"""Lives from many sensors:  OMP_NUM_THREADS=1 python benchmarks/health.py [FOLDER]

The first table is on simulated pumps. FOLDER may hold NASA's simulated C-MAPSS engines (Saxena,
Goebel, Simon and Eklund, 2008) as engines_train.csv, engines_test.csv and engines_test_lives.csv.
By custom their lives are capped at 125 cycles for scoring; wearcast is not told of the cap.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold

import wearcast
from wearcast.simulate.pumps import pumps

CAP, BAND = 125, (0.05, 0.5, 0.95)
FLEETS = {
    "varying load, 2 faults": {"failed": 40},
    "4 set loads, 3 faults": {"failed": 60, "duty": "modes", "faults": 3},
    "late warning": {"failed": 40, "wear_share": 0.2},
    "12 readings a life": {"failed": 30, "step": 50},
    "30 % blanks": {"failed": 40, "blanks": 0.3},
    "12 failures": {"failed": 12, "duty": "steady", "faults": 1},
    "6 failures": {"failed": 6},
}


def scores(result, truth: pd.Series, cap: float) -> dict:
    low, median, high = result.life_quantiles(BAND).loc[truth.index].to_numpy().T
    error = np.minimum(median, cap) - np.minimum(truth, cap)
    return {
        "capped RMSE": np.sqrt(np.mean(error**2)),
        "held": np.mean((low <= truth) & (truth <= high)),
        "failed earlier": np.mean(truth < low),
        "own record held": result.track_record.coverage,
        "error / age alone": result.track_record.error_ratio,
    }


def simulated(settings: dict) -> pd.Series:
    fleets = [pumps(running=80, seed=seed, **settings) for seed in range(100, 106)]
    each = [scores(wearcast.assess_health(t, failed=f), truth, 375) for t, f, truth in fleets]
    return pd.DataFrame(each).mean()


def disguised(table: pd.DataFrame) -> pd.DataFrame:
    """The columns renamed, rescaled, shuffled and padded with 30 of noise and 5 random walks."""
    rng, values = np.random.default_rng(0), table.iloc[:, 2:].to_numpy()
    walks = (
        pd.DataFrame(rng.normal(size=(len(table), 5))).groupby(table["unit"].to_numpy()).cumsum()
    )
    values = np.hstack([values, rng.normal(size=(len(table), 30)), walks])
    count = values.shape[1]
    values = values * rng.choice([-1, 1], count) * 10 ** rng.uniform(-3, 3, count)
    columns = {f"x{at}": column for at, column in enumerate(rng.permutation(values.T))}
    return table[["unit", "cycle"]].assign(**columns)


def boosting_seconds(train: pd.DataFrame) -> float:
    """Five-fold cross-validation of three quantile models, on age and the smoothed sensors."""
    sensors = train.iloc[:, 2:].loc[:, lambda frame: frame.nunique() > 2]
    smoothed = sensors.groupby(train["unit"]).transform(lambda own: own.ewm(span=20).mean())
    X = np.column_stack([train["cycle"], smoothed])
    y = np.minimum(train.groupby("unit")["cycle"].transform("max") - train["cycle"], CAP).to_numpy()
    start = time.process_time()
    for fit, test in GroupKFold(5).split(X, y, train["unit"]):
        for quantile in BAND:
            model = HistGradientBoostingRegressor(loss="quantile", quantile=quantile)
            model.fit(X[fit], y[fit]).predict(X[test])
    return time.process_time() - start


def engines(folder: Path) -> None:
    train, test, lives = (
        pd.read_csv(folder / f"engines_{name}.csv") for name in ("train", "test", "test_lives")
    )
    table = pd.concat([train, test.assign(unit=test["unit"] + 1000)], ignore_index=True)
    truth, rows = lives.set_index(lives["unit"] + 1000)["life"], {}
    for name, version in {"as given": table, "disguised": disguised(table)}.items():
        start = time.process_time()
        result = wearcast.assess_health(
            version, asset="unit", time="cycle", failed=set(train["unit"])
        )
        rows[name] = {"CPU seconds": time.process_time() - start} | scores(result, truth, CAP)
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format))
    seconds = boosting_seconds(train)
    print(f"Boosting: {seconds:.1f} s, {seconds / rows['as given']['CPU seconds']:.1f} times ours")


def main() -> None:
    table = pd.DataFrame({name: simulated(settings) for name, settings in FLEETS.items()}).T
    print(table.to_string(float_format="{:.3g}".format), end="\n\n")
    if sys.argv[1:]:
        engines(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
