"""How often the 90 % bounds of `lifetime` hold the truth, on simulated accelerated tests.

    python benchmarks/lifetime_coverage.py [RUNS] [FIRST_SEED]

The law is never given. Each case is run RUNS times, by default 20; the last row pools them.
"""

import sys

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.accelerated import accelerated_test

CASES = {
    "linear, 6 units, no stress": {"law": "linear", "units": 6, "celsius": (40,), "limit": 1.5},
    "power, no stress": {"law": "power", "units": 20, "celsius": (40,), "limit": 2.0},
    "linear, 9 units": {"law": "linear", "units": 9, "readings": 6},
    "linear, starts vary, 2 levels": {"law": "linear", "start_spread": 0.05, "celsius": (85, 125)},
    "linear, limit at 2 x the wear": {"law": "linear", "units": 30, "limit": 2.0},
    "square root, 3 readings": {"law": "square_root", "units": 30, "readings": 3},
    "power, 15 units": {"law": "power", "units": 15, "spread": 0.3, "energy": 0.5},
    "power, shapes vary, 90 units": {"law": "power", "units": 90, "bend_spread": 0.1},
    "asymptotic, shapes vary": {
        "law": "asymptotic",
        "units": 30,
        "bend_spread": 0.3,
        "spread": 0.1,
    },
    "exponential, relative noise": {"law": "exponential", "noise": 0.005, "relative_noise": 0.05},
    "logarithmic, noisy": {"law": "logarithmic", "units": 45, "noise": 0.06, "energy": 1.0},
    "destructive, square root": {
        "law": "square_root",
        "units": 72,
        "readings": 6,
        "destructive": True,
        "noise": 0,
        "start_spread": 0.06,
    },
    "destructive, linear": {
        "law": "linear",
        "units": 45,
        "readings": 5,
        "destructive": True,
        "noise": 0,
        "spread": 0,
        "start_spread": 0.05,
    },
}


def one_run(case, seed):
    test = accelerated_test(**case, seed=seed)
    population = wearcast.lifetime(test.readings, above=test.limit, use={"celsius": test.use})
    truth = test.lives[len(test.lives) // 10]
    life, low, high = population.quantiles([0.1]).iloc[0]
    energy = population.parameters.reindex(["activation_energy"]).iloc[0]
    held = energy["low"] <= test.energy <= energy["high"]
    return {
        "B10 held": low <= truth <= high,
        "too long": low > truth,
        "energy held": float(held) if population.use else np.nan,
        "log(B10 / truth)": np.log(life / truth),
        "log(high / low)": np.log(high / low),
        "right law": population.law == case["law"],
        "warned": bool(population.warnings),
    }


def main(runs=20, first=0):
    results = {
        name: pd.DataFrame(
            one_run(case, 1000 * at + seed) for seed in range(int(first), int(first) + int(runs))
        )
        for at, (name, case) in enumerate(CASES.items())
    }
    results["all"] = pd.concat(results.values())
    table = pd.DataFrame({name: rows.mean() for name, rows in results.items()}).T
    print(table.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
