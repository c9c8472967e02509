"""Simulated walls that were replaced once, with nothing in the table to say so."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

NOMINAL, REQUIRED = 10.0, 6.0


@dataclass(frozen=True)
class ReplacedWalls:
    """`readings` has the columns `asset`, `time` (years) and `value` (mm). `truth` is indexed by
    asset: when it was `replaced` (NaN if never), the `readings_since`, and its remaining `life`."""

    readings: pd.DataFrame
    truth: pd.DataFrame


def replaced_walls(
    assets: int = 100, share: float = 0.5, noise: float = 0.12, since: int = 2, seed: int = 0
) -> ReplacedWalls:
    """Walls that thin steadily from NOMINAL toward REQUIRED, read every two years or so.

    That `share` of them was replaced, at least `since` readings before the record's end.
    """
    rng, frames, truth = np.random.default_rng(seed), [], {}
    for number in range(assets):
        name, count = f"W{number + 1:03}", rng.integers(6, 13)
        time, rate = np.cumsum(rng.uniform(1.5, 2.5, count)), 0.1 * rng.lognormal(0, 0.3)
        age, replaced, first = time.copy(), np.nan, 0
        if rng.random() < share:
            first = int(rng.integers(3, count - since + 1))
            replaced = rng.uniform(time[first - 1], time[first])
            age[first:] -= replaced
        wall = NOMINAL - rate * age
        frames.append(pd.DataFrame({"asset": name, "time": time, "value": rng.normal(wall, noise)}))
        truth[name] = (replaced, count - first, max(wall[-1] - REQUIRED, 0) / rate)
    columns = ["replaced", "readings_since", "life"]
    return ReplacedWalls(
        pd.concat(frames, ignore_index=True),
        pd.DataFrame.from_dict(truth, "index", columns=columns),
    )
