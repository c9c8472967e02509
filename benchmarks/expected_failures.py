"""How often the 90 % interval on a fleet's count of failures holds the true count.

    python benchmarks/expected_failures.py [FLEETS] [FIRST_SEED]

Each simulated fleet is cut short and assessed, with the limit put where a tenth to two thirds of it
will have failed by the end. The count is checked then and halfway there. "Independent" is what the
interval would hold if the assets' forecasts erred independently.
"""

import sys

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.fleets import KINDS, fleet

SIZES = (10, 30, 100)


def forecasts(kind, size, seed):
    """The assessment, the times to check, and the true counts by then."""
    rng, table = np.random.default_rng([seed, size]), fleet(kind, size, seed=seed)
    truth = table.pivot(index="time", columns="asset", values="truth")
    sign = np.sign(truth.iloc[-1].mean() - truth.iloc[0].mean())
    # Half the fleets are all of one age. In the others, some assets are younger and some older.
    cuts = rng.uniform(40, 70) + rng.uniform(-15, 15, size) * (seed % 2)
    seen = table[table["time"] <= table["asset"].map(pd.Series(cuts, truth.columns))]
    pilot = fleet(kind, 200, seed=seed + 10_000).query("time == 100")["truth"]
    limit = sign * np.quantile(sign * pilot, rng.uniform(1 / 3, 0.9))
    times = [truth.index[truth.index.searchsorted((cuts.max() + 100) / 2)], 100.0]
    counts = ((sign * truth).cummax() >= sign * limit).sum(axis=1)[times].to_numpy()
    side = {"above" if sign > 0 else "below": limit}
    return wearcast.assess(seen[["asset", "time", "value"]], **side), times, counts


def scores(kind, size, seed):
    result, times, counts = forecasts(kind, size, seed)
    found, rng = result.expected_failures(times), np.random.default_rng(seed)
    for time, count, (expected, low, high) in zip(times, counts, found.to_numpy(), strict=True):
        draws = (rng.random((1000, size)) < result.probability_before(time).to_numpy()).sum(axis=1)
        plain = np.quantile(draws, [0.05, 0.95], method="inverted_cdf")
        yield {
            "kind": kind,
            "assets": size,
            "held": low <= count <= high,
            "too many": count > high,
            "independent": plain[0] <= count <= plain[1],
            "width / assets": (high - low) / size,
            "error / assets": (expected - count) / size,
        }


def main(fleets=4, first=0):
    seeds = range(int(first), int(first) + int(fleets))
    rows = [
        r for kind in KINDS for size in SIZES for seed in seeds for r in scores(kind, size, seed)
    ]
    table = pd.DataFrame(rows).assign(all="all")
    for key in ("kind", "assets", "all"):
        means = table.groupby(key)[list(table)[2:-1]].mean()
        print(means.to_string(float_format="{:.2f}".format), end="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
