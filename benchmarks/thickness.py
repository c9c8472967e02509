"""A plant's round on simulated registers: python benchmarks/thickness.py [OLD_SOURCE_FOLDER]

It counts the planted changes that are listed, and times a second round against a plain run. Given
the `src` folder of another version, it times that version's plain run too.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.plant import simulate_plant
from wearcast.simulate.thickness import simulate_register

SINCE, READ_ON, LOCATIONS = "2026-07-01", "2028-06-01", 3000
PLAIN_RUN = """
import sys, time, wearcast
wearcast.assess_thickness(wearcast.read(sys.argv[1]).head(200)).table
started = time.process_time()
wearcast.assess_thickness(sys.argv[1]).table
print(time.process_time() - started)
"""


def next_round(plant):
    """Every point read again, on its trend."""
    readings = plant.truth.index.to_frame(index=False).assign(Date=pd.Timestamp(READ_ON))
    return readings.assign(**{"Thickness (mm)": plant.read(readings.CML, readings.Point, READ_ON)})


def listed(seed, loss):
    """With so many mm more lost at one point of every tenth location."""
    plant = simulate_plant(120, seed)
    readings = next_round(plant)
    planted = readings.index % 40 == 0
    readings.loc[planted, "Thickness (mm)"] -= loss
    result = wearcast.assess_thickness([plant.register, readings], since=SINCE, as_of=READ_ON)
    changes, names = result.changes, set(readings["CML"][planted]) if loss else set()
    jumps = set(changes["asset"][changes["change"] == "rate jump"])
    others = changes[~changes["asset"].isin(names)]
    return {
        "extra loss (mm)": loss,
        "planted": len(names),
        "listed": len(jumps & names),
        "false jumps": len(jumps - names),
        "others due earlier": (others["change"] == "due earlier").sum(),
        "locations": 120,
    }


def seconds(*tables, **options):
    started = time.process_time()
    wearcast.assess_thickness(list(tables), **options).table  # noqa: B018
    return time.process_time() - started


def plain_run(path, source):
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    command = [sys.executable, "-c", PLAIN_RUN, str(path)]
    return float(subprocess.check_output(command, env=environment))


def main(old=None):
    rows = [listed(seed, loss) for seed in range(2) for loss in (0, 0.3, 0.6)]
    print(pd.DataFrame(rows).groupby("extra loss (mm)").sum().to_string())
    readings = simulate_register(LOCATIONS).readings
    new = readings["Date"] > readings["Date"].max() - np.timedelta64(90, "D")
    plain = seconds(readings)
    second = seconds(
        readings[~new], readings[new][["Location", "Date", "Thickness (mm)"]], since="2026-01-01"
    )
    print(f"{LOCATIONS} locations: {plain:.2f} s; a second round {second / plain:.2f} times that")
    if old:
        with tempfile.TemporaryDirectory() as folder:
            readings.to_csv(path := Path(folder, "register.csv"), index=False)
            ours, theirs = plain_run(path, None), plain_run(path, old)
        print(
            f"From a file: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f} times as fast"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
