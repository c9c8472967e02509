"""Are twelve simulated exchangers ranked as their true savings are?

python benchmarks/exchangers.py
"""

import time

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.exchanger import simulate_exchangers

WAIT = 60  # Days from the last row to the stop.


def plant_row(seed):
    plant = simulate_exchangers(12, seed, hours=3)
    stop = plant.readings["Timestamp"].iloc[-1] + pd.Timedelta(days=WAIT)
    started = time.process_time()
    table = wearcast.assess_fouling(plant.readings, plant.exchangers, stop=stop).table
    seconds = time.process_time() - started
    truth = pd.Series([plant.truth[name].saving(WAIT) for name in table["asset"]])
    # The true lead of each exchanger over each one ranked below it.
    gaps = np.subtract.outer(truth.to_numpy(), truth.to_numpy())[np.triu_indices(12, 1)]
    return {
        "rank correlation": truth.corr(table["saving"], method="spearman"),
        "pairs wrong, of 66": int((gaps < 0).sum()),
        "worst, of the range": max(-gaps.min(), 0) / np.ptp(truth),
        "mean error, of the range": (table["saving"] - truth).mean() / np.ptp(truth),
        "interval holds": truth.between(table["saving_low"], table["saving_high"]).mean(),
        "seconds": seconds,
    }


if __name__ == "__main__":
    print(pd.DataFrame(map(plant_row, range(6))).round(3).to_string())
