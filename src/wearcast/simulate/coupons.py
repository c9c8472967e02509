"""Simulated records of the shapes that Liu et al. and Lu et al. describe."""

import numpy as np
import pandas as pd


def coupons(
    count: int = 3,
    readings: int = 30,
    noise: float = 0.03,
    process_noise: float = 0.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Steel coupons weighed every 12 hours, gaining F t^n with n between 0.4 and 0.9.

    `noise` is a reading's standard deviation and `process_noise` that of the level's departure from
    the law by the end, both as shares of the law's last value. The columns are `coupon`, `hours`,
    `mass_gain` and, for checking, `truth` and `n`.
    """
    rng, hours = np.random.default_rng(seed), 12.0 * np.arange(1, readings + 1)
    exponent, factor = rng.uniform(0.4, 0.9, (count, 1)), rng.uniform(0.5, 2, (count, 1))
    law = factor * hours**exponent
    errors, steps = law[:, -1:] * rng.normal(size=(2, count, readings))
    truth = law + process_noise * steps.cumsum(axis=1) / np.sqrt(readings)
    names = [f"C{number:0{len(str(count))}}" for number in range(1, count + 1)]
    return pd.DataFrame(
        {
            "coupon": np.repeat(names, readings),
            "hours": np.tile(hours, count),
            "mass_gain": (truth + noise * errors).ravel(),
            "truth": truth.ravel(),
            "n": exponent.repeat(readings),
        }
    )


def quarterly_drift(count: int = 2, readings: int = 32, seed: int = 0) -> pd.DataFrame:
    """Equipment parameters that drift by about a tenth in eight years, with a yearly swing.

    The columns are `equipment`, `quarter` and `value`.
    """
    rng, quarter = np.random.default_rng(seed), np.arange(1, readings + 1)
    bend, phase = rng.uniform(0.9, 1.4, (count, 1)), rng.uniform(0, 2 * np.pi, (count, 1))
    drift = 0.1 * (quarter / 32) ** bend + 0.004 * np.sin(np.pi / 2 * quarter + phase)
    value = 100 * (1 + drift + 0.0015 * rng.normal(size=drift.shape))
    return pd.DataFrame(
        {
            "equipment": np.repeat([f"E{number + 1}" for number in range(count)], readings),
            "quarter": np.tile(quarter, count),
            "value": value.ravel(),
        }
    )
