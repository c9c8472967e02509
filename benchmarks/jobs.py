"""The two jobs on simulated data with known truth: python benchmarks/jobs.py [seeds]"""

import sys
import time

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.exchanger import simulate_historian
from wearcast.simulate.thickness import simulate_register

YEARS = 5
SHARES = (0.05, 0.1, 0.15, 0.2)


def register_table(seed, shift=0.0):
    """One register's results beside its truth. `shift` is an offset in the last survey, in mm."""
    register = simulate_register(300, seed)
    readings = register.readings
    last = readings["Date"] > readings["Date"].max() - pd.Timedelta(days=90)
    readings.loc[last, "Thickness (mm)"] += shift
    started = time.process_time()
    table = wearcast.assess_thickness(readings).table
    table = table.assign(seed=seed, seconds=time.process_time() - started)
    return table.join(register.truth[["kind", "life"]], on="asset")


def coverage(table):
    """A life beyond the horizon is infinite, so an interval that starts there is left out."""
    table = table[np.isfinite(table["life_low"])]
    table = table.assign(
        held=table["life"].between(table["life_low_years"], table["life_high_years"]),
        too_late=table["life"] < table["life_low_years"],
        ours_over_truth=table["life_median_years"] / table["life"],
        rule_over_truth=table["rule_life_years"] / table["life"],
        speed_up_flagged=table["remeasure"].str.contains("speed-up"),
        to_remeasure=table["remeasure"] != "",
    )
    means = dict.fromkeys(["held", "too_late", "speed_up_flagged", "to_remeasure"], "mean")
    medians = dict.fromkeys(["ours_over_truth", "rule_over_truth"], "median")
    return pd.concat([table, table.assign(kind="all")]).groupby("kind").agg(means | medians)


def ranking(table):
    """Of the locations that reach their limit within five years, how many each list finds."""
    soon = table["life"] < YEARS
    orders = {"ours": "rank", "rule's life": "rule_life_years", "rule's date": "rule_date"}
    places = {name: table.groupby("seed")[by].rank(method="average") for name, by in orders.items()}
    return pd.DataFrame(
        {
            f"top {share:.0%}": {n: (soon & (p <= 300 * share)).sum() for n, p in places.items()}
            for share in SHARES
        }
    ).assign(of=soon.sum())


def exchanger_row(seed, **options):
    history = simulate_historian(seed=seed, **options)
    started = time.process_time()
    result = wearcast.assess_fouling(history.readings, history.exchanger)
    seconds, truth, plan = time.process_time() - started, history.resistance[-1], result.cleaning
    starts = result.cycles["start"].to_numpy()[1:]
    near = np.abs(starts[:, None] - history.cleanings.to_numpy()) < np.timedelta64(2, "D")
    return {
        "last Rf error": result.table["estimate"].iloc[0] / truth - 1,
        "textbook error": result.resistance["rf_uncorrected"].tail(24).median() / truth - 1,
        "cleanings found": f"{near.any(axis=0).sum()}/{len(history.cleanings)}",
        "false": int((~near.any(axis=1)).sum()),
        "meter": result.biased_meter,
        "true run": history.best_run,
        "window": f"{plan.earliest:.0f}-{plan.latest:.0f}",
        "holds": plan.earliest <= history.best_run <= plan.latest,
        "seconds": seconds,
    }


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}")


def main(seeds=5):
    table = pd.concat(map(register_table, range(seeds)), ignore_index=True)
    show("90 % life intervals", coverage(table))
    show(f"Locations found that reach their limit within {YEARS} years", ranking(table))
    later = (table["due_date"] > table["rule_date"]).sum()
    print(
        f"\nDue later than the rule: {later}. Seconds a register: {table['seconds'].median():.2f}"
    )
    shifted = pd.concat([register_table(seed, -0.4) for seed in range(seeds)], ignore_index=True)
    show("With the last survey 0.4 mm low", coverage(shifted))
    faults = {
        "cold meter 4 % high": {},
        "cold meter 4 % low": {"cold_meter": 0.96},
        "hot meter 4 % high": {"cold_meter": 1.0, "hot_meter": 1.04},
        "a low plateau": {"plateau": 5e-5, "time_constant": 30.0, "cold_meter": 1.0},
    }
    for name, options in faults.items():
        rows = [exchanger_row(seed, **options) for seed in range(seeds)]
        show(f"Two years of hourly tags, {name}", pd.DataFrame(rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
