"""What drivers gain: the forecast loss with them over the loss without.

    python benchmarks/drivers.py [DATA_FOLDER] [--method auto] [--seeds 4]

The loss is the pinball loss of five quantiles of the held-back readings, each asset weighted
alike. "known" gives the future's drivers as a plan; "unknown" ends them at the last reading.
DATA_FOLDER holds coating_nist.slow.csv and coating_nist.fast.csv (Hong, Duan, Meeker, Stanley and
Gu). There each group in turn is cut, and learns from the other groups' whole records.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_cases import QUANTILES
from accuracy_scores import pinball

import wearcast
from wearcast.simulate.weathered import weathered_fleet

FLEETS = {
    "20 assets, own weather": {},
    "20 assets, shared weather": {"shared": True},
    "20 assets, 10 readings": {"readings": 10},
    "20 assets, noisy": {"noise": 0.03},
    "one asset": {"assets": 1, "readings": 48},
    "useless drivers": {"related": False},
    "useless, shared": {"related": False, "shared": True},
    "useless, one asset": {"related": False, "assets": 1, "readings": 48},
}

# Readings (asset, time, value, and `seen`) and drivers (time, and perhaps asset).
Question = tuple[pd.DataFrame, pd.DataFrame]


def simulated(options: dict, seeds: int) -> Iterator[Question]:
    for seed in range(seeds * (5 if options.get("assets") == 1 else 1)):
        fleet = weathered_fleet(seed=seed, **options)
        rows = fleet.readings.rename(columns={"date": "time", "loss_um": "value"})
        cut = rows.time.quantile(np.random.default_rng(seed).uniform(0.55, 0.75))
        yield rows.assign(seen=rows.time <= cut), fleet.drivers.rename(columns={"date": "time"})


def coating(folder: Path) -> Iterator[Question]:
    rows, weather = (
        pd.read_csv(folder / f"coating_nist.{rate}.csv").rename(columns={"unit": "asset"})
        for rate in ("slow", "fast")
    )
    weather = weather.rename(columns={"value": "uv_dose"})
    share = rows.time / rows.groupby("group").time.transform("max")
    for group in rows.group.unique():
        for cut in (0.4, 0.65):
            yield rows.assign(seen=(rows.group != group) | (share <= cut)), weather


def until_last_reading(seen: pd.DataFrame, drivers: pd.DataFrame) -> pd.DataFrame:
    if "asset" not in drivers:
        return drivers[drivers.time <= seen.time.max()]
    return drivers[drivers.time <= drivers.asset.map(seen.groupby("asset").time.max())]


def scores(rows: pd.DataFrame, drivers: pd.DataFrame | None, method: str) -> pd.DataFrame:
    """Each held-back asset's loss, and how often its 90 % band held."""
    seen, held = rows.loc[rows.seen, ["asset", "time", "value"]], rows[~rows.seen]
    result = wearcast.assess(
        seen, asset="asset", time="time", value="value", drivers=drivers, method=method
    )
    truth, band = held.value.to_numpy(), result.predict(held, QUANTILES)
    loss, holds = pinball(truth, band), (band[:, 0] <= truth) & (truth <= band[:, -1])
    return pd.DataFrame({"loss": loss, "holds": holds}).groupby(held.asset.to_numpy()).mean()


def compare(questions: Iterator[Question], method: str) -> dict[str, float]:
    runs = []
    for rows, drivers in questions:
        past = until_last_reading(rows[rows.seen], drivers)
        ways = {"none": None, "known": drivers, "unknown": past}
        runs.append(pd.concat({k: scores(rows, d, method) for k, d in ways.items()}, axis=1))
    mean = pd.concat(runs).mean()
    return {
        "loss without": mean["none", "loss"],
        **{
            f"ratio, {way}": mean[way, "loss"] / mean["none", "loss"]
            for way in ("known", "unknown")
        },
        **{f"holds, {way}": mean[way, "holds"] for way in ways},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seeds", type=int, default=4)
    args = parser.parse_args()
    cases = {name: simulated(options, args.seeds) for name, options in FLEETS.items() if args.seeds}
    if args.folder:
        cases["NIST coating (measured)"] = coating(args.folder)
    table = pd.DataFrame({name: compare(case, args.method) for name, case in cases.items()}).T
    print(table.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
