"""`assess` on many assets and on many readings, beside statsforecast.

    python benchmarks/fleet_speed.py [PEER_PYTHON] [--assets 10000] [--large]

PEER_PYTHON is an interpreter that has statsforecast, which needs an environment of its own. Our
time covers the table, with life, and a 90 % band ten readings ahead; `auto` also runs its track
record. The peers give the band alone, from evenly spaced readings; ours are unevenly spaced.
"""

import argparse
import os
import resource
import subprocess
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.fleets import KINDS, fleet

PEER = """
import sys, time, numpy as np
from statsforecast import models
model, series = getattr(models, sys.argv[1])(), np.loadtxt(sys.stdin)
model.forecast(series[0], 10, level=[90])
start = time.process_time()
for values in series:
    model.forecast(values, 10, level=[90])
print((time.process_time() - start) / len(series))
"""


def mixed_fleet(assets: int, readings: int) -> pd.DataFrame:
    """Every kind of simulated wear, a group each, read at uneven times."""
    each, rng = -(-assets // len(KINDS)), np.random.default_rng(0)
    parts = [fleet(kind, each, readings, seed=7).assign(group=kind) for kind in KINDS]
    table = pd.concat(parts, ignore_index=True)[: assets * readings]
    asset = np.arange(len(table)) // readings
    first = table["value"].groupby(asset).transform("first")
    return pd.DataFrame(
        {
            "asset": asset,
            "group": table["group"],
            "time": table["time"] + rng.uniform(0, 50 / readings, len(table)),
            "value": (table["value"] - first)
            * np.where(table["group"].isin(["knee", "lamp"]), -1, 1),
        }
    )


def seconds(table: pd.DataFrame, method: str, n_jobs: int = 1) -> tuple[float, float]:
    """For the table alone, and with the bands."""
    names = table["asset"].unique()
    at = pd.DataFrame(
        {"asset": names.repeat(10), "time": np.tile(np.linspace(105, 135, 10), len(names))}
    )
    start = time.perf_counter()
    result = wearcast.assess(
        table,
        asset="asset",
        time="time",
        value="value",
        group="group",
        above=3,
        method=method,
        n_jobs=n_jobs,
    )
    str(result if method == "auto" else result.table)
    middle = time.perf_counter()
    result.predict(at)
    return middle - start, time.perf_counter() - start


def peer_seconds(python: str, model: str, table: pd.DataFrame, count: int) -> float:
    series = table["value"].to_numpy().reshape(-1, 30)
    text = "\n".join(" ".join(map(str, row)) for row in series[:: max(len(series) // count, 1)])
    ran = subprocess.run(
        [python, "-c", PEER, model], input=text, text=True, capture_output=True, check=True
    )
    return float(ran.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", nargs="?")
    parser.add_argument("--assets", type=int, default=10_000)
    parser.add_argument("--large", action="store_true", help="also run 100,000 assets")
    args = parser.parse_args()
    table, tenth = mixed_fleet(args.assets, 30), mixed_fleet(args.assets // 10, 30)
    theirs = args.peer and peer_seconds(args.peer, "AutoETS", table, 1000)
    for method in ("auto", "kalman"):
        seconds(mixed_fleet(60, 30), method)
        lives, whole = seconds(table, method)
        each = whole / args.assets
        print(f"{method}: {1e3 * each:.2f} ms an asset, {lives / whole:.0%} of it for the table")
        if args.peer:
            print(
                f"  AutoETS: {1e3 * theirs:.2f} ms a series; we are {theirs / each:.1f} x as fast"
            )
        small = seconds(tenth, method)[1]
        longer = seconds(mixed_fleet(args.assets // 10, 300), method)[1]
        print(
            f"  ten times the assets: {whole / small:.1f} x; the readings: {longer / small:.1f} x"
        )
        print(f"  two cores: {whole / seconds(table, method, 2)[1]:.2f} x one")
    print(f"a million readings: {seconds(mixed_fleet(1, 1_000_000), 'auto')[1]:.1f} s")
    if args.large:
        print(f"100,000 assets: {seconds(mixed_fleet(100_000, 30), 'auto')[1]:.0f} s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
