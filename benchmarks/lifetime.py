"""`lifetime` against published values, against surpyval for speed, and as the units grow.

    python benchmarks/lifetime.py [DATA_FOLDER]

DATA_FOLDER holds accelerated/device_b.csv, accelerated/adhesive_bond_b.csv and
records/gaas_laser.csv. Device-B was simulated by its authors. Times are CPU seconds.
"""

import sys
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.accelerated import accelerated_test

KELVIN_PER_EV = 11_604.518


def references(device, bond, lasers):
    found = wearcast.lifetime(device, below=-0.5, use={"celsius": 80})
    p = found.parameters["estimate"]
    yield "Device-B, energy (eV)", p["activation_energy"], 0.667
    yield "Device-B, plateau (dB)", p["plateau"], -1.42
    yield "Device-B, median (h)", found.quantiles([0.5])["life"].item(), 184_000
    yield "Device-B, % failed", 100 * found.probability_before([130_000]).iloc[0, 0], 14
    options = {"below": 40, "use": {"celsius": 50}}
    p = wearcast.lifetime(bond, **options).parameters["estimate"]
    yield "Bond B, any law, energy (eV)", p["activation_energy"], 1.273
    p = wearcast.lifetime(bond, law="square_root", scale="log", **options).parameters["estimate"]
    yield "Bond B, its own law, energy (eV)", p["activation_energy"], 1.273
    yield "Bond B, its own law, intercept", p["start"], 4.471
    yield "Bond B, its own law, slope per √week", p["F"] * np.sqrt(168), -0.1025
    yield "Bond B, its own law, scatter", p["start_sd"], 0.158
    b10, median = wearcast.lifetime(lasers, above=10).quantiles([0.1, 0.5])["life"]
    yield "Lasers, B10 (h)", b10, 3840
    yield "Lasers, median (h)", median, 4990


def seconds(work, repeats=3):
    """The quickest of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def race(name, table, limit, age, use, laws):
    """Each fits the data and bounds the share failed by `age`. surpyval's analytic bounds treat
    each unit's extrapolated life as data; its bootstrap is timed on 10 of its default 200 draws."""
    from surpyval import LogNormal
    from surpyval.degradation import DegradationAnalysis

    options = {"above" if limit > 0 else "below": limit, "use": use and {"celsius": use}}
    stress = {"Z": KELVIN_PER_EV / (table[["celsius"]].to_numpy() + 273.15)} if use else {}
    at = {"Z": [KELVIN_PER_EV / (use + 273.15)]} if use else {}
    columns = {"asset": "unit", "time": "time", "value": "value"}

    def ours():
        wearcast.lifetime(table, **columns, **options, law=laws[0]).probability_before([age])

    def theirs():
        x, y, unit = table["time"], table["value"], table["unit"]
        return DegradationAnalysis.fit(x, y, unit, limit, laws[1], LogNormal, **stress)

    own, model, fitting = seconds(ours), theirs(), seconds(theirs, 1)
    analytic = fitting + seconds(lambda: model.cb([age], **at), 2)
    bootstrap = fitting + 20 * seconds(
        lambda: model.cb([age], **at, method="bootstrap", n_boot=10), 1
    )
    return name, laws[0], own, analytic / own, bootstrap / own


def main(folder=None):
    simulated = accelerated_test("linear", 150, celsius=(105, 115, 125)).readings
    races = [
        ("simulated", simulated.rename(columns={"hours": "time"}), 0.8, 1e5, 40, ("linear",) * 2)
    ]
    if folder:
        names = ("accelerated/device_b", "accelerated/adhesive_bond_b", "records/gaas_laser")
        device, bond, lasers = (pd.read_csv(Path(folder, f"{name}.csv")) for name in names)
        table = pd.DataFrame(references(device, bond, lasers), columns=["", "ours", "reference"])
        table["off by %"] = 100 * (table["ours"] / table["reference"] - 1)
        print(table.to_string(index=False, float_format="{:.5g}".format), end="\n\n")
        for law, path in (("asymptotic", "offset-exponential"), ("auto", "best")):
            races.append(("Device-B", device, -0.5, 130_000, 80, (law, path)))
        for law, path in (("linear", "linear"), ("auto", "best")):
            races.append(("lasers", lasers, 10, 4000, None, (law, path)))
    if find_spec("surpyval"):
        warnings.simplefilter("ignore")
        columns = ["data", "law", "seconds", "× surpyval, analytic", "× surpyval, bootstrap"]
        table = pd.DataFrame([race(*each) for each in races], columns=columns)
        print(table.to_string(index=False, float_format="{:.3g}".format), end="\n\n")
    for units in (100, 1000, 10_000):
        test = accelerated_test("power", units, bend_spread=0.1)
        options = {"above": test.limit, "use": {"celsius": test.use}}
        taken = seconds(lambda t=test, o=options: wearcast.lifetime(t.readings, **o), 1)
        print(f"{units:>6,} units, every law: {taken:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
