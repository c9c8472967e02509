"""RVRCV's line search beside GridSearchCV over fastrvm, on the same widths and folds.

    OMP_NUM_THREADS=1 python benchmarks/rvr_line_search.py

Each time is the whole of `fit`, with the final refit. Errors are against the noise-free function.
"""

import time
import warnings

import fastrvm
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold

import wearcast
from wearcast.rvm.tuning.cross_validation import LU_WIDTHS
from wearcast.simulate.regression import friedman1, friedman2, sinc

SIZES = (30, 100, 300)


def race(problem, rows: int) -> dict:
    X, y = problem(rows, seed=0)
    test_X, test_y = problem(2000, noise=0, seed=1)
    X, test_X = ((each - X.mean(axis=0)) / X.std(axis=0) for each in (X, test_X))
    folds = KFold(5, shuffle=True, random_state=0)
    rivals = {
        "ours": wearcast.RVRCV(search="line", cv=folds),
        "theirs": GridSearchCV(
            fastrvm.RVR(fit_intercept=True),
            {"gamma": [1 / (2 * width**2) for width in LU_WIDTHS]},
            scoring="neg_mean_squared_error",
            cv=folds,
        ),
    }
    found = {"problem": problem.__name__, "rows": rows}
    for who, model in rivals.items():
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):  # fastrvm fails when it keeps no vector
            model.fit(X, y)
        found[f"{who} s"] = time.process_time() - start
        found[f"{who} RMSE"] = np.sqrt(np.mean((model.predict(test_X) - test_y) ** 2))
    return found | {"speed-up": found["theirs s"] / found["ours s"]}


def main() -> None:
    race(sinc, 30)  # loads the compiled code
    problems = (sinc, friedman1, friedman2)
    table = pd.DataFrame([race(problem, rows) for problem in problems for rows in SIZES])
    print(table.to_string(index=False, float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
