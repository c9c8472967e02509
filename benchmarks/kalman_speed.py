"""The filter and the smoother beside statsmodels, on one local linear trend.

    python benchmarks/kalman_speed.py

Both sides get the same matrices, an exactly diffuse start, and give every state with its
covariance. statsmodels' model is built outside the timing. Then `smooth` is timed whole, with the
law and the variances to find, and scored against a planted truth.
"""

import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from statsmodels.tsa.statespace.kalman_smoother import (
    SMOOTHER_STATE,
    SMOOTHER_STATE_COV,
    KalmanSmoother,
)

import wearcast
from wearcast.kalman.filter import estimate_states
from wearcast.simulate.coupons import coupons

LEVEL_PROCESS, RATE_PROCESS = 0.1, 0.001


def seconds(work: Callable[[], object]) -> float:
    timer = timeit.Timer(work, timer=time.process_time)
    calls = max(1, int(0.05 / (min(timer.repeat(2, 1)) + 1e-6)))
    return min(timer.repeat(5, calls)) / calls


def peer(value: np.ndarray) -> KalmanSmoother:
    model = KalmanSmoother(1, 2, initialization="diffuse")
    model.bind(value)
    model["design"], model["obs_cov"] = [[1.0, 0.0]], [[1.0]]
    model["transition"], model["selection"] = [[1.0, 1.0], [0.0, 1.0]], np.eye(2)
    model["state_cov"] = np.diag([LEVEL_PROCESS, 0]) + RATE_PROCESS / np.array([[3, 2], [2, 1]])
    model.smoother_output = SMOOTHER_STATE | SMOOTHER_STATE_COV
    return model


def passes() -> pd.DataFrame:
    rows = []
    for count in (30, 100_000):
        value = np.arange(count) ** 0.7 + np.random.default_rng(0).normal(size=count)
        steps, model = np.ones(count - 1), peer(value)
        smoother = partial(
            estimate_states,
            value,
            np.ones(count),
            steps,
            LEVEL_PROCESS * steps,
            RATE_PROCESS * steps,
        )
        forward = partial(smoother, forward=True)
        for name, ours, theirs, level in (
            ("filter", forward, model.filter, model.filter().filtered_state[0]),
            ("smoother", smoother, model.smooth, model.smooth().smoothed_state[0]),
        ):
            mine, other = seconds(ours), seconds(theirs)
            gap = np.abs(ours().level - level).max()
            rows.append((name, count, 1e3 * mine, 1e3 * other, other / mine, gap))
    columns = ["pass", "readings", "wearcast ms", "statsmodels ms", "speed-up", "largest gap"]
    return pd.DataFrame(rows, columns=columns)


def whole() -> pd.DataFrame:
    rows = []
    wearcast.smooth([1, 2, 3, 4], [1, 3, 4, 6])
    for count, readings, process_noise in (
        (300, 30, 0),
        (300, 30, 0.05),
        (1, 10**5, 0.05),
        (1, 10**6, 0.05),
    ):
        data = coupons(count, readings, process_noise=process_noise)
        columns = {"asset": data.coupon} if count > 1 else {}
        work = partial(wearcast.smooth, data.hours, data.mass_gain, **columns)
        began = time.process_time()
        table = work().table
        took = time.process_time() - began
        if count == 1:
            tracemalloc.start()
            work()
        peak = tracemalloc.get_traced_memory()[1] / 1e6 or np.nan
        tracemalloc.stop()
        size = data.groupby("coupon").truth.transform("last")
        errors = table[["estimate", "reading"]].sub(data.truth, axis=0).div(size, axis=0)
        ours, raw = (errors**2).mean() ** 0.5
        holds = data.truth.between(table.low, table.high).mean()
        rows.append((count, readings, process_noise, took, peak, ours / raw, holds))
    columns = [
        "assets",
        "readings",
        "process_noise",
        "seconds",
        "peak MB",
        "error / raw",
        "90 % band holds",
    ]
    return pd.DataFrame(rows, columns=columns)


def main() -> None:
    for table in (passes(), whole()):
        print(table.to_string(index=False, float_format="{:.3g}".format, na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
