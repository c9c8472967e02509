"""Tipping's table for sinc and Friedman 1-3:  python benchmarks/rvr_tipping.py [repetitions]

One Gaussian width is chosen by five-fold cross-validation, as in "Sparse Bayesian Learning and
the Relevance Vector Machine" (2001). Errors are against 1,000 noise-free points: RMSE for sinc
and MSE for the others. The last row has a width for each input.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import wearcast
from wearcast.simulate.regression import friedman1, friedman2, friedman3, sinc

ONE_WIDTH = wearcast.RVRCV(widths=2 ** np.arange(-2, 4.1, 0.5), robust=False)
# name, problem, rows, model, power of the MSE, Tipping's error and vectors
TABLE = [
    ("sinc, Gaussian noise", sinc, 100, ONE_WIDTH, 0.5, 0.0326, 6.7),
    ("sinc, uniform noise", partial(sinc, uniform=True), 100, ONE_WIDTH, 0.5, 0.0187, 7.0),
    ("Friedman 1", friedman1, 240, ONE_WIDTH, 1, 2.80, 59.4),
    ("Friedman 2", friedman2, 240, ONE_WIDTH, 1, 3505, 6.9),
    ("Friedman 3", friedman3, 240, ONE_WIDTH, 1, 0.0164, 11.5),
    ("Friedman 1, per input", friedman1, 240, wearcast.RVRCV(), 1, 0.27, 11.5),
]


def main(repetitions: int = 100) -> None:
    lines = []
    for name, problem, rows, model, power, his_error, his_vectors in TABLE:
        test_X, test_y = problem(1000, noise=0, seed=10_000)
        runs = []
        for seed in range(repetitions):
            model.fit(*problem(rows, seed=seed))
            square = np.mean((model.predict(test_X) - test_y) ** 2)
            runs.append((square**power, len(model.relevance_)))
        error, vectors = np.mean(runs, axis=0)
        lines.append((name, error, his_error, error / his_error, vectors, his_vectors))
    columns = ["problem", "error", "Tipping's", "ratio", "vectors", "Tipping's vectors"]
    print(pd.DataFrame(lines, columns=columns).to_string(index=False, float_format="{:.4g}".format))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
