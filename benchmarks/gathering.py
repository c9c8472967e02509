"""How long it takes to turn a simulated table of 300,000 readings into assets, in CPU seconds.

python benchmarks/gathering.py
"""

import time

import numpy as np
import pandas as pd

from wearcast.tables.schema.gathering import gather

ASSETS, READINGS = 10_000, 30


def register() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    asset, age = np.divmod(np.arange(ASSETS * READINGS), READINGS)
    return pd.DataFrame(
        {
            "CML": np.char.add("CML-", asset.astype(str)),
            "Date": pd.Timestamp("2000-01-01") + pd.to_timedelta(180 * age, "D"),
            "Thickness (mm)": 12 - 0.1 * age + rng.normal(0, 0.05, len(age)),
            "t_min (mm)": 6.0,
            "Temperature": 20.0 + asset % 100,
        }
    )


def seconds(source: object) -> float:
    """The least of five runs."""
    spent = []
    for _ in range(5):
        start = time.process_time()
        gather(source)
        spent.append(time.process_time() - start)
    return min(spent)


def main() -> None:
    long = register()
    asset = np.arange(len(long)) // READINGS
    last = long["Date"] == long["Date"].max()
    cases = {
        "a row per reading": long,
        "the rows shuffled": long.sample(frac=1, random_state=0),
        "four points to a location": long.assign(
            CML=np.char.add("CML-", (asset // 4).astype(str)), Position=90 * (asset % 4)
        ),
        "a register and its last round": [long[~last], long[last].iloc[:, :3]],
    }
    for name, source in cases.items():
        print(f"{name:32}{seconds(source):6.3f} s")


if __name__ == "__main__":
    main()
