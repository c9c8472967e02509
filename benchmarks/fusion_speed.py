"""The composite index: the exact solution beside the paper's search, and growth with the rows.

python benchmarks/fusion_speed.py
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import wearcast
from wearcast.fusion.index import Pairs, fit_index, solve_by_beetle, solve_exactly
from wearcast.simulate.dual_rate import seawater


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def solvers(problems: int = 100) -> pd.DataFrame:
    """Pure noise at the paper's size, which has the most local maxima: 14 rows, 6 by 14 columns."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(problems):
        pairs = Pairs(rng.normal(size=(14, 6)), rng.normal(size=(14, 14)), np.ones(14))
        fits = [partial(fit_index, pairs, solver, 0) for solver in (solve_exactly, solve_by_beetle)]
        exact, beetle = (np.abs(fit().correlations).mean() for fit in fits)
        times = [1e3 * seconds(fit, 2) for fit in fits]
        rows.append((exact - beetle, *times, times[1] / times[0]))
    columns = ["exact J less the search's", "exact ms", "search ms", "times faster"]
    return pd.DataFrame(rows, columns=columns).agg(["min", "median", "max"])


def growth() -> pd.DataFrame:
    """Seconds for the whole of `fuse`, with 6 drivers, 14 targets and a slow sample in 100."""
    table = {}
    for rows in (10_000, 100_000, 1_000_000):
        for fast in ("drivers", "targets"):
            data = seawater(fast, slow_times=rows // 100 + 1, ratio=100, step="1min")
            work = partial(wearcast.fuse, data.drivers, data.targets)
            table[rows, f"fast {fast}"] = seconds(work, 2)
    return pd.Series(table).unstack().rename_axis("fast rows")


def main() -> None:
    for table in (solvers(), growth()):
        print(table.to_string(float_format="{:.3g}".format), end="\n\n")


if __name__ == "__main__":
    main()
