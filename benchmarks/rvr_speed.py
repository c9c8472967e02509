"""RVR beside fastrvm, the fastest other RVM:  OMP_NUM_THREADS=1 python benchmarks/rvr_speed.py

Both get the same data, Gaussian kernel and intercept; the time is the whole of `fit`. Errors are
against the noise-free function. The last lines set our 100,000 rows against its 10,000.
"""

import resource
import time
import warnings
from functools import partial

import fastrvm
import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.regression import friedman1, friedman2, friedman3, sinc

GAMMAS = {sinc: 3.7, friedman1: 0.025, friedman2: 0.04, friedman3: 0.15}  # on z-scores
SEEDS_BY_SIZE = {30: 30, 200: 15, 1000: 5, 4000: 1}
RIVALS = {"wearcast": wearcast.RVR, "fastrvm": fastrvm.RVR}


def trial(who: str, problem, gamma: float, rows: int, seed: int) -> dict:
    X, y = problem(rows, seed=seed)
    test_X, test_y = problem(2000, noise=0, seed=10_000)
    X, test_X = ((each - test_X.mean(axis=0)) / test_X.std(axis=0) for each in (X, test_X))
    model, times = RIVALS[who](gamma=gamma, fit_intercept=True), []
    for _ in range(3 if rows <= 1000 else 1):
        start = time.process_time()
        model.fit(X, y)
        times.append(time.process_time() - start)
    error = np.sqrt(np.mean((model.predict(test_X) - test_y) ** 2))
    return {"seconds": min(times), "error": error, "vectors": len(model.relevance_)}


def cell(problem, rows: int) -> dict:
    """Our speed-up, and our error and vector count over fastrvm's, on the seeds it can fit."""
    runs: dict[str, list] = {"fastrvm": [], "wearcast": []}
    for seed in range(SEEDS_BY_SIZE[rows]):
        try:
            runs["fastrvm"].append(trial("fastrvm", problem, GAMMAS[problem], rows, seed))
        except (RuntimeError, ValueError):
            continue  # it fails when it keeps no vector
        runs["wearcast"].append(trial("wearcast", problem, GAMMAS[problem], rows, seed))
    theirs, ours = (pd.DataFrame(each).mean() for each in runs.values())
    ratios = {"speed-up": theirs.seconds / ours.seconds, **(ours / theirs)[["error", "vectors"]]}
    return {"problem": problem.__name__, "rows": rows, "seconds": ours.seconds, **ratios}


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)  # Friedman 3 has real spikes
    six_inputs = partial(friedman1, inputs=6)
    trial("wearcast", sinc, 1.0, 30, 0)  # loads the compiled code
    large = {"wearcast, 100,000 rows": trial("wearcast", six_inputs, 0.04, 100_000, 0)}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    large["fastrvm, 10,000 rows"] = trial("fastrvm", six_inputs, 0.04, 10_000, 0)
    table = pd.DataFrame([cell(problem, rows) for problem in GAMMAS for rows in SEEDS_BY_SIZE])
    print(table.to_string(index=False, float_format="{:.3g}".format))
    print(f"geometric mean speed-up: {np.exp(np.log(table['speed-up']).mean()):.1f}\n")
    print(pd.DataFrame(large).T.to_string(float_format="{:.3g}".format))
    print(f"wearcast's peak memory: {peak:.2f} GB")


if __name__ == "__main__":
    main()
