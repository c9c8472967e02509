"""Calibration intervals on simulated fleets, against the best single interval, and their speed.

    python benchmarks/calibration.py [FIRST_SEED]

"In tolerance" is the true mean chance at the due dates, for a target of 95 %. The workloads are
calibrations a year over those of the longest single interval at which 95 % of the fleet is in
tolerance, which is found from the truth. "Ideal" gives every instrument its own true 95 % interval,
within the same step.
"""

import sys
import time

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.calibrations import TOLERANCE, instruments

WALK, STILL = {"rate": 0, "walk": 0.15, "spread": 0.5}, {"rate": 0, "scatter": 0.1}
CASES = {
    "steady, rates differ": {"rate": 0.15},
    "steady, faster": {"rate": 0.3},
    "steady, alike": {"rate": 0.35, "spread": 0},
    "steady, a few bad": {"rate": 0.2, "spread": 0.3, "bad": 0.08},
    "steady, 2 calibrations": {"rate": 0.15, "calibrations": 2},
    "steady, seldom adjusted": {"rate": 0.15, "adjust_above": 0.5},
    "steady and walking": {"rate": 0.15, "walk": 0.05},
    "fast and walking, a few bad": {"rate": 0.4, "walk": 0.1, "spread": 0.3, "bad": 0.05},
    "steady, fleets of 10": {"rate": 0.15, "count": 10},
    "random walk": WALK,
    "random walk, alike": WALK | {"walk": 0.25, "spread": 0},
    "random walk, faster": WALK | {"walk": 0.35, "spread": 0.3},
    "random walk, a few bad": WALK | {"spread": 0, "bad": 0.08},
    "random walk, 2 calibrations": WALK | {"calibrations": 2},
    "random walk, seldom adjusted": WALK | {"adjust_above": 0.5},
    "random walk, fleets of 10": WALK | {"count": 10},
    "no drift": STILL,
    "no drift, chasing the scatter": STILL | {"scatter": 0.15, "chase": True},
    "no drift, a few bad": STILL | {"bad": 0.05, "adjust_above": 0.5},
}
DAYS = np.arange(15, 3650, 5)[:, None]


def one_fleet(case, seed):
    fleet = instruments(**{"count": 400} | case, seed=seed)
    rows = wearcast.assess_calibration(fleet.records).table.set_index("asset").loc[fleet.names]
    days, chances = rows["interval_days"].to_numpy(), fleet.in_tolerance(DAYS)
    single = DAYS[max(np.cumprod(chances.mean(axis=1) >= 0.95).sum() - 1, 0), 0]
    ideal = DAYS[np.maximum(np.cumprod(chances >= 0.95, axis=0).sum(axis=0) - 1, 0), 0]
    return {
        "in tolerance": fleet.in_tolerance(days).mean(),
        "single (days)": single,
        "workload": (single / days).mean(),
        "ideal": (single / np.minimum(ideal, 2 * rows["present_interval_days"])).mean(),
        "over-adjusted": rows["over_adjusted"].mean(),
    }


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main(first=0):
    table = {}
    for name, case in CASES.items():
        seeds = range(int(first), int(first) + (30 if "count" in case else 3))
        table[name] = pd.DataFrame(one_fleet(case, seed) for seed in seeds).mean()
    print(pd.DataFrame(table).T.to_string(float_format="{:.3f}".format))
    records = instruments(10_000).records
    columns = {"asset": "Tag", "time": "Date", "value": "As found", "above": TOLERANCE}
    wearcast.assess(records[:60], **columns)
    ours = seconds(lambda: wearcast.assess_calibration(records).table)
    theirs = seconds(lambda: wearcast.assess(records, **columns).table)
    print(f"\n10,000 instruments: {ours:.2f} s of CPU, against {theirs:.2f} s in assess")


if __name__ == "__main__":
    main(*sys.argv[1:])
